// The calls that runtime 12 exports with a version in their names, and runtime 13 without.
// The including file defines RENAMED and RENAMED_PTSZ (name, suffix in 12, parameters, result).
#pragma once

#define EDGES AS(CUgraphEdgeData, edges)

RENAMED(cudaGraphGetEdges, "_v2",
        (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
         size_t *count),
        DRIVER(cuGraphGetEdges)(graph, from, to, EDGES, count))
RENAMED(cudaGraphNodeGetDependencies, "_v2",
        (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
        DRIVER(cuGraphNodeGetDependencies)(node, nodes, EDGES, count))
RENAMED(cudaGraphNodeGetDependentNodes, "_v2",
        (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
        DRIVER(cuGraphNodeGetDependentNodes)(node, nodes, EDGES, count))
RENAMED(cudaGraphAddDependencies, "_v2",
        (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
         const cudaGraphEdgeData *edges, size_t count),
        DRIVER(cuGraphAddDependencies)(graph, from, to, EDGES, count))
RENAMED(cudaGraphRemoveDependencies, "_v2",
        (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
         const cudaGraphEdgeData *edges, size_t count),
        DRIVER(cuGraphRemoveDependencies)(graph, from, to, EDGES, count))
RENAMED(cudaGraphAddNode, "_v2",
        (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after,
         const cudaGraphEdgeData *edges, size_t count, struct cudaGraphNodeParams *work),
        cw_add_node(node, graph, after, edges, count, work))
RENAMED(cudaMemAdvise, "_v2",
        (const void *pointer, size_t size, enum cudaMemoryAdvise advice,
         struct cudaMemLocation location),
        DRIVER(cuMemAdvise)(ADDRESS(pointer), size, (CUmem_advise)advice, LOCATION(location)))
RENAMED_PTSZ(cudaMemPrefetchAsync, "_v2",
             (const void *pointer, size_t size, struct cudaMemLocation location, unsigned flags,
              cudaStream_t stream),
             DRIVER(cuMemPrefetchAsync)(ADDRESS(pointer), size, LOCATION(location), flags, stream))
RENAMED_PTSZ(cudaStreamGetCaptureInfo, "_v3",
             (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
              cudaGraph_t *graph, const cudaGraphNode_t **frontier, const cudaGraphEdgeData **edges,
              size_t *count),
             DRIVER(cuStreamGetCaptureInfo)(stream, AS(CUstreamCaptureStatus, status),
                                            AS(cuuint64_t, id), graph, frontier,
                                            (const CUgraphEdgeData **)edges, count))
RENAMED_PTSZ(cudaStreamUpdateCaptureDependencies, "_v2",
             (cudaStream_t stream, cudaGraphNode_t *nodes, const cudaGraphEdgeData *edges,
              size_t count, unsigned flags),
             DRIVER(cuStreamUpdateCaptureDependencies)(stream, nodes, EDGES, count, flags))
