#include "checks/kernels/builds.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks/kernels/workspace.h"
#include "device/mailbox.h"
#include "device/marks.h"
#include "process/checker.h"
#include "process/findings.h"
#include "process/process.h"
#include "report/words.h"

enum {
    REGISTERS_MIN = 32, /* with fewer, no device runs more threads at once */
    COLD_SPILLS_DRIVER = 13000,
    LONG_TEXT = 1 << 19, /* takes seconds to compile */
    NO_BUILD = 3
};

#define SECOND UINT64_C(1000000000)
#define PATIENCE (2 * SECOND)

static const CUfunction_attribute mirrored[CW_MIRRORED] = {
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};

static atomic_uint attributes_set = 1; /* how often the program has set any */

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value;
    return cw_driver.cuFuncGetAttribute(&value, attribute, function) ? 0 : value;
}

/* The most registers with which as many threads run at once as of the original. */
static unsigned register_cap(const struct cw_twin *twin)
{
    unsigned own = (unsigned)attribute_of(twin->original, CU_FUNC_ATTRIBUTE_NUM_REGS);
    own = own < REGISTERS_MIN ? REGISTERS_MIN
                              : (own + CW_REGISTER_STEP - 1) / CW_REGISTER_STEP * CW_REGISTER_STEP;
    unsigned cap = cw_registers_for(CW_SHARED_REGISTERS / own);
    return cap < UINT8_MAX ? cap : UINT8_MAX;
}

static unsigned driver_version(void)
{
    int version;
    return cw_driver.cuDriverGetVersion(&version) ? 0 : (unsigned)version;
}

/* A grid that fills at most half of the device has room for twice the registers. Unless it is told
 * so, the compiler saves them, and its threads then overlap less of their work. 0 is no limit. */
static unsigned register_limit(const struct cw_twin *twin, bool capped)
{
    unsigned cap = register_cap(twin);
    if (capped)
        return cap;
    return driver_version() >= COLD_SPILLS_DRIVER && 2 * cap < UINT8_MAX ? 2 * cap : 0;
}

const struct cw_ptx_twin *cw_build_text(struct cw_twin *twin, struct cw_code *code, bool capped)
{
    static const enum cw_why_unchecked reasons[] = {[CW_PTX_ABSENT] = CW_UNCHECKED_NO_PTX,
                                                    [CW_PTX_DAMAGED] = CW_UNCHECKED_UNREAD,
                                                    [CW_PTX_TOO_LARGE] = CW_UNCHECKED_TOO_LARGE,
                                                    [CW_PTX_UNSUPPORTED] = CW_UNCHECKED_UNREAD,
                                                    [CW_PTX_PARAMETERS] = CW_UNCHECKED_PARAMETERS};
    struct cw_ptx_failure failure;
    struct cw_ptx_request request = {twin->kernel->symbol, register_limit(twin, capped),
                                     .finds_poison = true, .driver_version = driver_version(),
                                     .has_aligned_variables = twin->has_aligned_variables};
    unsigned target = (unsigned)attribute_of(twin->original, CU_FUNC_ATTRIBUTE_PTX_VERSION);
    const struct cw_ptx_twin *facts = cw_code_make_twin(code, target, &request, &failure);
    if (!facts)
        cw_unchecked_set(&twin->unchecked, reasons[failure.problem],
                         failure.problem == CW_PTX_ABSENT ? "" : failure.detail);
    else if (facts->site_count > CW_SITES_MAX)
        cw_unchecked_set(&twin->unchecked, CW_UNCHECKED_TOO_LARGE, "");
    else
        return facts;
    return NULL;
}

/* The driver keeps what it compiles on disk, so only a first run is slow. */
static CUresult compile(struct cw_twin *twin, const char *text, CUmodule *module)
{
    static _Atomic uint64_t count, spent, next_line = 2 * SECOND;
    if (spent >= next_line || strlen(text) >= LONG_TEXT) {
        char line[CW_TEXT_MAX];
        snprintf(
            line, sizeof line,
            "compiling checked kernels, which the driver caches for later runs: %s so far, in %s s",
            CW_NUMBER(count), CW_NUMBER(spent / SECOND));
        cw_show_progress(line);
        next_line = spent + 5 * SECOND;
    }
    char log[sizeof twin->unchecked.detail] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    uint64_t start = cw_now();
    CUresult status =
        cw_driver.cuModuleLoadDataEx(module, text, 2, options, (void *[]){log, (void *)sizeof log});
    spent += cw_now() - start;
    count++;
    if (status)
        cw_unchecked_set(&twin->unchecked, CW_UNCHECKED_COMPILER,
                         *log ? log : cw_status_name(status, false));
    return status;
}

static bool give_variables(const struct cw_twin *twin, const struct cw_ptx_twin *facts,
                           struct cw_build *build)
{
    CUdeviceptr address;
    size_t bytes, needed = facts->variable_count * sizeof *twin->variables;
    if (!needed)
        return true;
    CUstream stream = twin->context->stream;
    if (cw_driver.cuModuleGetGlobal_v2(&address, &bytes, build->module, CW_TWIN_VARIABLES) ||
        bytes < needed ||
        cw_driver.cuMemcpyHtoDAsync_v2(address, twin->variables, needed, stream) ||
        !(build->mark = cw_mailbox_mark(twin->context, stream)))
        return false;
    if (cw_await_mark(twin->context, build->mark))
        build->mark = 0;
    return true;
}

static struct cw_build *load(struct cw_twin *twin, const struct cw_ptx_twin *facts)
{
    struct cw_build *build = cw_workspace_open() ? calloc(1, sizeof *build) : NULL;
    if (!twin->unchecked.launches || twin->unchecked.why != CW_UNCHECKED_BUSY)
        twin->unchecked.why = CW_UNCHECKED_RESOURCES;
    if (!build || compile(twin, facts->text, &build->module)) {
        free(build);
        return NULL;
    }
    if (cw_driver.cuModuleGetFunction(&build->function, build->module, CW_TWIN_NAME) ||
        !give_variables(twin, facts, build)) {
        cw_driver.cuModuleUnload(build->module);
        free(build);
        return NULL;
    }
    for (int i = 0; i < CW_MIRRORED; i++)
        build->attributes[i] = attribute_of(build->function, mirrored[i]);
    return build;
}

static bool move_on(struct cw_twin *twin, int build, enum cw_attempt from, enum cw_attempt to)
{
    return atomic_compare_exchange_strong(&twin->attempts[build], &from, to);
}

/* Threads that first launch a kernel together are all to get its twin. But the one that loads it
 * may be waiting for a kernel that waits for this one. */
static void await_other_thread(struct cw_twin *twin, int build)
{
    for (uint64_t end = cw_now() + PATIENCE; twin->attempts[build] == CW_UNDER_WAY; sched_yield()) {
        if (cw_now() > end && move_on(twin, build, CW_UNDER_WAY, CW_TRIED))
            twin->unchecked.why = CW_UNCHECKED_BUSY;
    }
}

/* Loading a module waits for the device, where a kernel may be waiting for this very launch. So the
 * wait is done here, where it can be given up; a later launch then tries again. */
static bool claim(struct cw_twin *twin, int build)
{
    static atomic_bool gave_up;
    for (uint64_t end = cw_now() + PATIENCE; twin->attempts[build] == CW_UNTRIED; sched_yield()) {
        if (cw_device_is_free(CW_NO_DEVICE)) {
            gave_up = false;
            if (move_on(twin, build, CW_UNTRIED, CW_UNDER_WAY))
                return true;
        } else if (gave_up || cw_now() > end) {
            gave_up = true;
            twin->unchecked.why = CW_UNCHECKED_BUSY;
            return false;
        }
    }
    await_other_thread(twin, build);
    return false;
}

static struct cw_build *load_second(struct cw_twin *twin)
{
    struct cw_code *code = cw_code_of(twin->home);
    const struct cw_ptx_twin *facts =
        code ? cw_build_text(twin, code, !twin->first_is_capped) : NULL;
    struct cw_build *build =
        facts && facts->site_count == twin->facts->site_count ? load(twin, facts) : NULL;
    cw_code_release(code);
    return build;
}

void cw_build_first(struct cw_twin *twin)
{
    if (!claim(twin, 0))
        return;
    struct cw_saved_context saved = cw_context_enter(twin->context);
    struct cw_build *build = load(twin, twin->facts);
    /* Some instructions need more registers at once than a cap leaves. */
    if (!build && twin->unchecked.why == CW_UNCHECKED_COMPILER &&
        move_on(twin, 1, CW_UNTRIED, CW_TRIED))
        build = load_second(twin);
    twin->builds[0] = build;
    twin->attempts[0] = CW_TRIED;
    cw_context_leave(saved);
}

void cw_builds_drop(struct cw_twin *twin, bool unload)
{
    for (int i = 0; i < 2; i++) {
        struct cw_build *build = atomic_exchange(&twin->builds[i], NULL);
        if (build && unload) {
            struct cw_saved_context saved = cw_context_enter(twin->context);
            cw_driver.cuModuleUnload(build->module);
            cw_context_leave(saved);
        }
        free(build);
    }
    twin->attempts[0] = twin->attempts[1] = CW_TRIED;
}

static bool is_ready(struct cw_twin *twin, struct cw_build *build)
{
    if (!build || (build->mark && !cw_mailbox_passed(twin->context, build->mark)))
        return false;
    unsigned now = attributes_set;
    for (int i = 0; build->attributes_seen != now && i < CW_MIRRORED; i++) {
        int value = attribute_of(twin->original, mirrored[i]);
        if (value == build->attributes[i])
            continue;
        if (cw_driver.cuFuncSetAttribute(build->function, mirrored[i], value))
            return false;
        build->attributes[i] = value;
        twin->last_choice = 0;
    }
    build->attributes_seen = now;
    return true;
}

/* How many blocks of this shape the device runs at once; 0 if the launch would be refused. */
static uint64_t residency(const struct cw_twin *twin, CUfunction function,
                          const struct cw_grid *shape)
{
    int each, processors;
    uint64_t threads = cw_volume(shape->block);
    if (threads > (uint64_t)attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
        cw_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function, (int)threads,
                                                              shape->shared_bytes) ||
        cw_driver.cuDeviceGetAttribute(&processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                       twin->context->device))
        return 0;
    return (uint64_t)each * (uint64_t)processors;
}

static void build_second(struct cw_twin *twin)
{
    if (!claim(twin, 1))
        return;
    struct cw_saved_context saved = cw_context_enter(twin->context);
    twin->builds[1] = load_second(twin);
    twin->attempts[1] = CW_TRIED;
    cw_context_leave(saved);
}

/* A cap keeps a full device full, and is cheap where the compiler knows to spill in rare code. But
 * the threads of a small grid are faster with more registers. */
bool cw_prefers_cap(const struct cw_twin *twin, const struct cw_grid *shape)
{
    return driver_version() >= COLD_SPILLS_DRIVER &&
           (!shape || 2 * cw_volume(shape->grid) > residency(twin, twin->original, shape));
}

static unsigned choose(struct cw_twin *twin, const struct cw_build *build,
                       const struct cw_grid *shape)
{
    uint64_t blocks = cw_volume(shape->grid), room = residency(twin, twin->original, shape);
    /* Blocks that all run at once may be waiting for each other, so they must still do so. */
    uint64_t needed = blocks && blocks <= room ? blocks : 1;
    uint64_t first = room ? residency(twin, build->function, shape) : 0;
    bool is_crowded =
        !twin->first_is_capped && first < room && first < blocks && cw_prefers_cap(twin, shape);
    if (room && (first < needed || is_crowded)) {
        build_second(twin);
        struct cw_build *second = twin->builds[1];
        if (is_ready(twin, second) && residency(twin, second->function, shape) >= needed)
            return 1;
    }
    return first >= needed ? 0 : NO_BUILD;
}

CUfunction cw_twin_function(struct cw_twin *twin, const struct cw_grid *shape)
{
    struct cw_build *first = twin->builds[0];
    if (!twin->facts || !is_ready(twin, first))
        return NULL;
    uint64_t hash = cw_hash(shape, sizeof *shape) << 2, choice = twin->last_choice;
    if ((choice ^ hash) > NO_BUILD)
        twin->last_choice = choice = hash | choose(twin, first, shape);
    struct cw_build *build =
        (choice & NO_BUILD) == NO_BUILD ? NULL : twin->builds[choice & NO_BUILD];
    return build && is_ready(twin, build) ? build->function : NULL;
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    CUresult status = CW_REAL(set_attribute)(function, attribute, value);
    attributes_set++;
    return status;
}

static CUresult set_kernel_attribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                                     CUdevice device)
{
    CUresult status = CW_REAL(set_kernel_attribute)(attribute, value, kernel, device);
    attributes_set++;
    return status;
}

void cw_builds_start(void)
{
    CW_REPLACE(cuFuncSetAttribute, set_attribute);
    CW_REPLACE(cuKernelSetAttribute, set_kernel_attribute);
}
