// Streams, events and capture.
#include "standin/runtime/runtime.h"

CALL(cudaStreamCreate, (cudaStream_t * stream), DRIVER(cuStreamCreate)(stream, 0))
CALL(cudaStreamCreateWithFlags, (cudaStream_t * stream, unsigned flags),
     DRIVER(cuStreamCreate)(stream, flags))
CALL(cudaStreamCreateWithPriority, (cudaStream_t * stream, unsigned flags, int priority),
     DRIVER(cuStreamCreateWithPriority)(stream, flags, priority))
CALL(cudaStreamDestroy, (cudaStream_t stream), DRIVER(cuStreamDestroy)(stream))
PTSZ(cudaStreamGetPriority, (cudaStream_t stream, int *priority),
     DRIVER(cuStreamGetPriority)(stream, priority))
PTSZ(cudaStreamGetFlags, (cudaStream_t stream, unsigned *flags),
     DRIVER(cuStreamGetFlags)(stream, flags))
PTSZ(cudaStreamGetId, (cudaStream_t stream, unsigned long long *id),
     DRIVER(cuStreamGetId)(stream, id))
PTSZ(cudaStreamGetDevice, (cudaStream_t stream, int *device),
     DRIVER(cuStreamGetDevice)(stream, device))
PTSZ(cudaStreamSynchronize, (cudaStream_t stream), DRIVER(cuStreamSynchronize)(stream))
PTSZ(cudaStreamQuery, (cudaStream_t stream), DRIVER(cuStreamQuery)(stream))
PTSZ(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
     DRIVER(cuStreamWaitEvent)(stream, event, flags))
PTSZ(cudaStreamAddCallback,
     (cudaStream_t stream, cudaStreamCallback_t function, void *data, unsigned flags),
     DRIVER(cuStreamAddCallback)(stream, (CUstreamCallback)(void (*)(void))function, data, flags))
PTSZ(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void *data),
     DRIVER(cuLaunchHostFunc)(stream, function, data))

PTSZ(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode),
     DRIVER(cuStreamBeginCapture)(stream, (CUstreamCaptureMode)mode))
PTSZ(cudaStreamBeginCaptureToGraph,
     (cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t *after,
      const cudaGraphEdgeData *edges, size_t count, enum cudaStreamCaptureMode mode),
     DRIVER(cuStreamBeginCaptureToGraph)(stream, graph, after, AS(CUgraphEdgeData, edges), count,
                                         (CUstreamCaptureMode)mode))
PTSZ(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph),
     DRIVER(cuStreamEndCapture)(stream, graph))
PTSZ(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *status),
     DRIVER(cuStreamIsCapturing)(stream, AS(CUstreamCaptureStatus, status)))
CALL(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode),
     DRIVER(cuThreadExchangeStreamCaptureMode)(AS(CUstreamCaptureMode, mode)))

CALL(cudaEventCreate, (cudaEvent_t * event), DRIVER(cuEventCreate)(event, 0))
CALL(cudaEventCreateWithFlags, (cudaEvent_t * event, unsigned flags),
     DRIVER(cuEventCreate)(event, flags))
CALL(cudaEventDestroy, (cudaEvent_t event), DRIVER(cuEventDestroy)(event))
CALL_WITHOUT_CONTEXT(cudaEventQuery, (cudaEvent_t event), DRIVER(cuEventQuery)(event))
CALL(cudaEventSynchronize, (cudaEvent_t event), DRIVER(cuEventSynchronize)(event))
CALL(cudaEventElapsedTime, (float *milliseconds, cudaEvent_t start, cudaEvent_t end),
     DRIVER(cuEventElapsedTime)(milliseconds, start, end))
PTSZ(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream),
     DRIVER(cuEventRecord)(event, stream))
PTSZ(cudaEventRecordWithFlags, (cudaEvent_t event, cudaStream_t stream, unsigned flags),
     DRIVER(cuEventRecordWithFlags)(event, stream, flags))
