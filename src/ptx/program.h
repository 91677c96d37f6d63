/* One kernel and the functions that it reaches, parsed, with what the passes learn of them. */
#pragma once

#include "module.h"

/* What a register may hold, on any path. */
enum cw_origin_kind {
    CW_ORIGIN_UNSET,
    CW_ORIGIN_INTEGER,
    CW_ORIGIN_OPAQUE,    /* an integer or a pointer, such as 64 bits from memory */
    CW_ORIGIN_CANDIDATE, /* 64 bits of a kernel's parameter: a pointer, if nothing else is */
    CW_ORIGIN_ARGUMENT,  /* the same, and surely a pointer */
    CW_ORIGIN_SYMBOL,    /* an address in a variable or an array */
    CW_ORIGIN_UNCHECKED, /* in a parameter, or in another function's frame */
    CW_ORIGIN_POINTER,   /* to one of several things */
    CW_ORIGIN_DISTANCE   /* from one thing to another, or anything computed from that */
};

struct cw_origin {
    enum cw_origin_kind kind;
    uint32_t offset;      /* in the parameter; or of an array in a frame, counted from 1 */
    struct cw_name *name; /* of unknown origins, the register that the value first came to */
};

/* The arguments that a pointer of unknown origin can come from. It tells only if they are two. */
struct cw_choice {
    uint32_t count;
    struct cw_origin among[2];
};

/* Of an integer, or of an address's distance from its symbol or argument. */
struct cw_range {
    bool is_known;
    uint32_t low, high; /* below 2^31 */
};

enum cw_name_kind {
    CW_NAME_REGISTER,
    CW_NAME_LABEL,
    CW_NAME_ARGUMENT,  /* a kernel's parameter */
    CW_NAME_PARAMETER, /* a function's, or one that is passed or returned in a call */
    CW_NAME_ARRAY,     /* in shared or local memory */
    CW_NAME_VARIABLE,  /* of the module, reached through CW_TWIN_VARIABLES */
    CW_NAME_COPY,      /* constant data that the compiler made, of which the twin has its own */
    CW_NAME_FUNCTION
};

struct cw_name {
    enum cw_name_kind kind;
    struct cw_token word;
    const struct cw_declaration *declaration;
    struct cw_symbol *symbol;     /* if the module declares it */
    struct cw_function *function; /* that declares it, or that it names */
    uint32_t scope;               /* 0 is the function's outermost */
    uint32_t index;               /* among arguments, variables or copies; a label's statement */
    uint32_t number_in_module;    /* from 1, of a function's array that the twin declares there */
    uint32_t bits;                /* of a scalar register */
    uint32_t write_count, mention_count;
    int32_t writer; /* the last statement that writes it */
    int32_t settled_at;

    struct cw_origin origin;
    struct cw_choice choice;
    struct cw_range range;
    uint8_t zero_bits;         /* at the low end, in the same sense as `range` */
    bool is_observed;          /* its value reaches memory or a branch, and no select can drop it */
    struct cw_statement *load; /* the first that gives it a value */
    bool accumulates, has_other_source; /* it also gets results of arithmetic; or anything else */
    const struct cw_loop *loop;         /* the last that was looked at, of those that write it */
    int32_t writer_in_loop;
    bool is_computed_with; /* of a shared array: what is loaded from it */
    bool is_induction, is_rehearsed;
    uint32_t *array_starts, array_count; /* of a frame: where its arrays begin */
    UT_hash_handle hh;
};

enum cw_operand_kind {
    CW_OPERAND_OTHER,
    CW_OPERAND_INTEGER,
    CW_OPERAND_WORD,    /* `base`, plus `value` */
    CW_OPERAND_ADDRESS, /* [`base` + `value`]; `base` may be NULL */
    CW_OPERAND_LIST     /* in braces or parentheses */
};

struct cw_operand {
    enum cw_operand_kind kind;
    uint32_t count;
    struct cw_token *tokens;
    const struct cw_token *base;
    int64_t value;
};

enum cw_statement_kind {
    CW_INSTRUCTION,
    CW_LABEL,
    CW_DECLARATION,
    CW_DIRECTIVE
};

/* How a value changes from one round of a loop to the next. */
enum cw_motion {
    CW_STAYS,
    CW_STEPS, /* by the same amount each time */
    CW_MOVES_FREELY
};

/* A .loc line. */
struct cw_location {
    uint64_t key[3]; /* file, line, column */
    struct cw_token function;
    uint64_t function_offset;
    const struct cw_location *caller;
    UT_hash_handle hh;
};

struct cw_statement {
    enum cw_statement_kind kind;
    uint32_t scope, line;
    struct cw_name *name; /* that it declares */
    struct cw_token *tokens, *guard, *opcode;
    struct cw_operand *operands;
    uint32_t token_count, modifier_count, operand_count;
    uint32_t bits;       /* of the last type among its modifiers */
    enum cw_space space; /* the first among them */
    bool is_negated;     /* its guard */
    bool is_float, starts_block, starts_span, starts_loop, is_in_loop;
    uint32_t block;                        /* its first statement */
    const struct cw_statement *skipped_by; /* the branch that decides on its block, within a span */
    bool runs_if_taken;                    /* that branch leads to its block, and not over it */
    const struct cw_location *location;

    struct cw_access *accesses;
    uint32_t access_count;
    struct cw_check *check;    /* that runs just before it */
    struct cw_check *moved_to; /* that computes its result early, for an address */
    struct cw_check *movable_to;
    struct cw_access *stop; /* an assertion or a trap that is reported just before it */
    struct cw_poison_test *poison_tests;
    const struct cw_loop *loop; /* the steady loop that it begins or ends */
    enum cw_motion motion;
    struct cw_statement **repeats; /* that run again just before it, to be fused with it */
    uint32_t repeat_count;
    uint32_t hidden_mask; /* of an `and`: its constant, if the assembler must not see it */
    bool keeps_factors;   /* for such a repeat */
};

struct cw_scope {
    uint32_t parent, depth, first_statement;
    struct cw_name *names;
};

struct cw_function {
    struct cw_name *name;
    struct cw_name **parameters, **results;
    uint32_t parameter_count, result_count;
    const char *directives, *directives_end; /* between its parameters and its body */
    uint32_t max_threads;                    /* in a block */
    struct cw_statement *statements;
    uint32_t statement_count;
    struct cw_scope *scopes;
    uint32_t scope_count;
    struct cw_name **caches; /* the origins whose last block from the table is remembered */
    uint32_t cache_count, site_count;
    uint32_t calls_left; /* for the search for recursion */
    bool states_threads; /* so `max_threads` is its own limit, and not the device's */
    bool tests_poison;
    struct cw_function *next;
};

struct cw_program {
    struct cw_arena *arena;
    struct cw_ptx_module *module;
    const struct cw_ptx_request *request;
    struct cw_function *kernel, *last_function; /* a list that starts with the kernel */
    struct cw_name *symbols;                    /* of the module, that are used */
    uint32_t statement_count, variable_count, copy_count, moved_array_count;
    struct cw_access **sites;
    struct cw_origin *pointers;
    uint32_t site_count, pointer_count;
    bool has_fences, partial, needs_table, has_choices;
    uint32_t check_count;
    bool reads_environment; /* where a cooperative launch has the address of its barrier */
    bool has_collectives; /* after a call the assembler no longer counts on a warp's convergence */
    bool moves_registers; /* between warps, so it counts on the number that it starts with */
    bool forbids_calls;   /* one would slow its tensor cores, or upset its budget of registers */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare their first argument */
#define CW_EACH_FUNCTION(function, program) \
    for (struct cw_function *function = (program)->kernel; function; function = function->next)
#define CW_EACH_STATEMENT(statement, function)                    \
    for (struct cw_statement *statement = (function)->statements; \
         statement < (function)->statements + (function)->statement_count; statement++)
#define CW_EACH_TOKEN(token, operand)                                                              \
    for (struct cw_token *token = (operand)->tokens; token < (operand)->tokens + (operand)->count; \
         token++)

/* NOLINTEND(bugprone-macro-parentheses) */

/* parser.c */
void cw_parse_function(struct cw_program *program, struct cw_function *function);

/* statement.c */
void cw_parse_instruction(struct cw_lexer *lexer, struct cw_statement *statement);
/* These take lists, as cw_is_among does. */
bool cw_op_is(const struct cw_statement *statement, const char *opcodes);
bool cw_has(const struct cw_statement *statement, const char *modifiers);
/* An empty one if there are fewer. */
const struct cw_operand *cw_operand(const struct cw_statement *statement, uint32_t index);
/* The registers that it writes. */
const struct cw_operand *cw_destination(const struct cw_statement *statement);
struct cw_name *cw_register(const struct cw_token *token);
/* The register that is the whole operand, or NULL. */
struct cw_name *cw_plain_register(const struct cw_operand *operand);
struct cw_name *cw_base_name(const struct cw_operand *operand);
/* Whether it is a special register or a constant that keeps its value for a thread. */
bool cw_is_constant_word(const struct cw_token *word);
/* Whether it only computes one integer or predicate, and so may be moved or repeated. */
bool cw_is_integer_arithmetic(const struct cw_statement *statement);
/* Whether a thread can go on from this instruction to the statement after it. */
bool cw_falls_through(const struct cw_statement *instruction);
/* Of a call. */
struct cw_name *cw_callee(const struct cw_statement *call);
const struct cw_operand *cw_call_arguments(const struct cw_statement *call);
struct cw_name *cw_list_item(const struct cw_operand *list, uint32_t index);
/* The statement that writes a register, if only one does. */
const struct cw_statement *cw_only_writer(const struct cw_name *name);

/* program.c */
void cw_load_program(struct cw_program *program, struct cw_symbol *kernel);
struct cw_name *cw_module_name(struct cw_program *program, struct cw_unit *unit,
                               const struct cw_token *word);
bool cw_is_dynamic_shared(const struct cw_name *name);

/* flow.c, origins.c, choices.c, ranges.c */
void cw_find_flow(struct cw_arena *arena, struct cw_function *function);
void cw_find_origins(struct cw_program *program);
struct cw_origin cw_origin_of(const struct cw_operand *operand);
/* Of the value that a load gives the register in this place of its list. */
struct cw_origin cw_loaded_origin(const struct cw_statement *load, uint32_t lane);
bool cw_is_argument(struct cw_origin origin);
bool cw_is_in_array(struct cw_origin origin);
bool cw_same_origin(struct cw_origin a, struct cw_origin b);
void cw_find_choices(struct cw_program *program);
void cw_find_ranges(struct cw_program *program);
