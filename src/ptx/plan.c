/* Places the checks. A branch in a basic block keeps the assembler from starting the loads after it
 * early, so a check serves as many of the block's accesses as it can: the integer arithmetic for
 * their addresses is moved up in front of it. */
#include "plan.h"

enum {
    MAX_GROUPS = 16,           /* in a check: each holds registers until its access */
    MAX_GROUPS_FOR_ARRAYS = 8, /* their accesses have little latency to hide */
    NEAR = 256,                /* statements over which an address may be moved */
    FAR = 4096, /* and over which an access may join a check that needs no new address */
    MAX_PASSED_OVER = 64
};

struct planner {
    struct cw_program *program;
    struct cw_function *function;
    struct cw_check *check;
    bool passed_store, passed_barrier; /* since the check's place */
};

/* The statement after the check's place that gives a token its value, if there is one. */
static struct cw_statement *later_writer(const struct planner *planner,
                                         const struct cw_token *token)
{
    return token && token->writer >= (int32_t)planner->check->at
               ? &planner->function->statements[token->writer]
               : NULL;
}

static bool is_available(const struct planner *planner, const struct cw_token *token)
{
    const struct cw_statement *writer = later_writer(planner, token);
    return !writer || writer->moved_to || writer->movable_to == planner->check;
}

static bool is_movable_load(const struct planner *planner, const struct cw_statement *load)
{
    const struct cw_name *result = cw_plain_register(cw_destination(load));
    if (!cw_op_is(load, "ld") || !result || result->bits < 16 || result->bits > 64 || load->guard ||
        (load->skipped_by && planner->check->at < load->block) ||
        load->space == CW_SPACE_PARAMETER ||
        cw_has(load, ".volatile .relaxed .acquire .mmio .cv") || planner->passed_barrier ||
        (planner->passed_store && !cw_has(load, ".nc .const")))
        return false;
    /* It must have been checked already. */
    return !load->accesses || (load->accesses->group && load->accesses->site != UINT32_MAX);
}

static bool is_movable(const struct planner *planner, const struct cw_statement *statement)
{
    if (!cw_is_integer_arithmetic(statement) && !is_movable_load(planner, statement))
        return false;
    for (uint32_t i = 1; i < statement->operand_count; i++)
        CW_EACH_TOKEN (token, &statement->operands[i])
            if (!is_available(planner, token) ||
                (token->kind == CW_TOKEN_WORD && !token->name && !cw_is_constant_word(token)))
                return false;
    return true;
}

static const struct cw_token *skip_condition(const struct cw_access *access)
{
    return access->skipped_if ? &access->skipped_if->tokens[access->skipped_if->count - 1] : NULL;
}

/* Takes the constants that were added to an address out of its base. */
static const struct cw_token *find_base(const struct planner *planner, struct cw_access *access)
{
    const struct cw_token *base = access->address->base;
    int64_t offset = access->address->value;
    for (const struct cw_statement *writer; (writer = later_writer(planner, base));) {
        const struct cw_operand *term = cw_operand(writer, 1), *constant = cw_operand(writer, 2);
        const struct cw_name *source = cw_plain_register(term);
        if (!cw_op_is(writer, "add") || writer->guard || writer->modifier_count != 1 || !source ||
            source->bits != base->name->bits || constant->kind != CW_OPERAND_INTEGER ||
            constant->value > 1 << 28 || constant->value < -(1 << 28) || offset > 1 << 29 ||
            offset < -(1 << 29))
            break;
        offset += constant->value;
        base = term->tokens;
    }
    access->offset = (int32_t)offset;
    return base;
}

static void move_up(struct planner *planner, const struct cw_token *token)
{
    struct cw_statement *writer = later_writer(planner, token);
    if (!writer || writer->moved_to)
        return;
    writer->moved_to = planner->check;
    if ((uint32_t)token->writer > planner->check->last_moved)
        planner->check->last_moved = (uint32_t)token->writer;
}

static bool join_check(struct planner *planner, struct cw_access *access, uint32_t distance)
{
    struct cw_check *check = planner->check;
    const struct cw_token *base = find_base(planner, access);
    const struct cw_token *inputs[] = {base, access->guard, access->size, skip_condition(access)};
    struct cw_group **place = &check->groups;
    while (*place && !cw_belongs(access, base, *place))
        place = &(*place)->next;
    if (!*place) {
        if (check->group_count >= (cw_is_global(access) ? MAX_GROUPS : MAX_GROUPS_FOR_ARRAYS))
            return false;
        for (size_t i = 0; i < CW_COUNT(inputs); i++)
            if (!is_available(planner, inputs[i]) ||
                (distance > NEAR && later_writer(planner, inputs[i])))
                return false;
        for (size_t i = 0; i < CW_COUNT(inputs); i++)
            move_up(planner, inputs[i]);
        *place = CW_NEW(planner->program->arena, struct cw_group);
        **place = (struct cw_group){.base = base, .low = INT32_MAX, .high = INT32_MIN};
        check->group_count++;
    }
    struct cw_group *group = access->group = *place;
    *(group->first ? &group->last->next : &group->first) = access;
    group->last = access;
    access->site = UINT32_MAX;
    if (access->offset < group->low)
        group->low = access->offset;
    if (access->offset + (int32_t)access->width > group->high)
        group->high = access->offset + (int32_t)access->width;
    return true;
}

static void finish_check(struct planner *planner)
{
    struct cw_check *check = planner->check;
    struct cw_statement *statements = planner->function->statements;
    for (uint32_t i = check->last_moved + 1; i-- > check->at;)
        for (uint32_t k = 1; statements[i].moved_to == check && k < statements[i].operand_count;
             k++)
            CW_EACH_TOKEN (token, &statements[i].operands[k])
                move_up(planner, token);
    cw_finish_groups(planner->program, planner->function, check);
    statements[check->at].check = check;
    planner->program->check_count++;
}

static void note_effects(struct planner *planner, const struct cw_statement *statement)
{
    if (cw_op_is(statement, "st atom red stmatrix") && !cw_has(statement, ".acquire .acq_rel"))
        planner->passed_store = true;
    else if (cw_op_is(statement, "st atom bar barrier membar fence griddepcontrol mbarrier cp wmma "
                                 "wgmma tcgen05 multimem sust sured discard tensormap "
                                 "clusterlaunchcontrol") ||
             cw_has(statement, ".volatile .relaxed .acquire"))
        planner->passed_barrier = true;
}

/* Returns false, with nothing done, if the first access cannot be checked as early as `at`. */
static bool plan_check(struct planner *planner, uint32_t at, const struct cw_access *first)
{
    struct cw_function *function = planner->function;
    planner->check = CW_NEW(planner->program->arena, struct cw_check);
    planner->check->at = at;
    planner->passed_store = planner->passed_barrier = false;
    uint32_t passed_over = 0;
    bool is_inside = function->statements[at].skipped_by;
    for (uint32_t i = at; i < function->statement_count && i - at < FAR; i++) {
        struct cw_statement *statement = &function->statements[i];
        if ((i > at && (is_inside ? statement->starts_block : statement->starts_span)) ||
            passed_over > MAX_PASSED_OVER)
            break;
        for (struct cw_access *access = statement->accesses;
             access && access < statement->accesses + statement->access_count; access++) {
            if (access->group || join_check(planner, access, i - at))
                continue;
            if (access == first)
                return false;
            passed_over++;
        }
        if (i - at <= NEAR && is_movable(planner, statement))
            statement->movable_to = planner->check;
        note_effects(planner, statement);
    }
    finish_check(planner);
    return true;
}

/* Whether more accesses follow in the span, beyond the block of this one. */
static bool has_company(const struct cw_function *function, uint32_t first)
{
    const struct cw_statement *statements = function->statements;
    for (uint32_t i = first + 1;
         i < function->statement_count && i - first < NEAR && !statements[i].starts_span; i++)
        if (statements[i].access_count && statements[i].block != statements[first].block)
            return true;
    return false;
}

/* Nothing may come between a call and its result, nor between a label and its directives. */
static uint32_t first_place(const struct cw_function *function, uint32_t start, uint32_t end)
{
    while (start < end && (function->statements[start].kind != CW_INSTRUCTION ||
                           function->statements[start].space == CW_SPACE_PARAMETER))
        start++;
    return start;
}

static void plan_function(struct planner *planner)
{
    struct cw_function *function = planner->function;
    for (uint32_t i = 0, span = 0, earliest = 0; i < function->statement_count; i++) {
        struct cw_statement *statement = &function->statements[i];
        span = statement->starts_span ? i : span;
        for (uint32_t k = 0; k < statement->access_count; k++) {
            const struct cw_access *access = &statement->accesses[k];
            if (access->group)
                continue;
            /* An access that may be skipped is checked outside its block only for company's sake.
             */
            bool stays = statement->skipped_by && !has_company(function, i);
            uint32_t block = first_place(function, statement->block, i);
            uint32_t places[] = {stays ? block : first_place(function, span, i),
                                 stays || !statement->skipped_by
                                     ? block
                                     : (uint32_t)(statement->skipped_by - function->statements),
                                 block};
            size_t tried = 0;
            while (tried < CW_COUNT(places) &&
                   (places[tried] < earliest || i - places[tried] > NEAR ||
                    (tried && places[tried] == places[tried - 1]) ||
                    !plan_check(planner, places[tried], access)))
                tried++;
            if (tried == CW_COUNT(places))
                plan_check(planner, i, access);
            earliest = planner->check->at + 1;
        }
    }
}

void cw_plan_checks(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program)
        plan_function(&(struct planner){.program = program, .function = function});
}
