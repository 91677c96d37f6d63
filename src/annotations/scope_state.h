/* What an open scope has seen, and the verdict on it. */
#pragma once

#include "annotations/ranges.h"
#include "model/model.h"

/* A block that began in the scope, and that the program has not freed. */
struct cw_scope_block {
    uint64_t serial, address, bytes;
    uint32_t stack;
    enum cw_call call;
    enum cw_memory kind;
    UT_hash_handle hh;
};

struct cw_scope {
    uint64_t handle; /* its range's too */
    uint32_t range;
    uint32_t thread; /* 0 for all */
    unsigned flags;
    struct cw_offence copies, allocations;
    struct cw_scope_block *new_blocks;
    struct {
        bool wanted, earned;
        uint32_t stack;
    } expected[CW_RULE_COUNT];
    bool excused; /* from earning what it expects */
    char unknown_rule[64];
    uint32_t unknown_rule_stack;
    char name[CW_RANGE_NAME_MAX];
    struct cw_scope *next;
};

void cw_offence_add(struct cw_offence *offence, uint32_t stack, enum cw_call call, uint64_t bytes);

/* Reports what a closed scope has broken, and returns how much. No lock may be held. */
int cw_scope_judge(struct cw_scope *scope);
