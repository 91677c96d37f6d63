// Arrays, their channel formats, and the texture and surface objects over them.
#include "standin/runtime/runtime.h"

typedef struct cudaChannelFormatDesc channels_t;

#define PLAIN(kind, bits, format)                                \
    {                                                            \
        cudaChannelFormatKind##kind, bits, CU_AD_FORMAT_##format \
    }
#define NORMALIZED(kind, prefix, bits)                                   \
    PLAIN(kind##Normalized##bits##X1, bits, prefix##_INT##bits##X1),     \
        PLAIN(kind##Normalized##bits##X2, bits, prefix##_INT##bits##X2), \
        PLAIN(kind##Normalized##bits##X4, bits, prefix##_INT##bits##X4)

static const struct {
    enum cudaChannelFormatKind kind;
    int bits;
    CUarray_format format;
} formats[] = {
    PLAIN(Unsigned, 8, UNSIGNED_INT8),
    PLAIN(Unsigned, 16, UNSIGNED_INT16),
    PLAIN(Unsigned, 32, UNSIGNED_INT32),
    PLAIN(Signed, 8, SIGNED_INT8),
    PLAIN(Signed, 16, SIGNED_INT16),
    PLAIN(Signed, 32, SIGNED_INT32),
    PLAIN(Float, 16, HALF),
    PLAIN(Float, 32, FLOAT),
    NORMALIZED(Unsigned, UNORM, 8),
    NORMALIZED(Unsigned, UNORM, 16),
    NORMALIZED(Signed, SNORM, 8),
    NORMALIZED(Signed, SNORM, 16),
};

EXPORT channels_t cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind kind)
{
    return (channels_t){x, y, z, w, kind};
}

static channels_t from_format(CUarray_format format, unsigned count)
{
    for (size_t i = 0; i < COUNT(formats); i++) {
        int bits = formats[i].bits;
        if (formats[i].format == format)
            return (channels_t){bits, count > 1 ? bits : 0, count > 2 ? bits : 0,
                                count > 2 ? bits : 0, formats[i].kind};
    }
    return (channels_t){.f = cudaChannelFormatKindNone};
}

static int to_format(const channels_t *channels, CUarray_format *format, unsigned *count)
{
    REQUIRE(channels);
    if (channels->f == cudaChannelFormatKindNV12 ||
        (channels->f >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
         channels->f <= cudaChannelFormatKindUnsignedNormalized1010102))
        return LACKING("compressed, packed and video array formats");
    *count = channels->z ? 4 : channels->y ? 2 : 1;
    for (size_t i = 0; i < COUNT(formats); i++) {
        *format = formats[i].format;
        channels_t candidate = from_format(*format, *count);
        if (!memcmp(&candidate, channels, sizeof candidate))
            return cudaSuccess;
    }
    return cudaErrorInvalidChannelDescriptor;
}

static int to_shape(const channels_t *channels, struct cudaExtent extent, unsigned flags,
                    CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    *shape = (CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth, .Flags = flags};
    return to_format(channels, &shape->Format, &shape->NumChannels);
}

static int allocate(cudaArray_t *array, const channels_t *channels, struct cudaExtent extent,
                    unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(ANSWER(array, NULL));
    TRY(to_shape(channels, extent, flags, &shape));
    return DRIVER(cuArray3DCreate)((CUarray *)array, &shape);
}

static int allocate_levels(cudaMipmappedArray_t *mipmap, const channels_t *channels,
                           struct cudaExtent extent, unsigned levels, unsigned flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(ANSWER(mipmap, NULL));
    TRY(to_shape(channels, extent, flags, &shape));
    return DRIVER(cuMipmappedArrayCreate)((CUmipmappedArray *)mipmap, &shape, levels);
}

static int describe(cudaArray_const_t array, channels_t *channels, struct cudaExtent *extent,
                    unsigned *flags)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(DRIVER(cuArray3DGetDescriptor)(&shape, (CUarray)array));
    PUT(channels, from_format(shape.Format, shape.NumChannels));
    PUT(extent, ((struct cudaExtent){shape.Width, shape.Height, shape.Depth}));
    PUT(flags, shape.Flags);
    return cudaSuccess;
}

int cw_measure_array(cudaArray_const_t array, size_t *element_size, size_t *row_size)
{
    channels_t channels;
    struct cudaExtent extent;
    TRY(describe(array, &channels, &extent, NULL));
    size_t size = (channels.x + channels.y + channels.z + channels.w) / 8;
    PUT(element_size, size);
    PUT(row_size, size * extent.width);
    return cudaSuccess;
}

CALL(cudaMallocArray,
     (cudaArray_t * array, const channels_t *channels, size_t width, size_t height, unsigned flags),
     allocate(array, channels, (struct cudaExtent){width, height, 0}, flags))
CALL(cudaMalloc3DArray,
     (cudaArray_t * array, const channels_t *channels, struct cudaExtent extent, unsigned flags),
     allocate(array, channels, extent, flags))
CALL(cudaMallocMipmappedArray,
     (cudaMipmappedArray_t * mipmap, const channels_t *channels, struct cudaExtent extent,
      unsigned levels, unsigned flags),
     allocate_levels(mipmap, channels, extent, levels, flags))
CALL(cudaGetMipmappedArrayLevel,
     (cudaArray_t * array, cudaMipmappedArray_const_t mipmap, unsigned level),
     DRIVER(cuMipmappedArrayGetLevel)((CUarray *)array, (CUmipmappedArray)mipmap, level))
CALL(cudaFreeArray, (cudaArray_t array),
     array ? DRIVER(cuArrayDestroy)((CUarray)array) : CUDA_SUCCESS)
CALL(cudaFreeMipmappedArray, (cudaMipmappedArray_t mipmap),
     mipmap ? DRIVER(cuMipmappedArrayDestroy)((CUmipmappedArray)mipmap) : CUDA_SUCCESS)
CALL(cudaArrayGetInfo,
     (channels_t * channels, struct cudaExtent *extent, unsigned *flags, cudaArray_t array),
     describe(array, channels, extent, flags))
CALL(cudaGetChannelDesc, (channels_t * channels, cudaArray_const_t array),
     channels ? describe(array, channels, NULL, NULL) : CW_INVALID_VALUE)

static int to_resource(const struct cudaResourceDesc *resource, CUDA_RESOURCE_DESC *result)
{
    REQUIRE(resource);
    *result = (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)resource->resType};
    result->res.linear.devPtr = ADDRESS(resource->res.linear.devPtr); // or the array, in its place
    if (resource->resType < cudaResourceTypeLinear)
        return cudaSuccess;
    result->res.pitch2D.width = resource->res.pitch2D.width; // or the linear size
    result->res.pitch2D.height = resource->res.pitch2D.height;
    result->res.pitch2D.pitchInBytes = resource->res.pitch2D.pitchInBytes;
    return to_format(&resource->res.linear.desc, &result->res.linear.format,
                     &result->res.linear.numChannels);
}

static int get_resource(struct cudaResourceDesc *result, CUtexObject texture)
{
    CUDA_RESOURCE_DESC resource;
    REQUIRE(result);
    TRY(DRIVER(cuTexObjectGetResourceDesc)(&resource, texture));
    result->resType = (enum cudaResourceType)resource.resType;
    result->res.pitch2D.devPtr = (void *)resource.res.pitch2D.devPtr;
    result->res.pitch2D.desc =
        from_format(resource.res.pitch2D.format, resource.res.pitch2D.numChannels);
    result->res.pitch2D.width = resource.res.pitch2D.width;
    result->res.pitch2D.height = resource.res.pitch2D.height;
    result->res.pitch2D.pitchInBytes = resource.res.pitch2D.pitchInBytes;
    return cudaSuccess;
}

// Nothing is ever sampled, so how to sample is not passed on.
static int create_texture(CUtexObject *texture, const struct cudaResourceDesc *resource,
                          const struct cudaTextureDesc *sampling)
{
    CUDA_RESOURCE_DESC own;
    REQUIRE(sampling);
    TRY(to_resource(resource, &own));
    return DRIVER(cuTexObjectCreate)(texture, &own, &(CUDA_TEXTURE_DESC){0}, NULL);
}

static int create_surface(CUsurfObject *surface, const struct cudaResourceDesc *resource)
{
    CUDA_RESOURCE_DESC own;
    TRY(to_resource(resource, &own));
    return DRIVER(cuSurfObjectCreate)(surface, &own);
}

CALL(cudaCreateTextureObject,
     (cudaTextureObject_t * texture, const struct cudaResourceDesc *resource,
      const struct cudaTextureDesc *sampling, UNUSED const struct cudaResourceViewDesc *view),
     create_texture(texture, resource, sampling))
CALL(cudaCreateSurfaceObject,
     (cudaSurfaceObject_t * surface, const struct cudaResourceDesc *resource),
     create_surface(surface, resource))
CALL(cudaDestroyTextureObject, (cudaTextureObject_t texture), DRIVER(cuTexObjectDestroy)(texture))
CALL(cudaDestroySurfaceObject, (cudaSurfaceObject_t surface), DRIVER(cuSurfObjectDestroy)(surface))
CALL(cudaGetTextureObjectResourceDesc,
     (struct cudaResourceDesc * resource, cudaTextureObject_t texture),
     get_resource(resource, texture))
CALL(cudaGetSurfaceObjectResourceDesc,
     (struct cudaResourceDesc * resource, cudaSurfaceObject_t surface),
     get_resource(resource, surface))
