/* Which accesses are checked, against what, and where. */
#pragma once

#include "program.h"

/* What an access is held to. The twin's slow path has these numbers too. */
enum cw_limit {
    CW_LIMIT_POINTER,
    CW_LIMIT_VARIABLE,
    CW_LIMIT_TABLE,
    CW_LIMIT_ARRAY, /* this and the next two are in shared or local memory */
    CW_LIMIT_DYNAMIC_SHARED,
    CW_LIMIT_ALL_SHARED,
    CW_LIMIT_STOP
};

/* An access, an assertion or a trap. */
struct cw_access {
    struct cw_function *function;
    const struct cw_statement *statement;
    const struct cw_operand *address, *skipped_if;
    const struct cw_token *guard; /* of its instruction, or of the branch that decides on it */
    /* If a register gives its width, that is `size` * `size_scale` + `size_addend`, and `width` is
     * the most that it can be, or 0. */
    const struct cw_token *size;
    uint32_t size_scale, size_addend;
    uint32_t width, alignment;
    uint32_t lanes; /* if only so many of a warp's threads make it */
    enum cw_ptx_action action;
    enum cw_space space;
    enum cw_limit limit;
    struct cw_origin origin;
    uint32_t extent;      /* the number of its pointer or variable, or its array's bytes */
    uint32_t alternative; /* a later pointer whose block it may be in instead; or 0 */
    bool is_negated;      /* its guard */
    bool has_gaps;        /* so its range says nothing of races */
    /* For the search for unwritten bytes. */
    bool is_probed, takes_int32;
    bool is_used_at_once; /* a load whose value is computed with whenever it is made */
    bool is_first_read;
    uint8_t poison_test_count;

    struct cw_group *group;
    int32_t offset; /* from its group's base */
    uint32_t site;
    struct cw_access *next;
};

/* Accesses at constant distances from one base, under one condition. One test serves them all. */
struct cw_group {
    struct cw_access *first, *last;
    const struct cw_token *base; /* a register or a symbol; NULL for an absolute address */
    int32_t low, high;
    bool tests_alignment;
    int cache; /* of its function, for CW_LIMIT_TABLE */
    /* A value that its base is computed from, and the load or atomic that fetched it; or NULL. */
    const struct cw_token *index;
    const struct cw_access *index_fetch;
    struct cw_group *next;
};

/* Groups that share one branch to the slow path. */
struct cw_check {
    uint32_t at; /* the statement before which it runs */
    struct cw_group *groups;
    uint32_t group_count, first_site, site_count, last_moved;
    bool has_global, has_cache;
};

/* A load's words are compared with the poison where they are first computed with. */
struct cw_poison_test {
    const struct cw_access *access;
    const struct cw_name *words[8];
    uint32_t word_count;
    struct cw_poison_test *next;
};

/* One basic block that is a loop, and whose addresses move in equal steps. */
struct cw_loop {
    uint32_t first, branch, last; /* statements: after its label, on its condition, and back */
    const struct cw_statement *condition;
    bool has_global;
    bool goes_on_if; /* the condition has this value */

    struct cw_name **rehearsed; /* all that its integer arithmetic writes, the inductions first */
    uint32_t induction_count, rehearsed_count;
};

static inline bool cw_is_global(const struct cw_access *access)
{
    return access->limit <= CW_LIMIT_TABLE;
}

/* Whether its group's base stands for it in a sample. */
static inline bool cw_is_sampled_by_base(const struct cw_access *access)
{
    return access->group && cw_is_global(access) && !access->size && !access->has_gaps;
}

/* accesses.c */
void cw_find_accesses(struct cw_program *program);
/* limits.c. Returns whether the access needs a check. */
bool cw_choose_limit(struct cw_program *program, struct cw_access *access);
/* plan.c */
void cw_plan_checks(struct cw_program *program);
/* groups.c */
void cw_add_site(struct cw_program *program, struct cw_access *access);
bool cw_belongs(const struct cw_access *access, const struct cw_token *base,
                const struct cw_group *group);
/* Makes sites of a check's accesses. */
void cw_finish_groups(struct cw_program *program, struct cw_function *function,
                      struct cw_check *check);
/* Whether its address is aligned if its origin is. */
bool cw_keeps_alignment(const struct cw_access *access);
/* loops.c, ballots.c, contraction.c, poison.c */
void cw_find_steady_loops(struct cw_program *program);
void cw_hide_ballot_masks(struct cw_program *program);
void cw_keep_contractions(struct cw_program *program);
void cw_plan_poison_tests(struct cw_program *program);
bool cw_may_hold_poison(const struct cw_access *access);
/* first_reads.c. After the tests for poison are planned. */
void cw_find_first_reads(struct cw_program *program);
/* indices.c. After the checks are placed, and the registers' loads are known. */
void cw_find_indices(struct cw_function *function);
/* facts.c. All but the text, in the arena `to`. */
void cw_describe_twin(struct cw_program *program, struct cw_arena *to, struct cw_ptx_twin *twin);
