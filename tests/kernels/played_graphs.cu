// A played twin in graphs.
#include "played.h"

SCENARIO(in_a_graph)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 1);
    OK(cudaDeviceSynchronize());
    Graph graph(first, [&] {
        order(first, second);
        poke(block, 0, 1, first);
        poke(block, bug ? 0 : 32, 1, second);
        order(second, first);
    });
    graph.run(first);
}

SCENARIO(graph_waits_for_an_event)
{
    Array<int> block(32, 0);
    Stream first, second;
    cudaEvent_t event;
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    Graph graph(second, [&] {
        if (!bug)
            OK(cudaStreamWaitEvent(second, event, cudaEventWaitExternal));
        poke(block, 0, 1, second);
    });
    poke(block, 0, 1, first);
    OK(cudaEventRecord(event, first));
    graph.run(second);
    OK(cudaEventDestroy(event));
}

// So many that later graphs get the memory in which earlier ones left their records.
SCENARIO(destroyed_graphs)
{
    const int count = 40;
    Array<int> block(count * THREADS, 0);
    Stream streams[2];
    for (int i = 0; i < count; i++) {
        Graph graph(streams[i % 2],
                    [&] { poke(block, bug && i == 1 ? 0 : i * THREADS, 1, streams[i % 2]); });
        OK(cudaGraphLaunch(graph.exec, streams[i % 2]));
    }
}

// The host is far ahead of the device, so no launch has run when the next one is made.
SCENARIO(graph_in_a_loop)
{
    Array<int> block(64, 0);
    Stream first, second;
    Graph graph(first, [&] { poke(block, 0, 1, first); });
    Gate gate(first);
    for (int turn = 0; turn < 20; turn++) {
        OK(cudaGraphLaunch(graph.exec, first));
        poke(block, bug ? 0 : 32, 1, second);
    }
    gate.open_and_wait();
}

SCENARIO(graphs_with_their_own_blocks)
{
    Stream streams[2];
    for (int i = 0; i < 4; i++) {
        cudaStream_t stream = streams[i % 2];
        Graph graph(stream, [&] {
            int *block;
            OK(cudaMallocAsync(&block, 128, stream));
            poke(block, 0, 1, stream);
            OK(cudaFreeAsync(block, stream));
        });
        OK(cudaGraphLaunch(graph.exec, stream));
    }
}

// A kernel, and beside it a fill, each on one half of a block.
struct Halves {
    Array<int> block{64, 0};
    Stream first, second;
    Graph graph;
    explicit Halves(int filled)
        : graph(first, [&] {
              order(first, second);
              poke(block, 0, 1, first);
              OK(cudaMemsetAsync(block + 32 * filled, 0, 128, second));
              order(second, first);
          })
    {
    }
    cudaGraphNode_t node(cudaGraphNodeType wanted) const
    {
        cudaGraphNode_t nodes[2];
        cudaGraphNodeType type;
        size_t count = 2;
        OK(cudaGraphGetNodes(graph.graph, nodes, &count) || cudaGraphNodeGetType(nodes[0], &type));
        return nodes[type != wanted];
    }
    void move_fill(int half) const
    {
        cudaMemsetParams fill;
        OK(cudaGraphMemsetNodeGetParams(node(cudaGraphNodeTypeMemset), &fill));
        fill.dst = block + 32 * half;
        OK(cudaGraphExecMemsetNodeSetParams(graph.exec, node(cudaGraphNodeTypeMemset), &fill));
    }
    void move_kernel(long half) const
    {
        CUDA_KERNEL_NODE_PARAMS kernel;
        long start = 32 * half, step = 1;
        void *values[] = {(void *)&block.data, &start, &step};
        OK(cuGraphKernelNodeGetParams(node(cudaGraphNodeTypeKernel), &kernel));
        kernel.kernelParams = values;
        OK(cuGraphExecKernelNodeSetParams(graph.exec, node(cudaGraphNodeTypeKernel), &kernel));
    }
};

SCENARIO(placeholder_in_a_graph)
{
    Halves halves(0);
    if (!bug)
        halves.move_fill(1);
    halves.graph.run(halves.first);
}

SCENARIO(kernels_beside_a_changed_fill)
{
    Array<int> block(64, 0), input(64, 0);
    Stream first, second;
    Graph graph(first, [&] {
        OK(cudaMemsetAsync(input, 0, 128, first));
        order(first, second);
        poke(block, 0, 1, first);
        poke(block, bug ? 0 : 32, 1, second);
        order(second, first);
    });
    cudaGraphNode_t root;
    cudaMemsetParams fill;
    size_t count = 1;
    OK(cudaGraphGetRootNodes(graph.graph, &root, &count) ||
       cudaGraphMemsetNodeGetParams(root, &fill));
    fill.dst = input + 32;
    OK(cudaGraphExecMemsetNodeSetParams(graph.exec, root, &fill));
    graph.run(first);
}

SCENARIO(halves_swapped_in_flight)
{
    Halves halves(1);
    Gate gate(halves.first);
    OK(cudaGraphLaunch(halves.graph.exec, halves.first));
    halves.move_kernel(1);
    halves.move_fill(0);
    OK(cudaGraphLaunch(halves.graph.exec, halves.first));
    gate.open_and_wait();
}

// A graph's inputs are often filled only after it has been made.
SCENARIO(readers_of_a_later_upload)
{
    Array<int> input(32);
    Stream first, second;
    launch_without_ptx(0);
    Graph graph(first, [&] {
        order(first, second);
        launch_without_ptx((long)input.data, first);
        launch_without_ptx((long)input.data, second);
        order(second, first);
    });
    OK(cudaMemsetAsync(input, 0, 128, first));
    graph.run(first);
}

// Each step has its own block, which is freed before the next launch of the graph is queued.
SCENARIO(graph_on_each_steps_block)
{
    Array<int> base(32, 0);
    Stream stream;
    long *distances = (long *)pinned(64);
    Array<long> distance(1, 0);
    first_in_memory = distance;
    Graph graph(stream, [&] { poke(base, 0, 1, stream); });
    Gate gate(stream);
    for (int step = 1; step < 4; step++) {
        int *block;
        OK(cudaMallocAsync(&block, 128, stream));
        distances[step] = block - base.data;
        OK(cudaMemcpyAsync(distance, distances + step, 8, H2D, stream));
        OK(cudaGraphLaunch(graph.exec, stream));
        OK(cudaFreeAsync(block, stream));
    }
    gate.open_and_wait();
    if (bug)
        graph.run(stream);
    OK(cudaFreeHost(distances));
}
