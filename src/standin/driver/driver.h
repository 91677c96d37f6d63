// Entry points, handles and contexts. One lock, taken by ENTER, guards all of the driver's state.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>

#include "standin/common.h"

// What a call needs. Each level includes those above it.
enum cw_needs {
    NEEDS_INIT,
    NEEDS_OWN_THREAD, // not a host callback's
    NEEDS_CONTEXT,
    NEEDS_NO_CAPTURE,
};

struct cw_export {
    const char *name;
    void (*function)(void);
};

// The linker gathers these into the table that cuGetProcAddress searches.
#define LIST_EXPORT(name, identifier)                                            \
    __attribute__((used, section("cw_exports"),                                  \
                   aligned(16))) static struct cw_export listed_##identifier = { \
        name, (void (*)(void))(identifier)};

// Begins an entry point's definition, which the compiler checks against cuda.h.
#define ENTRY(name, ...)               \
    EXPORT CUresult name(__VA_ARGS__); \
    LIST_EXPORT(#name, name)           \
    CUresult name(__VA_ARGS__)

// The same for a name that cuda.h now maps to a later version.
#define OLD_ENTRY(name, ...) NAMED_ENTRY(#name, old_##name, __VA_ARGS__)
#define NAMED_ENTRY(symbol, identifier, ...)                 \
    EXPORT CUresult identifier(__VA_ARGS__) __asm__(symbol); \
    LIST_EXPORT(symbol, identifier)                          \
    CUresult identifier(__VA_ARGS__)

// Holds the lock until the function returns, or returns why the call is refused.
#define ENTER_AS(needs, per_thread)                                                     \
    __attribute__((cleanup(cw_leave))) const int refusal = cw_enter(needs, per_thread); \
    if (refusal)                                                                        \
    return refusal
#define ENTER(needs) ENTER_AS(needs, false)

// An entry point and its twin, to which the null stream is the calling thread's own.
#define UNPACK(...) __VA_ARGS__
#define BODY(per_thread, result)                \
    {                                           \
        ENTER_AS(NEEDS_OWN_THREAD, per_thread); \
        return result;                          \
    }
#define TWINS(name, twin, parameters, result) \
    ENTRY(name, UNPACK parameters)            \
    BODY(false, result) ENTRY(twin, UNPACK parameters) BODY(true, result)
#define PTDS(name, parameters, result) TWINS(name, name##_ptds, parameters, result)
#define PTSZ(name, parameters, result) TWINS(name, name##_ptsz, parameters, result)
#define OLD_PTSZ(name, parameters, result)            \
    NAMED_ENTRY(#name, old_##name, UNPACK parameters) \
    BODY(false, result)                               \
    NAMED_ENTRY(#name "_ptsz", old_##name##_ptsz, UNPACK parameters) BODY(true, result)

enum cw_type {
    CW_CONTEXT,
    CW_STREAM,
    CW_EVENT,
    CW_ARRAY,
    CW_MIPMAP,
    CW_POOL,
    CW_PHYSICAL,
    CW_LIBRARY,
    CW_KERNEL,
    CW_GRAPH,
    CW_NODE,
    CW_EXEC,
    CW_USER_OBJECT,
    CW_TEXTURE,
};

// The first member of whatever a handle points to.
struct cw_object {
    const void *handle;
    enum cw_type type;
    uint64_t id;
    CUcontext context;       // null if it outlives contexts
    void (*destroy)(void *); // called when its context ends
    struct cw_object *prev, *next;
    UT_hash_handle hh;
};

struct CUctx_st {
    struct cw_object object;
    CUdevice device;
    unsigned flags, retains;
    bool is_primary;
    atomic_bool active;
    _Atomic uint64_t id; // changes at each reset
    int fault;           // returned by every call from then on
    uint32_t peers;
    size_t limits[CU_LIMIT_MAX];
    CUfunc_cache cache_config;
    CUstream legacy_stream, thread_streams;
    struct cw_object *objects;
    struct cw_standin_block *blocks;
};

struct cw_standin_thread {
    CUcontext context;
    unsigned depth;
    bool per_thread_stream, in_callback;
    CUstreamCaptureMode capture_mode;
};

struct cw_device {
    size_t used;
    CUcontext primary;
};

extern _Thread_local struct cw_standin_thread cw_thread;
extern struct cw_device cw_devices[CW_MAX_DEVICES];
extern int cw_device_count;
extern size_t cw_device_memory;
extern pthread_mutex_t cw_lock;

#define REQUIRE_DEVICE(device) \
    REQUIRE_OR((device) >= 0 && (device) < cw_device_count, CUDA_ERROR_INVALID_DEVICE)
#define REQUIRE_HANDLE(handle, type) REQUIRE_OR(cw_is(handle, type), CUDA_ERROR_INVALID_HANDLE)

int cw_driver_status(void);
int cw_context_status(CUcontext context);
int cw_enter(enum cw_needs needs, bool per_thread_stream);
void cw_leave(const int *refusal);
uint64_t cw_next_id(void);

// A zeroed object with a valid handle, or null.
void *cw_object_new(size_t size, enum cw_type type, CUcontext context, void (*destroy)(void *));
bool cw_is(const void *handle, enum cw_type type);
// Ends the handle and leaves the memory to the caller.
void cw_object_forget(void *object);
void cw_object_delete(void *object);

int cw_attribute(CUdevice_attribute attribute);
int cw_check_location(CUmemLocation location);
