// A graph and its executable form.
#pragma once

#include "cases.h"

struct Graph {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t exec = nullptr;
    Graph()
    {
        DO(cudaGraphCreate(&graph, 0));
    }
    template <class Work> Graph(cudaStream_t stream, Work work)
    {
        DO(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        work();
        DO(cudaStreamEndCapture(stream, &graph));
    }
    ~Graph()
    {
        if (exec)
            DO(cudaGraphExecDestroy(exec));
        if (graph)
            DO(cudaGraphDestroy(graph));
    }
    cudaGraphExec_t ready(unsigned flags = 0)
    {
        if (!exec)
            DO(cudaGraphInstantiate(&exec, graph, flags));
        return exec;
    }
    cudaGraphNode_t fill(void *to, size_t bytes, cudaGraphNode_t after = nullptr) const
    {
        cudaGraphNode_t node = nullptr;
        cudaMemsetParams parameters = {to, 0, 0, 1, bytes, 1};
        DO(cudaGraphAddMemsetNode(&node, graph, &after, after != nullptr, &parameters));
        return node;
    }
};
