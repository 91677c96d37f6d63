/* Once a stack is unwound, the words of the thread's stack that hold its return addresses are
 * noted. A later launch from the same depth, with all of those unchanged, has the same stack. */
#include "stacks/launch_stacks.h"

#include <stdlib.h>

#include "checks/zones/budget.h"
#include "stacks/python.h"
#include "stacks/stacks.h"

enum {
    SETS = 32,
    WAYS = 4,
    WORDS_MAX = 48,
    SEARCHED_MAX = 1 << 17 /* words */
};

struct memo {
    const uint64_t *frame;
    uint32_t stack, count;
    struct {
        const uint64_t *place;
        uint64_t value;
    } words[WORDS_MAX];
};

struct memos {
    const uint64_t *bottom, *top; /* of the thread's stack */
    struct cw_budget budget;
    unsigned next_way;
    struct memo sets[SETS][WAYS];
};

/* These read between the variables of other frames. */
#define READS_ANY_FRAME __attribute__((no_sanitize("address", "thread")))

static _Thread_local struct memos *own;
static pthread_key_t key;
static bool has_key;

static void release(void *memos)
{
    own = NULL;
    free(memos);
}

static void make_key(void)
{
    has_key = !pthread_key_create(&key, release);
}

static struct memos *open_memos(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    pthread_once(&once, make_key);
    if (!has_key || !(own = calloc(1, sizeof *own)))
        return NULL;
    pthread_setspecific(key, own);
    if (pthread_getattr_np(pthread_self(), &attributes))
        return own;
    if (!pthread_attr_getstack(&attributes, &bottom, &size)) {
        own->bottom = bottom;
        own->top = own->bottom + size / sizeof *own->bottom;
    }
    pthread_attr_destroy(&attributes);
    return own;
}

READS_ANY_FRAME static bool still_holds(const struct memo *memo)
{
    for (uint32_t i = 0; i < memo->count; i++) {
        if (*memo->words[i].place != memo->words[i].value)
            return false;
    }
    return true;
}

/* The stack is the same, so a word that changed was only a leftover copy of an address. */
READS_ANY_FRAME static void drop_leftovers(struct memo *memo)
{
    for (uint32_t i = memo->count; i--;) {
        if (*memo->words[i].place != memo->words[i].value)
            memo->words[i] = memo->words[--memo->count];
    }
}

static bool returns_to(const struct cw_stack *stack, uint64_t address)
{
    for (size_t i = 0; i < stack->native_count; i++) {
        if (stack->native[i].address == address)
            return true;
    }
    return false;
}

READS_ANY_FRAME static void note(struct memo *memo, const uint64_t *frame, const uint64_t *top,
                                 uint32_t id)
{
    const struct cw_stack *stack = cw_stack_get(id);
    memo->frame = NULL;
    memo->count = 0;
    for (const uint64_t *place = frame; place < top; place++) {
        if (!*place || !returns_to(stack, *place))
            continue;
        if (memo->count == WORDS_MAX)
            return;
        memo->words[memo->count].place = place;
        memo->words[memo->count++].value = *place;
    }
    if (memo->count >= stack->native_count) {
        memo->frame = frame;
        memo->stack = id;
    }
}

static void learn(struct memos *memos, struct memo *set, const uint64_t *frame, uint32_t id)
{
    for (struct memo *memo = set; memo < set + WAYS; memo++) {
        if (memo->frame == frame && memo->stack == id) {
            drop_leftovers(memo);
            return;
        }
    }
    uint64_t start = cw_now();
    if (frame < memos->bottom || frame >= memos->top || memos->top - frame > SEARCHED_MAX ||
        !cw_budget_allows(&memos->budget, start))
        return;
    note(&set[memos->next_way++ % WAYS], frame, memos->top, id);
    cw_budget_charge(&memos->budget, start, cw_now() - start);
}

uint32_t cw_launch_stack(const void *frame, const void *kernel)
{
    /* An interpreter's lines change while its own stack stays the same. */
    struct memos *memos = cw_python_found ? NULL : own ? own : open_memos();
    if (!memos)
        return cw_stack_capture();
    uint64_t hash = ((uint64_t)frame ^ (uint64_t)kernel) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    struct memo *set = memos->sets[hash % SETS];
    for (const struct memo *memo = set; memo < set + WAYS; memo++) {
        if (memo->frame == frame && still_holds(memo))
            return memo->stack;
    }
    uint32_t id = cw_stack_capture();
    if (id)
        learn(memos, set, frame, id);
    return id;
}
