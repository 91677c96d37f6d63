// Stream operations that write a value in memory, or wait for one.
#include "standin/driver/memory.h"
#include "standin/driver/stream.h"

typedef CUstreamBatchMemOpParams value_op;

static bool is_wait(const value_op *op)
{
    return op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

// Zero for a barrier or a flush, which have nothing to do here.
static size_t width_of(const value_op *op)
{
    if (op->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
        op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
        return 4;
    return is_wait(op) || op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64 ? 8 : 0;
}

int cw_values_check(const CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch)
{
    REQUIRE(batch->count && batch->count <= 256 && batch->paramArray && !batch->flags);
    for (const value_op *op = batch->paramArray; op < batch->paramArray + batch->count; op++) {
        size_t width = width_of(op);
        REQUIRE(!width ||
                (op->waitValue.address % width == 0 && cw_block_at(op->waitValue.address)));
    }
    return CUDA_SUCCESS;
}

static bool is_satisfied(const value_op *op, void *bytes)
{
    bool narrow = width_of(op) == 4;
    // Narrow values are moved to the top, so that both widths wrap around alike.
    uint64_t seen = narrow ? (uint64_t)atomic_load((_Atomic uint32_t *)bytes) << 32
                           : atomic_load((_Atomic uint64_t *)bytes);
    uint64_t wanted = narrow ? (uint64_t)op->waitValue.value << 32 : op->waitValue.value64;
    switch (op->waitValue.flags & CU_STREAM_WAIT_VALUE_NOR) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)(seen - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == wanted;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & wanted;
    default:
        return ~(seen | wanted) >> (narrow ? 32 : 0);
    }
}

int cw_values_run(CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 *batch)
{
    for (value_op *op = batch->paramArray; op < batch->paramArray + batch->count; op++) {
        if (!width_of(op))
            continue;
        void *bytes = cw_view((void *)op->waitValue.address);
        REQUIRE_OR(bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
        if (is_wait(op))
            REQUIRE_OR(is_satisfied(op, bytes), CUDA_ERROR_NOT_READY);
        else if (width_of(op) == 4)
            atomic_store((_Atomic uint32_t *)bytes, op->writeValue.value);
        else
            atomic_store((_Atomic uint64_t *)bytes, op->writeValue.value64);
        op->operation = CU_STREAM_MEM_OP_BARRIER; // so that the next try skips it
    }
    return CUDA_SUCCESS;
}

static int submit(CUstream stream, unsigned count, value_op *ops, unsigned flags)
{
    TRY(cw_stream_for_work(stream, &stream));
    return cw_submit(stream, &(cw_work){.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                                        .memOp = {stream->object.context, count, ops, flags}});
}

#define VALUE_ENTRY(name, type, operation, member)                                              \
    PTSZ(name, (CUstream stream, CUdeviceptr address, type wanted, unsigned flags),             \
         submit(stream, 1,                                                                      \
                &(value_op){                                                                    \
                    .waitValue =                                                                \
                        {CU_STREAM_MEM_OP_##operation, address, {.member = wanted}, flags, 0}}, \
                0))
VALUE_ENTRY(cuStreamWaitValue32_v2, cuuint32_t, WAIT_VALUE_32, value)
VALUE_ENTRY(cuStreamWaitValue64_v2, cuuint64_t, WAIT_VALUE_64, value64)
VALUE_ENTRY(cuStreamWriteValue32_v2, cuuint32_t, WRITE_VALUE_32, value)
VALUE_ENTRY(cuStreamWriteValue64_v2, cuuint64_t, WRITE_VALUE_64, value64)
PTSZ(cuStreamBatchMemOp_v2, (CUstream stream, unsigned count, value_op *ops, unsigned flags),
     submit(stream, count, ops, flags))
