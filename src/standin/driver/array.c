// Arrays and mipmapped arrays, kept as dense rows.
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

#define LIMIT(name) ((size_t)cw_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_##name))

struct CUmipmappedArray_st {
    struct cw_object object;
    unsigned level_count;
    CUarray levels[32];
};

size_t cw_element_size(CUarray_format format, unsigned channels)
{
    if (channels != 1 && channels != 2 && channels != 4)
        return 0;
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
    case CU_AD_FORMAT_UNORM_INT8X1 ... CU_AD_FORMAT_UNORM_INT8X4:
    case CU_AD_FORMAT_SNORM_INT8X1 ... CU_AD_FORMAT_SNORM_INT8X4:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4:
        return (size_t)channels * 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return (size_t)channels * 4;
    default:
        return 0;
    }
}

static bool within(const CUDA_ARRAY3D_DESCRIPTOR *shape, size_t width, size_t height, size_t depth)
{
    return shape->Width <= width && shape->Height <= height && shape->Depth <= depth;
}

static bool is_possible(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    bool layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    size_t cube = LIMIT(TEXTURECUBEMAP_WIDTH);
    if (shape->Flags & CUDA_ARRAY3D_TEXTURE_GATHER)
        return shape->Height && !layered &&
               within(shape, LIMIT(TEXTURE2D_GATHER_WIDTH), LIMIT(TEXTURE2D_GATHER_HEIGHT), 0);
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP)
        return shape->Width == shape->Height && shape->Depth && shape->Depth % 6 == 0 &&
               within(shape, cube, cube, layered ? LIMIT(TEXTURECUBEMAP_LAYERED_LAYERS) : 6);
    if (layered)
        return shape->Depth &&
               within(shape, LIMIT(TEXTURE2D_LAYERED_WIDTH), LIMIT(TEXTURE2D_LAYERED_HEIGHT),
                      LIMIT(TEXTURE2D_LAYERED_LAYERS));
    if (shape->Depth)
        return shape->Height &&
               (within(shape, LIMIT(TEXTURE3D_WIDTH), LIMIT(TEXTURE3D_HEIGHT),
                       LIMIT(TEXTURE3D_DEPTH)) ||
                within(shape, LIMIT(TEXTURE3D_WIDTH_ALTERNATE), LIMIT(TEXTURE3D_HEIGHT_ALTERNATE),
                       LIMIT(TEXTURE3D_DEPTH_ALTERNATE)));
    if (shape->Flags & CUDA_ARRAY3D_SURFACE_LDST && !shape->Height)
        return shape->Width <= LIMIT(SURFACE1D_WIDTH);
    return within(shape, LIMIT(TEXTURE2D_WIDTH), LIMIT(TEXTURE2D_HEIGHT), 0);
}

static int check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    REQUIRE(shape && shape->Width && shape->Flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE);
    if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return LACKING("sparse and deferred arrays");
    if (shape->Format >= CU_AD_FORMAT_UNORM_INT_101010_2 &&
        shape->Format < CU_AD_FORMAT_UNORM_INT8X1)
        return LACKING("compressed, packed and video array formats");
    REQUIRE(cw_element_size(shape->Format, shape->NumChannels) && is_possible(shape));
    return CUDA_SUCCESS;
}

static void destroy_array(void *object)
{
    CUarray array = object;
    cw_block_free(array->block);
    cw_object_delete(array);
}

static int new_array(const CUDA_ARRAY3D_DESCRIPTOR *shape, CUcontext owner, CUarray *handle)
{
    size_t element_size = cw_element_size(shape->Format, shape->NumChannels);
    size_t size = element_size * shape->Width * cw_at_least_one(shape->Height) *
                  cw_at_least_one(shape->Depth);
    struct cw_standin_block *block;
    TRY(cw_block_new(CW_ARRAY_STORE, cw_thread.context->device, NULL, size, &block));
    CUarray array = cw_object_new(sizeof *array, CW_ARRAY, owner, destroy_array);
    if (!array) {
        cw_block_free(block);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    array->shape = *shape;
    array->element_size = element_size;
    array->block = block;
    array->is_level = !owner;
    *handle = array;
    return CUDA_SUCCESS;
}

ENTRY(cuArray3DCreate_v2, CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    ENTER(NEEDS_NO_CAPTURE);
    REQUIRE(array);
    TRY(check_shape(shape));
    return new_array(shape, cw_thread.context, array);
}

ENTRY(cuArrayCreate_v2, CUarray *array, const CUDA_ARRAY_DESCRIPTOR *shape)
{
    REQUIRE(shape);
    return cuArray3DCreate_v2(array,
                              &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0,
                                                         shape->Format, shape->NumChannels, 0});
}

ENTRY(cuArray3DGetDescriptor_v2, CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray array)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_HANDLE(array, CW_ARRAY);
    return ANSWER(shape, array->shape);
}

ENTRY(cuArrayGetDescriptor_v2, CUDA_ARRAY_DESCRIPTOR *shape, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR whole;
    TRY(cuArray3DGetDescriptor_v2(&whole, array));
    REQUIRE(shape);
    *shape = (CUDA_ARRAY_DESCRIPTOR){whole.Width, whole.Height, whole.Format, whole.NumChannels};
    return CUDA_SUCCESS;
}

ENTRY(cuArrayDestroy, CUarray array)
{
    ENTER(NEEDS_NO_CAPTURE);
    cw_wait_for_context(cw_thread.context);
    REQUIRE_HANDLE(array, CW_ARRAY);
    if (!array->is_level)
        destroy_array(array);
    return CUDA_SUCCESS;
}

static void destroy_mipmap(void *object)
{
    CUmipmappedArray mipmap = object;
    for (unsigned i = 0; i < mipmap->level_count; i++)
        destroy_array(mipmap->levels[i]);
    cw_object_delete(mipmap);
}

// Makes the next level's shape, unless this is the smallest.
static bool halve(CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    size_t *sides[] = {&shape->Width, &shape->Height, &shape->Depth};
    size_t count = shape->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) ? 2 : 3;
    bool shrank = false;
    for (size_t i = 0; i < count; i++) {
        if (*sides[i] > 1) {
            *sides[i] /= 2;
            shrank = true;
        }
    }
    return shrank;
}

ENTRY(cuMipmappedArrayCreate, CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape,
      unsigned level_count)
{
    ENTER(NEEDS_NO_CAPTURE);
    REQUIRE(handle);
    TRY(check_shape(shape));
    REQUIRE(shape->Width <= LIMIT(TEXTURE2D_MIPMAPPED_WIDTH) &&
            shape->Height <= LIMIT(TEXTURE2D_MIPMAPPED_HEIGHT));
    CUmipmappedArray mipmap =
        cw_object_new(sizeof *mipmap, CW_MIPMAP, cw_thread.context, destroy_mipmap);
    ALLOCATED(mipmap);
    CUDA_ARRAY3D_DESCRIPTOR level = *shape;
    do {
        if (new_array(&level, NULL, &mipmap->levels[mipmap->level_count])) {
            destroy_mipmap(mipmap);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
    } while (++mipmap->level_count < level_count && halve(&level));
    *handle = mipmap;
    return CUDA_SUCCESS;
}

ENTRY(cuMipmappedArrayGetLevel, CUarray *array, CUmipmappedArray mipmap, unsigned level)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_HANDLE(mipmap, CW_MIPMAP);
    REQUIRE(level < mipmap->level_count);
    return ANSWER(array, mipmap->levels[level]);
}

ENTRY(cuMipmappedArrayDestroy, CUmipmappedArray mipmap)
{
    ENTER(NEEDS_NO_CAPTURE);
    cw_wait_for_context(cw_thread.context);
    REQUIRE_HANDLE(mipmap, CW_MIPMAP);
    destroy_mipmap(mipmap);
    return CUDA_SUCCESS;
}
