#include "device/launches.h"

#include <stdlib.h>

#include "device/mailbox.h"
#include "process/process.h"

enum {
    SPARED_MAX = 64
};

uint64_t cw_launch_count;
static struct cw_launch launches[CW_LAUNCHES_KEPT];

/* A launch whose mark has not arrived keeps its place, up to a limit in each round. */
static struct cw_launch *next_place(void)
{
    static unsigned spared;
    for (;; spared++) {
        struct cw_launch *launch = &launches[++cw_launch_count % CW_LAUNCHES_KEPT];
        if (launch == launches)
            spared = 0;
        if (!launch->mark || spared == SPARED_MAX || cw_launch_has_run(launch->ref.number))
            return launch;
    }
}

struct cw_launch *cw_launch_add(const struct cw_kernel_call *call, const struct cw_op *op)
{
    struct cw_launch *launch = next_place();
    *launch = (struct cw_launch){.ref = {call->kernel, cw_launch_count, op->stack, op->call},
                                 .thread = cw_thread_id(),
                                 .run = call->run};
    /* The next launch would wait for these, as it lets go of the lock. */
    const struct cw_launch *next = &launches[(cw_launch_count + 1) % CW_LAUNCHES_KEPT];
    __builtin_prefetch(&next->moment);
    __builtin_prefetch(&next->context);
    return launch;
}

void cw_launch_taken(uint64_t number, struct cw_moment moment)
{
    atomic_store_explicit(&launches[number % CW_LAUNCHES_KEPT].moment, moment,
                          memory_order_relaxed);
}

struct cw_launch *cw_launch_at(uint64_t number)
{
    struct cw_launch *launch = &launches[number % CW_LAUNCHES_KEPT];
    return number && launch->ref.number == number ? launch : NULL;
}

/* Those of other threads may lie between a graph's. */
struct cw_launch *cw_launch_next(const struct cw_op *op, uint64_t *number)
{
    for (*number = *number ? *number + 1 : op->launch.first_number;
         *number && *number <= op->launch.last_number; ++*number) {
        struct cw_launch *launch = cw_launch_at(*number);
        if (launch && launch->thread == cw_thread_id())
            return launch;
    }
    return NULL;
}

bool cw_launch_is_finished(uint64_t number)
{
    const struct cw_launch *launch = cw_launch_at(number);
    if (!launch || launch->refused)
        return true;
    struct cw_moment moment = launch->moment;
    return moment.tick && cw_order_precedes(&cw_process.model.order, moment, CW_NO_LANE);
}

bool cw_launch_has_run(uint64_t number)
{
    const struct cw_launch *launch = cw_launch_at(number);
    return cw_launch_is_finished(number) ||
           (launch->mark && cw_mailbox_passed(launch->context, launch->mark));
}

static int by_number(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

const uint64_t *cw_launches_pending(void)
{
    static uint64_t numbers[CW_LAUNCHES_KEPT + 1];
    size_t count = 0;
    for (size_t i = 0; i < CW_LAUNCHES_KEPT; i++) {
        if (!cw_launch_has_run(launches[i].ref.number))
            numbers[count++] = launches[i].ref.number;
    }
    qsort(numbers, count, sizeof *numbers, by_number);
    numbers[count] = 0;
    return numbers;
}
