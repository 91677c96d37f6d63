/* From what a scope has seen to its findings. */
#include <cuwarden/cuwarden.h>

#include "annotations/pytorch.h"
#include "annotations/scope_state.h"
#include "process/findings.h"

static size_t place_of(const struct cw_offence *offence, uint32_t stack)
{
    size_t i = 0;
    while (i < offence->count && offence->culprits[i].stack != stack)
        i++;
    return i;
}

void cw_offence_add(struct cw_offence *offence, uint32_t stack, enum cw_call call, uint64_t bytes)
{
    cw_tally_add(&offence->total, bytes);
    size_t i = place_of(offence, stack);
    if (i == CW_CULPRITS_MAX)
        return;
    if (i == offence->count)
        offence->culprits[offence->count++] = (struct cw_culprit){.stack = stack, .call = call};
    cw_tally_add(&offence->culprits[i].tally, bytes);
}

static bool accuse(const struct cw_scope *scope, const struct cw_offence *offence,
                   enum cw_deed deed)
{
    if (!offence->count)
        return false;
    struct cw_finding finding = {
        .call = offence->culprits->call, .stack = offence->culprits->stack, .range = scope->range};
    CW_FOUND(&finding, broken_scope, scope->name, deed, *offence);
    return cw_finding_report(&finding);
}

/* Takes the blame for a block, so that the exit does not report it again. False if another finding
 * already explains it. */
static bool claim(const struct cw_scope_block *begun)
{
    struct cw_model *model = &cw_process.model;
    cw_lock();
    struct cw_block *block =
        cw_registry_at(&model->registry, cw_memory_space(begun->kind), begun->address);
    if (block && block->serial != begun->serial)
        block = NULL;
    bool leaked = !cw_model_is_lost(model, block ? block->device : CW_NO_DEVICE) &&
                  (!block || (!(block->flags & CW_BLOCK_BLAMED) && block->life != CW_FREEING));
    if (leaked && block)
        cw_blame(block);
    cw_unlock();
    return leaked;
}

static bool is_culprit(const struct cw_offence *offence, uint32_t stack)
{
    return place_of(offence, stack) < offence->count;
}

/* A tensor is the program's, though its cache is not. */
static bool is_a_librarys(const struct cw_scope_block *block)
{
    return cw_memory_is_tensor(block->kind) ? cw_pytorch_keeps(block->stack)
                                            : cw_exact_owner(block->stack) != NULL;
}

static struct cw_offence leaks_of(const struct cw_scope *scope)
{
    struct cw_offence leaks = {0};
    for (const struct cw_scope_block *block = scope->new_blocks; block; block = block->hh.next) {
        if ((is_culprit(&leaks, block->stack) || !is_a_librarys(block)) && claim(block))
            cw_offence_add(&leaks, block->stack, block->call, block->bytes);
    }
    return leaks;
}

static bool is_unearned(const struct cw_scope *scope, enum cw_rule rule)
{
    if (!scope->expected[rule].wanted || scope->expected[rule].earned || scope->excused)
        return false;
    if (cw_rule_has(rule, CW_NEEDS_STRICT) && !cw_process.options.strict) {
        cw_note(false, "scopes that expect %s are judged only with --strict", cw_rule_id(rule));
        return false;
    }
    struct cw_finding finding = {.stack = scope->expected[rule].stack, .range = scope->range};
    CW_FOUND(&finding, unearned_rule, scope->name, rule);
    return cw_finding_report(&finding);
}

static bool expects_no_rule(const struct cw_scope *scope)
{
    if (!*scope->unknown_rule)
        return false;
    struct cw_finding finding = {.stack = scope->unknown_rule_stack, .range = scope->range};
    CW_FOUND(&finding, unknown_rule, scope->name, scope->unknown_rule);
    return cw_finding_report(&finding);
}

int cw_scope_judge(struct cw_scope *scope)
{
    int broken = expects_no_rule(scope);
    struct cw_offence leaks = leaks_of(scope);
    if (scope->expected[CW_RULE_LEAK].wanted)
        scope->expected[CW_RULE_LEAK].earned = leaks.count;
    else
        broken += accuse(scope, &leaks, CW_LEAKING);
    if (scope->flags & CUWARDEN_NO_COPIES)
        broken += accuse(scope, &scope->copies, CW_COPYING);
    if (scope->flags & CUWARDEN_NO_ALLOCATIONS)
        broken += accuse(scope, &scope->allocations, CW_ALLOCATING);
    for (enum cw_rule rule = 0; rule < CW_RULE_COUNT; rule++)
        broken += is_unearned(scope, rule);
    return broken;
}
