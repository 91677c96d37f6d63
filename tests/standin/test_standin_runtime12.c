// The calls whose parameters or structures differ in runtime 12.
#include "tests/standin/expect.h"

int get_properties(int properties[258], int device) __asm__("cudaGetDeviceProperties_v2");
int advise(const void *pointer, size_t size, int advice, int device) __asm__("cudaMemAdvise");
int prefetch(const void *pointer, size_t size, int device,
             cudaStream_t stream) __asm__("cudaMemPrefetchAsync");
int copy_batch(void **to, void **from, size_t *sizes, size_t count,
               struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
               size_t *failed, cudaStream_t stream) __asm__("cudaMemcpyBatchAsync");

static void properties_lie_where_its_header_has_them(void **state)
{
    (void)state;
    // Offsets in ints, from CUDA 12.9's cudaDeviceProp.
    enum {
        CLOCK_RATE = 87,
        MAJOR = 90,
        PROCESSORS = 97,
        SHARED_OPT_IN = 174,
        CLUSTER_LAUNCH = 193
    };
    _Alignas(size_t) int properties[258];
    int version;
    OK(cudaRuntimeGetVersion(&version));
    assert_int_equal(version / 1000, 12);
    OK(get_properties(properties, 0));
    assert_int_equal(properties[CLOCK_RATE], 1980000);
    assert_int_equal(properties[MAJOR], 9);
    assert_int_equal(properties[PROCESSORS], 132);
    assert_int_equal(properties[SHARED_OPT_IN], 232448);
    assert_int_equal(properties[CLUSTER_LAUNCH], 1);
}

static void locations_are_device_numbers(void **state)
{
    (void)state;
    void *block;
    int location;
    OK(cudaMallocManaged(&block, 64, cudaMemAttachGlobal));
    OK(advise(block, 64, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    OK(cudaMemRangeGetAttribute(&location, sizeof location, cudaMemRangeAttributePreferredLocation,
                                block, 64));
    assert_int_equal(location, cudaCpuDeviceId);
    OK(prefetch(block, 64, 0, NULL));
    assert_int_not_equal(prefetch(block, 64, 1, NULL), 0);
}

static void a_batch_takes_its_stream_last(void **state)
{
    (void)state;
    char to[4] = "", from[4] = "abc";
    cudaStream_t stream;
    size_t failed;
    OK(cudaStreamCreate(&stream));
    OK(copy_batch((void *[]){to}, (void *[]){from}, &(size_t){4}, 1,
                  &(struct cudaMemcpyAttributes){.srcAccessOrder = cudaMemcpySrcAccessOrderStream},
                  &(size_t){0}, 1, &failed, stream));
    OK(cudaStreamSynchronize(stream));
    assert_string_equal(to, "abc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_lie_where_its_header_has_them),
        cmocka_unit_test(locations_are_device_numbers),
        cmocka_unit_test(a_batch_takes_its_stream_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
