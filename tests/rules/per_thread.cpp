// In a program built for per-thread default streams, stream 0 is no longer the legacy stream.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "cases.h"

ERROR(stream_zero_joins_nothing, "stream-race", "per-thread default stream")
{
    Device d(KiB);
    Stream blocking(cudaStreamDefault);
    DO(cudaMemsetAsync(d, 0, KiB, bug ? blocking.handle : cudaStreamLegacy));
    AT(cudaMemcpy(host, d, KiB, D2H));
}

ERROR(stream_zero_synchronised_alone, "stream-race", "")
{
    Device d(KiB);
    Stream a(cudaStreamDefault), b;
    DO(cuMemsetD8Async(d.address(), 0, KiB, bug ? a.handle : cudaStreamPerThread));
    DO(cuStreamSynchronize(nullptr));
    AT(cuMemsetD8Async(d.address(), 1, KiB, b));
}

QUIET(stream_zero_can_be_captured)
{
    Device d(KiB);
    Stream other;
    cudaGraph_t graph;
    DO(cudaMemsetAsync(d, 0, KiB, other));
    DO(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal));
    DO(cudaMemsetAsync(d, 1, KiB));
    DO(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    DO(cudaGraphDestroy(graph));
}
