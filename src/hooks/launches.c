/* Launches of kernels. */
#include "device/kernels.h"
#include "driver/queries.h"
#include "hooks/ops.h"

/* A launch can record a programmatic event and a launch completion event. */
enum {
    STEPS_MAX = 3,
    NOT_FORWARDED = -1 /* in place of CUDA's answer */
};

/* Apart from its caller, so that only a launch that a checker wants pays for this much stack. */
static __attribute__((noinline)) int perform_with_arguments(const struct cw_entry *entry,
                                                            struct cw_step *steps, size_t count,
                                                            void **values, void **extra)
{
    struct cw_pointer pointers[CW_POINTERS_MAX];
    struct cw_launch_op *launch = &steps->op.launch;
    struct cw_kernel_call call = {cw_kernel_of((CUfunction)launch->function), .pointers = pointers};
    call.pointer_count = cw_kernel_pointers(call.kernel, values, extra, CW_USED_NOW, pointers);
    launch->calls = &call;
    launch->call_count = 1;
    launch->values = values;
    launch->extra = extra;
    int status = cw_perform(entry, steps, count);
    launch->calls = NULL;
    return status;
}

static int perform(const struct cw_entry *entry, struct cw_step *steps, size_t count, void **values,
                   void **extra, int answer)
{
    if (answer != NOT_FORWARDED)
        return cw_account(entry, steps, answer);
    if (cw_is_subscribed(CW_OP_LAUNCH))
        return perform_with_arguments(entry, steps, count, values, extra);
    return cw_perform(entry, steps, count);
}

/* Most launches need no op: they are forwarded, and then counted. Returns true for those. */
static inline __attribute__((always_inline)) bool
forward_and_count(const struct cw_entry *entry, CUfunction kernel, CUstream stream, int *answer)
{
    *answer = cw_is_subscribed(CW_OP_LAUNCH)
                  ? NOT_FORWARDED
                  : entry->forward(entry->binding.real, entry->arguments);
    return *answer == CUDA_SUCCESS &&
           cw_count_launch((uint64_t)kernel, cw_stream_of(entry, stream));
}

#define LAUNCHES(handle, on)                                     \
    .kind = CW_OP_LAUNCH, .device = CW_NO_DEVICE, .async = true, \
    .stream = cw_stream_of(entry, on), .launch.count = 1, .launch.function = CW_ADDRESS(handle)

#define SHAPE_PARAMETERS                                                                         \
    (CUfunction, kernel), (unsigned, grid_x), (unsigned, grid_y), (unsigned, grid_z),            \
        (unsigned, block_x), (unsigned, block_y), (unsigned, block_z), (unsigned, shared_bytes), \
        (CUstream, stream), (void **, values)

#define SHAPE                                                                             \
    LAUNCHES(a->kernel, a->stream), .launch.grid = {a->grid_x, a->grid_y, a->grid_z},     \
                                    .launch.block = {a->block_x, a->block_y, a->block_z}, \
                                    .launch.shared_bytes = a->shared_bytes

/* Apart from its hook, which then has one small frame between the program and the driver. */
static __attribute__((noinline)) int perform_plain(const struct cw_entry *entry, int answer);

CW_CUSTOM_HOOK(cuLaunchKernel, SHAPE_PARAMETERS, (void **, extra))
{
    int answer;
    return forward_and_count(entry, a->kernel, a->stream, &answer) ? CUDA_SUCCESS
                                                                   : perform_plain(entry, answer);
}

static int perform_plain(const struct cw_entry *entry, int answer)
{
    const struct arguments_cuLaunchKernel *a = entry->arguments;
    struct cw_step step = {.op = {SHAPE}};
    return perform(entry, &step, 1, a->values, a->extra, answer);
}

CW_CUSTOM_HOOK(cuLaunchCooperativeKernel, SHAPE_PARAMETERS)
{
    struct cw_step step = {.op = {SHAPE, .launch.cooperative = true}};
    return perform(entry, &step, 1, a->values, NULL, NOT_FORWARDED);
}

/* Returns the event that the attribute has the launch record, or NULL. */
static CUevent take_attribute(struct cw_launch_op *launch, const CUlaunchAttribute *attribute)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    switch (attribute->id) {
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        return value->programmaticEvent.event;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        return value->launchCompletionEvent.event;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
        launch->cooperative = value->cooperative;
        return NULL;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        launch->starts_early = value->programmaticStreamSerializationAllowed;
        return NULL;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
        launch->cluster[0] = value->clusterDim.x;
        launch->cluster[1] = value->clusterDim.y;
        launch->cluster[2] = value->clusterDim.z;
        return NULL;
    default:
        return NULL;
    }
}

static bool records_event(const CUlaunchConfig *config)
{
    struct cw_launch_op ignored;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        if (take_attribute(&ignored, &config->attrs[i]))
            return true;
    }
    return false;
}

CW_CUSTOM_HOOK(cuLaunchKernelEx, (const CUlaunchConfig *, config), (CUfunction, kernel),
               (void **, values), (void **, extra))
{
    const CUlaunchConfig *config = a->config;
    if (!config)
        return cw_forward(entry);
    int answer = NOT_FORWARDED;
    if (!records_event(config) && forward_and_count(entry, a->kernel, config->hStream, &answer))
        return CUDA_SUCCESS;
    struct cw_step steps[STEPS_MAX];
    size_t count = 1;
    *steps = (struct cw_step){
        .op = {LAUNCHES(a->kernel, config->hStream),
               .launch.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
               .launch.block = {config->blockDimX, config->blockDimY, config->blockDimZ},
               .launch.shared_bytes = config->sharedMemBytes}};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        CUevent event = take_attribute(&steps->op.launch, &config->attrs[i]);
        if (event && count < STEPS_MAX) {
            steps[count] = (struct cw_step){0};
            cw_orders(&steps[count++].op, CW_RECORD, CW_ADDRESS(event), CW_PLAIN_WORK);
        }
    }
    return perform(entry, steps, count, a->values, a->extra, answer);
}

/* The rest do as much as a kernel, with arguments that are not read. */
static int launch_unread(const struct cw_entry *entry, CUstream stream, bool joins_all)
{
    struct cw_step step = {.op = {LAUNCHES(NULL, stream), .joins_all = joins_all}};
    return cw_perform(entry, &step, 1);
}

CW_CUSTOM_HOOK_LOOSE(cuMemBatchDecompressAsync, (void *, list), (size_t, count), (unsigned, flags),
                     (size_t *, failed), (CUstream, stream))
{
    return launch_unread(entry, a->stream, false);
}

/* Each of its streams waits for all the others. */
CW_CUSTOM_HOOK_LOOSE(cuLaunchCooperativeKernelMultiDevice, (CUDA_LAUNCH_PARAMS *, list),
                     (unsigned, count), (unsigned, flags))
{
    return launch_unread(entry, a->list && a->count ? a->list->hStream : NULL, true);
}

CW_CUSTOM_HOOK_LOOSE(cuLaunch, (CUfunction, kernel))
{
    return launch_unread(entry, NULL, false);
}

CW_CUSTOM_HOOK_LOOSE(cuLaunchGrid, (CUfunction, kernel), (int, width), (int, height))
{
    return launch_unread(entry, NULL, false);
}

CW_CUSTOM_HOOK_LOOSE(cuLaunchGridAsync, (CUfunction, kernel), (int, width), (int, height),
                     (CUstream, stream))
{
    return launch_unread(entry, a->stream, false);
}
