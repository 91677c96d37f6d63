/* What the model's files share. */
#pragma once

#include "model/model.h"

/* A side, with what the registry knows of it and every unit turned into bytes. */
struct cw_resolved {
    enum cw_side_role role;
    struct cw_side *side;
    struct cw_region region;
    struct cw_block *block; /* live, freed, or NULL */
    struct cw_span span;    /* for an array, within the array */
    bool has_span;
    bool writes;
};

struct cw_move {
    struct cw_extent extent;
    /* An array takes part whose rows are not plain elements, or whose format is not known. So the
     * extent is not in bytes, and neither side has a span. */
    bool unmeasured;
    int side_count;
    struct cw_resolved sides[2]; /* the destination first */
};

/* One run of the rules over one op. */
struct cw_check {
    struct cw_model *model;
    struct cw_op *op;
    struct cw_finding *finding;
    struct cw_question *question;
};

/* CW_FOUND, about one side and its block. */
#define CW_FOUND_AT(finding, resolved, ...) \
    (CW_FOUND(finding, __VA_ARGS__), cw_finding_at_side(finding, resolved))
void cw_finding_at_side(struct cw_finding *finding, const struct cw_resolved *resolved);
/* A mistake with no fields of its own, about the side's first byte and a block that may be NULL. */
void cw_found_near(struct cw_finding *finding, enum cw_mistake mistake,
                   const struct cw_resolved *resolved, const struct cw_block *block);

static inline uint64_t cw_first_byte(const struct cw_resolved *resolved)
{
    return resolved->has_span && resolved->region.place != CW_IN_ARRAY ? resolved->span.first
                                                                       : resolved->region.address;
}

/* A size at or past this can only be a negative number, or one that wrapped. */
#define CW_ABSURD_SIZE (UINT64_C(1) << 62)

/* The verdict on what is wrong only if CUDA refuses it. */
static inline enum cw_verdict cw_if_refused(const struct cw_op *op)
{
    if (op->outcome == CW_PENDING)
        return CW_SUSPECT;
    return op->outcome == CW_ACCEPTED ? CW_CLEAN : CW_GUILTY;
}

/* resolve.c */
void cw_resolve(const struct cw_model *model, struct cw_op *op, struct cw_move *move);
enum cw_side_kind cw_resolved_kind(const struct cw_resolved *resolved);

static inline bool cw_is_on_device(enum cw_side_kind kind)
{
    return kind == CW_SIDE_DEVICE || kind == CW_SIDE_ARRAY;
}

/* check_*.c */
enum cw_verdict cw_check_sizes(const struct cw_check *check, struct cw_extent extent, bool shaped);
enum cw_verdict cw_check_alloc(const struct cw_check *check);
enum cw_verdict cw_check_free(const struct cw_check *check);
enum cw_verdict cw_check_move(const struct cw_check *check);
enum cw_verdict cw_check_pointer(const struct cw_check *check, struct cw_resolved *resolved);
enum cw_verdict cw_check_handle(const struct cw_check *check);
enum cw_verdict cw_check_direction(const struct cw_check *check, const struct cw_move *move);
enum cw_verdict cw_check_layout(const struct cw_check *check, const struct cw_move *move,
                                const struct cw_resolved *resolved);
enum cw_verdict cw_check_bounds(const struct cw_check *check, const struct cw_move *move,
                                const struct cw_resolved *resolved);
enum cw_verdict cw_check_pitched_use(const struct cw_check *check, const struct cw_move *move,
                                     const struct cw_resolved *resolved);
void cw_note_coverage(const struct cw_op *op, const struct cw_move *move,
                      const struct cw_resolved *resolved);
void cw_judge_coverage(struct cw_block *block, const struct cw_observer *observer);

/* lifetime.c */
void cw_apply_alloc(struct cw_model *model, const struct cw_op *op,
                    const struct cw_observer *observer, struct cw_effect *effect);
void cw_apply_free(struct cw_model *model, const struct cw_op *op, uint64_t began,
                   const struct cw_observer *observer, struct cw_effect *effect);
void cw_apply_reset(struct cw_model *model, const struct cw_op *op,
                    const struct cw_observer *observer);

/* tensors.c */
void cw_tensor_begins(struct cw_model *model, struct cw_block *tensor, const struct cw_op *op);
void cw_tensor_ends(struct cw_model *model, struct cw_block *tensor);

/* races.c */
enum cw_verdict cw_check_conflict(const struct cw_check *check, const struct cw_move *move);
void cw_order_move(struct cw_model *model, const struct cw_op *op, const struct cw_move *move,
                   uint64_t began, const struct cw_observer *observer);
void cw_order_free(struct cw_model *model, const struct cw_op *op, struct cw_block *block,
                   const struct cw_observer *observer);
