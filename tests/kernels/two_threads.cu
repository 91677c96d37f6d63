// On the stand-in: in the middle of one thread's launch, another launches into the same stream.
// INTERRUPT_AT says after which of that launch's calls into the driver.
#include "kit.h"

#include <atomic>
#include <dlfcn.h>
#include <thread>

static CUfunction innocent, guilty;
static std::atomic<bool> faults;
static thread_local int calls_left;

static void launch(CUfunction function)
{
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
}

static bool is_in_the_driver(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) && strstr(info.dli_fname, "libcuda.so");
}

// Each call into the stand-in ends by letting go of its lock.
extern "C" int pthread_mutex_unlock(pthread_mutex_t *mutex) noexcept
{
    static auto *next = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    int status = next(mutex);
    if (calls_left && is_in_the_driver(__builtin_return_address(0)) && !--calls_left) {
        std::thread([] {
            OK(cudaSetDevice(0));
            launch(guilty);
        }).join();
    }
    return status;
}

SCENARIO(overtaken)
{
    static const cuwarden_standin_kernel kernels[] = {
        {"innocent", 0, {}}, {"guilty", 0, {}, [](void **, cuwarden_standin_view *) {
                                  return faults ? (int)cudaErrorIllegalAddress : 0;
                              }}};
    OK(cudaSetDevice(0));
    for (const auto &kernel : kernels)
        OK(cuwarden_standin_declare_kernel(&kernel));
    launch(innocent = load_without_ptx("innocent"));
    launch(guilty = load_without_ptx("guilty"));
    OK(cudaDeviceSynchronize());
    faults = bug;
    Gate gate(nullptr);
    calls_left = atoi(getenv("INTERRUPT_AT"));
    launch(innocent);
    puts(calls_left ? "not interrupted" : "interrupted");
    calls_left = 0;
    gate.is_open = true;
    cudaDeviceSynchronize();
}
