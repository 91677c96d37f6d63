// Texture and surface objects: handles that only remember what they were made from.
#include "standin/driver/memory.h"

struct texture {
    struct cw_object object;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
};

static int check_resource(const CUDA_RESOURCE_DESC *resource)
{
    REQUIRE(resource && resource->resType <= CU_RESOURCE_TYPE_PITCH2D);
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
        REQUIRE_HANDLE(resource->res.array.hArray, CW_ARRAY);
    else if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        REQUIRE_HANDLE(resource->res.mipmap.hMipmappedArray, CW_MIPMAP);
    else
        REQUIRE(cw_block_at(resource->res.linear.devPtr) &&
                cw_element_size(resource->res.linear.format, resource->res.linear.numChannels));
    return CUDA_SUCCESS;
}

ENTRY(cuTexObjectCreate, CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
      const CUDA_TEXTURE_DESC *sampling, UNUSED const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle && sampling);
    TRY(check_resource(resource));
    struct texture *texture =
        cw_object_new(sizeof *texture, CW_TEXTURE, cw_thread.context, cw_object_delete);
    ALLOCATED(texture);
    texture->resource = *resource;
    texture->sampling = *sampling;
    *handle = (uintptr_t)texture;
    return CUDA_SUCCESS;
}

ENTRY(cuTexObjectDestroy, CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    if (!handle)
        return CUDA_SUCCESS;
    REQUIRE(cw_is((void *)handle, CW_TEXTURE));
    cw_object_delete((void *)handle);
    return CUDA_SUCCESS;
}

ENTRY(cuTexObjectGetResourceDesc, CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(cw_is((void *)handle, CW_TEXTURE));
    return ANSWER(resource, ((struct texture *)handle)->resource);
}

ENTRY(cuTexObjectGetTextureDesc, CUDA_TEXTURE_DESC *sampling, CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(cw_is((void *)handle, CW_TEXTURE));
    return ANSWER(sampling, ((struct texture *)handle)->sampling);
}

ENTRY(cuSurfObjectCreate, CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    REQUIRE(resource && resource->resType == CU_RESOURCE_TYPE_ARRAY);
    return cuTexObjectCreate(handle, resource, &(CUDA_TEXTURE_DESC){0}, NULL);
}

ENTRY(cuSurfObjectDestroy, CUsurfObject handle)
{
    return cuTexObjectDestroy(handle);
}

ENTRY(cuSurfObjectGetResourceDesc, CUDA_RESOURCE_DESC *resource, CUsurfObject handle)
{
    return cuTexObjectGetResourceDesc(resource, handle);
}
