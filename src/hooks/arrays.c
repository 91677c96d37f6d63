/* Arrays and mipmapped arrays. The runtime's flags have the driver's values. */
#include "hooks/arrays.h"

#include "driver/driver.h"
#include "driver/queries.h"
#include "hooks/ops.h"

/* 0 for block-compressed and video formats, whose rows are not made of plain elements. */
static uint32_t driver_element_bytes(CUarray_format format, unsigned channels)
{
    static const uint8_t normalised[] = {1, 2, 4, 2, 4, 8};
    if (format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT16X4)
        return normalised[(format - CU_AD_FORMAT_UNORM_INT8X1) % sizeof normalised];
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2 * channels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4 * channels;
    default:
        return 0;
    }
}

static uint32_t runtime_element_bytes(const struct cudaChannelFormatDesc *format)
{
    if (!format)
        return 0;
    bool plain = format->f <= cudaChannelFormatKindFloat ||
                 (format->f >= cudaChannelFormatKindUnsignedNormalized8X1 &&
                  format->f <= cudaChannelFormatKindSignedNormalized16X4);
    unsigned bits = (unsigned)format->x + format->y + format->z + format->w;
    return plain && bits <= 128 ? bits / 8 : 0;
}

static uint64_t halved(uint64_t size, unsigned times)
{
    return size >> times ? size >> times : 1;
}

static void set_shape(struct cw_op *op, struct cw_extent elements, uint32_t element_bytes,
                      unsigned flags, unsigned levels)
{
    uint64_t element = cw_at_least_one(element_bytes);
    bool layers = flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    op->alloc.shaped = true;
    op->alloc.flags = flags;
    op->alloc.element_bytes = element_bytes;
    op->alloc.extent = elements;
    op->alloc.extent.width *= elements.width >> 32 ? 1 : element;
    op->bytes = 0;
    uint64_t sizes = elements.width | elements.height | (layers ? 0 : elements.depth);
    for (unsigned level = 0; !level || (level < levels && level < 64 && sizes >> level); level++)
        op->bytes += element * halved(elements.width, level) * halved(elements.height, level) *
                     halved(elements.depth, layers ? 0 : level);
    if (flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        op->bytes = 0;
}

static uint64_t device_limit(CUdevice_attribute attribute)
{
    int limit = 0;
    cw_driver.cuDeviceGetAttribute(&limit, attribute, cw_current_device());
    return (uint64_t)limit;
}

#define LIMIT(name) device_limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE##name)

static struct cw_extent largest_like(const struct cw_op *op)
{
    bool layered = op->alloc.flags & CUDA_ARRAY3D_LAYERED,
         mipmapped = op->memory == CW_MEMORY_MIPMAP;
    if (op->alloc.flags & CUDA_ARRAY3D_CUBEMAP)
        return layered ? (struct cw_extent){LIMIT(CUBEMAP_LAYERED_WIDTH), 0,
                                            6 * LIMIT(CUBEMAP_LAYERED_LAYERS)}
                       : (struct cw_extent){LIMIT(CUBEMAP_WIDTH), 0, 6};
    if (layered && op->alloc.extent.height)
        return (struct cw_extent){LIMIT(2D_LAYERED_WIDTH), LIMIT(2D_LAYERED_HEIGHT),
                                  LIMIT(2D_LAYERED_LAYERS)};
    if (layered)
        return (struct cw_extent){LIMIT(1D_LAYERED_WIDTH), 0, LIMIT(1D_LAYERED_LAYERS)};
    if (op->alloc.extent.depth)
        return (struct cw_extent){LIMIT(3D_WIDTH), LIMIT(3D_HEIGHT), LIMIT(3D_DEPTH)};
    if (op->alloc.extent.height)
        return mipmapped
                   ? (struct cw_extent){LIMIT(2D_MIPMAPPED_WIDTH), LIMIT(2D_MIPMAPPED_HEIGHT), 0}
                   : (struct cw_extent){LIMIT(2D_WIDTH), LIMIT(2D_HEIGHT), 0};
    return (struct cw_extent){mipmapped ? LIMIT(1D_MIPMAPPED_WIDTH) : LIMIT(1D_WIDTH), 0, 0};
}

static enum cw_mistake impossible_extent(const struct cw_op *op)
{
    struct cw_extent extent = op->alloc.extent;
    uint64_t width = extent.width / cw_at_least_one(op->alloc.element_bytes);
    if (!width)
        return CW_MISTAKE_array_without_width;
    if (op->alloc.flags & CUDA_ARRAY3D_CUBEMAP)
        return width != extent.height || !extent.depth || extent.depth % 6
                   ? CW_MISTAKE_misshapen_cubemap
                   : CW_NO_MISTAKE;
    if (op->alloc.flags & CUDA_ARRAY3D_LAYERED)
        return extent.depth ? CW_NO_MISTAKE : CW_MISTAKE_array_without_layers;
    return extent.depth && !extent.height ? CW_MISTAKE_array_without_height : CW_NO_MISTAKE;
}

static void explain_refusal(struct cw_step *step)
{
    struct cw_op *op = &step->op;
    if (op->outcome != CW_BAD_ARGUMENT || op->refusal.defect)
        return;
    op->refusal.defect = impossible_extent(op);
    op->alloc.limit = largest_like(op);
}

static void allocates_array(struct cw_step *step, enum cw_memory kind, const void *out,
                            bool described)
{
    cw_allocates_in_context(step, kind, out, 0);
    step->complete = explain_refusal;
    if (!described)
        step->op.refusal.defect = CW_MISTAKE_null_descriptor;
}

static struct cw_extent from_runtime(struct cudaExtent extent)
{
    return (struct cw_extent){extent.width, extent.height, extent.depth};
}

CW_HOOK(cudaMallocArray, (cudaArray_t *, out), (const struct cudaChannelFormatDesc *, format),
        (size_t, width), (size_t, height), (unsigned, flags))
{
    allocates_array(step, CW_MEMORY_ARRAY, a->out, a->format);
    set_shape(op, (struct cw_extent){a->width, a->height, 0}, runtime_element_bytes(a->format),
              a->flags, 1);
}

CW_HOOK(cudaMalloc3DArray, (cudaArray_t *, out), (const struct cudaChannelFormatDesc *, format),
        (struct cudaExtent, extent), (unsigned, flags))
{
    allocates_array(step, CW_MEMORY_ARRAY, a->out, a->format);
    set_shape(op, from_runtime(a->extent), runtime_element_bytes(a->format), a->flags, 1);
}

CW_HOOK(cudaMallocMipmappedArray, (cudaMipmappedArray_t *, out),
        (const struct cudaChannelFormatDesc *, format), (struct cudaExtent, extent),
        (unsigned, levels), (unsigned, flags))
{
    allocates_array(step, CW_MEMORY_MIPMAP, a->out, a->format);
    set_shape(op, from_runtime(a->extent), runtime_element_bytes(a->format), a->flags, a->levels);
}

static void set_driver_shape(struct cw_op *op, const CUDA_ARRAY3D_DESCRIPTOR *array,
                             unsigned levels)
{
    if (array)
        set_shape(op, (struct cw_extent){array->Width, array->Height, array->Depth},
                  driver_element_bytes(array->Format, array->NumChannels), array->Flags, levels);
}

CW_HOOK(cuArrayCreate_v2, (CUarray *, out), (const CUDA_ARRAY_DESCRIPTOR *, array))
{
    allocates_array(step, CW_MEMORY_ARRAY, a->out, a->array);
    if (a->array)
        set_shape(op, (struct cw_extent){a->array->Width, a->array->Height, 0},
                  driver_element_bytes(a->array->Format, a->array->NumChannels), 0, 1);
}

CW_HOOK(cuArray3DCreate_v2, (CUarray *, out), (const CUDA_ARRAY3D_DESCRIPTOR *, array))
{
    allocates_array(step, CW_MEMORY_ARRAY, a->out, a->array);
    set_driver_shape(op, a->array, 1);
}

CW_HOOK(cuMipmappedArrayCreate, (CUmipmappedArray *, out), (const CUDA_ARRAY3D_DESCRIPTOR *, array),
        (unsigned, levels))
{
    allocates_array(step, CW_MEMORY_MIPMAP, a->out, a->array);
    set_driver_shape(op, a->array, a->levels);
}

static void ask_for_shape(struct cw_step *step)
{
    CUDA_ARRAY3D_DESCRIPTOR array;
    if (step->op.outcome == CW_ACCEPTED &&
        !cw_driver.cuArray3DGetDescriptor_v2(&array, (CUarray)step->op.address))
        set_driver_shape(&step->op, &array, 1);
}

void cw_views_array(struct cw_step *step, const CUarray *out, uint64_t parent)
{
    cw_allocates_in_context(step, CW_MEMORY_ARRAY_VIEW, out, 0);
    step->op.alloc.parent = parent;
    step->op.refusal.may_be_probe = true;
    step->complete = ask_for_shape;
}

CW_HOOK(cuMipmappedArrayGetLevel, (CUarray *, out), (CUmipmappedArray, mipmap), (unsigned, level))
{
    cw_views_array(step, a->out, CW_ADDRESS(a->mipmap));
    cw_needs(op, CW_MEMORY_MIPMAP, CW_ADDRESS(a->mipmap));
}

CW_HOOK(cuArrayGetPlane, (CUarray *, out), (CUarray, array), (unsigned, plane))
{
    cw_views_array(step, a->out, CW_ADDRESS(a->array));
}

CW_HOOK(cudaFreeArray, (cudaArray_t, array))
{
    cw_frees_and_waits(op, CW_MEMORY_ARRAY, 0, CW_ADDRESS(a->array));
}

CW_HOOK(cuArrayDestroy, (CUarray, array))
{
    cw_frees_and_waits(op, CW_MEMORY_ARRAY, 0, CW_ADDRESS(a->array));
}

CW_HOOK(cudaFreeMipmappedArray, (cudaMipmappedArray_t, mipmap))
{
    cw_frees_and_waits(op, CW_MEMORY_MIPMAP, 0, CW_ADDRESS(a->mipmap));
}

CW_HOOK(cuMipmappedArrayDestroy, (CUmipmappedArray, mipmap))
{
    cw_frees_and_waits(op, CW_MEMORY_MIPMAP, 0, CW_ADDRESS(a->mipmap));
}
