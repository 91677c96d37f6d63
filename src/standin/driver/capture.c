// Stream capture, and the calls that it forbids.
#include "standin/driver/graph.h"

static struct cw_capture *captures;

static int spoil(struct cw_capture *capture, int status)
{
    capture->spoilt = true;
    return status;
}

int cw_capture_forbids_stream(CUstream stream)
{
    return stream->capture ? spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) : 0;
}

int cw_capture_forbids_call(void)
{
    int status = CUDA_SUCCESS;
    if (cw_thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return status;
    for (struct cw_capture *capture = captures; capture; capture = capture->next) {
        bool own = pthread_equal(capture->thread, pthread_self());
        if (own ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                      cw_thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return status;
}

int cw_capture_forbids_wait(CUcontext context)
{
    int status = CUDA_SUCCESS;
    for (struct cw_capture *capture = captures; capture; capture = capture->next)
        if (capture->origin->object.context == context)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

int cw_capture_forbids_legacy(CUcontext context, bool spoil)
{
    for (struct cw_capture *capture = captures; capture; capture = capture->next) {
        for (CUstream member = capture->members; member; member = member->next_member) {
            if (member->object.context == context && !(member->flags & CU_STREAM_NON_BLOCKING)) {
                capture->spoilt |= spoil;
                return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
            }
        }
    }
    return CUDA_SUCCESS;
}

static struct cw_capture *capture_of(CUevent event)
{
    struct cw_capture *capture;
    LL_SEARCH_SCALAR(captures, capture, id, event->capture);
    return capture;
}

int cw_capture_forbids_event(CUevent event)
{
    struct cw_capture *capture = capture_of(event);
    if (capture)
        return spoil(capture, CUDA_ERROR_CAPTURED_EVENT);
    REQUIRE(!event->capture);
    return cw_capture_forbids_call();
}

int cw_capture_add(CUstream stream, const cw_work *work)
{
    CUgraphNode node;
    TRY(cw_graph_add(stream->capture->graph, stream->frontier.nodes, stream->frontier.count, work,
                     &node));
    stream->frontier.count = 0;
    return cw_list_add(&stream->frontier, node);
}

int cw_capture_record(CUstream stream, CUevent event)
{
    event->capture = stream->capture->id;
    event->frontier.count = 0;
    return cw_list_merge(&event->frontier, stream->frontier.nodes, stream->frontier.count);
}

static void join(struct cw_capture *capture, CUstream stream)
{
    stream->capture = capture;
    LL_PREPEND2(capture->members, stream, next_member);
}

static void part(CUstream stream)
{
    LL_DELETE2(stream->capture->members, stream, next_member);
    stream->capture = NULL;
    cw_list_clear(&stream->frontier);
}

int cw_capture_wait(CUstream stream, CUevent event)
{
    struct cw_capture *capture = capture_of(event);
    if (!capture) {
        REQUIRE(!event->capture);
        return event->mark.serial ? spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : 0;
    }
    if (stream == stream->object.context->legacy_stream)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        join(capture, stream);
    if (stream->capture != capture)
        return spoil(capture, spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    return cw_list_merge(&stream->frontier, event->frontier.nodes, event->frontier.count);
}

static void finish(struct cw_capture *capture, bool keep_graph)
{
    while (capture->members)
        part(capture->members);
    capture->graph->is_capturing = false;
    if (!keep_graph && capture->owns_graph)
        cw_graph_destroy(capture->graph);
    LL_DELETE(captures, capture);
    free(capture);
}

void cw_capture_abandon(CUstream stream)
{
    if (stream->capture->origin == stream)
        finish(stream->capture, false);
    else
        part(stream);
}

static int begin(CUstream stream, CUgraph graph, const CUgraphNode *after, size_t count,
                 CUstreamCaptureMode mode)
{
    TRY(cw_stream_find(stream, &stream));
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED && (after || !count));
    REQUIRE_OR(stream != stream->object.context->legacy_stream,
               CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE_OR(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    struct cw_capture *capture = malloc(sizeof *capture);
    ALLOCATED(capture);
    *capture = (struct cw_capture){.id = cw_next_id(),
                                   .graph = graph,
                                   .origin = stream,
                                   .mode = mode,
                                   .thread = pthread_self(),
                                   .owns_graph = !graph};
    if (!graph && cw_graph_new(&capture->graph)) {
        free(capture);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    capture->graph->is_capturing = true;
    LL_PREPEND(captures, capture);
    join(capture, stream);
    return cw_list_merge(&stream->frontier, after, count);
}

static bool is_joined(const struct cw_capture *capture)
{
    for (CUstream member = capture->members; member; member = member->next_member) {
        for (size_t i = 0; i < member->frontier.count; i++) {
            CUgraphNode node = member->frontier.nodes[i];
            if (cw_is(node, CW_NODE) && !node->dependents.count &&
                !cw_list_has(capture->origin->frontier, node))
                return false;
        }
    }
    return true;
}

static int end(CUstream stream, CUgraph *graph)
{
    TRY(cw_stream_find(stream, &stream));
    struct cw_capture *capture = stream->capture;
    PUT(graph, NULL);
    REQUIRE_OR(capture, CUDA_ERROR_ILLEGAL_STATE);
    if (capture->origin != stream)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    int status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->spoilt)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else
        PUT(graph, capture->graph);
    finish(capture, graph && !status);
    return status;
}

static int describe(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                    const CUgraphNode **frontier, const CUgraphEdgeData **edges, size_t *count)
{
    TRY(cw_stream_find(stream, &stream));
    REQUIRE(status);
    if (stream == stream->object.context->legacy_stream)
        TRY(cw_capture_forbids_legacy(stream->object.context, false));
    const struct cw_capture *capture = stream->capture;
    *status = !capture          ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    PUT(id, capture ? capture->id : 0);
    PUT(graph, capture ? capture->graph : NULL);
    PUT(frontier, stream->frontier.nodes);
    PUT(edges, NULL);
    PUT(count, stream->frontier.count);
    return CUDA_SUCCESS;
}

static int update(CUstream stream, const CUgraphNode *nodes, size_t count, unsigned flags)
{
    TRY(cw_stream_for_work(stream, &stream));
    REQUIRE_OR(stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE((nodes || !count) && flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    // The nodes may be the frontier's own array, as cuStreamGetCaptureInfo gave it out.
    __attribute__((cleanup(cw_list_clear))) struct cw_node_list old = stream->frontier;
    stream->frontier = (struct cw_node_list){0};
    if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES)
        TRY(cw_list_merge(&stream->frontier, old.nodes, old.count));
    return cw_list_merge(&stream->frontier, nodes, count);
}

PTSZ(cuStreamBeginCapture_v2, (CUstream stream, CUstreamCaptureMode mode),
     begin(stream, NULL, NULL, 0, mode))
PTSZ(cuStreamBeginCaptureToGraph,
     (CUstream stream, CUgraph graph, const CUgraphNode *after, UNUSED const CUgraphEdgeData *edges,
      size_t count, CUstreamCaptureMode mode),
     cw_is(graph, CW_GRAPH) ? begin(stream, graph, after, count, mode) : CW_INVALID_VALUE)
PTSZ(cuStreamEndCapture, (CUstream stream, CUgraph *graph), end(stream, graph))
PTSZ(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus *status),
     describe(stream, status, NULL, NULL, NULL, NULL, NULL))
OLD_PTSZ(cuStreamGetCaptureInfo, (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id),
         describe(stream, status, id, NULL, NULL, NULL, NULL))
PTSZ(cuStreamGetCaptureInfo_v2,
     (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
      const CUgraphNode **frontier, size_t *count),
     describe(stream, status, id, graph, frontier, NULL, count))
PTSZ(cuStreamGetCaptureInfo_v3,
     (CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
      const CUgraphNode **frontier, const CUgraphEdgeData **edges, size_t *count),
     describe(stream, status, id, graph, frontier, edges, count))
OLD_PTSZ(cuStreamUpdateCaptureDependencies,
         (CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags),
         update(stream, nodes, count, flags))
PTSZ(cuStreamUpdateCaptureDependencies_v2,
     (CUstream stream, CUgraphNode *nodes, UNUSED const CUgraphEdgeData *edges, size_t count,
      unsigned flags),
     update(stream, nodes, count, flags))

ENTRY(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *mode)
{
    TRY(cw_driver_status());
    REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode before = cw_thread.capture_mode;
    cw_thread.capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
