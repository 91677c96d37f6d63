// What one GPU cannot show: several devices, and a memory that is easy to fill.
#include <unistd.h>

#include "tests/standin/expect.h"

static size_t free_bytes(int device)
{
    size_t available, total;
    OK(cudaSetDevice(device));
    OK(cudaMemGetInfo(&available, &total));
    assert_int_equal(total, 64 * MIB);
    return available;
}

static void each_device_runs_out_by_itself(void **state)
{
    (void)state;
    void *first, *second;
    OK(cudaSetDevice(0));
    OK(cudaMalloc(&first, 40 * MIB));
    assert_int_equal(cudaMalloc(&second, 40 * MIB), cudaErrorMemoryAllocation);
    assert_int_equal(cudaMallocAsync(&second, 40 * MIB, NULL), cudaErrorMemoryAllocation);
    assert_int_equal(free_bytes(0), 24 * MIB);
    assert_int_equal(free_bytes(2), 64 * MIB);
    OK(cudaMalloc(&second, 40 * MIB));
    OK(cudaFree(first));
    OK(cudaFree(second));
    assert_int_equal(free_bytes(0), 64 * MIB);
    assert_int_equal(cudaSetDevice(3), cudaErrorInvalidDevice);
}

static void a_peer_copy_outlives_the_reset_of_its_source(void **state)
{
    (void)state;
    void *from, *to;
    char seen[8];
    struct cudaPointerAttributes attributes;
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&to, 8));
    OK(cudaSetDevice(0));
    OK(cudaMalloc(&from, 8));
    OK(cudaMemcpy(from, "seventy", 8, cudaMemcpyHostToDevice));
    OK(cudaMemcpyPeer(to, 1, from, 0, 8));
    OK(cudaDeviceReset());
    assert_int_equal(cudaFree(from), cudaErrorInvalidValue);
    OK(cudaPointerGetAttributes(&attributes, to));
    assert_int_equal(attributes.device, 1);
    OK(cudaMemcpy(seen, to, 8, cudaMemcpyDefault));
    assert_string_equal(seen, "seventy");
    OK(cudaFree(to));
}

static void peer_access_is_enabled_once(void **state)
{
    (void)state;
    OK(cudaSetDevice(0));
    OK(cudaDeviceEnablePeerAccess(1, 0));
    assert_int_equal(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
    assert_int_equal(cudaDeviceDisablePeerAccess(2), cudaErrorPeerAccessNotEnabled);
    OK(cudaDeviceDisablePeerAccess(1));
}

static void the_host_cannot_read_device_memory(void **state)
{
    (void)state;
    void *on_device, *pinned;
    int ends[2];
    OK(pipe(ends));
    OK(cudaMalloc(&on_device, 8));
    OK(cudaMallocHost(&pinned, 8));
    assert_int_equal(write(ends[1], on_device, 8), -1);
    assert_int_equal(write(ends[1], pinned, 8), 8);
    OK(cudaFree(on_device));
    OK(cudaFreeHost(pinned));
}

int main(void)
{
    setenv("CUWARDEN_STANDIN_DEVICES", "3", 1);
    setenv("CUWARDEN_STANDIN_MEMORY", "67108864", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_runs_out_by_itself),
        cmocka_unit_test(a_peer_copy_outlives_the_reset_of_its_source),
        cmocka_unit_test(peer_access_is_enabled_once),
        cmocka_unit_test(the_host_cannot_read_device_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
