// What hooks rely on: cuGetProcAddress hands out the named exports, and twins differ in stream.
#include <dlfcn.h>

#include "tests/standin/expect.h"

cudaError_t cudaStreamGetId_ptsz(cudaStream_t stream, unsigned long long *id);

static void lookups_give_the_named_exports(void **state)
{
    (void)state;
    enum {
        PER_THREAD = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
    };
    static const struct {
        const char *name;
        int version, flags;
        const char *export;
    } lookups[] = {
        {"cuMemAlloc", 13000, 0, "cuMemAlloc_v2"},
        {"cuMemAlloc", 13000, PER_THREAD, "cuMemAlloc_v2"},
        {"cuMemAlloc", 2000, 0, "cuMemAlloc"},
        {"cuMemcpyHtoD", 12000, PER_THREAD, "cuMemcpyHtoD_v2_ptds"},
        {"cuMemAllocAsync", 12000, PER_THREAD, "cuMemAllocAsync_ptsz"},
        {"cuMemcpyBatchAsync", 12090, PER_THREAD, "cuMemcpyBatchAsync_ptsz"},
        {"cuMemcpyBatchAsync", 13000, 0, "cuMemcpyBatchAsync_v2"},
        {"cuCtxCreate", 12000, 0, "cuCtxCreate_v3"},
        {"cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2"},
    };
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *function;
    CUdriverProcAddressQueryResult outcome;
    for (size_t i = 0; i < sizeof lookups / sizeof *lookups; i++) {
        OK(cuGetProcAddress(lookups[i].name, &function, lookups[i].version, lookups[i].flags,
                            NULL));
        assert_non_null(function);
        assert_ptr_equal(function, dlsym(driver, lookups[i].export));
    }
    OK(cuGetProcAddress("cuNothing", &function, 13000, 0, &outcome));
    assert_null(function);
    assert_int_equal(outcome, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

static void a_twin_takes_the_null_stream_for_the_threads_own(void **state)
{
    (void)state;
    unsigned long long legacy, own, plain, twin;
    OK(cudaStreamGetId(cudaStreamLegacy, &legacy));
    OK(cudaStreamGetId(cudaStreamPerThread, &own));
    OK(cudaStreamGetId(NULL, &plain));
    OK(cudaStreamGetId_ptsz(NULL, &twin));
    assert_int_not_equal(legacy, own);
    assert_int_equal(plain, legacy);
    assert_int_equal(twin, own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookups_give_the_named_exports),
        cmocka_unit_test(a_twin_takes_the_null_stream_for_the_threads_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
