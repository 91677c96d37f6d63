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
    unsigned target, version; /* as 90, for sm_90 and for PTX 9.0 */
    bool inlines;             /* the slow path is written out at each use */
};

#define CW_AT(type, field) ((unsigned)offsetof(struct cw_##type, field))

/* Flags beside a site's number, for the slow path. */
#define CW_SITE_SAMPLED 0x80000000U
#define CW_SITE_POISONED 0x40000000U
#define CW_SITE_POISONED_INDEX 0x20000000U

/* What newer devices keep for themselves at the start of a block's shared memory. */
enum {
    CW_RESERVED_SHARED_BYTES = 1024
};

enum cw_frequency {
    CW_SELDOM = 1,
    CW_ALWAYS = 1 << 10,
    CW_IN_LOOP = 1 << 14
};

/* emit.c */
void cw_write_twin(FILE *out, const struct cw_program *program, uint32_t parameter_bytes);
/* After a label. The assembler moves rare code out of the way, and spills registers there. */
void cw_write_frequency(const struct cw_writer *writer, enum cw_frequency frequency);

/* emit_statement.c. Like printf, with %d, %u, %s and these:
 *   %N  a name
 *   %T  a register: the type with which it can be copied
 *   %V  a token and a check: the token's value at that check
 *   %G  a statement: its guard, if any
 * Any other % stands for itself. */
void cw_print(const struct cw_writer *writer, const char *format, ...);
/* As it stands, or for the check to which it is moved. */
void cw_write_instruction(const struct cw_writer *writer, const struct cw_statement *statement,
                          const struct cw_check *check);

/* Sets %cw_hidden to a zero that the assembler cannot know of. */
void cw_write_hidden_zero(const struct cw_writer *writer);
void cw_write_factors(const struct cw_writer *writer, const struct cw_statement *product);
void cw_write_repeat(const struct cw_writer *writer, const struct cw_statement *statement);

/* emit_bounds.c. Sets %cw_out, and leaves the address in %cw_base, or in an array the offset in
 * %cw_offset. */
void cw_write_test(const struct cw_writer *writer, const struct cw_check *check,
                   const struct cw_group *group);
/* A third of the work, for many groups at once. It adds to %cw_miss, also for some accesses that
 * are within bounds or are not made. */
void cw_write_rough_tests(const struct cw_writer *writer, const struct cw_check *check);
bool cw_has_rough_test(const struct cw_group *group);
/* Sets %cw_active and returns true, if the access is made only under some condition. */
bool cw_write_condition(const struct cw_writer *writer, const struct cw_check *check,
                        const struct cw_access *access);
/* Sets %cw_width, for an access that has a `size`. */
void cw_write_width(const struct cw_writer *writer, const struct cw_check *check,
                    const struct cw_access *access);
/* Sets %cw_base. */
void cw_write_global_base(const struct cw_writer *writer, const struct cw_check *check,
                          const struct cw_group *group);
/* Sets %cw_word to the low half of the base, and %cw_offset to its distance from the array. */
void cw_write_array_base(const struct cw_writer *writer, const struct cw_check *check,
                         const struct cw_group *group);

/* emit_checks.c */
void cw_write_check(const struct cw_writer *writer, const struct cw_check *check);
void cw_write_moved(const struct cw_writer *writer, const struct cw_check *check);
void cw_write_miss(const struct cw_writer *writer, const struct cw_check *check);
void cw_write_stop(const struct cw_writer *writer, const struct cw_access *stop);

/* emit_loops.c */
void cw_write_loop_test(const struct cw_writer *writer, const struct cw_loop *loop);
void cw_write_unchecked_loop(const struct cw_writer *writer, const struct cw_loop *loop);

/* emit_sampling.c */
void cw_write_prologue(const struct cw_writer *writer);
/* Where in %cw_budget the count for this statement is. */
unsigned cw_budget_shift(const struct cw_writer *writer, const struct cw_statement *statement);
/* Records accesses that are within bounds, each as if it were made so many `times`. */
void cw_write_samples(const struct cw_writer *writer, const struct cw_check *check,
                      const char *times);

/* emit_poison.c */
void cw_write_poison_prologue(const struct cw_writer *writer);
void cw_write_poison_before(const struct cw_writer *writer, const struct cw_statement *statement);
void cw_write_poison_after(const struct cw_writer *writer, const struct cw_statement *statement);
/* In a check's slow path: flags %cw_site if it is the group's, and its index is the poison. */
void cw_write_index_test(const struct cw_writer *writer, const struct cw_check *check,
                         const struct cw_group *group);
void cw_write_poison_report(const struct cw_writer *writer);

/* emit_lookup.c. From %cw_address, to %cw_begin and %cw_end. */
void cw_write_find(const struct cw_writer *writer, bool is_generic);

/* emit_report.c. Sets %cw_begin to the record of %cw_site. */
void cw_write_record(const struct cw_writer *writer);
/* Adds %cw_address and %cw_size to the cw_reach that is so far from %cw_begin. */
void cw_write_reach(const struct cw_writer *writer, unsigned offset, const char *times);
/* Takes %cwe_miss and %cwe_extent as well. */
void cw_write_report(const struct cw_writer *writer);

/* emit_slow_path.c */
void cw_write_slow_path(const struct cw_writer *writer);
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
