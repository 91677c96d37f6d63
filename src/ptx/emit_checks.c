/* A check's fast path, and what follows if it fails: a closer look, the sampling, and the loop that
 * hands its accesses one by one to the slow path. */
#include "emit.h"
#include "twin_abi.h"

enum {
    FEWEST_FOR_ROUGH_TESTS = 3 /* groups */
};

static bool is_tested_roughly(const struct cw_check *check)
{
    unsigned count = 0;
    for (const struct cw_group *group = check->groups; group; group = group->next)
        count += cw_has_rough_test(group);
    return count >= FEWEST_FOR_ROUGH_TESTS;
}

/* Sets %cw_miss, and %cw_p if there is a miss or the thread is sampled. */
static void write_tests(const struct cw_writer *writer, const struct cw_check *check, bool roughly)
{
    unsigned shift = cw_budget_shift(writer, &writer->function->statements[check->at]);
    cw_print(writer, "setp.ne.u32 %cw_miss, 0, 0;\n");
    if (roughly)
        cw_write_rough_tests(writer, check);
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        if (roughly && cw_has_rough_test(group))
            continue;
        cw_write_test(writer, check, group);
        cw_print(writer, "or.pred %cw_miss, %cw_miss, %cw_out;\n");
    }
    cw_print(writer,
             "and.b32 %cw_word, %cw_budget, %u;\nsetp.ne.or.u32 %cw_p, %cw_word, 0, %cw_miss;\n",
             check->has_global ? 0xffffU << shift : 0);
}

void cw_write_moved(const struct cw_writer *writer, const struct cw_check *check)
{
    for (uint32_t i = check->at; i <= check->last_moved; i++)
        if (writer->function->statements[i].moved_to == check)
            cw_write_instruction(writer, &writer->function->statements[i], check);
}

void cw_write_check(const struct cw_writer *writer, const struct cw_check *check)
{
    cw_write_moved(writer, check);
    write_tests(writer, check, is_tested_roughly(check));
    cw_print(writer, "@%cw_p bra $cw_miss%u;\n$cw_back%u:\n", check->at, check->at);
    cw_write_frequency(writer,
                       writer->function->statements[check->at].is_in_loop ? CW_IN_LOOP : CW_ALWAYS);
}

static void write_refill(const struct cw_writer *writer, const struct cw_check *check,
                         const struct cw_group *group)
{
    cw_write_test(writer, check, group);
    cw_print(writer, "{\n@!%cw_out bra $cw_cached;\nadd.s64 %cw_address, %cw_base, %d;\n",
             group->low);
    cw_write_find(writer, group->first->space == CW_SPACE_GENERIC);
    cw_print(writer,
             "mov.b64 %cw_cached_begin%d, %cw_begin;\nmov.b64 %cw_cached_end%d, %cw_end;\n"
             "$cw_cached:\n}\n",
             group->cache, group->cache);
}

/* Every thread comes here once for each origin that is unknown, so this is kept short. */
static void write_refills(const struct cw_writer *writer, const struct cw_check *check)
{
    uint32_t filled = 0, later = 0; /* a bit for each cache, and for each group */
    unsigned index = 0;
    for (const struct cw_group *group = check->groups; group; group = group->next, index++) {
        if (group->first->limit != CW_LIMIT_TABLE)
            continue;
        if (filled >> group->cache & 1)
            later |= 1U << index;
        else
            write_refill(writer, check, group);
        filled |= 1U << group->cache;
    }
    if (later && is_tested_roughly(check)) {
        write_tests(writer, check, true);
        cw_print(writer, "@!%cw_p bra $cw_back%u;\n", check->at);
    }
    for (const struct cw_group *group = check->groups; later; group = group->next, later >>= 1) {
        if (later & 1)
            write_refill(writer, check, group);
    }
}

/* Sets the slow path's %cw_address and %cw_size for one of the group's accesses. */
static void write_arguments(const struct cw_writer *writer, const struct cw_check *check,
                            const struct cw_group *group)
{
    const struct cw_access *access = group->first;
    if (cw_is_global(access)) {
        cw_write_global_base(writer, check, group);
    } else {
        cw_write_array_base(writer, check, group);
        cw_print(writer, "mov.b64 %cw_base, {%cw_offset, %cw_word};\n");
    }
    if (access->size)
        cw_write_width(writer, check, access);
    else
        cw_print(writer, "mov.u32 %cw_width, -1;\n");
    if (cw_write_condition(writer, check, access))
        cw_print(writer, "selp.b32 %cw_width, %cw_width, 0, %cw_active;\n");
    cw_print(writer,
             "setp.ge.u32 %cw_p, %cw_index, %u;\n@%cw_p mov.b64 %cw_address, %cw_base;\n"
             "@%cw_p mov.b32 %cw_size, %cw_width;\n",
             group == check->groups ? 0 : access->site);
}

void cw_write_miss(const struct cw_writer *writer, const struct cw_check *check)
{
    cw_print(writer, "$cw_miss%u:\n", check->at);
    cw_write_frequency(writer, CW_SELDOM);
    bool tests_again = check->has_cache || is_tested_roughly(check);
    /* A kernel lasts as long as its slowest thread, so one that is only sampled has a short way. */
    if (tests_again)
        cw_print(writer, "@!%cw_miss bra $cw_sample%u;\n", check->at);
    write_refills(writer, check);
    if (tests_again) {
        write_tests(writer, check, false);
        cw_print(writer, "@!%cw_p bra $cw_back%u;\n", check->at);
    }
    if (check->has_global) {
        cw_print(writer, "@%cw_miss bra $cw_examine%u;\n$cw_sample%u:\n", check->at, check->at);
        cw_write_samples(writer, check, "1");
        cw_print(writer, "bra $cw_back%u;\n$cw_examine%u:\n", check->at, check->at);
    }
    cw_print(writer,
             "mov.u32 %cw_index, %u;\n$cw_next%u:\n.pragma \"nounroll\";\n"
             "mov.b64 %cw_address, 0;\nmov.b32 %cw_size, 0;\n",
             check->first_site, check->at);
    unsigned cases = 0;
    for (const struct cw_group *group = check->groups; group; group = group->next) {
        write_arguments(writer, check, group);
        cases |= 1U << group->first->limit;
    }
    cw_print(writer, "mov.u32 %cw_site, %cw_index;\n");
    for (const struct cw_group *group = check->groups; group; group = group->next)
        cw_write_index_test(writer, check, group);
    if (check->has_global) {
        unsigned shift = cw_budget_shift(writer, &writer->function->statements[check->at]);
        cw_print(
            writer,
            "and.b32 %cw_word, %cw_budget, %u;\nsetp.ne.u32 %cw_p, %cw_word, 0;\n"
            "@%cw_p or.b32 %cw_site, %cw_site, %u;\n@%cw_p sub.u32 %cw_budget, %cw_budget, %u;\n",
            0xffffU << shift, CW_SITE_SAMPLED, 1U << shift);
    }
    cw_write_examine(writer, cases);
    if (check->site_count > 1)
        cw_print(writer,
                 "add.u32 %cw_index, %cw_index, 1;\nsetp.lt.u32 %cw_p, %cw_index, %u;\n"
                 "@%cw_p bra $cw_next%u;\n",
                 check->first_site + check->site_count, check->at);
    cw_print(writer, "bra $cw_back%u;\n", check->at);
}

void cw_write_stop(const struct cw_writer *writer, const struct cw_access *stop)
{
    const struct cw_statement *statement = stop->statement;
    if (statement->guard)
        cw_print(writer, "@%s%N bra $cw_goes_on%u;\n", statement->is_negated ? "" : "!",
                 statement->guard->name, stop->site);
    cw_print(writer, "mov.b64 %cw_address, 0;\nmov.u32 %cw_site, %u;\nmov.u32 %cw_size, 1;\n",
             stop->site);
    cw_write_examine(writer, 1 << CW_LIMIT_STOP);
    cw_print(writer, "$cw_goes_on%u:\n", stop->site);
}
