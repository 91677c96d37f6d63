/* Functions that one of PyTorch's libraries calls in another. A mangled name spells out the
 * parameters, so a release that changes them simply passes these by. */
#include "shim/internal.h"

enum {
    TORCH_CUDA = 1
};

struct torch_device {
    int8_t type, index;
};

#define HOOK(name, symbol)                      \
    static const char name##_symbol[] = symbol; \
    CW_EXPORT name##_function cw_torch_##name __asm__(symbol)

#define REAL(name)                                                                \
    __extension__({                                                               \
        static _Atomic(void *) real_;                                             \
        if (!real_)                                                               \
            real_ = cw_find_anywhere(name##_symbol, __builtin_return_address(0)); \
        (name##_function *)real_;                                                 \
    })

/* c10::reportMemoryUsageToProfiler, which the caching allocator calls for every tensor. */
typedef void report_function(void *address, int64_t bytes, size_t allocated, size_t reserved,
                             struct torch_device device);
HOOK(report, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");

void cw_torch_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                     struct torch_device device)
{
    report_function *real = REAL(report);
    const struct cw_core *core = cw_core;
    if (core && device.type == TORCH_CUDA)
        core->torch_used((uint64_t)address, bytes, device.index);
    if (real)
        real(address, bytes, allocated, reserved, device);
}

/* c10::reportOutOfMemoryToProfiler, which it calls just before it throws. */
typedef void refuse_function(int64_t bytes, size_t allocated, size_t reserved,
                             struct torch_device device);
HOOK(refuse, "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");

void cw_torch_refuse(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device)
{
    refuse_function *real = REAL(refuse);
    const struct cw_core *core = cw_core;
    if (core && device.type == TORCH_CUDA)
        core->torch_refused((uint64_t)bytes, device.index);
    if (real)
        real(bytes, allocated, reserved, device);
}

/* torch::autograd::Engine::execute, in which a thread waits for a backward pass. It may throw. */
typedef void *backward_function(void *result, void *engine, const void *roots, const void *inputs,
                                bool keep_graph, bool create_graph, bool accumulate,
                                const void *outputs);
HOOK(backward, "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6Tensor"
               "ESaIS9_EEbbbS7_");

void *cw_torch_backward(void *result, void *engine, const void *roots, const void *inputs,
                        bool keep_graph, bool create_graph, bool accumulate, const void *outputs)
{
    backward_function *real = REAL(backward);
    const struct cw_core *core = cw_core;
    if (core)
        core->backward_begins();
    result = real(result, engine, roots, inputs, keep_graph, create_graph, accumulate, outputs);
    if (core)
        core->backward_ends();
    return result;
}

/* torch::autograd::Engine::thread_init, the whole life of a thread that runs backward passes. */
typedef void serve_function(void *engine, int device, const void *queue, bool counted);
HOOK(serve, "_ZN5torch8autograd6Engine11thread_initEiRKSt10shared_ptrINS0_10ReadyQueueEEb");

void cw_torch_serve(void *engine, int device, const void *queue, bool counted)
{
    serve_function *real = REAL(serve);
    const struct cw_core *core = cw_core;
    if (core)
        core->backward_thread_starts();
    real(engine, device, queue, counted);
}
