/* Chooses what an access is held to, and drops it if it cannot miss. */
#include "plan.h"

enum {
    MAX_POINTERS = 128 /* further ones are looked up in the table */
};

/* MAX_POINTERS if there is no room for it. */
static uint32_t pointer_number(struct cw_program *program, struct cw_origin origin)
{
    uint32_t index = 0;
    while (index < program->pointer_count && !cw_same_origin(program->pointers[index], origin))
        index++;
    if (index == program->pointer_count && index < MAX_POINTERS)
        *CW_APPEND(program->arena, program->pointers, program->pointer_count) = origin;
    return index;
}

static bool choose_pointer(struct cw_program *program, struct cw_access *access)
{
    const struct cw_name *base = cw_register(access->address->base);
    uint32_t first = MAX_POINTERS, second = MAX_POINTERS;
    if (cw_is_argument(access->origin)) {
        first = second = pointer_number(program, access->origin);
    } else if (base && base->choice.count == CW_COUNT(base->choice.among)) {
        first = pointer_number(program, base->choice.among[0]);
        second = pointer_number(program, base->choice.among[1]);
    }
    if (first == MAX_POINTERS || second == MAX_POINTERS)
        return false;
    access->extent = first < second ? first : second;
    if (first != second) {
        access->alternative = first < second ? second : first;
        program->has_choices = true;
    }
    return true;
}

static bool choose_global(struct cw_program *program, struct cw_access *access)
{
    struct cw_origin origin = access->origin;
    if (origin.kind == CW_ORIGIN_SYMBOL && origin.name->kind == CW_NAME_COPY)
        return false;
    if (origin.kind == CW_ORIGIN_SYMBOL && origin.name->kind == CW_NAME_VARIABLE) {
        access->limit = CW_LIMIT_VARIABLE;
        access->extent = origin.name->index;
        return true;
    }
    if (choose_pointer(program, access)) {
        access->limit = CW_LIMIT_POINTER;
        return true;
    }
    access->limit = CW_LIMIT_TABLE;
    program->needs_table = true;
    return true;
}

/* In a frame an array ends where the next begins, at the latest. */
static uint64_t array_bytes(struct cw_origin origin)
{
    const struct cw_name *frame = origin.name;
    uint64_t end = frame->declaration->bytes;
    if (!origin.offset)
        return end;
    for (uint32_t i = 0; i < frame->array_count; i++)
        if (frame->array_starts[i] >= origin.offset && frame->array_starts[i] < end)
            end = frame->array_starts[i];
    return end - (origin.offset - 1);
}

static bool cannot_miss(const struct cw_access *access)
{
    const struct cw_name *base = cw_base_name(access->address), *array = access->origin.name;
    bool is_register = base->kind == CW_NAME_REGISTER;
    struct cw_range range = is_register ? base->range : (struct cw_range){.is_known = true};
    int64_t offset = access->address->value;
    uint32_t start = access->origin.offset ? access->origin.offset - 1 : 0;
    return range.is_known && !access->size && offset + range.low >= 0 &&
           offset + range.high + access->width <= access->extent &&
           (!is_register || 1U << base->zero_bits >= access->alignment) &&
           array->declaration->alignment >= access->alignment &&
           (offset + start) % access->alignment == 0;
}

/* Whether the access's function can name its array. A function's shared arrays move to the module
 * for that, and all together, so that they keep their order. */
static bool can_name_array(struct cw_program *program, const struct cw_access *access)
{
    const struct cw_name *array = access->origin.name;
    if (array->symbol || array->number_in_module || array->function == access->function)
        return true;
    if (array->declaration->space != CW_SPACE_SHARED)
        return false;
    CW_EACH_STATEMENT (statement, array->function)
        if (statement->kind == CW_DECLARATION &&
            statement->name->declaration->space == CW_SPACE_SHARED)
            statement->name->number_in_module = ++program->moved_array_count;
    return true;
}

bool cw_choose_limit(struct cw_program *program, struct cw_access *access)
{
    const struct cw_name *base = cw_base_name(access->address);
    struct cw_origin origin = access->origin = cw_origin_of(access->address);
    if (access->space == CW_SPACE_CONSTANT)
        access->space = CW_SPACE_GLOBAL;
    bool is_wide = access->space == CW_SPACE_GENERIC || access->space == CW_SPACE_GLOBAL;
    if (access->space == CW_SPACE_PARAMETER || origin.kind == CW_ORIGIN_UNCHECKED)
        return false;
    if ((access->address->base && !base) || access->address->value > 1 << 30 ||
        access->address->value < -(1 << 30) ||
        (base && base->kind == CW_NAME_REGISTER && base->bits != 64 &&
         (is_wide || base->bits != 32))) {
        program->partial |= is_wide;
        return false;
    }
    bool is_array = base && cw_is_in_array(origin);
    if (is_wide && !is_array)
        return choose_global(program, access);

    /* A cluster's address that no `mapa` has made is in the block's own memory. */
    enum cw_space space = access->space == CW_SPACE_CLUSTER ? CW_SPACE_SHARED : access->space;
    if (is_array && (!space || space == origin.name->declaration->space) &&
        can_name_array(program, access)) {
        if (cw_is_dynamic_shared(origin.name)) {
            access->limit = CW_LIMIT_DYNAMIC_SHARED;
            return true;
        }
        uint64_t bytes = array_bytes(origin);
        access->limit = CW_LIMIT_ARRAY;
        access->extent = (uint32_t)bytes;
        return bytes && bytes <= INT32_MAX && !cannot_miss(access);
    }
    access->limit = CW_LIMIT_ALL_SHARED;
    return access->space == CW_SPACE_SHARED;
}
