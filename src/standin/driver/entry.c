// The driver's life in a process, its lock and its handles.
#include <errno.h>

#include "standin/driver/stream.h"
#include "standin/statuses.h"

_Thread_local struct cw_standin_thread cw_thread;
struct cw_device cw_devices[CW_MAX_DEVICES];
int cw_device_count;
size_t cw_device_memory;
pthread_mutex_t cw_lock = PTHREAD_MUTEX_INITIALIZER;

static atomic_int driver_status = CUDA_ERROR_NOT_INITIALIZED;
static int settings_status;
static struct cw_object *objects;

static size_t setting(const char *name, size_t fallback, size_t limit)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (end != text && !end[strspn(end, " \t\r\n")] && !strchr(text, '-') && value <= limit)
        return value;
    fprintf(stderr, "cuwarden: %s must be a whole number from 0 to %zu\n", name, limit);
    settings_status = CUDA_ERROR_INVALID_VALUE;
    return fallback;
}

static void disown_in_child(void)
{
    driver_status = CUDA_ERROR_NOT_INITIALIZED;
}

static void shut_down(void)
{
    driver_status = CUDA_ERROR_DEINITIALIZED;
}

static void start(void)
{
    int saved_errno = errno;
    cw_device_count = (int)setting("CUWARDEN_STANDIN_DEVICES", 1, CW_MAX_DEVICES);
    cw_device_memory = setting("CUWARDEN_STANDIN_MEMORY", (size_t)80 << 30, (size_t)1 << 44);
    errno = saved_errno;
    if (!cw_device_count)
        settings_status = CUDA_ERROR_NO_DEVICE;
    if (settings_status || pthread_atfork(NULL, NULL, disown_in_child) || atexit(shut_down))
        return;
    driver_status = CUDA_SUCCESS;
}

ENTRY(cuInit, unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(!flags);
    pthread_once(&once, start);
    return settings_status ? settings_status : driver_status;
}

ENTRY(cuDriverGetVersion, int *version)
{
    return ANSWER(version, CW_DRIVER_VERSION);
}

int cw_driver_status(void)
{
    TRY(driver_status);
    return cw_thread.in_callback ? CUDA_ERROR_NOT_PERMITTED : CUDA_SUCCESS;
}

int cw_context_status(CUcontext context)
{
    REQUIRE_OR(context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR(context->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return context->fault;
}

int cw_enter(enum cw_needs needs, bool per_thread_stream)
{
    TRY(needs == NEEDS_INIT ? driver_status : cw_driver_status());
    // A preloaded heap hook may query the driver from inside one of the driver's own mallocs.
    if (!cw_thread.depth++) {
        pthread_mutex_lock(&cw_lock);
        cw_thread.per_thread_stream = per_thread_stream;
    }
    int status = needs >= NEEDS_CONTEXT ? cw_context_status(cw_thread.context) : 0;
    if (!status && needs >= NEEDS_NO_CAPTURE)
        status = cw_capture_forbids_call();
    if (status)
        cw_leave(&(int){0});
    return status;
}

void cw_leave(const int *refusal)
{
    if (!*refusal && !--cw_thread.depth)
        pthread_mutex_unlock(&cw_lock);
}

uint64_t cw_next_id(void)
{
    static uint64_t last;
    return ++last;
}

void *cw_object_new(size_t size, enum cw_type type, CUcontext context, void (*destroy)(void *))
{
    struct cw_object *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = (struct cw_object){
        .handle = object, .type = type, .id = cw_next_id(), .context = context, .destroy = destroy};
    HASH_ADD_PTR(objects, handle, object);
    if (context)
        DL_PREPEND(context->objects, object);
    return object;
}

bool cw_is(const void *handle, enum cw_type type)
{
    struct cw_object *object;
    HASH_FIND_PTR(objects, &handle, object);
    return object && object->type == type;
}

void cw_object_forget(void *handle)
{
    struct cw_object *object = handle;
    HASH_DEL(objects, object);
    if (object->context)
        DL_DELETE(object->context->objects, object);
}

void cw_object_delete(void *object)
{
    cw_object_forget(object);
    free(object);
}

static int describe(CUresult status, bool by_name, const char **text)
{
    static const struct {
        CUresult status;
        const char *name, *description;
    } table[] = {{CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
#define X(driver, runtime, description) {CUDA_ERROR_##driver, "CUDA_ERROR_" #driver, description},
                 CW_SHARED_STATUSES(X)};
    REQUIRE(text);
    *text = NULL;
    for (size_t i = 0; i < COUNT(table); i++)
        if (table[i].status == status)
            *text = by_name ? table[i].name : table[i].description;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

ENTRY(cuGetErrorName, CUresult status, const char **name)
{
    return describe(status, true, name);
}

ENTRY(cuGetErrorString, CUresult status, const char **description)
{
    return describe(status, false, description);
}

ENTRY(cuProfilerStart, void)
{
    return cw_driver_status();
}

ENTRY(cuProfilerStop, void)
{
    return cw_driver_status();
}
