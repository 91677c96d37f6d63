#include "hooks/static_runtime.h"

#include <cupti.h>
#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "driver/cupti.h"
#include "driver/driver.h"
#include "hooks/hook.h"
#include "process/findings.h"
#include "process/lifecycle.h"
#include "process/thread.h"
#include "stacks/modules.h"

enum {
    CALLBACKS_MAX = 1024
};

#define CUPTI_FUNCTIONS(X) \
    X(cuptiSubscribe) X(cuptiUnsubscribe) X(cuptiEnableCallback) X(cuptiGetCallbackName)

static struct {
#define FUNCTION(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    CUPTI_FUNCTIONS(FUNCTION)
#undef FUNCTION
} cupti;

static struct {
    enum cw_call call;
    bool per_thread;
} by_callback[CALLBACKS_MAX];

static _Atomic(CUpti_SubscriberHandle) subscriber;
static atomic_bool decided;

/* The call between its two callbacks. */
static _Thread_local struct cw_step step;
static _Thread_local CUpti_CallbackId open_callback;

static void on_enter(CUpti_CallbackId id, const void *arguments)
{
    enum cw_call call = by_callback[id].call;
    cw_translation *translate = cw_hooks[call]->translate;
    open_callback = id;
    if (!translate) {
        cw_thread.named = call;
        return;
    }
    step = (struct cw_step){.op.device = CW_NO_DEVICE};
    translate(&step, &step.op, arguments);
    cw_name_step(&step, call, by_callback[id].per_thread);
    cw_call_begin(&step, 1);
}

static void on_exit_from_call(int status)
{
    open_callback = 0;
    if (cw_thread.inside)
        cw_call_end(&step, 1, status);
    else
        cw_thread.named = CW_CALL_NONE;
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    const CUpti_CallbackData *call = data;
    if (domain != CUPTI_CB_DOMAIN_RUNTIME_API || id >= CALLBACKS_MAX || !by_callback[id].call)
        return;
    if (call->callbackSite == CUPTI_API_EXIT && id == open_callback)
        on_exit_from_call(*(const int *)call->functionReturnValue);
    else if (call->callbackSite == CUPTI_API_ENTER && !cw_is_reentered() && !cw_thread.named)
        on_enter(id, call->functionParams);
}

/* CUPTI's names end in the version that brought the call: cudaMemcpy_ptds_v7000. */
static void enable_callbacks(void)
{
    for (CUpti_CallbackId id = 1; id < CALLBACKS_MAX; id++) {
        const char *name;
        char symbol[128];
        if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, id, &name) || !name)
            continue;
        const char *version = strrchr(name, '_');
        if (!version || (size_t)(version - name) >= sizeof symbol)
            continue;
        *(char *)mempcpy(symbol, name, (size_t)(version - name)) = '\0';
        by_callback[id].call = cw_call_from_symbol(symbol, &by_callback[id].per_thread);
        if (by_callback[id].call)
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
    }
}

static bool open_cupti(void)
{
    char libraries[PATH_MAX];
    cw_process_shim()->beside("", libraries, sizeof libraries);
    struct cw_cupti_search search = {0, libraries, cw_process_shim()->lookup};
    cw_driver.cuDriverGetVersion(&search.driver_version);
    void *library = cw_cupti_open(&search);
    bool complete = library != NULL;
#define FUNCTION(name) \
    complete =         \
        complete && (cupti.name = (__typeof__(name) *)cw_process_shim()->lookup(library, #name));
    CUPTI_FUNCTIONS(FUNCTION)
#undef FUNCTION
    return complete;
}

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* NVIDIA's own libraries embed a runtime each, and make no mistakes that a user could fix. */
static bool is_nvidias(const char *name)
{
    static const char *const starts[] = {"libcuda",     "libcublas",   "libcudnn",  "libcufft",
                                         "libcufile",   "libcupti",    "libcurand", "libcusolver",
                                         "libcusparse", "libcutensor", "libnccl",   "libnpp",
                                         "libnv"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        if (starts_with(name, starts[i]))
            return true;
    }
    return false;
}

/* libcupti_static.a exports nothing and may be stripped, but it brings the names of its errors.
 * Constants come before the kernels' code, which can be huge and is not searched. */
static bool embeds_cupti(const struct dl_phdr_info *module)
{
    enum {
        SEARCHED_MAX = 32 << 20
    };
    static const char name[] = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
    const ElfW(Phdr) *segment = module->dlpi_phdr;
    for (; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type != PT_LOAD || segment->p_flags != PF_R)
            continue;
        const void *found = memmem((const void *)(module->dlpi_addr + segment->p_vaddr),
                                   MIN(segment->p_filesz, SEARCHED_MAX), name, sizeof name);
        if (found && found != name)
            return true;
    }
    return false;
}

static int is_cupti(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    const char *name = basename(module->dlpi_name);
    return starts_with(name, "libcupti") || (!is_nvidias(name) && embeds_cupti(module));
}

/* Python may yet import a framework that needs its own CUPTI, and would be given ours. */
static bool is_wanted_by_others(void)
{
    return getenv("CUDA_INJECTION64_PATH") ||
           cw_process_shim()->lookup(RTLD_DEFAULT, "Py_IsInitialized") ||
           dl_iterate_phdr(is_cupti, NULL);
}

static void subscribe(void)
{
    CUpti_SubscriberHandle handle;
    if (open_cupti() && !cupti.cuptiSubscribe(&handle, on_callback, NULL)) {
        subscriber = handle;
        enable_callbacks();
        return;
    }
    cw_note(false, "the CUDA runtime is linked statically and no CUPTI that suits the driver was "
                   "found, so findings "
                   "name driver calls, and mistakes that the runtime refuses by itself are missed; "
                   "install CUPTI, or link with -cudart shared");
}

void cw_static_runtime_watch(const void *caller)
{
    Dl_info module;
    if (!dladdr(caller, &module) || is_nvidias(basename(module.dli_fname)))
        return;
    cw_module_has_static_runtime((uint64_t)caller);
    if (!cw_process_options()->cupti || atomic_exchange(&decided, true))
        return;
    if (!is_wanted_by_others())
        subscribe();
    dlerror();
}

void cw_static_runtime_give_way(void)
{
    decided = true;
    CUpti_SubscriberHandle handle = atomic_exchange(&subscriber, NULL);
    if (!handle)
        return;
    cupti.cuptiUnsubscribe(handle);
    cw_note(false, "the program uses CUPTI itself, so from then on findings name driver calls");
}
