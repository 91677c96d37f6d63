#include "device/launches.h"

#include "process/process.h"

uint64_t cw_launch_count;
static struct cw_launch launches[CW_LAUNCHES_KEPT];

struct cw_launch *cw_launch_add(const struct cw_kernel *kernel, const struct cw_op *op)
{
    struct cw_launch *launch = &launches[++cw_launch_count % CW_LAUNCHES_KEPT];
    *launch = (struct cw_launch){.ref = {kernel, cw_launch_count, op->stack, op->call},
                                 .thread = cw_thread_id()};
    return launch;
}

struct cw_launch *cw_launch_at(uint64_t number)
{
    struct cw_launch *launch = &launches[number % CW_LAUNCHES_KEPT];
    return number && launch->ref.number == number ? launch : NULL;
}

bool cw_launch_is_finished(uint64_t number)
{
    const struct cw_launch *launch = cw_launch_at(number);
    return !launch || launch->refused ||
           (launch->moment.tick &&
            cw_order_precedes(&cw_process.model.order, launch->moment, CW_NO_LANE));
}
