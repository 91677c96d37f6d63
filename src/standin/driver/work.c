// What each kind of work means, whether it came from a stream call or from a graph's node.
#include <time.h>

#include "standin/driver/graph.h"
#include "standin/driver/memory.h"

int cw_work_check(const cw_work *work)
{
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cw_launch_check(&work->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return cw_copy(&work->memcpy.copyParams, false);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return cw_fill(&work->memset, false);
    case CU_GRAPH_NODE_TYPE_HOST:
        return work->host.fn ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        REQUIRE(cw_is(work->graph.graph, CW_GRAPH));
        return cw_graph_owns_memory(work->graph.graph) ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return cw_is(work->eventRecord.event, CW_EVENT) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return cw_values_check(&work->memOp);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return cw_block_at(work->free.dptr) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
        return LACKING("conditional and semaphore nodes");
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

int cw_work_retain(cw_work *work)
{
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cw_launch_retain(&work->kernel);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return cw_graph_clone(work->graph.graph, true, &work->graph.graph);
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: {
        size_t size = work->memOp.count * sizeof *work->memOp.paramArray;
        void *copy = malloc(size);
        ALLOCATED(copy);
        work->memOp.paramArray = memcpy(copy, work->memOp.paramArray, size);
        return CUDA_SUCCESS;
    }
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        work->alloc.accessDescs = NULL;
        work->alloc.accessDescCount = 0;
        cw_block_at(work->alloc.dptr)->holds++;
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        cw_block_at(work->free.dptr)->holds++;
        return CUDA_SUCCESS;
    default:
        return CUDA_SUCCESS;
    }
}

void cw_work_release(cw_work *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(work->kernel.kernelParams);
    else if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        cw_graph_destroy(work->graph.graph);
    else if (work->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
        free(work->memOp.paramArray);
    else if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        cw_block_drop(cw_block_at(work->alloc.dptr));
    else if (work->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        cw_block_drop(cw_block_at(work->free.dptr));
}

int cw_work_issue(const cw_work *work, struct cw_standin_mark mark)
{
    if (work->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
        REQUIRE_HANDLE(work->eventRecord.event, CW_EVENT);
        work->eventRecord.event->mark = mark;
        work->eventRecord.event->capture = 0;
    } else if (work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
        struct cw_standin_block *block = cw_block_at(work->alloc.dptr);
        block->holds += !block->live;
        block->live = true;
    } else if (work->type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
        struct cw_standin_block *block = cw_live_block_from(work->free.dptr);
        REQUIRE(block);
        cw_block_free(block);
    }
    return CUDA_SUCCESS;
}

static void stamp(CUevent event, struct cw_standin_mark mark)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (cw_is(event, CW_EVENT) && event->mark.serial == mark.serial)
        event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int cw_work_run(cw_work *work, struct cw_standin_mark mark)
{
    switch (work->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cw_launch_run(&work->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return cw_copy(&work->memcpy.copyParams, true) ? CUDA_ERROR_ILLEGAL_ADDRESS : 0;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return cw_fill(&work->memset, true) ? CUDA_ERROR_ILLEGAL_ADDRESS : 0;
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return cw_values_run(&work->memOp);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        stamp(work->eventRecord.event, mark);
        return CUDA_SUCCESS;
    default:
        return CUDA_SUCCESS;
    }
}
