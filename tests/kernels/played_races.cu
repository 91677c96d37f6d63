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

using Table = std::vector<int *>;

SCENARIO(race_through_tables)
{
    Array<int> a(32, 0), b(32, 0), c(32, 0);
    Array<int *> mine(Table{a, c}), yours(Table{bug ? c : b, bug ? c : b});
    Stream first, second;
    poke_through(mine, 16, first);
    poke_through(yours, 16, second);
}

SCENARIO(table_then_fill)
{
    Array<int> block(64, 0);
    Array<int *> table(Table{block, block});
    Stream first, second;
    poke_through(table, THREADS, first);
    OK(cudaMemsetAsync(block + (bug ? 16 : 32), 0, 128, second));
}

SCENARIO(fill_then_table)
{
    Array<int> block(64, 0);
    Array<int *> table(Table{block, block});
    Stream first, second;
    OK(cudaMemsetAsync(block + (bug ? 16 : 32), 0, 128, first));
    poke_through(table, THREADS, second);
}

SCENARIO(table_then_free)
{
    Stream first, second;
    int *block;
    OK(cudaMallocAsync(&block, 128, first));
    Array<int *> table(Table{block, block});
    poke_through(table, THREADS, first);
    OK(cudaFreeAsync(block, bug ? second : first));
}

SCENARIO(tables_in_a_graph)
{
    Array<int> a(32, 0), b(32, 0);
    Array<int *> mine(Table{a, a}), yours(Table{bug ? a : b, bug ? a : b});
    Stream first, second;
    Graph graph(first, [&] {
        order(first, second);
        poke_through(mine, 16, first);
        poke_through(yours, 16, second);
        order(second, first);
    });
    graph.run(first);
}

// Each kernel's range runs from one of its blocks, over one of the other's, to its next.
SCENARIO(tables_of_alternate_blocks)
{
    Array<int> a(32, 0), b(32, 0), c(32, 0), d(32, 0);
    Array<int *> mine(Table{a, c}), yours(Table{b, d});
    Stream first, second;
    poke_through(mine, 16, first);
    OK(cudaMemsetAsync(b, 0, 128, second));
    poke_through(yours, 16, second);
}

SCENARIO(tables_of_alternate_slices)
{
    Array<int> arena(80, 0);
    Array<int *> mine(Table{arena, arena + 16}), yours(Table{arena + 16, arena + 32});
    Stream first, second;
    poke_through(mine, 16, first);
    poke_through(yours, 16, second);
}

SCENARIO(table_after_many_fills)
{
    Array<int> spare(32, 0);
    int *blocks[12];
    for (int *&block : blocks)
        block = (int *)device(128);
    Array<int *> table(Table{bug ? blocks[11] : spare});
    {
        Stream first, second;
        for (int *block : blocks)
            OK(cudaMemsetAsync(block, 0, 128, first));
        poke_through(table, THREADS, second);
    }
    for (int *block : blocks)
        OK(cudaFree(block));
}

// The pool orders the second block behind the free of the first, at the same address.
SCENARIO(table_with_an_address_from_another_stream)
{
    Stream streams[2];
    int *blocks[2];
    int **tables = (int **)pinned(32);
    for (size_t i = 0; i < 2; i++) {
        OK(cudaMallocAsync(&blocks[i], 300 * MiB, streams[i]));
        tables[2 * i] = blocks[i];
        poke_through(tables + 2 * i, THREADS, streams[i]);
        OK(cudaFreeAsync(blocks[i], streams[i]));
    }
    OK(blocks[0] != blocks[1]);
    OK(cudaDeviceSynchronize());
    OK(cudaFreeHost(tables));
}

// Only the first launches of a twin record all its blocks, or the late rounds of its loops.
SCENARIO(sampling_grows_shallow)
{
    replace_the_store(".reg .pred %p;\nL: st.global.u32 [%rd7], 1;\n@%p bra L");
    grid_blocks = 1024;
    Array<int> block(32, 0);
    Stream first, second;
    for (int i = 0; i < 20; i++) {
        poke(block, 0, 1, first);
        OK(cudaStreamSynchronize(first));
        EXPECT(samples_in_loops == (i < 4 ? 2048 : i < 16 ? 16384 : 64));
        EXPECT(unsampled_blocks == (i < 4 ? 0 : 1016));
    }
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
