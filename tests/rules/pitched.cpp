// Copies and fills of rows and slices.
#include "cases.h"

ERROR(fill_one_row_more, "out-of-bounds", "300 bytes past|21 rows of 300 bytes|20 such rows")
{
    Image image(300, 20);
    Stream s;
    AT(cudaMemset2DAsync(image, image.pitch, 0, 300, bug ? 21 : 20, s));
}

ERROR(pitch_of_another_block, "out-of-bounds", "512 bytes apart|holds 4 such rows")
{
    Device tight(2000);
    AT(cudaMemcpy2D(host, 100, tight, bug ? 512 : 100, 100, 20, D2H));
}

ERROR(pinned_side_given_device_pitch, "out-of-bounds", "destination|pinned block")
{
    Image image(100, 20);
    Pinned h(2000);
    Stream s;
    AT(cudaMemcpy2DAsync(h, bug ? image.pitch : 100, image, image.pitch, 100, 20, D2H, s));
}

ERROR(tile_below_the_image, "out-of-bounds", "From offset 6,656 on|7 such rows")
{
    Image image(300, 20);
    auto copy = driver_upload<CUDA_MEMCPY2D>(image, image.pitch, 64, 8);
    copy.dstY = bug ? 13 : 12;
    AT(cuMemcpy2DUnaligned(&copy));
}

ERROR(fill_one_slice_more, "out-of-bounds", "6 slices|5 such slices")
{
    Volume volume({40, 6, 5});
    AT(cudaMemset3D(volume, 0, {40, 6, bug ? 6U : 5U}));
}

ERROR(origin_past_the_last_slice, "out-of-bounds", "source")
{
    Volume volume({40, 6, 5});
    Stream s;
    auto copy = copy_of(rows(host, 40, 6), volume, {40, 6, 1});
    copy.srcPos.z = bug ? 5 : 4;
    AT(cudaMemcpy3DAsync(&copy, s));
}

ERROR(rows_of_words_past_end, "out-of-bounds", "writes 4 bytes past")
{
    Device d(3 * 512 + 64);
    AT(cuMemsetD2D32(d.address(), 512, 1, bug ? 17 : 16, 4));
}

ERROR(pitch_in_elements, "bad-pitch", "128 bytes, less than the width of 400")
{
    Image image(400, 8);
    AT(cudaMemset2D(image, bug ? image.pitch / 4 : image.pitch, 0, 400, 8));
}

ERROR(pitch_left_at_zero, "bad-pitch", "source pitch|0 bytes")
{
    Image image(400, 8);
    AT(cudaMemcpy2D(image, image.pitch, host, bug ? 0 : 400, 400, 8, H2D));
}

ERROR(pitch_of_a_single_row, "bad-pitch", "less than the width of 400")
{
    Device d(400);
    AT(cudaMemcpy2D(d, bug ? 100 : 400, host, 400, 400, 1, H2D));
}

ERROR(driver_pitch_below_width, "bad-pitch", "destination pitch|64 bytes")
{
    Device d(4 * KiB);
    Stream s;
    auto copy = driver_upload<CUDA_MEMCPY2D>(d, bug ? 64 : 256, 256, 8);
    AT(cuMemcpy2DAsync(&copy, s));
}

ERROR(rows_wider_than_their_pitch, "bad-pitch", "from byte 300 on")
{
    Image image(512, 16);
    auto copy = driver_upload<CUDA_MEMCPY2D>(image, image.pitch, 256, 8);
    copy.dstXInBytes = bug ? 300 : 256;
    AT(cuMemcpy2D(&copy));
}

ERROR(negative_pitch_to_flip, "bad-pitch", "is -512")
{
    Image image(512, 16);
    AT(cudaMemcpy2D(host, 512, image + (bug ? 15 * 512 : 0), bug ? -512 : 512, 512, 16, D2H));
}

ERROR(pitch_over_the_limit, "bad-pitch", "4,294,967,296")
{
    Image image(512, 16);
    AT(cudaMemcpy2D(image, bug ? 1ULL << 32 : 512, host, 512, 512, 2, H2D));
}

ERROR(volume_pitch_in_elements, "bad-pitch", "16 bytes, less than the width of 64")
{
    Volume volume({64, 4, 4});
    auto copy = copy_of(volume, rows(host, bug ? 16 : 64, 4), {64, 4, 4});
    AT(cudaMemcpy3D(&copy));
}

ERROR(driver_slice_height_too_low, "bad-extent", "said to have 2 rows|needs 8")
{
    Device d(64 * KiB);
    auto copy = driver_upload<CUDA_MEMCPY3D>(d, 64, 64, 8);
    copy.Depth = 2;
    copy.srcHeight = 8;
    copy.dstHeight = bug ? 2 : 8;
    AT(cuMemcpy3D(&copy));
}

ERROR(ysize_left_at_zero, "bad-extent", "0 rows")
{
    Volume volume({64, 4, 4});
    auto copy = copy_of(volume, rows(host, 64, bug ? 0 : 4), {64, 4, 4});
    AT(cudaMemcpy3D(&copy));
}

ERROR(height_and_depth_swapped, "bad-extent", "4 rows|needs 8")
{
    Volume volume({64, 4, 8});
    AT(cudaMemset3D(volume, 0, bug ? cudaExtent{64, 8, 4} : cudaExtent{64, 4, 8}));
}

ERROR(negative_origin, "size-overflow", "offset y|-1")
{
    Volume volume({64, 8, 2});
    auto copy = copy_of(rows(host, 64, 4), volume, {64, 4, 2});
    copy.srcPos.y = bug ? -1 : 1;
    AT(cudaMemcpy3D(&copy));
}

ERROR(origin_that_wraps_around, "size-overflow", "highest address")
{
    Image image(64, 8);
    auto copy = driver_upload<CUDA_MEMCPY2D>(image, image.pitch, 64, 4);
    copy.dstY = bug ? 1ULL << 55 : 4;
    AT(cuMemcpy2D(&copy));
}

ERROR(null_parameters, "invalid-pointer", "null parameters")
{
    Volume volume({64, 4, 4});
    auto copy = copy_of(volume, rows(host, 64, 4), {64, 4, 4});
    AT(cudaMemcpy3D(bug ? nullptr : &copy));
}

ERROR(pointer_in_the_wrong_member, "invalid-pointer", "source|null pointer")
{
    Device d(KiB), from(KiB);
    auto copy = driver_upload<CUDA_MEMCPY2D>(d, 64, 64, 4);
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcHost = from;
    copy.srcDevice = bug ? 0 : from.address();
    AT(cuMemcpy2D(&copy));
}

WARNING(kind_left_at_zero, "wrong-direction", "from host to host|destination is device memory")
{
    Volume volume({64, 4, 4});
    auto copy = copy_of(volume, rows(host, 64, 4), {64, 4, 4});
    copy.kind = bug ? H2H : H2D;
    AT(cudaMemcpy3D(&copy));
}

ERROR(scroll_in_place, "overlapping-copy", "512 bytes before")
{
    Image image(300, 20);
    AT(cudaMemcpy2D(image, 512, image + (bug ? 512 : 5120), 512, 300, 10, D2D));
}

ERROR(subvolumes_share_a_corner, "overlapping-copy", "overlap")
{
    Volume volume({64, 8, 8});
    auto copy = copy_of(volume, volume, {32, 4, 4});
    copy.dstPos = {bug ? 31U : 32U, 3, 3};
    AT(cudaMemcpy3D(&copy));
}

QUIET(even_rows_to_odd_rows)
{
    Image image(300, 20);
    DO(cudaMemcpy2D(image + image.pitch, 2 * image.pitch, image, 2 * image.pitch, 300, 10, D2D));
}

QUIET(halo_between_rows_of_each_slice)
{
    Volume volume({64, 8, 8});
    auto copy = copy_of(volume, volume, {64, 1, 8});
    copy.srcPos.y = 6;
    DO(cudaMemcpy3D(&copy));
}

WARNING(fill_with_width_as_pitch, "pitch-mismatch", "pitch of 600 bytes|1,024|not the width")
{
    Image image(600, 30);
    AT(cudaMemset2D(image, bug ? 600 : image.pitch, 0, 600, 30));
}

WARNING(pitches_swapped, "pitch-mismatch", "source with a pitch of 200")
{
    Image image(200, 30);
    AT(cudaMemcpy2D(host, bug ? image.pitch : 200, image, bug ? 200 : image.pitch, 200, 30, D2H));
}

WARNING(pitch_and_width_in_elements, "pitch-mismatch", "pitch of 100")
{
    Image image(400, 30);
    AT(cudaMemcpy2D(image, bug ? 100 : image.pitch, host, 400, bug ? 100 : 400, 30, H2D));
}

WARNING(flat_copy_of_a_pitched_block, "pitch-mismatch", "no padding")
{
    Image image(200, 30);
    AT(cudaMemcpy(host, image, (bug ? 200 : image.pitch) * 30, D2H));
}

WARNING(driver_slice_height_of_the_part, "pitch-mismatch", "6 rows apart|are 16")
{
    Volume volume({64, 16, 4});
    auto copy = driver_upload<CUDA_MEMCPY3D>(volume.ptr, volume.pitch, 64, 6);
    copy.Depth = 4;
    copy.srcHeight = 6;
    copy.dstHeight = bug ? 6 : 16;
    AT(cuMemcpy3D(&copy));
}

QUIET(other_fair_views_of_a_volume)
{
    Volume volume({100, 8, 4});
    char *p = (char *)volume.ptr;
    size_t pitch = volume.pitch;
    DO(cudaMemset(p, 0, pitch * 32));
    DO(cudaMemcpy2D(p, pitch, host, 100, 100, 32, H2D));
    DO(cudaMemcpy2D(host, 100, p + pitch, pitch * 8, 100, 4, D2H));
    DO(cudaMemcpy2D(host, 100, p + pitch, 100, 100, 1, D2H));
    auto every_other = copy_of(rows(host, 100, 8), rows(p, pitch, 16), {100, 8, 2});
    DO(cudaMemcpy3D(&every_other));
    auto one_slice = copy_of(rows(host, 100, 3), rows(p, pitch, 3), {100, 3, 1});
    DO(cudaMemcpy3D(&one_slice));
}

QUIET(strided_gather_from_a_plain_block)
{
    Device d(1600);
    DO(cudaMemcpy2D(host, 4, d + 12, 16, 4, 100, D2H));
    DO(cudaMemset2D(d, 16, 0, 0, 100));
    DO(cudaMemcpy2D(host, 4, d, 16, 4, 0, D2H));
}

WARNING(doubles_counted_as_bytes, "partial-row", "only 50 of the 400 bytes|elements of 8 bytes")
{
    Image image(400, 12);
    DO(cudaMemset2D(image, image.pitch, 0, 400, 12));
    AT(cudaMemcpy2D(host, 400, image, image.pitch, bug ? 50 : 400, 12, D2H));
}

WARNING(slice_by_slice_in_elements, "partial-row", "only 16 of the 64 bytes")
{
    Volume volume({64, 8, 4});
    auto copy = copy_of(volume, rows(host, 64, 8), {bug ? 16U : 64U, 8, 1});
    for (; copy.dstPos.z < 4; copy.dstPos.z++)
        AT(cudaMemcpy3D(&copy));
}

WARNING(driver_fill_in_elements, "partial-row", "only 32 of the 512 bytes|No fill")
{
    Image image(512, 12);
    AT(cuMemsetD2D8(image.address(), image.pitch, 0, bug ? 32 : 512, 12));
}

QUIET(four_strips_side_by_side)
{
    Image image(400, 12);
    for (size_t x = 0; x < 400; x += 100)
        DO(cudaMemcpy2D(image + x, image.pitch, host, 100, 100, 12, H2D));
}

QUIET(a_corner_and_a_border)
{
    Image image(400, 12);
    DO(cudaMemcpy2D(host, 100, image, image.pitch, 100, 3, D2H));
    DO(cudaMemset2D(image, image.pitch, 0, 4, 12));
}

WARNING(wide_value_in_a_volume, "memset-value", "1000|0xe8")
{
    Volume volume({64, 4, 4});
    AT(cudaMemset3D(volume, bug ? 1000 : 100, {64, 4, 4}));
}
