// Arrays, and the objects that sample them.
#pragma once

static int try_array(cudaExtent extent, unsigned array_flags = 0,
                     cudaChannelFormatDesc format = FLOAT)
{
    cudaArray_t array = nullptr;
    int status = cudaMalloc3DArray(&array, &format, extent, array_flags);
    cudaFreeArray(array);
    return status;
}

GROUP(array_shapes)
{
    const unsigned LAYERED = cudaArrayLayered, CUBE = cudaArrayCubemap,
                   SURFACE = cudaArraySurfaceLoadStore, GATHER = cudaArrayTextureGather;
    const cudaChannelFormatKind UNSIGNED = cudaChannelFormatKindUnsigned;
    cudaArray_t array = float_array(30, 20, 10);
    cudaChannelFormatDesc format;
    cudaExtent extent;
    CUDA_ARRAY_DESCRIPTOR flat;
    S(try_array({0, 0, 0}));
    S(try_array({0, 4, 0}));
    S(try_array({4, 0, 4}));
    S(try_array({131072, 0, 0}));
    S(try_array({131073, 0, 0}));
    S(try_array({131072, 2, 0}));
    S(try_array({131073, 2, 0}));
    S(try_array({2, 65536, 0}));
    S(try_array({2, 65537, 0}));
    S(try_array({16384, 2, 2}));
    S(try_array({16385, 2, 2}));
    S(try_array({2, 2, 32768}));
    S(try_array({2, 2, 32769}));
    S(try_array({16384, 16384, 16384}));
    S(try_array({4, 0, 4}, LAYERED));
    S(try_array({4, 4, 0}, LAYERED));
    S(try_array({4, 4, 2048}, LAYERED));
    S(try_array({4, 4, 2049}, LAYERED));
    S(try_array({32769, 4, 2}, LAYERED));
    S(try_array({4, 4, 6}, CUBE));
    S(try_array({4, 5, 6}, CUBE));
    S(try_array({4, 4, 12}, CUBE));
    S(try_array({4, 4, 12}, CUBE | LAYERED));
    S(try_array({4, 4, 7}, CUBE | LAYERED));
    S(try_array({4, 4, 2052}, CUBE | LAYERED));
    S(try_array({32768, 0, 0}, SURFACE));
    S(try_array({32769, 0, 0}, SURFACE));
    S(try_array({4, 4, 0}, GATHER));
    S(try_array({4, 4, 4}, GATHER));
    S(try_array({32769, 4, 0}, GATHER));
    S(try_array({4, 4, 0}, 1 << 20));
    S(try_array({4, 4, 0}, 0, {8, 8, 8, 8, UNSIGNED}));
    S(try_array({4, 4, 0}, 0, {8, 8, 8, 0, UNSIGNED}));
    S(try_array({4, 4, 0}, 0, {8, 16, 0, 0, UNSIGNED}));
    S(try_array({4, 4, 0}, 0, {64, 0, 0, 0, UNSIGNED}));
    S(try_array({4, 4, 0}, 0, {8, 0, 0, 0, cudaChannelFormatKindFloat}));
    S(try_array({4, 4, 0}, 0, {}));
    S(try_array({4, 4, 0}, 0, {8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2}));
    S(cudaArrayGetInfo(&format, &extent, &flags, array));
    S(format.x);
    S(format.f);
    S(extent.width);
    S(extent.depth);
    S(cudaArrayGetInfo(&format, &extent, &flags, nullptr));
    S(cuArrayGetDescriptor(&flat, (CUarray)array));
    S(type_of(array));
    S(cudaFree(array));
    S(cudaMemset(array, 0, 4));
    S(cudaFreeArray(array));
    S(cudaFreeArray(nullptr));
    S(cuArrayDestroy(nullptr));
    S(cudaMallocArray(&array, &FLOAT, 4, 4, LAYERED));
    S(cudaMallocArray(nullptr, &FLOAT, 4, 4));
}

GROUP(mipmaps)
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t level, again;
    cudaExtent extent;
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {64, 10, 0}, 4));
    S(cudaGetMipmappedArrayLevel(&level, mipmap, 4));
    S(cudaGetMipmappedArrayLevel(&level, mipmap, 3));
    S(cudaGetMipmappedArrayLevel(&again, mipmap, 3));
    S(level == again);
    S(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
    S(extent.width);
    S(extent.height);
    S(cudaMemcpy2DToArray(level, 0, 0, host, 32, 32, 1, H2D));
    S(cudaMemcpy2DToArray(level, 0, 0, host, 36, 36, 1, H2D));
    S(cudaFreeArray(level));
    S(cudaFreeMipmappedArray(mipmap));
    S(cudaFreeMipmappedArray(nullptr));
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {8, 8, 0}, 99));
    S(cudaGetMipmappedArrayLevel(&level, mipmap, 3));
    S(cudaGetMipmappedArrayLevel(&level, mipmap, 4));
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {8, 8, 0}, 0));
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {0, 8, 0}, 1));
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {32769, 2, 0}, 2));
    S(cudaMallocMipmappedArray(&mipmap, &FLOAT, {8, 8, 6}, 2, cudaArrayLayered));
    S(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
    S(cudaArrayGetInfo(nullptr, &extent, nullptr, level));
    S(extent.depth);
}

static cudaError_t to_array_3d(cudaArray_t to, cudaPos position, cudaExtent extent,
                               cudaPitchedPtr from = {host, 256, 64, 32}, cudaMemcpyKind kind = H2D)
{
    cudaMemcpy3DParms copy = {nullptr, {}, from, to, position, {}, extent, kind};
    return cudaMemcpy3D(&copy);
}

GROUP(array_copies)
{
    cudaArray_t a = float_array(16, 8), b = float_array(16, 8), line = float_array(16, 0),
                cube = float_array(16, 8, 4), layers = float_array(16, 0, 4, cudaArrayLayered);
    char *d = device(512);
    number_the_host();
    S(cudaMemcpy2DToArray(a, 0, 0, host, 100, 64, 8, H2D));
    S(cudaMemcpyToArray(a, 8, 1, host, 200, H2D));
    S(cudaMemcpyArrayToArray(b, 0, 0, a, 0, 0, 512));
    S(cudaMemcpy2DArrayToArray(b, 4, 2, a, 12, 3, 20, 4));
    S(cudaMemcpy2DFromArray(d, 64, b, 0, 0, 64, 8, D2D));
    S(digest(d, 512));
    S(cudaMemcpy2DToArray(a, 4, 0, host, 64, 64, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 1, host, 64, 64, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 60, 64, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 60, 64, 1, H2D));
    S(cudaMemcpy2DToArray(a, 1, 0, host, 64, 32, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 64, 31, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 64, 64, 8, D2H));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 64, 64, 8, H2H));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 64, 64, 8, D2D));
    S(cudaMemcpy2DToArray(a, 0, 0, d, 64, 64, 8, H2D));
    S(cudaMemcpy2DToArray(a, 0, 0, host, 64, 64, 8, ANY));
    S(cudaMemcpy2DToArray(a, 0, 0, d, 68, 64, 8, D2D));
    S(cudaMemcpy2DToArray(nullptr, 0, 0, host, 64, 64, 8, H2D));
    S(cudaMemcpy2DToArray(nullptr, 0, 0, host, 64, 0, 0, H2D));
    S(cudaMemcpy2DFromArray(other, 64, a, 0, 0, 64, 8, H2D));
    S(cudaMemcpy2DFromArray(other, 60, a, 0, 0, 64, 8, D2H));
    S(cudaMemcpy2DArrayToArray(b, 0, 0, a, 0, 0, 64, 8, H2D));
    S(cudaMemcpy2DToArray(cube, 0, 0, host, 64, 64, 8, H2D));
    S(cudaMemcpyToArray(a, 0, 0, host, 516, H2D));
    S(cudaMemcpyToArray(a, 64, 0, host, 4, H2D));
    S(cudaMemcpyToArray(a, 0, 0, host, 3, H2D));
    S(cudaMemcpyFromArray(other, a, 4, 7, 64, D2H));
    S(cudaMemcpyToArray(line, 0, 0, host, 64, H2D));
    S(cudaMemcpyToArray(line, 0, 0, host, 68, H2D));
    S(cuMemcpyHtoA((CUarray)line, 4, host, 60));
    S(cuMemcpyHtoA((CUarray)line, 4, host, 64));
    S(cuMemcpyHtoA((CUarray)a, 0, host, 128));
    S(cuMemcpyAtoD(at(d), (CUarray)line, 0, 64));
    S(to_array_3d(cube, {}, {16, 8, 4}));
    S(to_array_3d(cube, {}, {17, 8, 4}));
    S(to_array_3d(cube, {1, 0, 0}, {16, 8, 4}));
    S(to_array_3d(cube, {0, 0, 1}, {16, 8, 4}));
    S(to_array_3d(cube, {}, {16, 8, 4}, {host, 32, 16, 8}));
    S(to_array_3d(cube, {}, {16, 8, 4}, {host, 8, 16, 8}));
    S(to_array_3d(cube, {}, {16, 8, 4}, {host, 64, 16, 4}));
    S(to_array_3d(cube, {}, {16, 8, 4}, {host, 64, 16, 8}, D2H));
    S(to_array_3d(cube, {}, {16, 8, 4}, {host, 64, 16, 8}, H2H));
    S(to_array_3d(a, {}, {16, 8, 1}));
    S(to_array_3d(a, {}, {16, 8, 2}));
    S(to_array_3d(layers, {}, {16, 1, 4}));
    S(to_array_3d(layers, {}, {16, 4, 1}));
    cudaMemcpy3DParms both = {a, {}, {host, 64, 16, 8}, b, {}, {}, {16, 8, 1}, D2D};
    S(cudaMemcpy3D(&both));
    S(both.srcPtr = {}, cudaMemcpy3D(&both));
    S(cudaDeviceSynchronize());
}

GROUP(textures)
{
    cudaResourceDesc resource = {}, seen;
    cudaTextureDesc sampling = {};
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    resource.res.array.array = float_array(8, 8, 0, cudaArraySurfaceLoadStore);
    S(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    S(cudaGetTextureObjectResourceDesc(&seen, texture));
    S(seen.res.array.array == resource.res.array.array);
    S(cudaDestroyTextureObject(texture));
    S(cudaDestroyTextureObject(0));
    S(cudaCreateSurfaceObject(&surface, &resource));
    S(cudaDestroySurfaceObject(surface));
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {device(1024), FLOAT, 1024};
    S(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    S(cudaGetTextureObjectResourceDesc(&seen, texture));
    S(seen.res.linear.sizeInBytes);
    S(cudaCreateTextureObject(&texture, nullptr, &sampling, nullptr));
    S(cudaCreateSurfaceObject(&surface, &resource));
}
