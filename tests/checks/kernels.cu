// Red zones, guard pages and kernel arguments.
#include <unistd.h>

#include "scenario.h"

static void overrun(char *block, long bytes, bool bug, cudaStream_t stream = 0)
{
    fill<<<1, 1, 0, stream>>>(block, 0, bytes + 4 * bug);
}

SCENARIO(past_end)
{
    char *block = device(360);
    overrun(block, 360, bug);
    OK(cudaFree(block));
}

SCENARIO(before_start)
{
    char *block = device(MiB);
    fill<<<1, 1>>>(block, -8 * bug, 16);
    OK(cudaFree(block));
}

SCENARIO(past_pitched)
{
    char *block;
    size_t pitch;
    OK(cudaMallocPitch(&block, &pitch, 100, 7));
    EXPECT(pitch == 512);
    overrun(block, 7 * 512, bug);
    OK(cudaFree(block));
}

SCENARIO(past_managed)
{
    char *block;
    OK(cudaMallocManaged(&block, 5000));
    overrun(block, 5000, bug);
    OK(cudaFree(block));
}

SCENARIO(past_pinned)
{
    char *block = pinned(100);
    overrun(block, 100, bug);
    OK(cudaFreeHost(block));
}

SCENARIO(past_pool_block)
{
    Stream stream;
    char *block;
    OK(cudaMallocAsync(&block, 1000, stream));
    overrun(block, 1000, bug, stream);
    OK(cudaFreeAsync(block, stream));
}

SCENARIO(cpu_past_pinned)
{
    char *block = pinned(100);
    memset(block, 1, 100 + bug);
    OK(cudaFreeHost(block));
}

SCENARIO(found_at_synchronisation)
{
    char *block = device(360);
    OK(cudaDeviceSynchronize());
    overrun(block, 360, bug);
    OK(cudaDeviceSynchronize());
    usleep(200000);
    OK(cudaDeviceSynchronize());
    if (bug)
        _exit(0);
    OK(cudaFree(block));
}

static char *overrun_through_table(bool bug)
{
    char *block = device(360), **table = (char **)device(8);
    OK(cudaMemcpy(table, &block, 8, H2D));
    fill_through<<<1, 1>>>(table, 360 + bug);
    OK(cudaFree(table));
    return block;
}

SCENARIO(found_at_exit)
{
    overrun_through_table(bug);
}

SCENARIO(found_at_reset)
{
    overrun_through_table(bug);
    OK(cudaDeviceReset());
    char *block = device(360);
    overrun(block, 360, false);
    OK(cudaFree(block));
}

SCENARIO(through_a_struct)
{
    char *block = device(360), *stale = device(360);
    OK(cudaFree(stale));
    fill_boxed<<<1, 1>>>({block, stale}, 360 + bug);
    OK(cudaFree(block));
}

SCENARIO(one_of_several)
{
    char *block = device(360);
    peek<<<1, 1>>>(block, 0);
    overrun(block, 360, bug);
    fill_boxed<<<1, 1>>>({block, nullptr}, 360);
    OK(cudaFree(block));
}

// Two places launch one kernel from the same depth, again and again, and the second overruns late.
SCENARIO(late_in_a_loop)
{
    char *first = device(360), *second = device(360);
    for (int pass = 0; pass < 100; pass++) {
        overrun(first, 360, false);
        overrun(pass < 99 ? first : second, 360, bug && pass == 99); // the second place
    }
    OK(cudaFree(first));
    OK(cudaFree(second));
}

SCENARIO(back_into_the_neighbour)
{
    char *first = device(512), *second = device(512);
    fill<<<1, 1>>>(second, bug ? first + 512 - second : 0, 512);
    OK(cudaFree(first));
    OK(cudaFree(second));
}

SCENARIO(into_the_neighbour)
{
    char *first = device(512), *second = device(512);
    fill<<<1, 1>>>(first, 0, bug ? second - first : 512);
    OK(cudaFree(second));
    OK(cudaFree(first));
}

SCENARIO(freed_argument)
{
    char *block = device(4096);
    if (bug)
        OK(cudaFree(block));
    char *other = device(4096);
    fill<<<1, 1>>>(block + 16, 0, 1);
    if (!bug)
        cudaFree(block);
    cudaFree(other);
}

SCENARIO(freed_argument_in_each_call)
{
    char *block = device(4096);
    long at = 0;
    void *arguments[] = {&block, &at};
    if (bug)
        OK(cudaFree(block));
    cudaLaunchConfig_t config = {1, 1};
    OK(cudaLaunchKernelExC(&config, (void *)peek, arguments));
    OK(cudaLaunchCooperativeKernel((void *)peek, 1, 1, arguments, 0, 0));
    CUfunction function;
    OK(cudaGetFuncBySymbol(&function, (void *)peek));
    struct {
        char *block;
        long at;
    } packed = {block, 0};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
    if (!bug)
        OK(cudaFree(block));
}

struct Graph {
    Stream stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    Graph(char *block, long end)
    {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        fill<<<1, 1, 0, stream>>>(block, 0, end);
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&exec, graph, 0));
    }
    void launch()
    {
        OK(cudaGraphLaunch(exec, stream));
        OK(cudaStreamSynchronize(stream));
    }
    ~Graph()
    {
        cudaGraphExecDestroy(exec);
        cudaGraphDestroy(graph);
    }
};

SCENARIO(past_end_in_graph)
{
    char *block = device(360);
    Graph(block, 360 + bug).launch();
    OK(cudaFree(block));
}

SCENARIO(freed_argument_in_graph)
{
    char *old = device(360), *fresh = device(360);
    Graph graph(old, 360);
    OK(cudaFree(old));
    cudaGraphNode_t node;
    size_t count = 1;
    OK(cudaGraphGetNodes(graph.graph, &node, &count));
    long first = 0, end = 360;
    void *arguments[] = {&fresh, &first, &end};
    cudaKernelNodeParams parameters = {(void *)fill, 1, 1, 0, arguments, nullptr};
    if (!bug)
        OK(cudaGraphExecKernelNodeSetParams(graph.exec, node, &parameters));
    graph.launch();
    OK(cudaFree(fresh));
}

SCENARIO(freed_argument_in_updated_graph)
{
    char *old = device(360), *fresh = device(360);
    Graph graph(old, 360), other(fresh, 360);
    cudaGraphExecUpdateResultInfo result;
    OK(cudaGraphExecUpdate(graph.exec, other.graph, &result));
    OK(cudaFree(bug ? fresh : old));
    graph.launch();
    OK(cudaFree(bug ? old : fresh));
}

static void read_at(long at)
{
    char *block = device(4096);
    fill<<<1, 1>>>(block, 0, 4096);
    peek<<<1, 1>>>(block, at);
    fill_boxed<<<1, 1>>>({block, nullptr}, 1);
    cudaDeviceSynchronize();
    cudaFree(block);
}

SCENARIO(reads_past_end)
{
    read_at(4095 + bug);
}

SCENARIO(reads_before_start)
{
    read_at(-bug);
}

SCENARIO(reads_past_odd_size)
{
    char *block = device(4000);
    peek<<<1, 1>>>(block, 3999 + bug);
    cudaFree(block);
}

SCENARIO(faults_through_stale_struct)
{
    char *block = device(4096), *stale = device(4096);
    OK(cudaFree(stale));
    fill_boxed<<<1, 1>>>(bug ? Boxed{stale, block} : Boxed{block, stale}, 1);
    cudaFree(block);
}

// The launches of each loop are one series. Those that were waited for cannot be the faulty one.
SCENARIO(faults_after_a_series)
{
    char *block = device(4096);
    for (int turn = 0; turn < 100; turn++)
        fill<<<1, 1>>>(block, 0, 16);
    OK(cudaDeviceSynchronize());
    for (int turn = 0; turn < 100; turn++)
        peek<<<1, 1>>>(bug && turn == 99 ? nullptr : block, 0);
    cudaFree(block);
}

SCENARIO(faults_unnoticed)
{
    char *block = device(4096);
    peek<<<1, 1>>>(block, 4095 + bug);
    usleep(500000);
    if (!bug)
        OK(cudaFree(block));
}
