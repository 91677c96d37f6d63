// On the stand-in: in the middle of one thread's launch, another launches into the same stream.
// INTERRUPT_AT says after which of that launch's calls into the driver.
#include "kit.h"

#include <atomic>
#include <dlfcn.h>
#include <thread>

static CUfunction innocent, guilty;
static std::atomic<bool> faults, all_launched;
static thread_local int calls_left;

static CUfunction load(const cuwarden_standin_kernel &kernel)
{
    CUmodule module;
    CUfunction function;
    OK(cuwarden_standin_declare_kernel(&kernel));
    OK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"));
    OK(cuModuleGetFunction(&function, module, kernel.name));
    return function;
}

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
    launch(innocent = load(kernels[0]));
    launch(guilty = load(kernels[1]));
    OK(cudaDeviceSynchronize());
    faults = bug;
    OK(cudaLaunchHostFunc(
        nullptr,
        [](void *) {
            while (!all_launched)
                std::this_thread::yield();
        },
        nullptr));
    calls_left = atoi(getenv("INTERRUPT_AT"));
    launch(innocent);
    puts(calls_left ? "not interrupted" : "interrupted");
    calls_left = 0;
    all_launched = true;
    cudaDeviceSynchronize();
}
