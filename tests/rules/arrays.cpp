// Arrays: plain, layered and mipmapped.
#define CUDA_ENABLE_DEPRECATED
#include "cases.h"

ERROR(rows_past_the_array, "out-of-bounds", "2 rows past the bottom|32 x 10 elements of 4 bytes")
{
    Array array({32, 10, 0});
    AT(cudaMemcpy2DToArray(array, 0, bug ? 4 : 2, host, 128, 128, 8, H2D));
}

ERROR(columns_past_the_array, "out-of-bounds", "reads 8 bytes past the right edge")
{
    Array array({32, 10, 0}, SHORT4);
    Stream s;
    AT(cudaMemcpy2DFromArrayAsync(host, 512, array, bug ? 136 : 128, 0, 128, 10, D2H, s));
}

ERROR(into_a_smaller_array, "out-of-bounds", "destination array")
{
    Array to({16, 16, 0}), from({32, 32, 0});
    AT(cudaMemcpy2DArrayToArray(to, 0, 0, from, 0, 0, bug ? 128 : 64, 16, D2D));
}

ERROR(run_past_the_last_row, "out-of-bounds", "4 bytes past the end")
{
    Array array({32, 10, 0});
    AT(cudaMemcpyToArray(array, 64, 8, host, bug ? 196 : 192, H2D));
}

ERROR(driver_run_past_the_end, "out-of-bounds", "reads 16 bytes past")
{
    Array array({64, 0, 0});
    AT(cuMemcpyAtoH(host, array, bug ? 32 : 16, 240));
}

ERROR(block_smaller_than_array, "out-of-bounds", "destination|8 rows of 128 bytes")
{
    Array array({32, 8, 0});
    Device d(bug ? 256 : KiB);
    AT(cudaMemcpy2DFromArray(d, 128, array, 0, 0, 128, 8, D2D));
}

ERROR(origin_in_bytes, "out-of-bounds", "right edge|counts elements")
{
    Array array({32, 4, 4});
    auto copy = upload_to(array, rows(host, 64, 4), {16, 4, 4});
    copy.dstPos.x = bug ? 64 : 16;
    AT(cudaMemcpy3D(&copy));
}

ERROR(layer_that_is_not_there, "out-of-bounds", "1 slice past the end")
{
    Array array({16, 16, 3}, FLOAT, cudaArrayLayered);
    auto copy = upload_to(array, rows(host, 64, 16), {16, 16, 1});
    copy.dstPos.z = bug ? 3 : 2;
    AT(cudaMemcpy3D(&copy));
}

ERROR(level_given_the_full_size, "out-of-bounds", "16 x 16 elements")
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    DO(cudaMallocMipmappedArray(&mipmap, &FLOAT, {64, 64, 0}, 4));
    DO(cudaGetMipmappedArrayLevel(&level, mipmap, bug ? 2 : 0));
    AT(cudaMemcpy2DToArray(level, 0, 0, host, 256, 256, 64, H2D));
    DO(cudaFreeMipmappedArray(mipmap));
}

ERROR(batched_volume_too_deep, "out-of-bounds", "1 slice past|index 0 of the batch")
{
    Array array({16, 4, 4});
    Pinned h(4 * KiB);
    Stream s;
    cudaMemcpy3DBatchOp item = {};
    item.src.type = cudaMemcpyOperandTypePointer;
    item.src.op.ptr.ptr = h;
    item.dst.type = cudaMemcpyOperandTypeArray;
    item.dst.op.array.array = array;
    item.extent = {16, 4, bug ? 5U : 4U};
    item.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
#if CUDART_VERSION >= 13000
    AT(cudaMemcpy3DBatchAsync(1, &item, 0, s));
#else
    size_t failed;
    AT(cudaMemcpy3DBatchAsync(1, &item, &failed, 0, s));
#endif
}

QUIET(layers_of_one_row_and_cube_faces)
{
    Array lines({16, 0, 5}, FLOAT, cudaArrayLayered), cube({8, 8, 6}, SHORT4, cudaArrayCubemap);
    auto copy = upload_to(lines, rows(host, 64, 1), {16, 1, 5});
    DO(cudaMemcpy3D(&copy));
    copy = upload_to(cube, rows(host, 64, 8), {8, 8, 6});
    DO(cudaMemcpy3D(&copy));
}

QUIET(levels_are_not_leaks)
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    DO(cudaMallocMipmappedArray(&mipmap, &FLOAT, {20, 6, 0}, 5));
    for (unsigned i = 0; !TRY(cudaGetMipmappedArrayLevel(&level, mipmap, i / 2)); i++)
        DO(cudaMemcpy2DToArray(level, 0, 0, host, 80, (20 >> i / 2) * sizeof(float), 1, H2D));
    DO(cudaFreeMipmappedArray(mipmap));
}

QUIET(array_of_a_pitched_volume)
{
    Volume volume({64, 8, 4});
    Array array({16, 8, 4});
    auto copy = upload_to(array, volume, {16, 8, 4});
    copy.kind = D2D;
    DO(cudaMemcpy3D(&copy));
}

ERROR(host_pitch_in_elements, "bad-pitch", "32 bytes, less than the width of 128")
{
    Array array({32, 4, 4});
    auto copy = upload_to(array, rows(host, bug ? 32 : 128, 4), {32, 4, 4});
    AT(cudaMemcpy3D(&copy));
}

ERROR(array_and_pointer_both_set, "invalid-pointer", "both an array and a pointer")
{
    Array array({32, 4, 4});
    auto copy = upload_to(array, rows(host, 128, 4), {32, 4, 4});
    copy.dstPtr = rows(bug ? host : nullptr, 128, 4);
    AT(cudaMemcpy3D(&copy));
}

ERROR(null_array, "invalid-pointer", "null array")
{
    Array array({32, 4, 0});
    AT(cudaMemcpy2DToArray(bug ? nullptr : array.handle, 0, 0, host, 128, 128, 4, H2D));
}

ERROR(array_said_to_be_on_the_host, "wrong-direction", "arrays are on the device")
{
    Array array({32, 4, 0});
    AT(cudaMemcpy2DFromArray(host, 128, array, 0, 0, 128, 4, bug ? H2D : D2H));
}

ERROR(shift_within_an_array, "overlapping-copy", "32 x 8 elements")
{
    Array array({32, 8, 0});
    AT(cudaMemcpy2DArrayToArray(array, bug ? 60 : 64, 0, array, 0, 0, 64, 8, D2D));
}

ERROR(array_wider_than_allowed, "bad-extent", "width of 200,000|131,072")
{
    cudaArray_t array = nullptr;
    AT(cudaMallocArray(&array, &FLOAT, bug ? 200000 : 50000, 4));
    Device unrelated(KiB);
    DO(cudaMemcpy2DToArray(array, 0, 0, host, 64, 64, 4, H2D));
    DO(cudaFreeArray(array));
}

ERROR(too_many_layers, "bad-extent", "depth of 5,000|2,048")
{
    CUarray array = nullptr;
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        4, 4, bug ? 5000U : 50U, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_LAYERED};
    if (!AT(cuArray3DCreate(&array, &shape)))
        DO(cuArrayDestroy(array));
}

ERROR(cube_that_is_not_square, "bad-extent", "cubemap")
{
    cudaArray_t array = nullptr;
    AT(cudaMalloc3DArray(&array, &FLOAT, {16, bug ? 8U : 16U, 6}, cudaArrayCubemap));
    DO(cudaFreeArray(array));
}

ERROR(depth_without_height, "bad-extent", "height of 0")
{
    cudaArray_t array = nullptr;
    AT(cudaMalloc3DArray(&array, &FLOAT, {16, bug ? 0U : 1U, 4}));
    DO(cudaFreeArray(array));
}

WARNING(three_channels, "api-failure", "1, 2 or 4 channels")
{
    cudaArray_t array = nullptr;
    cudaChannelFormatDesc format = {8, 8, 8, bug ? 0 : 8, cudaChannelFormatKindUnsigned};
    AT(cudaMallocArray(&array, &format, 16, 16));
    DO(cudaFreeArray(array));
}

ERROR(array_given_to_cudafree, "mismatched-free", "Use cudaFreeArray")
{
    Array array({32, 4, 0});
    AT(cudaFree(bug ? array.handle : nullptr));
}

ERROR(mipmap_never_freed, "leak", "1 mipmapped array (1,344 bytes)")
{
    cudaMipmappedArray_t mipmap;
    cudaArray_t level;
    AT(cudaMallocMipmappedArray(&mipmap, &FLOAT, {16, 16, 0}, 3));
    DO(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
    if (!bug)
        DO(cudaFreeMipmappedArray(mipmap));
}
