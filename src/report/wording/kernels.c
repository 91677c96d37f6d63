/* Kernels: what they damage, their faults, their arguments, and launches that CUDA refuses. */
#include "report/wording/phrases.h"

static void say_damage(struct cw_wording *w, const struct cw_mistake_damaged_zones *m)
{
    const struct cw_corruption *corruption = m->after.reach ? &m->after : &m->before;
    const char *kernel = w->finding->kernel, *who = kernel ? "kernel " : "a kernel";
    if (!m->suspects.count &&
        (w->block->kind == CW_MEMORY_PINNED || w->block->kind == CW_MEMORY_MANAGED))
        who = m->by_host ? "the CPU" : "a kernel or the CPU";
    cw_headline(w, "%s%s wrote %s%s %s of %s", who, kernel ? CW_KERNEL(kernel) : "",
                corruption->through ? "at least " : "", CW_BYTES(corruption->reach),
                m->after.reach ? "past the end" : "before the start", CW_A(w->noun));
    uint64_t bytes = w->block->bytes;
    if (m->after.reach)
        cw_detail(w, 0, "The bytes at offsets %s to %s changed; the last one inside is %s.",
                  CW_NUMBER(bytes + m->after.nearest), CW_NUMBER(bytes + m->after.reach - 1),
                  CW_NUMBER(bytes - 1));
    if (m->before.reach)
        cw_detail(w, 0, "The bytes at offsets -%s to -%s changed.", CW_NUMBER(m->before.reach),
                  CW_NUMBER(m->before.nearest + 1));
}

static void add_candidates(struct cw_wording *w, const struct cw_candidates *candidates,
                           const char *first, const char *next)
{
    for (unsigned i = 0; i < candidates->count; i++)
        cw_detail(w, candidates->list[i].stack, "%s kernel %s, launched", i ? next : first,
                  CW_KERNEL(candidates->list[i].kernel));
}

CW_WORDING(damaged_zones)
{
    say_damage(w, m);
    cw_detail_block(w, NULL, w->block);
    if (w->finding->kernel) {
        cw_detail(w, 0, "No other kernel was given the block since its last clean check.");
    } else if (m->suspects.count) {
        add_candidates(w, &m->suspects, "Since its last clean check, the block was given to",
                       "And to");
        cw_detail(w, 0, "%sTo name the one kernel, add --check-each-launch.",
                  m->suspects.more ? "Earlier kernels were given it too. " : "");
    } else if (!m->by_host) {
        cw_detail(w, 0,
                  "No kernel had the block among its arguments since its last clean check: the "
                  "pointer came through other memory%s, or from another block's overrun.",
                  m->shared ? ", to another process" : "");
    }
}

static void add_given(struct cw_wording *w, const struct cw_mistake_fault_in_launch *m)
{
    for (unsigned i = 0; i < m->given_count; i++)
        cw_detail_block(w, i ? "And" : "It was given", &m->given[i]);
    if (m->given_more)
        cw_detail(w, 0, "It was given more blocks as well.");
    else if (!m->given_count)
        cw_detail(w, 0,
                  "None of its arguments points into a live block: look for a null pointer, or one "
                  "to the host's memory.");
}

CW_WORDING(fault_in_launch)
{
    const char *kernel = w->finding->kernel;
    bool illegal = w->finding->rule == CW_RULE_KERNEL_OVERFLOW;
    cw_headline(w, "%s%s %s%s, and the context is lost", kernel ? "kernel " : "a kernel",
                kernel ? CW_KERNEL(kernel) : "",
                illegal ? "read or wrote outside its memory" : "failed with ",
                illegal ? "" : m->status);
    if (!illegal && m->cause)
        cw_detail(w, 0, "%s", m->cause);
    if (kernel) {
        add_given(w, m);
    } else {
        add_candidates(w, &m->candidates, "It may be", "Or");
        cw_detail(w, 0, "%sTo name the one kernel, %s.",
                  m->candidates.more ? "Later launches had not finished either. " : "",
                  m->marked ? "set CUDA_LAUNCH_BLOCKING=1 and launch without graphs"
                            : "use --kernels");
    }
    if (!m->stale_in)
        return;
    cw_detail(w, 0,
              "A struct argument of kernel %s holds a pointer to a freed block. That is the cause "
              "if the kernel uses it.",
              CW_KERNEL(m->stale_in));
    cw_detail_block(w, "The freed block", &m->stale);
}

CW_WORDING(fault)
{
    if (*w->call)
        cw_headline(w, "%s returns %s: earlier work on the device failed, and the context is lost",
                    w->call, m->status);
    else
        cw_headline(w, "work on the device failed with %s, and the program never asked", m->status);
    if (m->cause)
        cw_detail(w, 0, "%s", m->cause);
    for (unsigned i = 0; i < m->in_flight.count; i++)
        cw_detail(w, 0, "%s kernel %s%s", i ? "And" : "In flight was",
                  CW_KERNEL(m->in_flight.list[i].kernel),
                  m->in_flight.more && i + 1 == m->in_flight.count ? ", and more" : "");
    if (!m->strict)
        cw_detail(w, 0,
                  "The cause is usually a kernel launched before %s. `cuwarden run --kernels` "
                  "names it, and the line in it.",
                  *w->call ? "this call" : "the end");
}

CW_WORDING(freed_argument)
{
    uint64_t address = w->finding->address;
    cw_headline(w, "kernel %s is given %s that %s", CW_KERNEL(w->finding->kernel), CW_A(w->noun),
                cw_fate(w->block));
    cw_detail(w, 0, "Its argument %" PRIu32 " is 0x%" PRIx64 ", at offset %s.", m->argument + 1,
              address, CW_NUMBER(address - w->block->address));
}

static void say_limit(struct cw_wording *w, const struct cw_mistake_refused_launch *m,
                      const char *kernel)
{
    static const struct {
        const char *before, *unit, *after, *whose;
    } limits[] = {
        [CW_LIMIT_DEVICE_THREADS] = {"", "thread", " in a block", "the device"},
        [CW_LIMIT_KERNEL_THREADS] = {"", "thread", " in a block", "the kernel"},
        [CW_LIMIT_BLOCK_DIMENSION] = {"a block of ", "thread", NULL, "the device"},
        [CW_LIMIT_GRID_DIMENSION] = {"a grid of ", "block", NULL, "the device"},
        [CW_LIMIT_SHARED_MEMORY] = {"", "byte", " of dynamic shared memory", "the kernel"},
        [CW_LIMIT_RESIDENCY] = {"", "cooperative block", " that must all run at once",
                                "the device"},
    };
    const char *after = limits[m->broken].after;
    cw_headline(w, "kernel %s is launched with %s%s%s, and %s allows %s", kernel,
                limits[m->broken].before, CW_COUNT(m->amount, limits[m->broken].unit),
                after ? after : (const char *[]){" in x", " in y", " in z"}[m->dimension],
                limits[m->broken].whose, CW_NUMBER(m->limit));
    if (m->broken == CW_LIMIT_KERNEL_THREADS)
        cw_detail(
            w, 0,
            "That limit comes from its __launch_bounds__, or from the %s that each thread uses.",
            CW_COUNT(m->registers, "register"));
    if (m->broken == CW_LIMIT_SHARED_MEMORY)
        cw_detail(w, 0,
                  "cudaFuncAttributeMaxDynamicSharedMemorySize raises that limit. The device "
                  "allows a block %s, of which the kernel's own variables take %s.",
                  CW_BYTES(m->device_shared_bytes), CW_NUMBER(m->static_shared_bytes));
}

CW_WORDING(refused_launch)
{
    struct cw_kernel_name kernel = cw_kernel_name(w->finding->kernel);
    if (m->broken == CW_LIMIT_UNKNOWN) {
        cw_headline(w, "CUDA refused to launch kernel %s, with %s", kernel.text, m->status);
        if (m->hint)
            cw_detail(w, 0, "%s", m->hint);
    } else if (m->broken == CW_LIMIT_NO_BLOCKS || m->broken == CW_LIMIT_NO_THREADS) {
        cw_headline(w, "kernel %s is launched with no %s, and CUDA needs at least 1", kernel.text,
                    m->broken == CW_LIMIT_NO_BLOCKS ? "blocks" : "threads");
        cw_detail(w, 0,
                  "If there is no work, this only leaves an error for the next check to find. "
                  "Otherwise a division was rounded down.");
    } else if (m->broken == CW_LIMIT_CLUSTER) {
        cw_headline(
            w,
            "kernel %s is launched with a grid of %s in %c, which its clusters of %s do not divide",
            kernel.text, CW_COUNT(m->amount, "block"), "xyz"[m->dimension], CW_NUMBER(m->limit));
    } else {
        say_limit(w, m, kernel.text);
    }
    cw_detail(w, 0,
              "The grid is (%" PRIu32 ", %" PRIu32 ", %" PRIu32 ") and the block (%" PRIu32
              ", %" PRIu32 ", %" PRIu32 "). The kernel did not run.",
              m->grid[0], m->grid[1], m->grid[2], m->block[0], m->block[1], m->block[2]);
}
