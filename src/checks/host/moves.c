#include "checks/host/moves.h"

#include "checks/host/host.h"
#include "checks/host/sources.h"
#include "checks/host/unwritten.h"
#include "checks/zones/chunks.h"
#include "checks/zones/poison.h"
#include "model/internal.h"

static bool is_in_memory(const struct cw_resolved *side)
{
    return side->has_span && side->region.place != CW_IN_ARRAY &&
           side->region.place != CW_IN_SYMBOL;
}

static struct cw_chunk *chunk_of(const struct cw_resolved *side)
{
    return is_in_memory(side) ? cw_chunk_holding(side->span.first) : NULL;
}

static bool stays_inside(const struct cw_chunk *chunk, const struct cw_span *span)
{
    return cw_chunk_owns(chunk, span->first) && span->end <= cw_chunk_block_end(chunk);
}

/* CUDA takes a freed pinned block for ordinary host memory. */
static bool would_be_refused(const struct cw_chunk *chunk, const struct cw_span *span)
{
    return !stays_inside(chunk, span) &&
           !(chunk->state == CW_CHUNK_HELD && chunk->kind == CW_MEMORY_PINNED);
}

/* The driver owns the zones and the quarantine, so the model takes them for memory it missed. */
static bool starts_outside(const struct cw_resolved *side, const struct cw_chunk *chunk,
                           struct cw_finding *finding)
{
    if (cw_chunk_owns(chunk, side->span.first))
        return false;
    cw_found_near(finding,
                  chunk->state == CW_CHUNK_HELD ? CW_MISTAKE_quarantined_side
                                                : CW_MISTAKE_starts_outside,
                  side, chunk->block);
    return true;
}

static bool is_on_host(const struct cw_resolved *side)
{
    enum cw_side_kind kind = cw_resolved_kind(side);
    return kind == CW_SIDE_PAGEABLE || kind == CW_SIDE_PINNED;
}

static bool is_download(const struct cw_op *op, const struct cw_move *move)
{
    return op->kind == CW_OP_COPY && is_on_host(&move->sides[0]);
}

/* A copy within the device may carry unwritten bytes along. */
static bool brings_new_bytes(const struct cw_op *op, const struct cw_move *move)
{
    return op->kind == CW_OP_FILL || is_on_host(&move->sides[1]);
}

struct review {
    struct cw_finding finding;
    bool found, refused;
    bool captured;
    bool on_host[2];
};

static void review_side(const struct cw_op *op, const struct cw_move *move, int index,
                        struct review *review)
{
    const struct cw_resolved *side = &move->sides[index];
    struct cw_chunk *chunk = chunk_of(side);
    review->on_host[index] = !chunk && is_in_memory(side) && op->kind == CW_OP_COPY &&
                             (!side->block || side->block->life == CW_FREED);
    /* How much of it an array of another format takes or gives cannot be told. */
    struct cw_chunk *unmeasured =
        move->unmeasured && side->writes ? cw_chunk_of(side->block) : NULL;
    if (unmeasured)
        cw_unwritten_forgive(unmeasured);
    if (!chunk)
        return;
    review->found = review->found || starts_outside(side, chunk, &review->finding);
    bool refused = would_be_refused(chunk, &side->span);
    /* CUDA looks at a copy as it enters a graph, and at a fill never. */
    review->refused |= refused && (review->captured ? op->kind != CW_OP_FILL : !op->in_graph);
    if (refused && op->in_graph && !review->captured && side->writes)
        cw_chunk_excuse(chunk);
    if (refused || op->kind == CW_OP_USE)
        return;
    bool is_direct = !review->captured && !op->in_graph;
    if (side->writes && is_direct && brings_new_bytes(op, move))
        cw_poison_overwritten(chunk, &side->span);
    if (side->writes)
        cw_unwritten_write(chunk, &side->span);
    else if (is_direct && !review->found && is_download(op, move))
        review->found = cw_unwritten_read(chunk, &side->span, &review->finding);
}

bool cw_move_before(struct cw_step *step, bool captured)
{
    struct cw_op *op = &step->op;
    struct cw_move move;
    struct review review;
    review.found = review.refused = false;
    review.captured = captured;
    review.finding.call = op->call;
    review.finding.stack = op->stack;
    review.finding.range = op->range;
    if (op->excused)
        return false;
    cw_lock();
    cw_resolve(&cw_process.model, op, &move);
    for (int i = 0; i < move.side_count; i++)
        review_side(op, &move, i, &review);
    bool writes_host = cw_resolved_kind(&move.sides[0]) == CW_SIDE_PINNED;
    cw_unlock();

    if (op->kind == CW_OP_COPY && op->async && is_in_memory(&move.sides[1]))
        cw_sources_compare(move.sides[1].span.first, move.sides[1].span.end);
    if (op->kind != CW_OP_USE && !captured && writes_host)
        cw_sources_expect_write();
    if (cw_step_is_judged(step) || (captured && !review.refused))
        return review.refused;
    for (int i = 0; i < move.side_count && !review.found; i++)
        review.found = review.on_host[i] && cw_host_check(&move.sides[i], &review.finding);
    if (review.found)
        cw_convict(step, &review.finding);
    return review.refused;
}
