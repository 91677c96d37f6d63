// Races between streams, with a played twin.
#include "played.h"

SCENARIO(two_streams)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 1, first);
    poke(block, bug ? 0 : 32, 1, second);
}

SCENARIO(race_through_one_of_two)
{
    Array<int> front(32, 0), back(32, 0);
    Stream first, second;
    poke_either(front, back, THREADS, first);
    poke_either(bug ? front : back, bug ? back : front, THREADS, second);
}

SCENARIO(interleaved)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 2, first);
    poke(block, !bug, 2, second);
}

SCENARIO(against_a_fill)
{
    Array<int> block(64, 0);
    Stream first, second;
    OK(cudaMemsetAsync(block + 16, 0, 128, first));
    if (!bug)
        order(first, second);
    poke(block, 0, 1, second);
}

SCENARIO(against_a_free)
{
    Stream first, second;
    int *block;
    OK(cudaMallocAsync(&block, 128, first));
    order(first, second);
    poke(block, 0, 1, first);
    OK(cudaFreeAsync(block, bug ? second : first));
}

// The pool itself orders an address's next block behind the free. These are too large to be held
// back.
SCENARIO(address_from_another_stream)
{
    Stream streams[2];
    int *blocks[2];
    for (int i = 0; i < 2; i++) {
        OK(cudaMallocAsync(&blocks[i], 300 * MiB, streams[i]));
        poke(blocks[i], 0, 1, streams[i]);
        OK(cudaFreeAsync(blocks[i], streams[i]));
    }
    OK(blocks[0] != blocks[1]);
}

// A value in memory orders these, whichever is queued first.
static void hand_over_by_value(bool consumer_first)
{
    Array<int> block(32, 0), flag(1, 0);
    Stream consumer, producer;
    poke(block, 0, 1, producer);
    OK(cudaDeviceSynchronize());
    OK(cuStreamWaitValue32(consumer, (CUdeviceptr)flag.data, 1, CU_STREAM_WAIT_VALUE_EQ));
    poke(block, 0, 1, consumer_first ? consumer : producer);
    poke(block, 0, 1, consumer_first ? producer : consumer);
    OK(cuStreamWriteValue32(producer, (CUdeviceptr)flag.data, 1, 0));
}

SCENARIO(consumer_queued_first)
{
    hand_over_by_value(true);
}

SCENARIO(producer_queued_first)
{
    hand_over_by_value(false);
}

SCENARIO(readers_of_an_exported_block)
{
    Array<int> input(32);
    Stream first, second;
    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, input));
    launch_without_ptx((long)input.data, first);
    launch_without_ptx((long)input.data, second);
}
