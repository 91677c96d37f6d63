// Seeded random work from several threads. Blocks that overlapped, or work that ran out of order,
// would change a block's bytes.
#include <pthread.h>
#include <stdatomic.h>

#include "tests/standin/expect.h"

enum {
    THREADS = 4,
    STEPS = 4000,
    BLOCKS = 64,
    EDGE = 64
};

struct block {
    char *start;
    size_t size;
    int value;
};

// CMocka's assertions are for the main thread only.
static atomic_int failures, callbacks;
#define NOTE(call) (failures += (call) != 0)

static void count_callback(void *unused)
{
    (void)unused;
    callbacks++;
}

static void create(struct block *block, uint32_t random, cudaStream_t stream)
{
    block->size = EDGE + random % (random % 61 ? 9000 : 3 * MIB);
    block->value = (int)(random >> 8 & 0x7f);
    void **start = (void **)&block->start;
    NOTE(random & 1 << 20 ? cudaMalloc(start, block->size)
                          : cudaMallocAsync(start, block->size, stream));
    NOTE(cudaMemsetAsync(block->start, block->value, block->size, stream));
}

static void check_and_free(struct block *block, cudaStream_t stream)
{
    char seen[2 * EDGE], wanted[2 * EDGE];
    memset(wanted, block->value, sizeof wanted);
    NOTE(cudaMemcpyAsync(seen, block->start, EDGE, cudaMemcpyDeviceToHost, stream));
    NOTE(cudaMemcpyAsync(seen + EDGE, block->start + block->size - EDGE, EDGE, cudaMemcpyDefault,
                         stream));
    NOTE(memcmp(seen, wanted, sizeof seen));
    NOTE(block->value % 2 ? cudaFree(block->start) : cudaFreeAsync(block->start, stream));
    block->start = NULL;
}

static void *work(void *seed)
{
    struct block blocks[BLOCKS] = {0};
    uint64_t state = (uintptr_t)seed;
    cudaStream_t stream = cudaStreamPerThread;
    for (int step = 0; step < STEPS; step++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        struct block *block = &blocks[state >> 58];
        if (step % 8 == 0)
            NOTE(cudaLaunchHostFunc(stream, count_callback, NULL));
        if (block->start)
            check_and_free(block, stream);
        else
            create(block, (uint32_t)(state >> 24), stream);
    }
    for (struct block *block = blocks; block < blocks + BLOCKS; block++)
        if (block->start)
            check_and_free(block, stream);
    return NULL;
}

static void threads_keep_their_bytes_and_give_all_back(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    size_t available, total;
    for (uintptr_t i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, work, (void *)i));
    for (size_t i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    OK(cudaDeviceSynchronize());
    assert_int_equal(failures, 0);
    assert_int_equal(callbacks, THREADS * STEPS / 8);
    OK(cudaMemGetInfo(&available, &total));
    assert_int_equal(available, total);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_keep_their_bytes_and_give_all_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
