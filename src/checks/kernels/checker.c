/* Where the checks in and between kernels subscribe, and where a twin takes its kernel's place. */
#include "process/checker.h"
#include "checks/kernels/graphs.h"
#include "checks/kernels/misses.h"
#include "checks/kernels/modules.h"
#include "checks/kernels/races.h"
#include "checks/kernels/untouched.h"
#include "device/marks.h"
#include "process/process.h"

enum {
    LAUNCHES_TO_SHOW_STREAMS = 16 /* a program that uses several has mostly begun to by then */
};

static struct cw_model *const model = &cw_process.model;
static atomic_uint streams_created;
static atomic_bool default_stream_used;

static bool has_several_streams(uint64_t stream)
{
    return stream == CW_STREAM_PER_THREAD || streams_created + default_stream_used > 1;
}

static void arm(struct cw_op *op)
{
    struct cw_launch_op *launch = &op->launch;
    struct cw_kernel_call *call = launch->calls;
    struct cw_run *run = call->run;
    struct cw_twin *twin = run->twin;
    CUfunction function = cw_twin_function(twin, &run->shape);
    struct cw_arming arming = {0};
    if (!function || !(arming.slab = cw_slab_for_launch(twin->context, op->stream,
                                                        twin->facts->site_count, &arming.position)))
        return;
    arming.sampling = cw_sampling_of_launch(twin, &run->shape, has_several_streams(op->stream));
    arming.with_table =
        cw_run_needs_table(run) && cw_slab_send_table(arming.slab, (CUstream)op->stream);
    arming.mark = launch->starts_early ? 0 : cw_mark_due(op->stream);
    call->sees_freed = cw_run_arm(run, function, launch->values, launch->extra, &arming) &&
                       arming.with_table && !twin->facts->partial;
}

static void before_kernel(struct cw_op *op)
{
    struct cw_launch_op *launch = &op->launch;
    struct cw_grid shape = {.shared_bytes = launch->shared_bytes};
    for (int i = 0; i < 3; i++) {
        shape.grid[i] = launch->grid[i];
        shape.block[i] = launch->block[i];
    }
    struct cw_kernel_call *call = launch->calls;
    struct cw_twin *twin = call->twin = cw_twin_of((CUfunction)launch->function, &shape);
    struct cw_run *run = call->run =
        twin && twin->facts ? cw_run_new(twin, &shape, call, launch->values, launch->extra) : NULL;
    if (!run)
        return;
    run->launch.call = op->call;
    run->launch.stack = op->stack;
    arm(op);
}

static void judge(enum cw_which_misses which)
{
    cw_misses_judge(which);
    cw_conflicts_judge();
}

static void before_launch(struct cw_op *op)
{
    /* A graph's node has a function, from which the driver cannot tell the library. */
    if (op->captured && op->launch.function)
        cw_function_behind((CUfunction)op->launch.function);
    if (op->captured || op->excused)
        return;
    if (op->stream == CW_STREAM_LEGACY && !default_stream_used)
        default_stream_used = true;
    if (op->launch.graph) {
        judge(CW_FINISHED_MISSES);
        cw_graphs_before_launch(op->launch.graph, (CUstream)op->stream);
    } else if (op->launch.calls) {
        before_kernel(op);
    }
}

/* NULL for a graph, whose runs are its own. */
static struct cw_run *run_of(const struct cw_op *op)
{
    return op->kind == CW_OP_LAUNCH && !op->launch.graph && op->launch.calls ? op->launch.calls->run
                                                                             : NULL;
}

static void before(struct cw_step *steps, size_t count)
{
    (void)count;
    struct cw_op *op = &steps->op;
    steps->needs_follow_up = true;
    if (op->kind == CW_OP_RESET)
        judge(CW_ALL_MISSES);
    if (op->kind == CW_OP_LAUNCH)
        before_launch(op);
    /* A fault in this call's work must not look like one in the launch before it. But a capture
     * that bears an empty copy in the default stream would not bear a write there. */
    const struct cw_run *run = run_of(op);
    if (op->captured || (run && run->carried_mark) ||
        !(op->kind == CW_OP_LAUNCH || (cw_op_is_move(op) && !cw_any_capture())))
        return;
    cw_marks_write_due(op->stream);
    if (op->kind == CW_OP_LAUNCH)
        cw_marks_poll();
}

static void take_launch(const struct cw_op *op, const struct cw_launch *launch)
{
    const struct cw_kernel_call *call = op->launch.calls;
    struct cw_run *run =
        call->twin && !call->twin->facts ? cw_run_infer(call->twin, call, false) : launch->run;
    if (!run || run->twin->signals || op->launch.reaches_host)
        cw_races_see_signal();
    if (!run || op->launch.reaches_host)
        cw_addresses_may_escape();
    if (!run)
        return;
    if (run->in_graph && cw_launch_is_finished(run->launch.number))
        run->oldest_launch = launch->ref.number;
    run->launch = launch->ref;
    run->range = op->range;
    run->last_serial = model->last_serial;
    if (run->slab)
        run->slab->last_launch = launch->ref.number;
    model->totals.kernels_checked += run->function != NULL;
    run->twin->unchecked.launches += !run->function;
    cw_races_see_launch(op, run);
}

static void take_launches(const struct cw_op *op)
{
    uint64_t number = 0, checked = model->totals.kernels_checked, listed = 0;
    for (const struct cw_launch *launch; (launch = cw_launch_next(op, &number)); listed++)
        take_launch(op, launch);
    model->totals.kernels_unchecked += listed - (model->totals.kernels_checked - checked);
    if (listed != op->launch.count)
        cw_races_see_signal();
    if (listed != op->launch.count || op->launch.graph)
        cw_addresses_may_escape();
    if (op->launch.graph)
        cw_graph_races_queue(op->launch.graph, op);
}

static void applied(struct cw_step *step, const struct cw_effect *effect)
{
    (void)effect;
    struct cw_op *op = &step->op;
    if ((op->kind == CW_OP_ALLOC || op->kind == CW_OP_FREE || op->kind == CW_OP_RESET) &&
        cw_memory_space(op->memory) == CW_SPACE_ADDRESS)
        cw_table_outdated();
    if (op->outcome != CW_ACCEPTED)
        return;
    if (op->kind == CW_OP_LAUNCH)
        take_launches(op);
    else
        cw_races_see(op);
}

static bool needs_mark(const struct cw_op *op)
{
    if (op->outcome != CW_ACCEPTED || op->captured || op->lane == CW_NO_LANE)
        return false;
    if (op->kind != CW_OP_ORDER)
        return op->kind == CW_OP_LAUNCH && op->launch.count;
    if (op->order.what != CW_AWAIT)
        return op->order.work == CW_OPAQUE_WORK;
    cw_lock();
    bool is_opaque =
        model->order.lanes[op->lane].opaque == cw_order_latest(&model->order, op->lane).tick;
    cw_unlock();
    return is_opaque;
}

/* With several streams, a fault in one needs the marks of all the others. With several contexts,
 * one could end while another thread asks its event. */
static void mark(const struct cw_op *op, const struct cw_run *run)
{
    if (run && run->function && op->launch.first_number > LAUNCHES_TO_SHOW_STREAMS &&
        !has_several_streams(op->stream) && !cw_contexts->next)
        cw_marks_postpone(op, run->carried_mark);
    else
        cw_marks_put(op);
}

static void after(struct cw_step *steps, size_t count)
{
    (void)count;
    const struct cw_op *op = &steps->op;
    struct cw_run *run = run_of(op);
    if (needs_mark(op))
        mark(op, run);
    if (op->kind == CW_OP_LAUNCH && op->outcome == CW_ACCEPTED)
        cw_untouched_see_launch(run);
    if (run) {
        cw_lock();
        cw_run_release(run);
        cw_unlock();
    }
    struct cw_context *ended =
        op->kind == CW_OP_RESET && op->outcome == CW_ACCEPTED ? cw_context_of(op->context) : NULL;
    if (ended) {
        cw_twins_retire_context(ended);
        cw_workspace_close(ended);
    } else if (op->kind == CW_OP_LAUNCH) {
        cw_misses_judge(CW_FINISHED_MISSES);
    } else if (cw_op_waits(op) || op->kind == CW_OP_FREE || op->kind == CW_OP_ORDER) {
        judge(CW_FINISHED_MISSES);
    }
}

/* The run of the launch in progress, if its twin is to be tried. */
static struct cw_run *armed_run(CUfunction kernel)
{
    const struct cw_op *op = cw_thread.outer ? &cw_thread.outer->op : NULL;
    struct cw_run *run = op && op->kind == CW_OP_LAUNCH &&
                                 op->launch.function == (uint64_t)kernel && op->launch.calls
                             ? op->launch.calls->run
                             : NULL;
    if (!run || !run->values)
        return NULL;
    cw_lock();
    /* A launch that blocks is told of its own fault. */
    run->launch.number = run->oldest_launch = op->launch.first_number;
    cw_unlock();
    return run;
}

/* If CUDA refuses the twin, the program gets the answer for its own kernel. */
static bool took_twin(struct cw_run *run, CUresult status)
{
    const char *hint;
    bool taken = !status || cw_classify(status, &hint) == CW_CONTEXT_LOST;
    cw_run_disarm(run, taken);
    if (!taken)
        cw_marks_write_due(cw_thread.outer->op.stream);
    return taken;
}

#define SHAPE_PARAMETERS                                                                   \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
        unsigned block_z, unsigned shared_bytes, CUstream stream
#define SHAPE grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream

static CUresult launch(CUfunction kernel, SHAPE_PARAMETERS, void **values, void **extra)
{
    struct cw_run *run = armed_run(kernel);
    CUresult status = run ? CW_REAL(launch)(run->function, SHAPE, run->values, NULL) : CUDA_SUCCESS;
    return run && took_twin(run, status) ? status : CW_REAL(launch)(kernel, SHAPE, values, extra);
}

static CUresult launch_together(CUfunction kernel, SHAPE_PARAMETERS, void **values)
{
    struct cw_run *run = armed_run(kernel);
    CUresult status =
        run ? CW_REAL(launch_together)(run->function, SHAPE, run->values) : CUDA_SUCCESS;
    return run && took_twin(run, status) ? status : CW_REAL(launch_together)(kernel, SHAPE, values);
}

static CUresult launch_as(const CUlaunchConfig *config, CUfunction kernel, void **values,
                          void **extra)
{
    struct cw_run *run = armed_run(kernel);
    CUresult status =
        run ? CW_REAL(launch_as)(config, run->function, run->values, NULL) : CUDA_SUCCESS;
    return run && took_twin(run, status) ? status
                                         : CW_REAL(launch_as)(config, kernel, values, extra);
}

static CUresult create_stream(CUstream *out, unsigned flags)
{
    streams_created++;
    return CW_REAL(create_stream)(out, flags);
}

static CUresult create_ranked_stream(CUstream *out, unsigned flags, int priority)
{
    streams_created++;
    return CW_REAL(create_ranked_stream)(out, flags, priority);
}

static uint32_t start(void)
{
    if (!cw_process.options.kernels)
        return 0;
    cw_modules_start();
    cw_twins_start();
    CW_REPLACE(cuLaunchKernel, launch);
    CW_REPLACE(cuLaunchCooperativeKernel, launch_together);
    CW_REPLACE(cuLaunchKernelEx, launch_as);
    CW_REPLACE(cuStreamCreate, create_stream);
    CW_REPLACE(cuStreamCreateWithPriority, create_ranked_stream);
    return CW_EVERY_OP;
}

static void graph_changed(struct cw_graph *graph, const struct cw_graph_change *change)
{
    cw_graphs_changed(graph, change, has_several_streams(CW_STREAM_NONE));
}

static void exiting(void)
{
    judge(CW_ALL_MISSES);
}

static void finish(const struct cw_exit *exit)
{
    (void)exit;
    cw_coverage_finish();
}

const struct cw_checker cw_kernels_checker = {.start = start,
                                              .before = before,
                                              .applied = applied,
                                              .after = after,
                                              .graph_changed = graph_changed,
                                              .graph_ended = cw_graphs_ended,
                                              .exiting = exiting,
                                              .finish = finish};
