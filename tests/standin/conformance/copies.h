// Copies and fills of linear and pitched memory.
#pragma once

FIRST_GROUP(linear_copies)
{
    char *d = device(1000), *e = device(1000), *h = pinned(1000), *m = managed(1000),
         *gone = device(1000);
    cudaStream_t s = stream();
    cudaFree(gone);
    number_the_host();
    S(cudaMemcpy(d, host, 1000, H2D));
    S(cudaMemcpy(e + 10, d, 990, D2D));
    S(cudaMemcpyAsync(h, e, 1000, D2H, nullptr));
    S(digest(h, 1000));
    S(cudaMemcpy(d, host, 1001, H2D));
    S(cudaMemcpy(other, d + 1, 1000, D2H));
    S(cudaMemcpy(d + 1000, host, 1, H2D));
    S(cudaMemcpy(d, host, SIZE_MAX, H2D));
    S(cudaMemcpy(h, host, 1001, H2H));
    S(cudaMemcpy(h, host, 1001, ANY));
    S(cudaMemcpy(m, host, 1001, H2D));
    S(cudaMemcpy(other, m, 1001, H2H));
    S(cudaMemcpy(gone, host, 16, H2D));
    S(cudaMemcpy(other, gone, 16, D2H));
    S(cudaMemcpy(d, gone, 16, D2D));
    S(cudaMemcpy(nullptr, host, 16, H2D));
    S(cudaMemcpy(d, nullptr, 16, H2D));
    S(cudaMemcpy(nullptr, d, 16, D2H));
    S(cudaMemcpy(nullptr, host, 16, H2H));
    S(cudaMemcpy(nullptr, d, 16, ANY));
    S(cudaMemcpy(nullptr, nullptr, 0, H2D));
    S(cudaMemcpy(d, host, 16, NO_KIND));
    S(cudaMemcpy(d, host, 0, NO_KIND));
    S(cudaMemcpy(d, host, 16, D2H));
    S(cudaMemcpy(d, host, 16, D2D));
    S(cudaMemcpy(d, host, 16, H2H));
    S(cudaMemcpy(other, d, 16, H2D));
    S(cudaMemcpy(other, d, 16, D2D));
    S(cudaMemcpy(other, d, 16, H2H));
    S(cudaMemcpy(d, e, 16, H2D));
    S(cudaMemcpy(d, e, 16, D2H));
    S(cudaMemcpy(d, e, 16, H2H));
    S(cudaMemcpy(other, host, 16, H2D));
    S(cudaMemcpy(other, host, 16, D2H));
    S(cudaMemcpy(other, host, 16, D2D));
    S(cudaMemcpy(other, host, 16, ANY));
    S(cudaMemcpy(h, host, 16, H2D));
    S(cudaMemcpy(h, d, 16, H2D));
    S(cudaMemcpy(h, d, 16, D2D));
    S(cudaMemcpy(m, h, 16, D2D));
    S(cudaMemcpy(other, m, 16, D2H));
    S(cudaMemcpy(d, d, 16, D2D));
    S(cudaMemcpy(d + 4, d, 16, D2D));
    S(cudaMemcpyAsync(d, h, 1001, H2D, s));
    S(cudaMemcpyAsync(d, host, 16, D2H, s));
    S(cudaMemcpyAsync(other, host, 16, H2H, s));
    S(cudaMemcpyAsync(d, e, 16, H2D, s));
    S(cudaMemcpyPeer(d, 0, e, 0, 1000));
    S(cudaMemcpyPeer(d, 0, e, 0, 1001));
    S(cudaMemcpyPeer(d, 40, e, 0, 16));
    S(cudaMemcpyPeer(d, 0, host, 0, 16));
    S(cudaMemcpyPeer(d, 40, e, 0, 0));
    S(cuMemcpyHtoD(at(d), host, 0));
    S(cuMemcpyHtoD(0, nullptr, 0));
    S(cuMemcpyHtoD(at(d), host, 1001));
    S(cuMemcpyDtoH(other, at(host), 16));
    S(cuMemcpyDtoD(at(d), at(h), 16));
    S(cuMemcpy(at(other), at(host), 16));
    S(cuMemcpy(at(d), at(e), 1001));
    S(cudaDeviceSynchronize());
}

GROUP(fills)
{
    char *d = device(4096), *h = pinned(1000), *m = managed(1000);
    S(cudaMemset(d + 1, 0x1234, 99));
    S(cuMemsetD16(at(d) + 200, 0x5678, 9));
    S(cuMemsetD32(at(d) + 300, 0x01020304, 9));
    S(cudaMemset2D(d + 512, 100, 7, 30, 5));
    S(cuMemsetD2D16(at(d) + 1024, 100, 0x0a0b, 3, 4));
    S(cudaMemset3D({d + 2048, 64, 64, 8}, 9, {10, 3, 4}));
    S(digest(d, 4096));
    S(cudaMemset(d, 0, 4097));
    S(cudaMemset(nullptr, 0, 1));
    S(cudaMemset(nullptr, 0, 0));
    S(cudaMemset(host, 0, 16));
    S(cudaMemset(h, 0, 1000));
    S(cudaMemset(h, 0, 1001));
    S(cudaMemset(m, 0, 1001));
    S(cuMemsetD16(at(d) + 1, 0, 1));
    S(cuMemsetD32(at(d) + 2, 0, 1));
    S(cuMemsetD32(at(d), 0, 1025));
    S(cuMemsetD32(at(d) + 2, 0, 0));
    S(cudaMemset2D(d, 512, 0, 512, 8));
    S(cudaMemset2D(d, 512, 0, 1, 9));
    S(cudaMemset2D(d, 100, 0, 101, 2));
    S(cudaMemset2D(d, 100, 0, 101, 1));
    S(cudaMemset2D(d, 0, 0, 16, 2));
    S(cudaMemset2D(d, 0, 0, 16, 1));
    S(cudaMemset2D(d, 1000, 0, 96, 5));
    S(cudaMemset2D(d, 16, 0, 0, 9999));
    S(cuMemsetD2D32(at(d), 102, 0, 4, 2));
    S(cuMemsetD2D32(at(d), 102, 0, 4, 1));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {64, 8, 8}));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {64, 8, 9}));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {65, 8, 2}));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {64, 9, 2}));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {64, 9, 1}));
    S(cudaMemset3D({d, 64, 8, 8}, 0, {64, 8, 2}));
    S(cudaMemset3D({d, 64, 64, 0}, 0, {64, 1, 2}));
    S(cudaMemset3D({d, 64, 64, 8}, 0, {65, 1, 1}));
    S(cudaMemset3D({nullptr, 64, 64, 8}, 0, {64, 8, 0}));
    S(cudaDeviceSynchronize());
}

static CUresult driver_2d(char *to, size_t to_pitch, size_t x, size_t y, size_t width,
                          size_t height, CUmemorytype type = CU_MEMORYTYPE_DEVICE)
{
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = host;
    copy.srcPitch = copy.WidthInBytes = width;
    copy.Height = height;
    copy.dstMemoryType = type;
    copy.dstDevice = at(to);
    copy.dstPitch = to_pitch;
    copy.dstXInBytes = x;
    copy.dstY = y;
    return cuMemcpy2D(&copy);
}

GROUP(pitched_copies)
{
    char *d = device(4096), *e = device(4096), *h = pinned(1000);
    number_the_host();
    S(cudaMemcpy2D(d, 512, host, 130, 100, 8, H2D));
    S(cudaMemcpy2DAsync(e + 3, 77, d + 5, 512, 50, 6, D2D));
    S(driver_2d(e, 256, 9, 4, 40, 3));
    S(digest(e, 4096));
    S(cudaMemcpy2D(d, 512, host, 100, 100, 9, H2D));
    S(cudaMemcpy2D(d, 1000, host, 96, 96, 5, H2D));
    S(cudaMemcpy2D(d, 1000, host, 97, 97, 5, H2D));
    S(cudaMemcpy2D(d, 99, host, 100, 100, 2, H2D));
    S(cudaMemcpy2D(d, 100, host, 99, 100, 2, H2D));
    S(cudaMemcpy2D(d, 99, host, 100, 100, 1, H2D));
    S(cudaMemcpy2D(d, 0, host, 0, 100, 1, H2D));
    S(cudaMemcpy2D(d, 0, host, 100, 100, 4, H2D));
    S(cudaMemcpy2D(d, 99, host, 100, 100, 0, H2D));
    S(cudaMemcpy2D(d, 4096 * MiB, host, 100, 100, 1, H2D));
    S(cudaMemcpy2D(d, 4096 * MiB, host, 100, 100, 2, H2D));
    S(cudaMemcpy2D(d, 512, host, 100, 100, SIZE_MAX, H2D));
    S(cudaMemcpy2D(h, 100, d, 100, 100, 11, D2H));
    S(cudaMemcpy2D(d, 100, host, 100, 100, 2, NO_KIND));
    S(cudaMemcpy2D(d, 100, host, 100, 100, 2, D2H));
    S(cudaMemcpy2D(d, 100, h, 100, 100, 2, D2H));
    S(cudaMemcpy2D(d, 100, e, 100, 100, 2, H2D));
    S(cudaMemcpy2D(d, 100, host, 100, 100, 2, H2H));
    S(cudaMemcpy2D(other, 100, host, 100, 100, 2, H2D));
    S(cudaMemcpy2D(d, 100, host, 100, 100, 2, ANY));
    S(cudaMemcpy2D(other, 100, host, 100, 100, 2, H2H));
    S(cudaMemcpy2D(d, 100, nullptr, 100, 100, 2, H2D));
    S(driver_2d(d, 512, 412, 0, 100, 8));
    S(driver_2d(d, 512, 413, 0, 100, 2));
    S(driver_2d(d, 512, 413, 0, 100, 1));
    S(driver_2d(d, 512, 0, 7, 100, 2));
    S(driver_2d(d, 0, 8, 0, 100, 1));
    S(driver_2d(d, 0, 0, 1, 100, 1));
    S(driver_2d(d, 0, 0, 0, 100, 2));
    S(driver_2d(d, 99, 0, 0, 100, 2));
    S(driver_2d(d, 512, 0, 0, 0, 2));
    S(driver_2d(d, 512, 0, 0, 100, 2, CU_MEMORYTYPE_UNIFIED));
    S(driver_2d(d, 512, 0, 0, 100, 2, (CUmemorytype)0));
    S(cuMemcpy2D(nullptr));
    S(cudaDeviceSynchronize());
}

static cudaError_t upload_3d(cudaPitchedPtr to, cudaPos position, cudaExtent extent,
                             cudaPitchedPtr from = {host, 128, 128, 32}, cudaMemcpyKind kind = H2D)
{
    cudaMemcpy3DParms copy = {nullptr, {}, from, nullptr, position, to, extent, kind};
    return cudaMemcpy3D(&copy);
}

GROUP(volume_copies)
{
    char *d = device(4096);
    cudaPitchedPtr volume = {d, 64, 64, 8};
    cudaMemcpy3DPeerParms peer = {
        nullptr, {}, volume, 0, nullptr, {}, {device(4096), 64, 64, 8}, 0, {64, 8, 8}};
    number_the_host();
    S(upload_3d(volume, {3, 2, 1}, {20, 5, 4}));
    S(cudaMemcpy3DPeer(&peer));
    S(digest(peer.dstPtr.ptr, 4096));
    S(upload_3d(volume, {}, {64, 8, 8}));
    S(upload_3d(volume, {}, {64, 8, 9}));
    S(upload_3d(volume, {}, {65, 8, 2}));
    S(upload_3d(volume, {}, {64, 9, 2}));
    S(upload_3d(volume, {}, {64, 9, 1}));
    S(upload_3d(volume, {}, {65, 1, 1}));
    S(upload_3d(volume, {}, {65, 2, 1}));
    S(upload_3d(volume, {}, {65, 1, 2}));
    S(upload_3d(volume, {1, 0, 0}, {64, 8, 2}));
    S(upload_3d(volume, {0, 1, 0}, {64, 8, 2}));
    S(upload_3d(volume, {0, 1, 0}, {64, 8, 1}));
    S(upload_3d(volume, {0, 1, 1}, {64, 8, 1}));
    S(upload_3d(volume, {0, 0, 7}, {64, 8, 1}));
    S(upload_3d(volume, {0, 0, 8}, {64, 8, 1}));
    S(upload_3d({d, 64, 1, 8}, {}, {64, 8, 2}));
    S(upload_3d({d, 64, 64, 0}, {}, {64, 8, 1}));
    S(upload_3d({d, 64, 64, 0}, {}, {64, 8, 2}));
    S(upload_3d({d, 64, 64, 0}, {0, 0, 1}, {64, 8, 1}));
    S(upload_3d({d, 0, 0, 0}, {}, {64, 1, 1}));
    S(upload_3d({nullptr, 64, 64, 8}, {}, {64, 8, 2}));
    S(upload_3d(volume, {}, {64, 8, 0}));
    S(upload_3d(volume, {}, {0, 99, 2}));
    S(upload_3d({}, {}, {0, 0, 0}));
    S(upload_3d(volume, {}, {64, 8, 2}, {host, 32, 32, 8}));
    S(upload_3d(volume, {}, {64, 8, 2}, {host, 64, 64, 8}, D2H));
    S(upload_3d(volume, {}, {64, 8, 2}, {host, 64, 64, 8}, NO_KIND));
    S(upload_3d(volume, {}, {64, 8, 2}, {host, 64, 64, 8}, ANY));
    S(cudaMemcpy3D(nullptr));
    S(peer.srcPos.z = 1, cudaMemcpy3DPeer(&peer));
    S(peer.srcPos.z = 0, peer.dstDevice = 40, cudaMemcpy3DPeer(&peer));
    S(cudaDeviceSynchronize());
}

GROUP(batched_copies)
{
    char *d = device(1000), *e = device(1000), *h = pinned(2000);
    cudaStream_t s = stream();
    void *to[] = {d, e};
    const void *from[] = {h, h + 1000};
    size_t sizes[] = {1000, 500}, first = 0;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream}, no_order = {};
    cudaMemcpy3DBatchOp op = {};
    number_the_host();
    memcpy(h, host, 2000);
    S(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, s));
    S(digest(d, 1000));
    S(digest(e, 1000));
    S(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, nullptr));
    S(cudaMemcpyBatchAsync(to, from, sizes, 0, &order, &first, 1, s));
    S(cudaMemcpyBatchAsync(to, from, sizes, 2, &no_order, &first, 1, s));
    S(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 0, s));
    S(sizes[1] = 1001, cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, s));
    S(sizes[1] = 0, cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, s));
    op.src.type = op.dst.type = cudaMemcpyOperandTypePointer;
    op.src.op.ptr = {h, 0, 0};
    op.dst.op.ptr = {d, 50, 5};
    op.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    S(op.extent = {20, 3, 4}, cudaMemcpy3DBatchAsync(1, &op, 0, s));
    S(digest(d, 1000));
    S(op.extent = {20, 3, 5}, cudaMemcpy3DBatchAsync(1, &op, 0, s));
    S(op.extent = {51, 3, 1}, cudaMemcpy3DBatchAsync(1, &op, 0, s));
    S(op.extent = {20, 0, 1}, cudaMemcpy3DBatchAsync(1, &op, 0, s));
    S(cudaDeviceSynchronize());
}
