/* Writes a twin's text. Nothing here allocates from an arena, or fails.
 *
 * Scopes are flattened, so that a check can name any register and the slow path can return to any
 * label. All that a twin adds has a name that starts with %cw, $cw or cuwarden_. */
#pragma once

#include <stdio.h>

#include "plan.h"

struct cw_writer {
    FILE *out;
    const struct cw_program *program;
    const struct cw_function *function;
    unsigned target;
};

/* Flags beside a site's number, for the slow path. */
#define CW_SITE_SAMPLED 0x80000000U
#define CW_SITE_POISONED 0x40000000U

/* What newer devices keep for themselves at the start of a block's shared memory. */
enum {
    CW_RESERVED_SHARED_BYTES = 1024
};

/* emit.c */
void cw_write_twin(FILE *out, const struct cw_program *program, uint32_t parameter_bytes);

/* emit_statement.c. Like printf, with %d, %u, %s and these:
 *   %N  a name
 *   %V  a token and a check: the token's value at that check
 *   %A  an access: the guard of its instruction, if any
 * Any other % stands for itself. */
void cw_print(const struct cw_writer *writer, const char *format, ...);
/* As it stands, or for the check to which it is moved. */
void cw_write_instruction(const struct cw_writer *writer, const struct cw_statement *statement,
                          const struct cw_check *check);

void cw_write_factors(const struct cw_writer *writer, const struct cw_statement *product);
void cw_write_repeat(const struct cw_writer *writer, const struct cw_statement *statement);

/* emit_checks.c */
void cw_write_check(const struct cw_writer *writer, const struct cw_check *check);
void cw_write_miss(const struct cw_writer *writer, const struct cw_check *check);
void cw_write_stop(const struct cw_writer *writer, const struct cw_access *stop);

/* emit_sampling.c */
void cw_write_prologue(const struct cw_writer *writer);
/* Where in %cw_budget the count for this statement is. */
unsigned cw_budget_shift(const struct cw_writer *writer, const struct cw_statement *statement);
void cw_write_poison_before(const struct cw_writer *writer, const struct cw_statement *statement);
void cw_write_poison_after(const struct cw_writer *writer, const struct cw_statement *statement);
void cw_write_poison_report(const struct cw_writer *writer);

/* slow_path.c */
void cw_write_slow_path(const struct cw_writer *writer);
/* From %cw_address, to %cw_begin and %cw_end. */
void cw_write_find(const struct cw_writer *writer, bool is_generic);
/* Takes %cw_address, %cw_site and %cw_size. `cases` has a bit for each cw_limit that may occur. */
void cw_write_examine(const struct cw_writer *writer, unsigned cases);
/* From the twin's own parameter. */
void cw_load_parameter(const struct cw_writer *writer, unsigned bits, const char *to,
                       unsigned offset);

enum {
    CW_CASES_GLOBAL = 1 << CW_LIMIT_POINTER | 1 << CW_LIMIT_VARIABLE | 1 << CW_LIMIT_TABLE,
    CW_CASES_ARRAY = 1 << CW_LIMIT_ARRAY | 1 << CW_LIMIT_DYNAMIC_SHARED | 1 << CW_LIMIT_ALL_SHARED,
    CW_CASE_POISON = 2 << CW_LIMIT_STOP
};
