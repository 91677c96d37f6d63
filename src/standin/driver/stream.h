// Streams, events and the work that passes through them.
#pragma once

#include "standin/driver/driver.h"

enum {
    CW_GREATEST_PRIORITY = -5
};

// One piece of work has the same form in a stream as in a graph.
typedef CUgraphNodeParams cw_work;

struct cw_node_list {
    CUgraphNode *nodes;
    size_t count;
};

struct cw_capture {
    uint64_t id;
    CUgraph graph;
    CUstream origin, members;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool spoilt, owns_graph;
    struct cw_capture *next;
};

struct CUstream_st {
    struct cw_object object;
    unsigned flags;
    int priority;
    pthread_t thread; // of a per-thread stream
    CUstream next_thread_stream;

    struct cw_queued *queue; // empty unless something holds the stream up
    size_t queue_length;
    bool destroyed; // and to be freed when the queue is empty
    CUstream next_busy;

    struct cw_capture *capture;
    struct cw_node_list frontier; // what the next captured node will depend on
    CUstream next_member;
};

// A place in a stream: all of its work up to a serial number.
struct cw_standin_mark {
    uint64_t stream, serial;
};

struct CUevent_st {
    struct cw_object object;
    unsigned flags;
    struct cw_standin_mark mark; // zero until recorded
    double milliseconds;
    uint64_t capture; // if it was last recorded in one
    struct cw_node_list frontier;
};

// stream.c
int cw_stream_find(CUstream handle, CUstream *stream);
// The same, but also refuses a stream that can take no work now.
int cw_stream_for_work(CUstream handle, CUstream *stream);

// work.c
int cw_work_check(const cw_work *work);
// Replaces what `work` points to in the caller's memory by copies, until cw_work_release.
int cw_work_retain(cw_work *work);
void cw_work_release(cw_work *work);
// What happens at once, in the order of the calls.
int cw_work_issue(const cw_work *work, struct cw_standin_mark mark);
// What happens when the stream gets there. CUDA_ERROR_NOT_READY asks for another try.
int cw_work_run(cw_work *work, struct cw_standin_mark mark);

// queue.c. The waits let go of the lock, so any handle may have ended when they return.
int cw_submit(CUstream stream, cw_work *work);
// The same for work that has been checked, on a stream that is not capturing.
int cw_issue(CUstream stream, cw_work *work);
void cw_wait_for_room(CUstream stream);
bool cw_is_reached(struct cw_standin_mark mark);
bool cw_is_idle(CUstream stream);
void cw_wait_for_mark(struct cw_standin_mark mark);
void cw_wait_for_stream(CUstream stream);
void cw_wait_for_context(CUcontext context);

// capture.c
int cw_capture_add(CUstream stream, const cw_work *work);
int cw_capture_forbids_stream(CUstream stream);
int cw_capture_record(CUstream stream, CUevent event);
int cw_capture_wait(CUstream stream, CUevent event);
void cw_capture_abandon(CUstream stream);
int cw_capture_forbids_call(void);
int cw_capture_forbids_wait(CUcontext context);
int cw_capture_forbids_legacy(CUcontext context, bool spoil);
int cw_capture_forbids_event(CUevent event);

// kernel.c and launch.c
int cw_launch_check(const CUDA_KERNEL_NODE_PARAMS_v3 *launch);
int cw_launch_retain(CUDA_KERNEL_NODE_PARAMS_v3 *launch);
int cw_launch_run(const CUDA_KERNEL_NODE_PARAMS_v3 *launch);

// value.c
int cw_values_check(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch);
int cw_values_run(CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch);
