/* Which accesses one test can serve, and what that test needs. */
#include "plan.h"

enum {
    MAX_CACHES = 32 /* in a function; further origins share one */
};

void cw_add_site(struct cw_program *program, struct cw_access *access)
{
    if (program->site_count == CW_PTX_MAX_SITES)
        cw_fail(program->arena, CW_PTX_TOO_LARGE, "more than %d accesses", CW_PTX_MAX_SITES);
    access->site = program->site_count;
    access->function->site_count++;
    *CW_APPEND(program->arena, program->sites, program->site_count) = access;
}

static bool same_value(const struct cw_token *a, const struct cw_token *b)
{
    return a && b ? a->name == b->name && a->writer == b->writer : a == b;
}

bool cw_belongs(const struct cw_access *access, const struct cw_token *base,
                const struct cw_group *group)
{
    const struct cw_access *first = group->first;
    return same_value(base, group->base) && access->limit == first->limit &&
           access->extent == first->extent && access->alternative == first->alternative &&
           access->space == first->space && access->origin.name == first->origin.name &&
           access->origin.offset == first->origin.offset &&
           same_value(access->guard, first->guard) && access->is_negated == first->is_negated &&
           same_value(access->size, first->size) && access->size_scale == first->size_scale &&
           access->size_addend == first->size_addend && !access->width == !first->width &&
           !access->skipped_if && !first->skipped_if && access->lanes == first->lanes &&
           access->alignment <= first->alignment &&
           ((int64_t)access->offset - first->offset) % access->alignment == 0;
}

bool cw_keeps_alignment(const struct cw_access *access)
{
    const struct cw_name *base = cw_base_name(access->address);
    return base && cw_same_origin(access->origin, access->origin) &&
           (base->kind != CW_NAME_REGISTER || 1U << base->zero_bits >= access->alignment) &&
           access->address->value % access->alignment == 0;
}

static bool must_test_alignment(const struct cw_check *check, const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    if (access->alignment == 1 || !cw_keeps_alignment(access))
        return access->alignment > 1;
    if (access->origin.kind == CW_ORIGIN_SYMBOL)
        return access->origin.name->declaration->alignment < access->alignment ||
               (access->origin.offset && (access->origin.offset - 1) % access->alignment);
    for (const struct cw_group *other = check->groups; other != group; other = other->next) {
        const struct cw_access *tested = other->first;
        if (cw_same_origin(tested->origin, access->origin) && cw_keeps_alignment(tested) &&
            tested->alignment >= access->alignment)
            return false;
    }
    return true;
}

static int choose_cache(struct cw_program *program, struct cw_function *function,
                        struct cw_name *origin)
{
    uint32_t index = 0;
    while (index < function->cache_count && index < MAX_CACHES - 1 &&
           function->caches[index] != origin)
        index++;
    if (index == function->cache_count)
        *CW_APPEND(program->arena, function->caches, function->cache_count) = origin;
    return (int)index;
}

void cw_finish_groups(struct cw_program *program, struct cw_function *function,
                      struct cw_check *check)
{
    check->first_site = program->site_count;
    for (struct cw_group *group = check->groups; group; group = group->next) {
        group->tests_alignment = must_test_alignment(check, group);
        check->has_global |= cw_is_global(group->first);
        check->has_cache |= group->first->limit == CW_LIMIT_TABLE;
        if (group->first->limit == CW_LIMIT_TABLE)
            group->cache = choose_cache(program, function, group->first->origin.name);
        for (struct cw_access *access = group->first; access; access = access->next)
            cw_add_site(program, access);
    }
    check->site_count = program->site_count - check->first_site;
}
