#include "annotations/retainers.h"

#include <errno.h>
#include <stdlib.h>

#include "process/checker.h"
#include "process/process.h"
#include "stacks/stacks.h"

enum {
    RISES_BEFORE = 10, /* growth takes 16, and a warm-up seldom has this many */
    SAMPLES_PER_RISE = 4096,
    SAMPLE_BYTES = 1 << 20, /* smaller allocations are sampled in proportion */
    LIVE_MAX = 1 << 16,
    /* A retainer has survivors from most of the recent rounds. The latest are too young to tell. */
    ROUNDS_SKIPPED = 1,
    ROUNDS = 8,
    ROUNDS_MIN = 4,
    CANDIDATES_MAX = 128
};

struct sample {
    uint64_t address, weight, round;
    uint32_t stack;
    UT_hash_handle hh;
};

/* Changed under the model's lock. A round lasts from one rise to the next. */
static struct sample *samples; /* oldest first */
static uint64_t this_round;
static bool before_kernels; /* such rises are usually a model being loaded */
static atomic_int budget;
static atomic_bool sampling_began;

/* How many samples hash to each place, so that most frees need neither the lock nor the table. */
static _Atomic uint16_t *place_of(uint64_t address)
{
    static _Atomic uint16_t counts[1 << 12];
    return &counts[address * UINT64_C(0x9e3779b97f4a7c15) >> 52];
}

static bool is_sampled(uint64_t bytes)
{
    static _Thread_local uint64_t draws;
    if (budget <= 0)
        return false;
    draws++;
    return cw_hash(&draws, sizeof draws) % SAMPLE_BYTES < bytes;
}

static void drop(struct sample *sample)
{
    --*place_of(sample->address);
    HASH_DEL(samples, sample); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(sample);
}

static void add(uint64_t address, uint64_t bytes)
{
    struct sample *sample = malloc(sizeof *sample), *stale;
    if (!sample)
        return;
    *sample = (struct sample){.address = address,
                              .weight = bytes > SAMPLE_BYTES ? bytes : SAMPLE_BYTES,
                              .stack = cw_stack_capture()};
    cw_lock();
    budget = before_kernels && cw_process.model.progress.kernels ? 0 : budget - 1;
    sample->round = this_round;
    if (HASH_COUNT(samples) == LIVE_MAX)
        drop(samples);
    HASH_REPLACE(hh, samples, address, sizeof address, sample, stale);
    *place_of(address) += !stale;
    cw_unlock();
    free(stale);
}

static void forget(uint64_t address)
{
    struct sample *sample;
    cw_lock();
    HASH_FIND(hh, samples, &address, sizeof address, sample);
    if (sample)
        drop(sample);
    cw_unlock();
}

void cw_retainers_see(uint64_t address, int64_t bytes)
{
    if (!sampling_began || !(bytes < 0 ? *place_of(address) : is_sampled((uint64_t)bytes)) ||
        !cw_process.watching)
        return;
    int saved_errno = errno;
    if (bytes < 0)
        forget(address);
    else
        add(address, (uint64_t)bytes);
    errno = saved_errno;
}

struct candidate {
    uint32_t stack;
    unsigned rounds; /* one bit for each */
    uint64_t weight;
};

static size_t gather(struct candidate *candidates)
{
    size_t count = 0;
    const struct sample *sample =
        samples ? ELMT_FROM_HH(samples->hh.tbl, samples->hh.tbl->tail) : NULL;
    for (; sample && this_round - sample->round < ROUNDS_SKIPPED + ROUNDS;
         sample = sample->hh.prev) {
        size_t i = 0;
        while (i < count && candidates[i].stack != sample->stack)
            i++;
        if (i == CANDIDATES_MAX || this_round - sample->round < ROUNDS_SKIPPED)
            continue;
        if (i == count)
            candidates[count++] = (struct candidate){.stack = sample->stack};
        candidates[i].rounds |= 1U << (this_round - sample->round);
        candidates[i].weight += sample->weight;
    }
    return count;
}

static uint32_t heaviest_retainer(void)
{
    struct candidate candidates[CANDIDATES_MAX], best = {0};
    for (size_t i = 0, count = gather(candidates); i < count; i++) {
        if (__builtin_popcount(candidates[i].rounds) >= ROUNDS_MIN &&
            candidates[i].weight > best.weight)
            best = candidates[i];
    }
    return best.stack;
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    (void)step;
    struct cw_site *site = effect->site;
    if (!site || !site->in_cache)
        return;
    bool rose = site->rise.last_step == cw_process.model.progress.steps;
    if (!rose || site->rise.count < RISES_BEFORE ||
        cw_memory_account(site->holding.kind) != CW_ACCOUNT_DEVICE)
        return;
    site->retainer = heaviest_retainer();
    /* A rise that follows at once, with nothing handed out between, is part of the same round. */
    this_round += budget < SAMPLES_PER_RISE;
    budget = SAMPLES_PER_RISE;
    before_kernels = !cw_process.model.progress.kernels;
    sampling_began = true;
}

static uint32_t start(void)
{
    return CW_OP_BIT(ALLOC);
}

const struct cw_checker cw_retainers_checker = {.start = start, .applied = applied};
