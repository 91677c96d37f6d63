// The runtime does all of its work through the driver's public entry points, as the real one does.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "standin/common.h"

enum cw_runtime_needs {
    NEEDS_NOTHING,
    NEEDS_DRIVER,
    NEEDS_CONTEXT,
};

extern _Thread_local struct cw_caller {
    int last_error, device;
    bool per_thread_stream;
} cw_caller;

// A driver function, in the form that suits the calling entry point. Each use looks it up once.
#define DRIVER(name)                                                    \
    __extension__({                                                     \
        static void *_Atomic found[2];                                  \
        void *known = found[cw_caller.per_thread_stream];               \
        (__typeof__(name) *)(known ? known : cw_look_up(found, #name)); \
    })

#define DEFINE(identifier, needs, per_thread, parameters, result) \
    EXPORT cudaError_t identifier parameters                      \
    {                                                             \
        int refusal = cw_begin(needs, per_thread);                \
        return cw_finish(refusal ? refusal : (int)(result));      \
    }
#define NAMED(symbol, identifier, needs, per_thread, parameters, result) \
    EXPORT cudaError_t identifier parameters __asm__(symbol);            \
    DEFINE(identifier, needs, per_thread, parameters, result)

// Entry points that return `result`, an expression of their parameters. The compiler checks them
// against cuda_runtime_api.h.
#define CALL(name, parameters, result) DEFINE(name, NEEDS_CONTEXT, false, parameters, result)
#define CALL_WITHOUT_CONTEXT(name, parameters, result) \
    DEFINE(name, NEEDS_DRIVER, false, parameters, result)
// With a twin, to which the null stream is the calling thread's own.
#define PTDS(name, parameters, result) \
    CALL(name, parameters, result) DEFINE(name##_ptds, NEEDS_CONTEXT, true, parameters, result)
#define PTSZ(name, parameters, result) \
    CALL(name, parameters, result) DEFINE(name##_ptsz, NEEDS_CONTEXT, true, parameters, result)

#define LACKS(name) NAMED(#name, lacking_##name, NEEDS_NOTHING, false, (void), LACKING(#name))

// In place of a stream, for the calls that take none.
#define BLOCKING ((cudaStream_t)UINTPTR_MAX)
#define ADDRESS(pointer) ((CUdeviceptr)(pointer))
// For the many types that the two APIs lay out alike.
#define AS(type, pointer)                                                        \
    __extension__({                                                              \
        _Static_assert(sizeof(type) == sizeof *(pointer), "the layouts differ"); \
        (type *)(pointer);                                                       \
    })
#define LOCATION(location) \
    ((CUmemLocation){.type = (CUmemLocationType)(location).type, .id = (location).id})

extern const int cw_runtime_version;
extern int cw_device_count;

// entry.c
void *cw_look_up(void *_Atomic found[2], const char *identifier);
int cw_begin(enum cw_runtime_needs needs, bool per_thread_stream);
cudaError_t cw_finish(int status);
int cw_primary_context(int device, CUcontext *context);
CUcontext cw_current_context(void);

// registry.c
int cw_find_symbol(const void *symbol, CUdeviceptr *address, size_t *size);
int cw_find_symbol_range(const void *symbol, size_t offset, size_t size, char **address);
int cw_find_kernel(const void *function, CUkernel *kernel);
const void *cw_host_function_of(CUkernel kernel);
int cw_place_managed_variables(void);

// array.c
int cw_measure_array(cudaArray_const_t array, size_t *element_size, size_t *row_size);

// copy.c
// Refuses a kind that puts a symbol or an array on the host's side.
int cw_check_device_side(enum cudaMemcpyKind kind, enum cudaMemcpyKind with_host);
int cw_to_driver_copy(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *result);

// node.c
int cw_add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *work);
