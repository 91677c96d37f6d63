// One innocent part of a program must not change what is made of another, with a played twin.
#include "played.h"

// An offset so large that the pointer is in no block, and so is looked up in the table.
static const long FAR = 1L << 40;

// Holds its stream up, in a way that cuwarden sees, for as long as it lives.
struct Hold {
    int *flag = (int *)pinned(4);
    cudaStream_t stream;
    explicit Hold(cudaStream_t stream) : stream(stream)
    {
        *flag = 0;
        OK(cuStreamWaitValue32(stream, (CUdeviceptr)flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    }
    ~Hold()
    {
        __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
        cudaStreamSynchronize(stream);
        cudaFreeHost(flag);
    }
};

static void load_the_twin()
{
    Array<int> block(32, 0);
    poke(block, 0, 1);
    OK(cudaDeviceSynchronize());
}

// More than cuwarden keeps of launches, and of marks.
static void launch_many(cudaStream_t stream)
{
    for (int i = 0; i < 17000; i++) {
        launch_without_ptx(0, stream);
        if (i % 100 == 0)
            OK(cudaStreamSynchronize(stream));
    }
    OK(cudaStreamSynchronize(stream));
}

SCENARIO(held_up_for_many_launches)
{
    Array<int> block(32, 0);
    Stream held, other;
    Hold hold(held);
    launch_without_ptx(0, held);
    launch_many(other);
    poke(block, 0, 1, other);
    OK(cudaStreamSynchronize(other));
    EXPECT(!twins_run);
}

SCENARIO(overrun_after_many_launches)
{
    Array<int> block(32, 0);
    Stream held, other;
    load_the_twin();
    Hold hold(held);
    poke(block, bug, 1, held);
    launch_many(other);
}

SCENARIO(closed_fault_after_many_launches)
{
    Stream held, other;
    Hold hold(held);
    launch_without_ptx(bug, held);
    launch_many(other);
}

SCENARIO(unwritten_beside_a_busy_device)
{
    load_the_twin();
    OK(cudaSetDevice(1));
    Stream far;
    Hold hold(far);
    OK(cudaSetDevice(0));
    Array<int> block(32);
    if (!bug)
        OK(cudaMemset(block, 0, 128));
    finds_poison = true;
    poke(block, 0, 1);
}

// The last stream takes the lane of the first, whose table has not been uploaded.
SCENARIO(freed_in_a_shared_lane)
{
    Array<int> block(32, 0);
    char *freed = device(128);
    load_the_twin();
    if (bug)
        OK(cudaFree(freed));
    Stream streams[65];
    {
        Hold hold(streams[0]);
        poke(block - FAR, FAR, 1, streams[0]);
        for (int i = 1; i < 64; i++)
            launch_without_ptx(0, streams[i]);
        poke((int *)freed - FAR, FAR, 1, streams[64]);
        OK(cudaStreamSynchronize(streams[64]));
        EXPECT(blocks_in_table);
    }
    if (!bug)
        OK(cudaFree(freed));
}

// A kernel that is already queued is handed a block that its table lacks.
SCENARIO(freed_after_a_late_block)
{
    Stream stream;
    load_the_twin();
    long *address = (long *)pinned(8);
    first_in_memory = address;
    Gate gate(stream);
    poke(nullptr, 0, 1, stream);
    char *block = device(128);
    *address = (long)block / 4;
    gate.open_and_wait();
    if (bug)
        OK(cudaFree(block));
    poke(nullptr, 0, 1, stream);
    OK(cudaDeviceSynchronize());
    if (!bug)
        OK(cudaFree(block));
    OK(cudaFreeHost(address));
}

SCENARIO(race_beside_many_slices)
{
    Array<int> block(32 * 40, 0);
    Stream slices, first, second;
    load_the_twin();
    for (int i = 2; i < 40; i++)
        poke(block, 32 * i, 1, slices);
    poke(block, 0, 1, first);
    poke(block, bug ? 0 : 32, 1, second);
}

template <int PLACE>
__attribute__((noinline)) void poke_from(int *base, long first, cudaStream_t stream)
{
    poke(base, first, 1, stream);
    asm volatile("" ::"r"(PLACE));
}

template <int... PLACES>
static void meet_everywhere(int *block, cudaStream_t first, cudaStream_t second,
                            std::integer_sequence<int, PLACES...>)
{
    for (auto one : {poke_from<PLACES>...}) {
        for (auto other : {poke_from<PLACES>...}) {
            for (int turn = 0; turn < 16; turn++) {
                one(block, 0, first);
                other(block, 32, second);
                OK(cudaDeviceSynchronize());
            }
        }
    }
}

SCENARIO(race_after_many_innocent_places)
{
    Array<int> block(64, 0);
    Stream first, second;
    meet_everywhere(block, first, second, std::make_integer_sequence<int, 150>());
    poke(block, 0, 1, first);
    poke(block, bug ? 0 : 32, 1, second);
}

// A root, and then two branches that race on `block` if it is a bug, and perhaps on `doubtful`.
struct Fork {
    Array<int> own{32, 0}, block{64, 0};
    Stream first, second;
    Graph graph;
    cudaGraphNode_t root;
    explicit Fork(bool bug, int *doubtful = nullptr)
        : graph(first, [&] {
              poke(own, 0, 1, first);
              order(first, second);
              if (doubtful) {
                  poke(doubtful, 0, 1, first);
                  poke(doubtful, 16, 1, second);
              }
              poke(block, 0, 1, first);
              poke(block, bug ? 0 : 32, 1, second);
              order(second, first);
          })
    {
        size_t count = 1;
        OK(cudaGraphGetRootNodes(graph.graph, &root, &count));
    }
    ~Fork()
    {
        graph.run(first);
    }
};

SCENARIO(race_beside_a_changed_kernel)
{
    load_the_twin();
    Fork fork(bug);
    CUDA_KERNEL_NODE_PARAMS kernel;
    OK(cuGraphKernelNodeGetParams(fork.root, &kernel));
    OK(cuGraphExecKernelNodeSetParams(fork.graph.exec, fork.root, &kernel));
}

SCENARIO(race_beside_a_disabled_kernel)
{
    load_the_twin();
    Fork fork(bug);
    OK(cudaGraphNodeSetEnabled(fork.graph.exec, fork.root, 0));
}

SCENARIO(race_beside_a_doubtful_one)
{
    Array<int> doubtful(64, 0);
    load_the_twin();
    Fork fork(bug, doubtful);
}
