// Capture and graphs.
#pragma once

static cudaGraph_t graph;
static cudaGraphExec_t exec;

static int capture_status(cudaStream_t s)
{
    cudaStreamCaptureStatus status;
    int error = cudaStreamIsCapturing(s, &status);
    return error ? -error : status;
}

// The call's status, then that of ending the capture around it, as one number.
template <class Call>
static int during_capture(cudaStream_t s, Call call, cudaStreamCaptureMode mode)
{
    cudaStreamBeginCapture(s, mode);
    int status = call();
    return status * 1000 + cudaStreamEndCapture(s, &graph);
}
#define CAPTURED(call) \
    during_capture(    \
        s, [&] { return (int)(call); }, cudaStreamCaptureModeGlobal)
#define RELAXED(call) \
    during_capture(   \
        s, [&] { return (int)(call); }, cudaStreamCaptureModeRelaxed)

template <class Call> static int on_another_thread(Call call)
{
    int status;
    std::thread([&] { status = call(); }).join();
    return status;
}

FIRST_GROUP(forbidden_in_capture)
{
    cudaStream_t s = stream(), t = stream();
    cudaEvent_t e = event(), earlier = event();
    char *d = device(64), *h = pinned(64), *m = managed(64), *pooled;
    auto allocate = [] { return cudaMalloc(&p, 16); };
    cudaMallocAsync(&pooled, 16, t);
    cudaEventRecord(earlier, t);
    S(CAPTURED(cudaMalloc(&p, 16)));
    S(RELAXED(cudaMalloc(&p, 16)));
    S(CAPTURED(on_another_thread(allocate)));
    S(CAPTURED(cudaMallocHost(&p, 16)));
    S(CAPTURED(cudaMallocManaged(&p, 16)));
    S(p = device(16), CAPTURED(cudaFree(p)));
    S(p = device(16), RELAXED(cudaFree(p)));
    S(CAPTURED(cudaFree(nullptr)));
    S(CAPTURED(cudaHostRegister(host, 4096, 0)));
    S(CAPTURED(float_array(4, 4) == nullptr));
    S(CAPTURED(cudaStreamSynchronize(s)));
    S(CAPTURED(cudaStreamQuery(s)));
    S(CAPTURED(cudaStreamSynchronize(t)));
    S(CAPTURED(cudaStreamQuery(t)));
    S(RELAXED(cudaStreamSynchronize(t)));
    S(CAPTURED(cudaDeviceSynchronize()));
    S(RELAXED(cudaDeviceSynchronize()));
    S(CAPTURED(cudaEventQuery(earlier)));
    S(CAPTURED(cudaEventSynchronize(earlier)));
    S(CAPTURED(cudaMemcpy(d, h, 16, H2D)));
    S(CAPTURED(cudaMemset(d, 0, 16)));
    S(CAPTURED(cudaMemcpyAsync(d, h, 16, H2D, t)));
    S(CAPTURED(cudaMemcpyAsync(d, host, 16, H2D, s)));
    S(CAPTURED(cudaMemcpyAsync(d, h, 65, H2D, s)));
    S(CAPTURED(cudaMemsetAsync(d, 0, 65, s)));
    S(CAPTURED(cudaMemGetInfo(&size, &pitch)));
    S(CAPTURED(type_of(d)));
    S(CAPTURED(cudaMallocAsync(&p, 16, t)));
    S(CAPTURED(cudaFreeAsync(pooled, s)));
    S(CAPTURED(cudaMemPrefetchAsync(m, 16, {cudaMemLocationTypeDevice, 0}, 0, s)));
    S(CAPTURED(cudaStreamAddCallback(
        s, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0)));
    S(CAPTURED(cudaStreamWaitEvent(s, earlier)));
    S(CAPTURED(cudaStreamWaitEvent(s, event())));
    S(CAPTURED((cudaEventRecord(e, s), cudaEventQuery(e))));
    S(cudaEventQuery(e));
    S(cudaStreamWaitEvent(t, e));
    S(CAPTURED(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal)));
    S(CAPTURED((cudaMalloc(&p, 16), cudaMemsetAsync(d, 0, 16, s))));
    S(CAPTURED((cudaMalloc(&p, 16), capture_status(s))));
    S(CAPTURED((cudaEventRecord(e, s), cudaStreamWaitEvent(t, e), capture_status(t))));
    S(CAPTURED((cudaEventRecord(e, s), cudaStreamWaitEvent(t, e), cudaMemsetAsync(d, 0, 16, t))));
    S(capture_status(t));
    S(cudaStreamEndCapture(s, &graph));
    S(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
    s = stream(0);
    S(CAPTURED(cudaMemcpy(d, h, 16, H2D)));
    S(CAPTURED(cudaMemsetAsync(d, 0, 16)));
    S(CAPTURED(capture_status(nullptr)));
    S(CAPTURED(on_another_thread([&] { return cudaStreamEndCapture(s, &graph); })));
}

static size_t count_nodes(cudaGraph_t counted)
{
    size_t count = 0;
    cudaGraphGetNodes(counted, nullptr, &count);
    return count;
}

GROUP(captured_graph)
{
    cudaStream_t s = stream(), t = stream();
    cudaEvent_t fork = event(), join = event();
    char *d = device(128), *h = pinned(128);
    cudaGraphNode_t nodes[8];
    cudaGraphNodeType type;
    cudaMemcpy3DParms copy;
    number = 0;
    auto count_call = [](void *) { number++; };
    S(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    S(cudaMemsetAsync(d, 1, 128, s));
    S(cudaEventRecord(fork, s));
    S(cudaStreamWaitEvent(t, fork));
    S(cudaMemset2DAsync(d, 16, 2, 4, 4, t));
    S(cudaLaunchHostFunc(s, count_call, nullptr));
    S(cudaEventRecord(join, t));
    S(cudaStreamWaitEvent(s, join));
    S(cudaMemcpyAsync(h, d, 128, D2H, s));
    S(cudaStreamEndCapture(s, &graph));
    S(count_nodes(graph));
    S(digest(d, 128));
    S(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &size));
    S(size);
    S(cudaGraphGetRootNodes(graph, nullptr, &size));
    S(size);
    S(size = 8, cudaGraphGetNodes(graph, nodes, &size));
    S(size);
    S(cudaGraphNodeGetType(nodes[3], &type));
    S(type);
    S(cudaGraphNodeGetDependencies(nodes[3], nullptr, nullptr, &size));
    S(size);
    S(cudaGraphMemcpyNodeGetParams(nodes[3], &copy));
    S(copy.kind);
    S(copy.extent.width);
    S(copy.extent.height);
    S(copy.srcPtr.pitch);
    S(cudaGraphMemcpyNodeGetParams(nodes[0], &copy));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaGraphDestroy(graph));
    S(cudaGraphLaunch(exec, s));
    S(cudaGraphLaunch(exec, s));
    S(digest(h, 128));
    S(number);
    S(CAPTURED(cudaGraphLaunch(exec, s)));
    S(cudaGraphExecDestroy(exec));
    S(cudaGraphLaunch(nullptr, s));
    S(cudaGraphDestroy(nullptr));
    S(cudaGraphExecDestroy(nullptr));
}

GROUP(built_graph)
{
    char *d = device(128), *e = device(128), *h = pinned(128);
    cudaGraph_t clone, parent;
    cudaGraphNode_t fill, copy, node;
    cudaMemsetParams bytes = {d, 0, 3, 1, 128, 1};
    cudaKernelNodeParams kernel = {(void *)nothing, 1, 1};
    cudaGraphExecUpdateResultInfo update;
    S(cudaGraphCreate(&graph, 1));
    S(cudaGraphCreate(&graph, 0));
    S(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &bytes));
    S(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, h, d, 128, D2H));
    S(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, h, d, 129, D2H));
    S(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, h, d, 0, D2H));
    S(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, other, d, 16, H2D));
    S(cudaGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, table, h, 128, 129, H2D));
    S(bytes.width = 129, cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bytes));
    S(bytes.width = 0, cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bytes));
    S(bytes.width = 8, bytes.elementSize = 3,
      cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bytes));
    S(count_nodes(graph));
    S(cudaGraphAddDependencies(graph, &fill, &copy, nullptr, 1));
    S(cudaGraphAddDependencies(graph, &copy, &fill, nullptr, 1));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaGraphRemoveDependencies(graph, &copy, &fill, nullptr, 1));
    S(cudaGraphRemoveDependencies(graph, &copy, &fill, nullptr, 1));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 128));
    S(bytes = {d, 0, 4, 1, 64, 1}, cudaGraphMemsetNodeSetParams(fill, &bytes));
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 128));
    S(cudaGraphExecUpdate(exec, graph, &update));
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 128));
    S(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, h, e, 16, D2H));
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 128));
    S(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, h, e, 129, D2H));
    S(cudaGraphExecMemcpyNodeSetParams1D(exec, fill, h, e, 16, D2H));
    S(cudaGraphNodeSetEnabled(exec, copy, 0));
    S(cudaGraphNodeGetEnabled(exec, copy, &flags));
    S(flags);
    S(h[0] = 9);
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 1));
    S(cudaGraphClone(&clone, graph));
    S(cudaGraphNodeFindInClone(&node, fill, clone));
    S(cudaGraphAddEmptyNode(&node, clone, &fill, 1));
    S(cudaGraphAddKernelNode(&node, clone, nullptr, 0, &kernel));
    S(cudaGraphKernelNodeGetParams(node, &kernel));
    S(kernel.func == (void *)nothing);
    S(cudaGraphExecUpdate(exec, clone, &update));
    S(update.result);
    S(cudaGraphNodeSetEnabled(exec, node, 0));
    S(cudaGraphDestroyNode(node));
    S(cudaGraphExecUpdate(exec, clone, &update));
    S(cudaGraphCreate(&parent, 0));
    S(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph));
    S(cudaGraphChildGraphNodeGetGraph(node, &clone));
    S(clone == graph);
    S(count_nodes(clone));
    S(cudaGraphAddEventRecordNode(&node, parent, &node, 1, event()));
    S(cudaGraphInstantiate(&exec, parent));
    S(cudaGraphLaunch(exec, nullptr));
    S(digest(h, 128));
}

GROUP(graph_memory)
{
    cudaStream_t s = stream();
    char *h = pinned(64);
    cudaGraph_t clone;
    cudaGraphExec_t second;
    S(CAPTURED((cudaMallocAsync(&p, 64, s), cudaMemsetAsync(p, 8, 64, s),
                cudaMemcpyAsync(h, p, 64, D2H, s), cudaFreeAsync(p, s))));
    S(count_nodes(graph));
    S(type_of(p));
    S(cudaGraphClone(&clone, graph));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaGraphInstantiate(&second, graph));
    S(cudaGraphLaunch(exec, s));
    S(cudaGraphLaunch(exec, s));
    S(digest(h, 64));
    S(type_of(p));
    S(cudaFree(p));
    S(CAPTURED((cudaMallocAsync(&p, 64, s), cudaFreeAsync(p, s), cudaFreeAsync(p, s))));
    S(CAPTURED((cudaMallocAsync(&p, 64, s), cudaMemsetAsync(p, 0, 65, s))));
    S(CAPTURED((cudaMallocAsync(&p, 64, s), cudaMemcpyAsync(p, host, 65, H2D, s))));
    S(CAPTURED(cudaMallocAsync(&p, 64, s)));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaFreeAsync(p, s));
    S(cudaGraphLaunch(exec, s));
    S(type_of(p));
    S(cudaMemsetAsync(p, 0, 65, s));
    S(cudaGraphLaunch(exec, s));
    S(cudaFreeAsync(p, s));
    S(cudaGraphLaunch(exec, s));
    S(cudaGraphExecDestroy(exec));
    S(cudaGraphDestroy(graph));
    S(cudaMemsetAsync(p, 0, 64, s));
    S(cudaFree(p));
    S(CAPTURED(cudaMallocAsync(&p, 64, s)));
    S(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    S(cudaGraphLaunch(exec, s));
    S(cudaGraphLaunch(exec, s));
    S(CAPTURED(cudaFreeAsync(p, s)));
    S(cudaGraphInstantiate(&second, graph));
    S(cudaGraphLaunch(second, s));
    S(cudaGraphLaunch(second, s));
    S(cudaDeviceSynchronize());
}

GROUP(user_objects)
{
    static std::atomic<int> destroyed;
    cudaUserObject_t object;
    S(cudaUserObjectCreate(
        &object, nullptr, [](void *) { destroyed++; }, 1, cudaUserObjectNoDestructorSync));
    S(cudaGraphCreate(&graph, 0));
    S(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    S(cudaGraphInstantiate(&exec, graph));
    S(cudaGraphDestroy(graph));
    S(destroyed.load());
    S(cudaGraphExecDestroy(exec));
    for (int tries = 0; tries < 2000 && !destroyed; tries++)
        usleep(1000);
    S(destroyed.load());
}
