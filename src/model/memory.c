#include "model/memory.h"

static const struct {
    const char *id, *noun;
    enum cw_account account;
    enum cw_space space;
} kinds[CW_MEMORY_COUNT] = {
#define CW_KIND(name, id, noun, account, space) {id, noun, CW_ACCOUNT_##account, CW_SPACE_##space},
    CW_MEMORY_KINDS(CW_KIND)
#undef CW_KIND
};

const char *cw_memory_id(enum cw_memory kind)
{
    return kinds[kind].id;
}

const char *cw_memory_noun(enum cw_memory kind)
{
    return kinds[kind].noun;
}

enum cw_account cw_memory_account(enum cw_memory kind)
{
    return kinds[kind].account;
}

enum cw_space cw_memory_space(enum cw_memory kind)
{
    return kinds[kind].space;
}

bool cw_memory_can_leak(enum cw_memory kind)
{
    return kind != CW_MEMORY_ARRAY_VIEW && kind != CW_MEMORY_MIPMAP_VIEW &&
           kind != CW_MEMORY_SYMBOL && kind != CW_MEMORY_GRAPHICS;
}

const char *cw_direction_id(enum cw_direction direction)
{
#define CW_DIRECTION(name, id) id,
    static const char *const ids[] = {CW_DIRECTIONS(CW_DIRECTION)};
#undef CW_DIRECTION
    return ids[direction];
}
