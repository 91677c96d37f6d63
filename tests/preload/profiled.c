/* Takes CUPTI for itself after CUDA has started, then makes a mistake. */
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>

static int callbacks;

static void count(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
    callbacks++;
}

int main(void)
{
    void *block;
    cudaMalloc(&block, 100);
#ifdef LINKED
#define CUPTI(name) name
#else
    void *cupti = dlopen("libcupti.so", RTLD_LAZY);
#define CUPTI(name) ((__typeof__(name) *)dlsym(cupti, #name))
#endif
    CUpti_SubscriberHandle subscriber;
    int status = CUPTI(cuptiSubscribe)(&subscriber, count, NULL);
    CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    cudaMemset(block, 0, 101);
    cudaFree(block);
    printf("status %d, %d callbacks\n", status, callbacks);
    return 0;
}
