// Graphs, captured and built by hand. Launches that may crash CUDA are in stale.cpp.
#include <semaphore.h>

#include "graph.h"

ERROR(captured_copy_too_long, "out-of-bounds", "24 bytes past")
{
    Device d(1000);
    Pinned h(2 * KiB);
    Stream s;
    cudaGraph_t graph = nullptr;
    DO(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    AT(cudaMemcpyAsync(d, h, bug ? 1024 : 1000, H2D, s));
    DO(cudaStreamEndCapture(s, &graph));
    DO(cudaGraphDestroy(graph));
}

ERROR(copy_node_too_long, "out-of-bounds", "24 bytes past")
{
    Device d(1000);
    Graph g;
    cudaGraphNode_t node;
    AT(cudaGraphAddMemcpyNode1D(&node, g.graph, nullptr, 0, host, d, bug ? 1024 : 1000, D2H));
}

ERROR(fill_node_counts_bytes, "out-of-bounds", "3,000 bytes past")
{
    Device d(1000);
    Graph g;
    cudaGraphNode_t node;
    cudaMemsetParams fill = {d, 0, 0, 4, bug ? 1000U : 250U, 1};
    AT(cudaGraphAddMemsetNode(&node, g.graph, nullptr, 0, &fill));
}

ERROR(node_with_a_bad_pitch, "bad-pitch", "16 bytes")
{
    Volume volume({64, 4, 4});
    Graph g;
    cudaGraphNode_t node;
    auto copy = copy_of(volume, rows(host, bug ? 16 : 64, 4), {64, 4, 4});
    AT(cudaGraphAddMemcpyNode(&node, g.graph, nullptr, 0, &copy));
}

ERROR(node_changed_to_a_smaller_block, "out-of-bounds", "924 bytes past")
{
    Device large(KiB), small(100);
    Graph g;
    cudaGraphNode_t node;
    DO(cudaGraphAddMemcpyNode1D(&node, g.graph, nullptr, 0, large, host, KiB, H2D));
    AT(cudaGraphMemcpyNodeSetParams1D(node, small, host, bug ? KiB : 100, H2D));
}

ERROR(update_to_a_smaller_block, "out-of-bounds", "924 bytes past")
{
    Device large(KiB), small(bug ? 100 : KiB), from(KiB);
    Graph g;
    cudaGraphNode_t node;
    DO(cudaGraphAddMemcpyNode1D(&node, g.graph, nullptr, 0, large, from, KiB, D2D));
    AT(cudaGraphExecMemcpyNodeSetParams1D(g.ready(), node, small, from, KiB, D2D));
}

ERROR(node_overlaps_itself, "overlapping-copy", "node of the graph")
{
    Device d(2 * KiB);
    Stream s;
    Graph g(s, [&] { DO(cudaMemcpyAsync(d, d + (bug ? 512 : KiB), KiB, D2D, s)); });
    AT(cudaGraphLaunch(g.ready(), s));
}

WARNING(captured_with_the_wrong_pitch, "pitch-mismatch", "pitch of 200")
{
    Image image(200, 8);
    Pinned h(2 * KiB);
    Stream s;
    Graph g(s, [&] { DO(cudaMemcpy2DAsync(image, bug ? 200 : 512, h, 200, 200, 8, H2D, s)); });
    AT(cudaGraphLaunch(g.ready(), s));
}

WARNING(captured_wide_value, "memset-value", "1000")
{
    Device d(KiB);
    Stream s;
    Graph g(s, [&] { AT(cudaMemsetAsync(d, bug ? 1000 : 100, KiB, s)); });
    DO(cudaGraphLaunch(g.ready(), s));
}

ERROR(launch_races_a_copy, "stream-race", "cudaGraphLaunch may still be writing")
{
    Device d(KiB);
    Stream a, b;
    Graph g;
    g.fill(d, KiB);
    DO(cudaGraphLaunch(g.ready(), a));
    if (!bug)
        order(a, b);
    AT(cudaMemcpyAsync(host, d, KiB, D2H, b));
}

ERROR(edge_missing_between_nodes, "stream-race", "no path")
{
    Device d(KiB);
    Stream s;
    Graph g;
    cudaGraphNode_t first = g.fill(d, KiB), between;
    DO(cudaGraphAddEmptyNode(&between, g.graph, &first, 1));
    g.fill(d + 512, 512, bug ? nullptr : between);
    AT(cudaGraphLaunch(g.ready(), s));
}

ERROR(forked_capture_joined_late, "stream-race", "no path")
{
    Device d(KiB);
    Pinned h(KiB);
    Stream a, b;
    Event fork, join;
    Graph g(a, [&] {
        DO(cudaEventRecord(fork, a));
        DO(cudaStreamWaitEvent(b, fork));
        DO(cudaMemsetAsync(d, 0, KiB, b));
        DO(cudaEventRecord(join, b));
        if (!bug)
            DO(cudaStreamWaitEvent(a, join));
        DO(cudaMemcpyAsync(h, d, KiB, D2H, a));
        DO(cudaStreamWaitEvent(a, join));
    });
    AT(cudaGraphLaunch(g.ready(), a));
}

// The event's earlier record is not what the captured wait waits for.
ERROR(joining_a_capture_waits_for_nothing, "stream-race", "cudaMemsetAsync may still be writing")
{
    Device d(KiB);
    Stream a, b, origin;
    Event fork;
    DO(cudaMemsetAsync(d, 0, KiB, a));
    DO(cudaEventRecord(fork, a));
    if (!bug)
        DO(cudaStreamWaitEvent(b, fork));
    Graph g(origin, [&] {
        DO(cudaEventRecord(fork, origin));
        DO(cudaStreamWaitEvent(b, fork));
        order(b, origin);
    });
    AT(cudaMemsetAsync(d, 1, KiB, b));
}

QUIET(branches_on_their_own_bytes)
{
    Device d(KiB);
    Stream s;
    Graph g, child;
    child.fill(d, 256, child.fill(d, 512));
    cudaGraphNode_t left, right = g.fill(d + 512, 512);
    DO(cudaGraphAddChildGraphNode(&left, g.graph, nullptr, 0, child.graph));
    g.fill(d, 512, left);
    g.fill(d + 512, 512, right);
    DO(cudaGraphLaunch(g.ready(), s));
}

QUIET(only_one_of_two_nodes_enabled)
{
    Device d(KiB);
    Stream s;
    Graph g;
    g.fill(d, KiB);
    cudaGraphNode_t other = g.fill(d, KiB);
    DO(cudaGraphNodeSetEnabled(g.ready(), other, 0));
    DO(cudaGraphLaunch(g.ready(), s));
}

QUIET(one_graph_launched_on_two_streams)
{
    Device d(KiB);
    Stream a, b;
    Graph g;
    g.fill(d, KiB);
    DO(cudaGraphLaunch(g.ready(), a));
    DO(cudaGraphLaunch(g.ready(), b));
}

QUIET(capturing_runs_nothing)
{
    Device d(KiB);
    Stream a, b;
    DO(cudaMemsetAsync(d, 0, KiB, b));
    Graph g(a, [&] { DO(cudaMemsetAsync(d, 1, KiB, a)); });
    DO(cudaMemsetAsync(d, 2, KiB, b));
}

QUIET(event_nodes_order_two_launches)
{
    Device d(KiB);
    Stream a, b;
    Event event;
    Graph first, second;
    cudaGraphNode_t fill = first.fill(d, KiB), node;
    DO(cudaGraphAddEventRecordNode(&node, first.graph, &fill, 1, event));
    DO(cudaGraphAddEventWaitNode(&node, second.graph, nullptr, 0, event));
    second.fill(d, KiB, node);
    DO(cudaGraphLaunch(first.ready(), a));
    DO(cudaGraphLaunch(second.ready(), b));
}

QUIET(host_node_wakes_the_host)
{
    Device d(KiB);
    Stream a, b;
    sem_t done;
    sem_init(&done, 0, 0);
    Graph g(a, [&] {
        DO(cudaMemsetAsync(d, 0, KiB, a));
        DO(cudaLaunchHostFunc(
            a, [](void *data) { sem_post((sem_t *)data); }, &done));
    });
    DO(cudaGraphLaunch(g.ready(), a));
    sem_wait(&done);
    DO(cudaMemsetAsync(d, 1, KiB, b));
}

QUIET(nodes_follow_their_blocks)
{
    Stream s;
    Device second(KiB), third(KiB);
    Graph g, replacement;
    cudaGraphNode_t node;
    {
        Device first(KiB);
        node = g.fill(first, KiB);
        DO(cudaGraphLaunch(g.ready(), s));
        cudaMemsetParams fill = {second, 0, 0, 1, KiB, 1};
        DO(cudaGraphExecMemsetNodeSetParams(g.exec, node, &fill));
    }
    DO(cudaGraphLaunch(g.exec, s));
    replacement.fill(third, KiB);
    cudaGraphExecUpdateResultInfo result;
    DO(cudaGraphExecUpdate(g.exec, replacement.graph, &result));
    DO(cudaGraphLaunch(g.exec, s));
}

QUIET(scratch_allocated_at_each_launch)
{
    Pinned h(KiB);
    Stream s;
    Graph g(s, [&] {
        for (int i = 0; i < 2; i++) {
            void *d;
            DO(cudaMallocAsync(&d, KiB, s));
            DO(cudaMemsetAsync(d, 0, KiB, s));
            DO(cudaMemcpyAsync(h, d, KiB, D2H, s));
            DO(cudaFreeAsync(d, s));
        }
    });
    for (int i = 0; i < 20; i++)
        DO(cudaGraphLaunch(g.ready(), s));
}

QUIET(one_graph_allocates_and_another_frees)
{
    Stream s;
    void *d;
    Graph producer(s, [&] { DO(cudaMallocAsync(&d, KiB, s)); });
    Graph consumer(s, [&] {
        DO(cudaMemsetAsync(d, 0, KiB, s));
        DO(cudaFreeAsync(d, s));
    });
    for (int i = 0; i < 3; i++) {
        DO(cudaGraphLaunch(producer.ready(), s));
        DO(cudaMemcpyAsync(d, host, KiB, H2D, s));
        DO(cudaGraphLaunch(consumer.ready(), s));
    }
}

ERROR(last_launch_keeps_its_block, "leak", "1 pool block (1,024 bytes)")
{
    Stream s;
    void *d;
    Graph g(s, [&] { DO(cudaMallocAsync(&d, KiB, s)); });
    for (int i = 0; i < 3; i++)
        AT(cudaGraphLaunch(g.ready(cudaGraphInstantiateFlagAutoFreeOnLaunch), s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
}

WARNING(relaunched_before_the_free, "api-failure", "still live")
{
    Stream s;
    void *d;
    Graph g(s, [&] { DO(cudaMallocAsync(&d, KiB, s)); });
    DO(cudaGraphLaunch(g.ready(), s));
    if (!bug)
        DO(cudaFreeAsync(d, s));
    AT(cudaGraphLaunch(g.exec, s));
    DO(cudaFreeAsync(d, s));
}

WARNING(allocation_during_a_capture, "api-failure", "capture")
{
    Stream s;
    void *d = nullptr;
    cudaGraph_t graph = nullptr;
    DO(cudaStreamBeginCapture(s, bug ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeRelaxed));
    AT(cudaMalloc(&d, KiB));
    DO(cudaMemsetAsync(d, 0, KiB, s));
    DO(cudaStreamEndCapture(s, &graph));
    DO(cudaGraphDestroy(graph));
    DO(cudaFree(d));
}

ERROR(captured_graph_never_destroyed, "leak", "1 graph")
{
    Stream s;
    cudaGraph_t graph;
    DO(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    AT(cudaStreamEndCapture(s, &graph));
    if (!bug)
        DO(cudaGraphDestroy(graph));
}

ERROR(instantiated_at_every_step, "leak", "3 executable graphs")
{
    Graph g;
    for (int i = 0; i < 3; i++) {
        cudaGraphExec_t exec;
        AT(cudaGraphInstantiateWithFlags(&exec, g.graph, 0));
        if (!bug)
            DO(cudaGraphExecDestroy(exec));
    }
}
