// Graphs as wholes.
#include "standin/runtime/runtime.h"

CALL(cudaGraphCreate, (cudaGraph_t * graph, unsigned flags), DRIVER(cuGraphCreate)(graph, flags))
CALL(cudaGraphDestroy, (cudaGraph_t graph), DRIVER(cuGraphDestroy)(graph))
CALL(cudaGraphClone, (cudaGraph_t * clone, cudaGraph_t graph), DRIVER(cuGraphClone)(clone, graph))
CALL(cudaGraphNodeFindInClone,
     (cudaGraphNode_t * node, cudaGraphNode_t original, cudaGraph_t clone),
     DRIVER(cuGraphNodeFindInClone)(node, original, clone))
CALL(cudaGraphDestroyNode, (cudaGraphNode_t node), DRIVER(cuGraphDestroyNode)(node))
CALL(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
     DRIVER(cuGraphNodeGetType)(node, AS(CUgraphNodeType, type)))
CALL(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
     DRIVER(cuGraphGetNodes)(graph, nodes, count))
CALL(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
     DRIVER(cuGraphGetRootNodes)(graph, nodes, count))
CALL(cudaDeviceGraphMemTrim, (int device), DRIVER(cuDeviceGraphMemTrim)(device))

CALL(cudaGraphInstantiate, (cudaGraphExec_t * exec, cudaGraph_t graph, unsigned long long flags),
     DRIVER(cuGraphInstantiateWithFlags)(exec, graph, flags))
CALL(cudaGraphInstantiateWithFlags,
     (cudaGraphExec_t * exec, cudaGraph_t graph, unsigned long long flags),
     DRIVER(cuGraphInstantiateWithFlags)(exec, graph, flags))
PTSZ(cudaGraphInstantiateWithParams,
     (cudaGraphExec_t * exec, cudaGraph_t graph, cudaGraphInstantiateParams *parameters),
     DRIVER(cuGraphInstantiateWithParams)(exec, graph,
                                          AS(CUDA_GRAPH_INSTANTIATE_PARAMS, parameters)))
PTSZ(cudaGraphLaunch, (cudaGraphExec_t exec, cudaStream_t stream),
     DRIVER(cuGraphLaunch)(exec, stream))
PTSZ(cudaGraphUpload, (cudaGraphExec_t exec, cudaStream_t stream),
     DRIVER(cuGraphUpload)(exec, stream))
CALL(cudaGraphExecDestroy, (cudaGraphExec_t exec), DRIVER(cuGraphExecDestroy)(exec))
CALL(cudaGraphExecGetFlags, (cudaGraphExec_t exec, unsigned long long *flags),
     DRIVER(cuGraphExecGetFlags)(exec, AS(cuuint64_t, flags)))
CALL(cudaGraphExecUpdate,
     (cudaGraphExec_t exec, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *info),
     DRIVER(cuGraphExecUpdate)(exec, graph, AS(CUgraphExecUpdateResultInfo, info)))
CALL(cudaGraphNodeSetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned enabled),
     DRIVER(cuGraphNodeSetEnabled)(exec, node, enabled))
CALL(cudaGraphNodeGetEnabled, (cudaGraphExec_t exec, cudaGraphNode_t node, unsigned *enabled),
     DRIVER(cuGraphNodeGetEnabled)(exec, node, enabled))

CALL(cudaUserObjectCreate,
     (cudaUserObject_t * object, void *data, cudaHostFn_t destroy, unsigned count, unsigned flags),
     DRIVER(cuUserObjectCreate)(object, data, destroy, count, flags))
CALL(cudaUserObjectRetain, (cudaUserObject_t object, unsigned count),
     DRIVER(cuUserObjectRetain)(object, count))
CALL(cudaUserObjectRelease, (cudaUserObject_t object, unsigned count),
     DRIVER(cuUserObjectRelease)(object, count))
CALL(cudaGraphRetainUserObject,
     (cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags),
     DRIVER(cuGraphRetainUserObject)(graph, object, count, flags))
CALL(cudaGraphReleaseUserObject, (cudaGraph_t graph, cudaUserObject_t object, unsigned count),
     DRIVER(cuGraphReleaseUserObject)(graph, object, count))
