/* Traces each address back to an argument, a variable or an array. The order of statements plays no
 * part: a register's origin is what all of its writers agree on. */
#include "program.h"

enum {
    MAX_ROUNDS = 64
};

static const struct cw_origin integer = {.kind = CW_ORIGIN_INTEGER};

static struct cw_origin as(enum cw_origin_kind kind, struct cw_origin origin)
{
    origin.kind = kind;
    return origin;
}

static bool is_named(struct cw_origin origin)
{
    return origin.kind >= CW_ORIGIN_CANDIDATE && origin.kind <= CW_ORIGIN_SYMBOL;
}

static bool is_pointer(struct cw_origin origin)
{
    return origin.kind >= CW_ORIGIN_ARGUMENT && origin.kind <= CW_ORIGIN_POINTER;
}

bool cw_is_argument(struct cw_origin origin)
{
    return origin.kind == CW_ORIGIN_CANDIDATE || origin.kind == CW_ORIGIN_ARGUMENT;
}

bool cw_is_in_array(struct cw_origin origin)
{
    return origin.kind == CW_ORIGIN_SYMBOL && origin.name->kind == CW_NAME_ARRAY;
}

bool cw_same_origin(struct cw_origin a, struct cw_origin b)
{
    return is_named(a) && is_named(b) && a.name == b.name && a.offset == b.offset;
}

struct cw_origin cw_origin_of(const struct cw_operand *operand)
{
    struct cw_name *name = cw_base_name(operand);
    if (!name)
        return operand->kind == CW_OPERAND_LIST ? (struct cw_origin){.kind = CW_ORIGIN_OPAQUE}
                                                : integer;
    if (name->kind == CW_NAME_REGISTER)
        return name->origin;
    if (name->kind >= CW_NAME_ARRAY && name->kind <= CW_NAME_COPY)
        return (struct cw_origin){.kind = CW_ORIGIN_SYMBOL, .name = name};
    return (struct cw_origin){.kind = CW_ORIGIN_UNCHECKED};
}

/* Either of two. */
static struct cw_origin join(struct cw_origin a, struct cw_origin b)
{
    if (!a.kind || !b.kind)
        return a.kind ? a : b;
    if (cw_same_origin(a, b))
        return a.kind < b.kind ? a : b;
    if (cw_is_in_array(a) && cw_is_in_array(b) && a.name == b.name) /* two arrays of one frame */
        return (struct cw_origin){.kind = a.kind, .name = a.name};
    if (a.kind == b.kind && !is_named(a))
        return a;
    if (a.kind == CW_ORIGIN_DISTANCE || b.kind == CW_ORIGIN_DISTANCE)
        return as(CW_ORIGIN_DISTANCE, a);
    return as(is_pointer(a) || is_pointer(b) ? CW_ORIGIN_POINTER : CW_ORIGIN_OPAQUE, a);
}

static struct cw_origin sum(struct cw_origin a, struct cw_origin b)
{
    if (!a.kind || !b.kind)
        return a.kind ? b : a;
    if (a.kind < b.kind) {
        struct cw_origin larger = b;
        b = a;
        a = larger;
    }
    if (b.kind == CW_ORIGIN_INTEGER || a.kind == CW_ORIGIN_DISTANCE)
        return a;
    if (is_pointer(b))
        return as(CW_ORIGIN_DISTANCE, a);
    return is_pointer(a) ? a : as(CW_ORIGIN_OPAQUE, b);
}

static struct cw_origin difference(struct cw_origin a, struct cw_origin b)
{
    if (!a.kind || !b.kind)
        return a.kind ? b : a;
    if (cw_same_origin(a, b))
        return integer;
    if (b.kind >= CW_ORIGIN_ARGUMENT)
        return as(CW_ORIGIN_DISTANCE, b);
    /* A pointer into the array may have been through memory, and then this is a length. */
    if (cw_is_in_array(a) && b.kind == CW_ORIGIN_OPAQUE)
        return as(CW_ORIGIN_DISTANCE, a);
    if (b.kind == CW_ORIGIN_INTEGER || a.kind >= CW_ORIGIN_ARGUMENT)
        return a;
    return a.kind == CW_ORIGIN_INTEGER ? integer : as(CW_ORIGIN_OPAQUE, a);
}

/* What is multiplied or shifted is no pointer any more. */
static struct cw_origin scaled(struct cw_origin a, struct cw_origin b)
{
    return a.kind == CW_ORIGIN_DISTANCE ? a : b.kind == CW_ORIGIN_DISTANCE ? b : integer;
}

/* A frame can be named only by the call that owns it. */
static struct cw_origin passed(struct cw_origin origin)
{
    if (cw_is_in_array(origin) && origin.name->declaration->space == CW_SPACE_LOCAL)
        return (struct cw_origin){.kind = CW_ORIGIN_UNCHECKED};
    return origin;
}

static bool widen(struct cw_name *name, struct cw_origin origin)
{
    if (!name || (name->kind != CW_NAME_REGISTER && name->kind != CW_NAME_PARAMETER))
        return false;
    struct cw_origin old = name->origin;
    if (!origin.name && origin.kind != CW_ORIGIN_INTEGER)
        origin.name = name;
    name->origin = join(old, origin);
    return name->origin.kind != old.kind || name->origin.offset != old.offset;
}

/* Follows `mov %rd1, parameter` and the addition of constants. */
static struct cw_name *parameter_at(const struct cw_operand *address, uint64_t *offset)
{
    struct cw_name *name = cw_base_name(address);
    *offset = (uint64_t)address->value;
    for (int steps = 0; name && name->kind == CW_NAME_REGISTER && steps < 8; steps++) {
        const struct cw_statement *writer = cw_only_writer(name);
        if (!writer ||
            !(cw_op_is(writer, "mov cvta") ||
              (cw_op_is(writer, "add") && cw_operand(writer, 2)->kind == CW_OPERAND_INTEGER)))
            return NULL;
        *offset += (uint64_t)cw_operand(writer, 1)->value + (uint64_t)cw_operand(writer, 2)->value;
        name = cw_base_name(cw_operand(writer, 1));
    }
    return name;
}

struct cw_origin cw_loaded_origin(const struct cw_statement *load, uint32_t lane)
{
    uint64_t offset;
    struct cw_name *name = parameter_at(cw_operand(load, 1), &offset);
    offset += (uint64_t)lane * 8;
    if (name && name->kind == CW_NAME_PARAMETER && !offset &&
        name->declaration->bytes * 8 == load->bits)
        return name->origin;
    if (load->bits != 64 || load->is_float)
        return integer;
    if (!name || name->kind != CW_NAME_ARGUMENT || offset > UINT16_MAX ||
        offset + 8 > name->declaration->bytes)
        return (struct cw_origin){.kind = CW_ORIGIN_OPAQUE};
    return (struct cw_origin){name->declaration->is_pointer ? CW_ORIGIN_ARGUMENT
                                                            : CW_ORIGIN_CANDIDATE,
                              (uint32_t)offset, name};
}

/* Compilers put a function's arrays in one frame, and take the address of each in just this way.
 * Returns the frame. */
static struct cw_name *starts_array(const struct cw_statement *statement)
{
    const struct cw_operand *pointer = cw_operand(statement, 1), *offset = cw_operand(statement, 2);
    struct cw_origin frame = cw_origin_of(pointer);
    bool starts = cw_op_is(statement, "add") && cw_has(statement, ".u64") &&
                  cw_plain_register(pointer) && cw_is_among(pointer->tokens, "%SP %SPL") &&
                  offset->kind == CW_OPERAND_INTEGER && cw_is_in_array(frame) && !frame.offset &&
                  (uint64_t)offset->value < frame.name->declaration->bytes;
    return starts ? frame.name : NULL;
}

static struct cw_origin masked(struct cw_origin a, const struct cw_statement *statement)
{
    const struct cw_operand *mask = cw_operand(statement, 2);
    if (mask->kind != CW_OPERAND_INTEGER)
        return a.kind <= CW_ORIGIN_INTEGER || a.kind == CW_ORIGIN_DISTANCE
                   ? a
                   : as(CW_ORIGIN_OPAQUE, a);
    uint64_t cleared = ~(uint64_t)mask->value & (statement->bits == 64 ? UINT64_MAX : UINT32_MAX);
    if (cleared < 4096)
        return a;
    return (uint64_t)mask->value <= UINT32_MAX ? scaled(a, integer) : join(a, integer);
}

static struct cw_origin computed(const struct cw_statement *statement, const struct cw_name *result)
{
    struct cw_origin a = cw_origin_of(cw_operand(statement, 1));
    struct cw_origin b = cw_origin_of(cw_operand(statement, 2));
    if (result->bits < 32 || statement->is_float)
        return integer;
    if (cw_op_is(statement, "mov"))
        return a;
    if (starts_array(statement))
        return (struct cw_origin){a.kind, (uint32_t)cw_operand(statement, 2)->value + 1, a.name};
    if (cw_op_is(statement, "add or"))
        return sum(a, b);
    if (cw_op_is(statement, "mad mad24"))
        return sum(scaled(a, b), cw_origin_of(cw_operand(statement, 3)));
    if (cw_op_is(statement, "sub"))
        return difference(a, b);
    if (cw_op_is(statement, "neg not"))
        return difference(integer, a);
    if (cw_op_is(statement, "selp min max"))
        return cw_op_is(statement, "selp") || (a.kind && b.kind) ? join(a, b) : sum(a, b);
    if (cw_op_is(statement, "and"))
        return masked(a, statement);
    if (cw_op_is(statement, "xor")) {
        /* It may switch between two arrays, but not leave dynamic shared memory. */
        struct cw_origin both = sum(a, b);
        bool stays = !both.kind || (cw_is_in_array(both) && cw_is_dynamic_shared(both.name));
        return stays ? both : join(both, integer);
    }
    if (cw_op_is(statement, "cvta"))
        return a.kind == CW_ORIGIN_CANDIDATE ? as(CW_ORIGIN_ARGUMENT, a)
               : a.kind == CW_ORIGIN_INTEGER || a.kind == CW_ORIGIN_OPAQUE
                   ? as(CW_ORIGIN_POINTER, a)
                   : a;
    if (cw_op_is(statement, "cvt")) {
        bool is_whole =
            statement->bits == 64 && result->bits == 64 && !cw_has(statement, ".u32 .s32");
        bool fits = cw_is_in_array(a) || a.kind == CW_ORIGIN_POINTER;
        return !a.kind || ((is_whole || fits) && !cw_has(statement, ".u16 .s16 .u8 .s8"))
                   ? a
                   : scaled(a, integer);
    }
    if (cw_op_is(statement, "mul mul24 shl shr div rem abs bfe"))
        return scaled(a, b);
    if (cw_op_is(statement, "mapa"))
        return (struct cw_origin){.kind = CW_ORIGIN_UNCHECKED};
    return (struct cw_origin){.kind = result->bits == 64 ? CW_ORIGIN_OPAQUE : CW_ORIGIN_INTEGER};
}

static bool follow_call(const struct cw_statement *call)
{
    const struct cw_function *callee = cw_callee(call)->function;
    const struct cw_origin opaque = {.kind = CW_ORIGIN_OPAQUE};
    bool changed = false;
    for (uint32_t i = 0; i < callee->parameter_count; i++) {
        const struct cw_name *argument = cw_list_item(cw_call_arguments(call), i);
        changed |= widen(callee->parameters[i], argument ? passed(argument->origin) : opaque);
    }
    for (uint32_t i = 0; i < callee->result_count; i++)
        changed |=
            widen(cw_list_item(cw_operand(call, 0), i),
                  callee->name->symbol->is_defined ? passed(callee->results[i]->origin) : opaque);
    return changed;
}

static bool follow(const struct cw_statement *statement)
{
    if (cw_op_is(statement, "call"))
        return follow_call(statement);
    if (cw_op_is(statement, "st") && statement->space == CW_SPACE_PARAMETER) {
        struct cw_name *parameter = cw_base_name(cw_operand(statement, 0));
        return parameter && parameter->kind == CW_NAME_PARAMETER &&
               widen(parameter, cw_origin_of(cw_operand(statement, 1)));
    }
    const struct cw_operand *results = cw_destination(statement);
    bool changed = false;
    uint32_t lane = 0;
    CW_EACH_TOKEN (token, results) {
        struct cw_name *result = cw_register(token);
        lane += cw_is(token, ",");
        if (!result)
            continue;
        struct cw_origin origin = {.kind =
                                       result->bits == 64 ? CW_ORIGIN_OPAQUE : CW_ORIGIN_INTEGER};
        if (cw_op_is(statement, "ld ldu"))
            origin = cw_loaded_origin(statement, lane);
        else if (results->count == 1)
            origin = computed(statement, result);
        if (origin.kind)
            changed |= widen(result, origin);
    }
    return changed;
}

static void settle(struct cw_program *program)
{
    bool changed = true;
    for (int round = 0; changed; round++) {
        if (round == MAX_ROUNDS)
            cw_fail(program->arena, CW_PTX_TOO_LARGE, "its addresses take too long to trace");
        changed = false;
        CW_EACH_FUNCTION (function, program)
            CW_EACH_STATEMENT (statement, function)
                changed |= follow(statement);
    }
}

void cw_find_origins(struct cw_program *program)
{
    /* A register that nothing writes would hold back all that is computed from it. */
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function)
            for (uint32_t i = 0; i < statement->token_count; i++) {
                struct cw_name *name = cw_register(&statement->tokens[i]);
                if (name && !name->write_count && !cw_op_is(statement, "mov selp"))
                    widen(name, integer);
            }
    settle(program);
    CW_EACH_FUNCTION (function, program)
        CW_EACH_STATEMENT (statement, function) {
            struct cw_name *frame = starts_array(statement);
            if (frame)
                *CW_APPEND(program->arena, frame->array_starts, frame->array_count) =
                    (uint32_t)cw_operand(statement, 2)->value;
        }
}
