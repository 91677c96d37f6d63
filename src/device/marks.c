#include "device/marks.h"

#include "device/launches.h"
#include "device/mailbox.h"
#include "process/process.h"

/* Each lane's latest mark, and the opaque work that it is behind. Under the model's lock. */
static struct {
    const struct cw_context *context;
    uint64_t tick;
    uint32_t mark;
    bool is_callback;
} lane_marks[CW_LANES];

struct postponed {
    struct cw_context *context; /* whose event stands behind the launch */
    uint32_t mark;
    int lane;
};

static struct postponed postponed; /* under the model's lock */
static atomic_bool has_postponed;
static atomic_bool is_postponing; /* a thread is recording the event */

static void note(const struct cw_op *op, const struct cw_context *context, uint32_t mark)
{
    uint64_t number = 0;
    for (struct cw_launch *launch;
         op->kind == CW_OP_LAUNCH && (launch = cw_launch_next(op, &number));) {
        launch->mark = mark;
        launch->context = context;
        launch->overtakers = (uint16_t)(cw_launch_count - number);
    }
    if (mark && op->lane != CW_NO_LANE) {
        lane_marks[op->lane].context = context;
        lane_marks[op->lane].tick = cw_process.model.order.lanes[op->lane].opaque;
        lane_marks[op->lane].mark = mark;
        lane_marks[op->lane].is_callback = op->kind == CW_OP_ORDER && op->order.what == CW_CALLBACK;
    }
}

void cw_marks_put(const struct cw_op *op)
{
    struct cw_context *context = cw_mailbox_open();
    uint32_t mark = context ? cw_mailbox_mark(context, (CUstream)op->stream) : 0;
    cw_lock();
    note(op, context, mark);
    cw_unlock();
}

/* With the lock held. The mark is 0 if none is left to write. */
static struct postponed outstanding(void)
{
    if (has_postponed && (postponed.context->mailbox_state != CW_MAILBOX_OPEN ||
                          cw_mailbox_passed(postponed.context, postponed.mark)))
        has_postponed = false;
    return has_postponed ? postponed : (struct postponed){0};
}

static bool try_to_postpone(const struct cw_op *op, uint32_t carried)
{
    struct cw_context *context = cw_mailbox_open();
    cw_lock();
    uint32_t earlier = outstanding().mark;
    bool can = context && (!earlier || earlier == carried);
    if (can)
        has_postponed = false;
    cw_unlock();
    /* Unlike a write, an event that takes no time stamp costs its stream nothing. */
    if (!can || cw_driver.cuEventRecord(context->behind_launch, (CUstream)op->stream))
        return false;
    uint32_t mark = cw_mailbox_reserve_mark(context);
    cw_lock();
    note(op, context, mark);
    postponed = (struct postponed){context, mark, op->lane};
    has_postponed = true;
    cw_unlock();
    return true;
}

void cw_marks_postpone(const struct cw_op *op, uint32_t carried)
{
    bool done = false;
    if (!atomic_exchange(&is_postponing, true)) {
        done = try_to_postpone(op, carried);
        is_postponing = false;
    }
    if (!done)
        cw_marks_put(op);
}

static struct postponed due_in(uint64_t stream)
{
    if (!has_postponed || stream == CW_STREAM_NONE)
        return (struct postponed){0};
    struct cw_stream_key key = cw_stream_key(stream);
    cw_lock();
    struct postponed due = outstanding();
    if (cw_order_find(&cw_process.model.order, key) != due.lane)
        due.mark = 0;
    cw_unlock();
    return due;
}

uint32_t cw_mark_due(uint64_t stream)
{
    return due_in(stream).mark;
}

void cw_marks_write_due(uint64_t stream)
{
    struct postponed due = due_in(stream);
    if (!due.mark || !cw_mailbox_post(due.context, (CUstream)stream,
                                      cw_mailbox_word(due.context, due.mark), due.mark))
        return;
    cw_lock();
    if (postponed.mark == due.mark)
        has_postponed = false;
    cw_unlock();
}

/* The event may have moved meanwhile, but only behind a later launch of the same stream. */
void cw_marks_poll(void)
{
    if (!has_postponed)
        return;
    cw_lock();
    struct postponed last = outstanding();
    cw_unlock();
    if (!last.mark)
        return;
    struct cw_saved_context saved = cw_context_enter(last.context);
    uint32_t unset = last.mark - 1;
    if (!cw_driver.cuEventQuery(last.context->behind_launch))
        atomic_compare_exchange_strong(cw_mailbox_word(last.context, last.mark), &unset, last.mark);
    cw_context_leave(saved);
}

bool cw_device_is_free(int device)
{
    const struct cw_order *order = &cw_process.model.order;
    bool are_free = true;
    cw_marks_poll();
    cw_lock();
    for (int i = 0; are_free && i < order->lane_count; i++) {
        if (!(cw_device_bits(device) & cw_device_bits(order->lanes[i].facts.device)))
            continue;
        bool is_marked = lane_marks[i].mark && order->lanes[i].opaque == lane_marks[i].tick;
        /* The host's clock takes a callback for finished once it has started. */
        are_free =
            (is_marked && cw_mailbox_passed(lane_marks[i].context, lane_marks[i].mark)) ||
            (order->lanes[i].opaque <= order->host[i] && !(is_marked && lane_marks[i].is_callback));
    }
    cw_unlock();
    return are_free;
}
