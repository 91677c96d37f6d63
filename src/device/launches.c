#include "device/launches.h"

#include "device/mailbox.h"
#include "process/process.h"

uint64_t cw_launch_count;
static struct cw_launch launches[CW_LAUNCHES_KEPT];

/* Each lane's latest mark, and the opaque work that it is behind. */
static struct {
    const struct cw_context *context;
    uint64_t tick;
    uint32_t mark;
    bool is_callback;
} lane_marks[CW_LANES];

struct cw_launch *cw_launch_add(const struct cw_kernel_call *call, const struct cw_op *op)
{
    struct cw_launch *launch = &launches[++cw_launch_count % CW_LAUNCHES_KEPT];
    *launch = (struct cw_launch){.ref = {call->kernel, cw_launch_count, op->stack, op->call},
                                 .thread = cw_thread_id(),
                                 .run = call->run};
    /* The next launch would wait for these, as it lets go of the lock. */
    const struct cw_launch *next = &launches[(cw_launch_count + 1) % CW_LAUNCHES_KEPT];
    __builtin_prefetch(&next->moment);
    __builtin_prefetch(&next->context);
    return launch;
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
    return !launch || launch->refused ||
           (launch->moment.tick &&
            cw_order_precedes(&cw_process.model.order, launch->moment, CW_NO_LANE));
}

bool cw_launch_has_run(uint64_t number)
{
    const struct cw_launch *launch = cw_launch_at(number);
    return cw_launch_is_finished(number) ||
           (launch->mark && cw_mailbox_passed(launch->context, launch->mark));
}

void cw_launches_mark(const struct cw_op *op)
{
    struct cw_context *context = cw_mailbox_open();
    uint32_t mark = context ? cw_mailbox_mark(context, (CUstream)op->stream) : 0;
    uint64_t number = 0;
    cw_lock();
    for (struct cw_launch *launch;
         op->kind == CW_OP_LAUNCH && (launch = cw_launch_next(op, &number));) {
        launch->mark = mark;
        launch->context = context;
    }
    if (mark && op->lane != CW_NO_LANE) {
        lane_marks[op->lane].context = context;
        lane_marks[op->lane].tick = cw_process.model.order.lanes[op->lane].opaque;
        lane_marks[op->lane].mark = mark;
        lane_marks[op->lane].is_callback = op->kind == CW_OP_ORDER && op->order.what == CW_CALLBACK;
    }
    cw_unlock();
}

bool cw_devices_are_free(void)
{
    const struct cw_order *order = &cw_process.model.order;
    bool are_free = true;
    cw_lock();
    for (int i = 0; are_free && i < order->lane_count; i++) {
        bool is_marked = lane_marks[i].mark && order->lanes[i].opaque == lane_marks[i].tick;
        /* The host's clock takes a callback for finished once it has started. */
        are_free =
            (is_marked && cw_mailbox_passed(lane_marks[i].context, lane_marks[i].mark)) ||
            (order->lanes[i].opaque <= order->host[i] && !(is_marked && lane_marks[i].is_callback));
    }
    cw_unlock();
    return are_free;
}
