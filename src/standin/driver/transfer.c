// Checks and carries out copies and fills. Every copy arrives in its three-dimensional form.
#include "standin/driver/memory.h"

struct driver_side {
    CUmemorytype type;
    CUdeviceptr address; // once placed, of the first byte that is touched
    CUarray array;
    size_t x, y, z, pitch, rows;
    size_t span;
    bool pageable;
    bool may_overrun; // its block, up to the end of the pages around it
};

#define SIDE(copy, which)                                                            \
    ((struct driver_side){.type = (copy)->which##MemoryType,                         \
                          .address = (copy)->which##MemoryType == CU_MEMORYTYPE_HOST \
                                         ? (CUdeviceptr)(copy)->which##Host          \
                                         : (copy)->which##Device,                    \
                          .array = (copy)->which##Array,                             \
                          .x = (copy)->which##XInBytes,                              \
                          .y = (copy)->which##Y,                                     \
                          .z = (copy)->which##Z,                                     \
                          .pitch = (copy)->which##Pitch,                             \
                          .rows = (copy)->which##Height})

static bool fits(size_t start, size_t length, size_t limit)
{
    return start <= limit && length <= limit - start;
}

static bool offset_of(const struct driver_side *side, size_t x, size_t y, size_t z, size_t *offset)
{
    return !__builtin_mul_overflow(z, side->rows, offset) &&
           !__builtin_add_overflow(*offset, y, offset) &&
           !__builtin_mul_overflow(*offset, side->pitch, offset) &&
           !__builtin_add_overflow(*offset, x, offset);
}

// Only mappings may be crossed: a range in any other block must end in it.
static bool is_backed(const struct cw_standin_block *block, CUdeviceptr address, size_t span,
                      CUmemAccess_flags access)
{
    while (block && block->kind == CW_MAPPED) {
        size_t here = block->base + block->size - address;
        if (!cw_mapping_allows(block, access))
            return false;
        if (span <= here)
            return true;
        address += here;
        span -= here;
        block = cw_block_at(address);
        if (block && block->kind != CW_MAPPED)
            return false;
    }
    return block && fits(address - block->base, span, block->size);
}

static int open_array(struct driver_side *side, size_t width, size_t height, size_t depth)
{
    CUarray array = side->array;
    REQUIRE_HANDLE(array, CW_ARRAY);
    side->address = array->block->base;
    side->pitch = array->shape.Width * array->element_size;
    side->rows = cw_at_least_one(array->shape.Height);

    REQUIRE(fits(side->x, width, side->pitch) && fits(side->y, height, side->rows) &&
            fits(side->z, depth, cw_at_least_one(array->shape.Depth)));
    return CUDA_SUCCESS;
}

static int place(struct driver_side *side, size_t width, size_t height, size_t depth,
                 CUmemAccess_flags access)
{
    REQUIRE(side->type >= CU_MEMORYTYPE_HOST && side->type <= CU_MEMORYTYPE_UNIFIED);
    if (side->type == CU_MEMORYTYPE_ARRAY)
        TRY(open_array(side, width, height, depth));
    REQUIRE(side->address);
    REQUIRE(!side->pitch || fits(side->x, width, side->pitch));
    REQUIRE(!side->rows || fits(side->y, height, side->rows));
    REQUIRE(side->pitch <= CW_MAX_PITCH || (height == 1 && depth == 1));
    side->pitch = side->pitch ? side->pitch : width;
    side->rows = side->rows ? side->rows : height;
    size_t start;
    REQUIRE(offset_of(side, side->x, side->y, side->z, &start));
    REQUIRE(offset_of(side, width, height - 1, depth - 1, &side->span));
    const struct cw_standin_block *block = cw_block_at(side->address);
    side->pageable = !block && side->type != CU_MEMORYTYPE_DEVICE;
    REQUIRE(!__builtin_add_overflow(side->address, start, &side->address));
    if (block && block->kind == CW_MAPPED)
        block = cw_block_at(side->address);
    if (block && side->may_overrun && block->region && block->kind != CW_MAPPED)
        REQUIRE(fits(side->address - block->region->base, side->span, block->region->store.size));
    else
        REQUIRE(side->pageable || is_backed(block, side->address, side->span, access));
    return CUDA_SUCCESS;
}

// Where the bytes at an address are, with `length` cut to how many lie together there.
static char *bytes_at(CUdeviceptr address, bool pageable, size_t *length)
{
    const struct cw_standin_region *region = pageable ? NULL : cw_region_at(address);
    if (!region)
        return (char *)address;
    *length = cw_smaller(*length, region->base + region->store.size - address);
    return region->store.bytes + (address - region->base);
}

static CUdeviceptr row_of(const struct driver_side *side, size_t y, size_t z)
{
    return side->address + (z * side->rows + y) * side->pitch;
}

static void copy_row(const struct driver_side *to, const struct driver_side *from, size_t y,
                     size_t z, size_t width)
{
    for (size_t done = 0, length; done < width; done += length) {
        length = width - done;
        char *target = bytes_at(row_of(to, y, z) + done, to->pageable, &length);
        const char *source = bytes_at(row_of(from, y, z) + done, from->pageable, &length);
        memmove(target, source, length);
    }
}

static bool is_empty(const CUDA_MEMCPY3D *copy)
{
    return !copy->WidthInBytes || !copy->Height || !copy->Depth;
}

int cw_copy(const CUDA_MEMCPY3D *copy, bool perform)
{
    if (is_empty(copy))
        return CUDA_SUCCESS;
    struct driver_side from = SIDE(copy, src), to = SIDE(copy, dst);
    REQUIRE(!copy->srcLOD && !copy->dstLOD);
    TRY(place(&from, copy->WidthInBytes, copy->Height, copy->Depth, CU_MEM_ACCESS_FLAGS_PROT_READ));
    TRY(place(&to, copy->WidthInBytes, copy->Height, copy->Depth,
              CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    for (size_t z = 0; perform && z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            copy_row(&to, &from, y, z, copy->WidthInBytes);
    return CUDA_SUCCESS;
}

struct cw_standin_block *cw_copy_block(const CUDA_MEMCPY3D *copy, bool source)
{
    struct driver_side side = source ? SIDE(copy, src) : SIDE(copy, dst);
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return cw_is(side.array, CW_ARRAY) ? side.array->block : NULL;
    return cw_block_at(side.address);
}

int cw_stage_source(CUDA_MEMCPY3D *copy, void **snapshot)
{
    if (is_empty(copy) || copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || cw_copy_block(copy, true))
        return CUDA_SUCCESS;
    struct driver_side from = SIDE(copy, src);
    TRY(place(&from, copy->WidthInBytes, copy->Height, copy->Depth, CU_MEM_ACCESS_FLAGS_PROT_READ));
    *snapshot = malloc(from.span);
    ALLOCATED(*snapshot);
    copy->srcHost = memcpy(*snapshot, (void *)from.address, from.span);
    copy->srcMemoryType = CU_MEMORYTYPE_HOST;
    copy->srcXInBytes = copy->srcY = copy->srcZ = 0;
    return CUDA_SUCCESS;
}

static void fill_row(CUdeviceptr address, size_t width, uint32_t pattern)
{
    for (size_t done = 0, length; done < width; done += length) {
        length = width - done;
        char *bytes = bytes_at(address + done, false, &length);
        if (pattern == (pattern & 0xff) * 0x01010101U)
            memset(bytes, (int)(pattern & 0xff), length);
        else
            for (size_t i = 0; i < length; i++)
                bytes[i] = (char)(pattern >> i % 4 * 8);
    }
}

int cw_fill(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, bool perform)
{
    size_t unit = fill->elementSize, width;
    REQUIRE(unit == 1 || unit == 2 || unit == 4);
    if (!fill->width || !fill->height)
        return CUDA_SUCCESS;
    REQUIRE(!__builtin_mul_overflow(fill->width, unit, &width));
    REQUIRE(fill->dst % unit == 0 && (fill->height == 1 || fill->pitch % unit == 0));
    struct driver_side to = {.type = CU_MEMORYTYPE_DEVICE,
                             .address = fill->dst,
                             .pitch = fill->height > 1 ? fill->pitch : 0};
    REQUIRE(fill->height == 1 || fill->pitch);
    // A captured fill was never checked against the end of its block.
    to.may_overrun = perform;
    TRY(place(&to, width, fill->height, 1, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    uint32_t pattern = unit == 1   ? (fill->value & 0xff) * 0x01010101U
                       : unit == 2 ? (fill->value & 0xffff) * 0x10001U
                                   : fill->value;
    for (size_t y = 0; perform && y < fill->height; y++)
        fill_row(row_of(&to, y, 0), width, pattern);
    return CUDA_SUCCESS;
}
