// One overrun, in every kind of launch.
#include "kit.h"

struct Call {
    Array<int> out{100, 0};
    int count, value = 7;
    void *values[3] = {&out.data, &count, &value};
    explicit Call(bool bug) : count(100 + bug)
    {
    }
    cudaKernelNodeParams node()
    {
        return {(void *)set, dim3(2), dim3(64), 0, values, nullptr};
    }
    ~Call()
    {
        EXPECT(out.at(99) == 7);
    }
};

SCENARIO(cooperative)
{
    Call call(bug);
    OK(cudaLaunchCooperativeKernel((void *)set, 2, 64, call.values));
}

SCENARIO(in_clusters)
{
    Call call(bug);
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {dim3(2), dim3(64), 0, nullptr, &cluster, 1};
    OK(cudaLaunchKernelExC(&config, (void *)set, call.values));
}

SCENARIO(packed_arguments)
{
    Call call(bug);
    struct {
        int *out;
        int count, value;
    } packed = {call.out, call.count, call.value};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    cudaFunction_t function;
    OK(cudaGetFuncBySymbol(&function, (void *)set));
    OK(cuLaunchKernel(function, 2, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra));
}

SCENARIO(after_a_reset)
{
    {
        Call call(false);
        set<<<2, 64>>>(call.out, call.count, 7);
    }
    OK(cudaDeviceReset());
    Call call(bug);
    set<<<2, 64>>>(call.out, call.count, 7);
}

struct GreenContext {
    CUgreenCtx green;
    CUcontext context;
    CUstream stream;
    GreenContext()
    {
        CUdevResource all, part;
        CUdevResourceDesc description;
        unsigned groups = 1;
        OK(cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM));
        OK(cuDevSmResourceSplitByCount(&part, &groups, &all, nullptr, 0, 16));
        OK(cuDevResourceGenerateDesc(&description, &part, 1));
        OK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
        OK(cuCtxFromGreenCtx(&context, green));
        OK(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    }
    ~GreenContext()
    {
        OK(cuStreamDestroy(stream));
        OK(cuGreenCtxDestroy(green));
    }
};

SCENARIO(in_a_green_stream)
{
    Call call(bug);
    GreenContext share;
    set<<<2, 64, 0, share.stream>>>(call.out, call.count, 7);
    OK(cudaDeviceSynchronize());
    OK(cudaMemset(call.out, 0, 4));
}

// What is first made in a green context, by the program or by cuwarden, outlasts it.
SCENARIO(after_green_contexts)
{
    OK(cudaFree(nullptr));
    int *blocks[2], *pooled[2];
    for (int turn = 0; turn < 2; turn++) {
        GreenContext share;
        OK(cuCtxPushCurrent(share.context));
        blocks[turn] = (int *)device(400);
        OK(cudaMallocAsync(&pooled[turn], 400, share.stream));
        OK(cudaMemsetAsync(pooled[turn], 0, 400, share.stream));
        set<<<2, 64, 0, share.stream>>>(pooled[turn], 100, 7);
        set<<<2, 64>>>(blocks[turn], 100, 7);
        OK(cuCtxSynchronize());
        OK(cuCtxPopCurrent(&share.context));
    }
    set<<<2, 64>>>(blocks[0], 100 + bug, 7);
    OK(cudaMemcpy(blocks[1], pooled[0], 400, cudaMemcpyDefault));
    for (int *block : {blocks[0], blocks[1], pooled[0], pooled[1]})
        OK(cudaFree(block));
}

SCENARIO(captured)
{
    Call call(bug);
    Stream stream;
    Graph graph(stream, [&] { set<<<2, 64, 0, stream>>>(call.out, call.count, 7); });
    for (int i = 0; i < 3; i++)
        graph.run(stream);
    size_t count = 1;
    cudaGraphNode_t node;
    cudaKernelNodeParams asked;
    OK(cudaGraphGetNodes(graph.graph, &node, &count));
    OK(cudaGraphKernelNodeGetParams(node, &asked));
    EXPECT(asked.func == (void *)set && *(int *)asked.kernelParams[1] == call.count);
}

SCENARIO(node_updated)
{
    Call first(false), second(bug);
    cudaKernelNodeParams before = first.node(), after = second.node();
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &before));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, nullptr));
    OK(cudaGraphExecKernelNodeSetParams(exec, node, &after));
    OK(cudaGraphLaunch(exec, nullptr));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}

SCENARIO(graph_updated)
{
    Call first(false), second(bug);
    Stream stream;
    Graph graph(stream, [&] { set<<<2, 64, 0, stream>>>(first.out, first.count, 7); });
    Graph other(stream, [&] { set<<<2, 64, 0, stream>>>(second.out, second.count, 7); });
    graph.run(stream);
    cudaGraphExecUpdateResultInfo result;
    OK(cudaGraphExecUpdate(graph.exec, other.graph, &result));
    graph.run(stream);
}

SCENARIO(in_a_child_graph)
{
    Call call(bug);
    Stream stream;
    Graph child(stream, [&] { set<<<2, 64, 0, stream>>>(call.out, call.count, 7); });
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child.graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}

SCENARIO(block_of_a_graph)
{
    Stream stream;
    Graph graph(stream, [&] {
        int *block;
        OK(cudaMallocAsync(&block, 400, stream));
        set<<<2, 64, 0, stream>>>(block, 100 + bug, 7);
        OK(cudaFreeAsync(block, stream));
    });
    graph.run(stream);
}

// The driver links these before it loads them.
SCENARIO(linked_by_the_driver)
{
    char text[] = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry poke(.param .u64 at) {
.reg .b64 %rd<3>;
ld.param.u64 %rd1, [at];
cvta.to.global.u64 %rd2, %rd1;
st.global.u32 [%rd2+396], 7;
ret;
})";
    Call call(false);
    Array<int> small(99, 0);
    CUlinkState link;
    CUmodule module;
    CUfunction function;
    void *image;
    size_t size;
    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, text, sizeof text, "poke", 0, nullptr, nullptr));
    OK(cuLinkComplete(link, &image, &size));
    OK(cuModuleLoadData(&module, image));
    OK(cuLinkDestroy(link));
    OK(cuModuleGetFunction(&function, module, "poke"));
    for (int *block : {call.out.data, bug ? small.data : call.out.data}) {
        void *values[] = {&block};
        OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, values, nullptr));
    }
    OK(cuCtxSynchronize());
    OK(cuModuleUnload(module));
}

// Which of three kernels faults is told without PTX, too.
SCENARIO(fault_among_others)
{
    Array<int> out(100, 0);
    twice<<<1, 1>>>(out, out, 1);
    set<<<1, 1>>>(bug ? nullptr : out.data, 1, 1);
    twice<<<1, 1>>>(out, out, 1);
    cudaDeviceSynchronize();
}

// A warp's barrier whose mask leaves the thread out is illegal, and no check reports it first.
__global__ void meet(int *out, bool wrongly)
{
    __syncwarp(wrongly && rank() == 5000 ? 1 : ~0U);
    out[0] = 1;
}

// After so many launches in one stream, each twin writes the mark of the one before it.
SCENARIO(fault_after_many)
{
    Array<int> out(100, 0);
    meet<<<100, 128>>>(out, false);
    for (int turn = 0; turn < 40; turn++)
        twice<<<1, 1>>>(out, out, 1);
    meet<<<100, 128>>>(out, bug); // at: fault_after_many
    twice<<<1, 1>>>(out, out, 1);
    cudaDeviceSynchronize();
}
