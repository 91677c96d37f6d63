/* What each instruction does to memory. */
#include <stdlib.h>

#include "plan.h"

static struct cw_access access_to(const struct cw_statement *statement, uint32_t operand,
                                  enum cw_ptx_action action, enum cw_space space, uint32_t width)
{
    const struct cw_statement *branch = statement->skipped_by;
    return (struct cw_access){.statement = statement,
                              .guard = branch ? branch->guard : statement->guard,
                              .is_negated = branch ? branch->is_negated == statement->runs_if_taken
                                                   : statement->is_negated,
                              .address = cw_operand(statement, operand),
                              .action = action,
                              .space = space,
                              .width = width,
                              .alignment = width};
}

static uint32_t width_of(const struct cw_statement *statement)
{
    uint32_t lanes = cw_has(statement, ".v2")   ? 2
                     : cw_has(statement, ".v4") ? 4
                     : cw_has(statement, ".v8") ? 8
                                                : 1;
    return statement->bits / 8 * lanes;
}

/* A compiler may join loads into a wider one that ends outside its array. It then says which bytes
 * count. */
static uint32_t used_width(const struct cw_function *function, const struct cw_statement *load,
                           uint32_t width)
{
    static const char prefix[] = "\"used_bytes_mask ";
    if (load == function->statements || load[-1].kind != CW_DIRECTIVE || !cw_op_is(load, "ld"))
        return width;
    const struct cw_token *text = &load[-1].tokens[1];
    if (text->length <= strlen(prefix) || memcmp(text->text, prefix, strlen(prefix)) != 0)
        return width;
    uint32_t mask = (uint32_t)strtoul(text->text + strlen(prefix), NULL, 0);
    uint32_t used = mask ? 32 - (uint32_t)__builtin_clz(mask) : width;
    return used < width ? used : width;
}

/* An unusable size leaves the access with neither a width nor a register. */
static void set_size(struct cw_access *access, const struct cw_operand *size)
{
    const struct cw_name *name = cw_plain_register(size);
    if (name && name->bits == 32) {
        access->size = size->tokens;
        access->size_scale = 1;
    } else {
        bool is_usable = size->kind == CW_OPERAND_INTEGER && (uint64_t)size->value < 1 << 24;
        access->width = is_usable ? (uint32_t)size->value : 0;
    }
}

static uint32_t of_async_copy(const struct cw_statement *copy, struct cw_access found[2])
{
    uint32_t width = (uint32_t)cw_operand(copy, 2)->value;
    if (width != 4 && width != 8 && width != 16)
        return 0;
    found[0] = access_to(copy, 1, CW_PTX_READ, CW_SPACE_GLOBAL, width);
    found[1] = access_to(copy, 0, CW_PTX_WRITE, CW_SPACE_SHARED, width);
    if (copy->operand_count > 3U + cw_has(copy, ".L2::cache_hint")) {
        const struct cw_operand *extra = cw_operand(copy, 3);
        const struct cw_name *last = cw_register(&extra->tokens[extra->count - 1]);
        if (last && last->bits == 1)
            found[0].skipped_if = extra;
        else
            set_size(&found[0], extra);
    }
    return 2;
}

static uint32_t of_bulk_copy(const struct cw_statement *copy, struct cw_access found[2])
{
    enum cw_space source = copy->space;
    for (uint32_t i = 1; i <= copy->modifier_count; i++)
        if (cw_space_of(&copy->opcode[i]))
            source = cw_space_of(&copy->opcode[i]);
    enum cw_ptx_action action = cw_has(copy, ".reduce") ? CW_PTX_ATOMIC : CW_PTX_WRITE;
    found[0] = access_to(copy, 1, CW_PTX_READ, source, 0);
    found[1] = access_to(copy, 0, action, copy->space, 0);
    for (int i = 0; i < 2; i++) {
        found[i].alignment = 16;
        set_size(&found[i], cw_operand(copy, 2));
    }
    return 2;
}

/* Each of the first 8, 16 or 32 threads names one row. */
static uint32_t of_matrix_rows(const struct cw_statement *statement, struct cw_access *found)
{
    bool reads = cw_op_is(statement, "ldmatrix");
    *found = access_to(statement, reads, reads ? CW_PTX_READ : CW_PTX_WRITE, statement->space, 16);
    found->lanes = cw_has(statement, ".x1") ? 8 : cw_has(statement, ".x2") ? 16 : 0;
    return cw_has(statement, ".m8n8");
}

/* From a tile's first byte to its last. */
static uint32_t of_tile(const struct cw_statement *statement, struct cw_access *found)
{
    uint32_t shape[3] = {0}, element = statement->bits / 8;
    for (uint32_t i = 1; i <= statement->modifier_count; i++) {
        char *at = (char *)statement->opcode[i].text + 1;
        for (int side = 0; side < 3 && *at == "mnk"[side]; side++)
            shape[side] = (uint8_t)strtoul(at + 1, &at, 10);
    }
    uint32_t rows = shape[cw_has(statement, ".b") ? 2 : 0];
    uint32_t columns = shape[cw_has(statement, ".a") ? 2 : 1];
    if (!rows || !columns || !element)
        return 0;
    bool by_rows = cw_has(statement, ".row"), reads = cw_has(statement, ".load");
    uint32_t lines = by_rows ? rows : columns, line = (by_rows ? columns : rows) * element;
    const struct cw_operand *stride = cw_operand(statement, 2);
    *found = access_to(statement, reads, reads ? CW_PTX_READ : CW_PTX_WRITE, statement->space, 0);
    found->alignment = element;
    found->has_gaps = true;
    set_size(found, stride);
    found->size_scale = (lines - 1) * element;
    found->size_addend = line;
    if (!stride->count)
        found->width = lines * line;
    else if (stride->kind == CW_OPERAND_INTEGER && (uint64_t)stride->value < 1 << 20)
        found->width = (uint32_t)stride->value * found->size_scale + line;
    else
        found->width = 0;
    return 1;
}

static bool has_address(const struct cw_statement *statement)
{
    for (uint32_t i = 0; i < statement->operand_count; i++)
        if (cw_is(statement->operands[i].tokens, "["))
            return true;
    return false;
}

static uint32_t list_accesses(struct cw_program *program, const struct cw_statement *statement,
                              struct cw_access found[2])
{
    if (cw_op_is(statement, "ld ldu st atom red") && !cw_has(statement, ".bulk")) {
        enum cw_ptx_action action = cw_op_is(statement, "ld ldu") ? CW_PTX_READ
                                    : cw_op_is(statement, "st")   ? CW_PTX_WRITE
                                                                  : CW_PTX_ATOMIC;
        *found = access_to(statement, !cw_op_is(statement, "st red"), action, statement->space,
                           width_of(statement));
        if (found->width && found->address->kind == CW_OPERAND_ADDRESS)
            return 1;
    } else if (cw_op_is(statement, "st prefetch prefetchu applypriority discard createpolicy fence "
                                   "mbarrier tcgen05 clusterlaunchcontrol txq suq") ||
               (cw_op_is(statement, "cp") && cw_has(statement, ".prefetch .mbarrier"))) {
        return 0;
    } else if (cw_op_is(statement, "tex tld4 suld sust sured multimem tensormap") ||
               cw_has(statement, ".tensor .cp_mask .ignore_oob")) {
        program->partial = true;
        return 0;
    } else if (cw_op_is(statement, "cp") && cw_has(statement, ".async")) {
        return cw_has(statement, ".bulk") ? of_bulk_copy(statement, found)
                                          : of_async_copy(statement, found);
    } else if (cw_op_is(statement, "ldmatrix stmatrix")) {
        return of_matrix_rows(statement, found);
    } else if (cw_op_is(statement, "wmma")) {
        program->partial |= statement->space != CW_SPACE_SHARED;
        return of_tile(statement, found);
    }
    cw_fail(program->arena, CW_PTX_UNSUPPORTED, "the instruction %.*s%.*s",
            CW_TEXT(statement->opcode),
            statement->modifier_count ? (int)statement->opcode[1].length : 0,
            statement->opcode[1].text);
}

/* Whether it can order memory between one kernel and another. */
static bool is_fence(const struct cw_statement *statement)
{
    if (cw_has(statement,
               ".cta .cluster .proxy .mbarrier_init .shared .shared::cta .shared::cluster"))
        return false;
    return cw_op_is(statement, "membar fence") || (cw_op_is(statement, "ld st atom red") &&
                                                   cw_has(statement, ".acquire .release .acq_rel"));
}

/* With -G a failed assertion and a trap are reached through small functions. */
static bool stops(const struct cw_name *function, enum cw_ptx_action *action)
{
    *action = cw_is(&function->word, "__trap") ? CW_PTX_TRAP : CW_PTX_ASSERT;
    return cw_is_among(&function->word, "__assertfail __assert_fail __trap");
}

static void find_stop(struct cw_program *program, struct cw_function *function,
                      struct cw_statement *statement)
{
    enum cw_ptx_action action = CW_PTX_TRAP, own;
    bool is_call = cw_op_is(statement, "call");
    if (!(is_call ? stops(cw_callee(statement), &action) : cw_op_is(statement, "trap")) ||
        stops(function->name, &own))
        return;
    struct cw_access *stop = CW_NEW(program->arena, struct cw_access);
    *stop = (struct cw_access){
        .function = function, .statement = statement, .action = action, .limit = CW_LIMIT_STOP};
    /* Nothing may come between a call and the stores of its arguments. */
    struct cw_statement *place = statement;
    while (is_call && !place->starts_block && place->scope &&
           place > &function->statements[function->scopes[statement->scope].first_statement] &&
           (!statement->guard || statement->guard->writer < place - 1 - function->statements))
        place--;
    while (place->kind == CW_LABEL)
        place++;
    place->stop = stop;
    cw_add_site(program, stop);
}

void cw_find_accesses(struct cw_program *program)
{
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function) {
            program->has_fences |= is_fence(statement);
            find_stop(program, function, statement);
            struct cw_access found[2];
            uint32_t count = has_address(statement) ? list_accesses(program, statement, found) : 0;
            for (struct cw_access *access = found; access < found + count; access++) {
                access->function = function;
                access->width = used_width(function, statement, access->width);
                if (access->address->kind != CW_OPERAND_ADDRESS ||
                    !(access->width || access->size) || !cw_choose_limit(program, access))
                    continue;
                if (!statement->accesses)
                    statement->accesses = cw_allocate(program->arena, count, sizeof *found);
                statement->accesses[statement->access_count++] = *access;
            }
        }
}
