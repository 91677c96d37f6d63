#include "annotations/scopes.h"

#include <cuwarden/cuwarden.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "annotations/scope_state.h"
#include "process/checker.h"
#include "process/findings.h"
#include "stacks/stacks.h"

enum {
    OPEN_MAX = 1024,
    KNOWN_FLAGS =
        CUWARDEN_NO_LEAKS | CUWARDEN_NO_COPIES | CUWARDEN_NO_ALLOCATIONS | CUWARDEN_THIS_THREAD
};

static atomic_uint open_count;

static struct cw_scope *scopes; /* newest first, under the model's lock */

static bool covers_this_thread(const struct cw_scope *scope)
{
    return !scope->thread || scope->thread == cw_thread_id();
}

static void add_newcomer(struct cw_scope *scope, const struct cw_op *op, uint64_t serial)
{
    struct cw_scope_block *block = malloc(sizeof *block);
    if (!block) {
        cw_process.model.out_of_memory = true;
        return;
    }
    *block = (struct cw_scope_block){.serial = serial,
                                     .address = op->address,
                                     .bytes = op->bytes,
                                     .stack = op->stack,
                                     .call = op->call,
                                     .kind = op->memory};
    HASH_ADD(hh, scope->new_blocks, serial, sizeof serial, block);
}

static void see_block(struct cw_scope *scope, const struct cw_op *op, uint64_t serial)
{
    if (cw_memory_account(op->memory) != CW_ACCOUNT_UNCOUNTED ||
        cw_memory_space(op->memory) == CW_SPACE_PIECE)
        cw_offence_add(&scope->allocations, op->stack, op->call, op->bytes);
    bool followed = scope->flags & CUWARDEN_NO_LEAKS || scope->expected[CW_RULE_LEAK].wanted;
    if (followed && cw_memory_can_leak(op->memory))
        add_newcomer(scope, op, serial);
}

static void see_end(uint64_t serial)
{
    for (struct cw_scope *scope = scopes; scope; scope = scope->next) {
        struct cw_scope_block *block;
        HASH_FIND(hh, scope->new_blocks, &serial, sizeof serial, block);
        if (block)
            HASH_DEL(scope->new_blocks, block);
        free(block);
    }
}

static void ended(const struct cw_block *block, bool leaked)
{
    if (!leaked)
        see_end(block->serial);
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    const struct cw_op *op = &step->op;
    if (op->kind == CW_OP_FREE)
        see_end(effect->block);
    for (struct cw_scope *scope = scopes; scope && op->outcome == CW_ACCEPTED;
         scope = scope->next) {
        if (op->kind == CW_OP_COPY && effect->move.bytes && covers_this_thread(scope))
            cw_offence_add(&scope->copies, op->stack, op->call, effect->move.bytes);
        else if (op->kind == CW_OP_ALLOC && effect->block && covers_this_thread(scope))
            see_block(scope, op, effect->block);
    }
}

bool cw_scopes_take(enum cw_rule rule)
{
    bool taken = false;
    if (!open_count)
        return false;
    cw_lock();
    for (struct cw_scope *scope = scopes; scope; scope = scope->next) {
        if (scope->expected[rule].wanted && covers_this_thread(scope))
            taken = scope->expected[rule].earned = true;
        else if (cw_rule_has(rule, CW_WAS_API_FAILURE) &&
                 scope->expected[CW_RULE_API_FAILURE].wanted && covers_this_thread(scope))
            taken = scope->expected[CW_RULE_API_FAILURE].earned = true;
    }
    cw_unlock();
    return taken;
}

static uint64_t begin(const char *name, unsigned flags)
{
    struct cw_scope *scope = open_count < OPEN_MAX ? calloc(1, sizeof *scope) : NULL;
    if (!scope) {
        cw_note(true, "%u scopes are open at once, and further ones are not checked", open_count);
        return 0;
    }
    snprintf(scope->name, sizeof scope->name, "%s", name ? name : "");
    scope->flags = flags;
    scope->thread = flags & CUWARDEN_THIS_THREAD ? cw_thread_id() : 0;
    uint64_t handle = scope->handle = cw_range_start(scope->name);
    scope->range = cw_current_range();
    cw_lock();
    LL_PREPEND(scopes, scope);
    open_count++;
    cw_unlock();
    return handle;
}

/* A forked child of a watched process cannot use CUDA, and its locks may be held for ever. */
uint64_t cw_scope_begin(const char *name, unsigned flags)
{
    int saved_errno = errno;
    uint64_t handle = cw_process.forked ? 0 : begin(name, flags);
    errno = saved_errno;
    return handle;
}

static struct cw_scope *find(uint64_t handle)
{
    struct cw_scope *scope;
    LL_SEARCH_SCALAR(scopes, scope, handle, handle);
    return scope;
}

void cw_scope_expect(uint64_t handle, const char *id)
{
    if (cw_process.forked)
        return;
    int saved_errno = errno;
    uint32_t stack = cw_process.watching ? cw_stack_capture() : 0;
    enum cw_rule rule;
    cw_lock();
    struct cw_scope *scope = find(handle);
    if (scope && id && cw_rule_from_id(id, &rule)) {
        scope->expected[rule].wanted = true;
        scope->expected[rule].stack = stack;
    } else if (scope) {
        snprintf(scope->unknown_rule, sizeof scope->unknown_rule, "\"%.60s\"", id ? id : "");
        scope->unknown_rule_stack = stack;
    }
    cw_unlock();
    errno = saved_errno;
}

void cw_scopes_excuse(const char *name)
{
    cw_lock();
    for (struct cw_scope *scope = scopes; scope; scope = scope->next) {
        if (strncmp(scope->name, name, sizeof scope->name - 1) == 0)
            scope->excused = true;
    }
    cw_unlock();
}

static void destroy(struct cw_scope *scope)
{
    CW_TABLE_DESTROY(scope->new_blocks, free);
    free(scope);
}

static int end(struct cw_scope *scope)
{
    if (scope->flags & ~(unsigned)KNOWN_FLAGS)
        cw_note(true, "a scope asserts something that only a later cuwarden can check (flags 0x%x)",
                scope->flags);
    cw_range_end(scope->handle);
    int broken = cw_scope_judge(scope);
    destroy(scope);
    return broken;
}

static bool expects_growth(uint64_t handle)
{
    cw_lock();
    const struct cw_scope *scope = find(handle);
    bool wanted = scope && scope->expected[CW_RULE_GROWTH].wanted;
    cw_unlock();
    return wanted;
}

int cw_scope_end(uint64_t handle)
{
    if (cw_process.forked)
        return 0;
    int saved_errno = errno;
    if (cw_process.watching && expects_growth(handle))
        CW_TELL_CHECKERS(judge_growth);
    cw_lock();
    struct cw_scope *scope = find(handle);
    if (scope) {
        LL_DELETE(scopes, scope);
        open_count--;
    }
    cw_unlock();
    int broken = scope ? end(scope) : 0;
    errno = saved_errno;
    return broken;
}

static void finish(const struct cw_exit *exit)
{
    (void)exit;
    char name[CW_RANGE_NAME_MAX];
    cw_lock();
    bool any = scopes != NULL;
    if (any)
        memcpy(name, scopes->name, sizeof name);
    cw_unlock();
    if (any)
        cw_note(false, "the scope \"%s\" was never ended, so it was not judged", name);
}

static uint32_t start(void)
{
    return CW_OP_BIT(ALLOC) | CW_OP_BIT(FREE) | CW_OP_BIT(COPY);
}

const struct cw_checker cw_scopes_checker = {
    .start = start, .applied = applied, .ended = ended, .finish = finish};
