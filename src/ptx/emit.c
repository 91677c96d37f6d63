/* The twin's module, and the frame of each of its functions. */
#include "emit.h"
#include "twin_abi.h"

enum {
    OLDEST_TARGET = 70, /* that can take the address of a kernel's parameter */
    OLDEST_VERSION = 78,
    LARGE_PARAMETERS_VERSION = 81,
    FREQUENCY_VERSION = 90,
    SMALL_PARAMETER_BYTES = 4096,
    SCHEDULED_THREADS = 128, /* a warp for each of a multiprocessor's schedulers */
    /* Calls cost the kernel some registers, but each check that is written out costs the assembler
     * some 30 ms. */
    MAX_INLINED_CHECKS = 100,
    MAX_INLINED_WITH_COLLECTIVES = 600
};

static void write_span(const struct cw_writer *writer, const char *begin, const char *end)
{
    fwrite(begin, 1, (size_t)(end - begin), writer->out);
}

static void write_declaration(const struct cw_writer *writer, const struct cw_name *name)
{
    const struct cw_declaration *declaration = name->declaration;
    const char *begin = declaration->begin;
    if (declaration->space == CW_SPACE_CONSTANT) {
        fputs(".global", writer->out);
        begin += strlen(".const");
    }
    write_span(writer, begin, declaration->type_end);
    cw_print(writer, " %N", name);
    write_span(writer, declaration->name.text + declaration->name.length, declaration->end);
}

static void write_parameters(const struct cw_writer *writer, struct cw_name *const *names,
                             uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ",\n" : "", writer->out);
        write_declaration(writer, names[i]);
    }
}

static void write_kernel_directives(const struct cw_writer *writer)
{
    const struct cw_function *kernel = writer->function;
    uint32_t most = writer->program->moves_registers ? 0 : writer->program->request->max_registers;
    /* The assembler would obey a limit that leaves no room for the kernel's largest block. */
    uint32_t warps = (kernel->max_threads + SCHEDULED_THREADS - 1) / SCHEDULED_THREADS;
    uint32_t fitting = cw_registers_for(warps);
    if (kernel->states_threads && most > fitting)
        most = fitting;
    struct cw_lexer lexer = cw_lex(NULL, kernel->directives, 0);
    while (lexer.token.text < kernel->directives_end) {
        struct cw_token token = cw_take(&lexer);
        int64_t own;
        if (cw_is(&token, ".maxnreg") && cw_integer(&lexer.token, &own)) {
            most = most && most < own ? most : (uint32_t)own;
            cw_take(&lexer);
        } else {
            fprintf(writer->out, "%s%.*s", token.kind == CW_TOKEN_DOTTED ? "\n" : " ",
                    CW_TEXT(&token));
        }
    }
    if (most)
        cw_print(writer, "\n.maxnreg %u", most);
}

static void write_header(const struct cw_writer *writer)
{
    const struct cw_function *function = writer->function;
    bool is_kernel = function == writer->program->kernel;
    bool is_defined = function->name->symbol->is_defined;
    fputs(is_kernel ? ".visible .entry " : is_defined ? ".func " : ".extern .func ", writer->out);
    if (function->result_count) {
        fputc('(', writer->out);
        write_parameters(writer, function->results, function->result_count);
        fputs(") ", writer->out);
    }
    cw_print(writer, "%N(", function->name);
    write_parameters(writer, function->parameters, function->parameter_count);
    const char *comma = function->parameter_count ? ",\n" : "";
    if (is_kernel) {
        cw_print(writer, "%s.param .align 8 .b8 cuwarden_parameter[%u])", comma,
                 (unsigned)(sizeof(struct cw_twin_parameter) +
                            writer->program->pointer_count * sizeof(struct cw_bounds)));
        write_kernel_directives(writer);
        return;
    }
    cw_print(writer, is_defined ? "%s.reg .b64 %cw_context, .reg .b32 %cw_allowance) " : ") ",
             comma);
    write_span(writer, function->directives, function->directives_end);
}

static void write_registers(const struct cw_writer *writer)
{
    const struct cw_function *function = writer->function;
    cw_print(
        writer,
        ".reg .pred %cw_miss, %cw_misaligned, %cw_out, %cw_active, %cw_p;\n"
        ".reg .b32 %cw_budget, %cw_hidden, %cw_site, %cw_index, %cw_size, %cw_word, %cw_offset, "
        "%cw_width;\n"
        ".reg .b64 %cw_address, %cw_base, %cw_begin, %cw_end, %cw_variable<4>;\n");
    CW_EACH_STATEMENT (statement, function) {
        if (statement->kind == CW_DECLARATION && statement->name->kind == CW_NAME_REGISTER) {
            write_declaration(writer, statement->name);
            fputs(";\n", writer->out);
        }
        if (statement->moved_to)
            fprintf(writer->out, ".reg %.*s %%cw_early%d;\n",
                    CW_TEXT(&cw_plain_register(cw_destination(statement))->declaration->type),
                    (int)(statement - function->statements));
        if (statement->access_count && statement->accesses->poison_test_count)
            cw_print(writer, ".reg .b64 %cw_loaded%u;\n", statement->accesses->site);
    }
}

static void write_statement(const struct cw_writer *writer, const struct cw_statement *statement)
{
    const struct cw_loop *loop = statement->loop;
    bool begins_loop = loop && statement == &writer->function->statements[loop->first];
    if (begins_loop)
        cw_write_loop_test(writer, loop);
    if (statement->check)
        cw_write_check(writer, statement->check);
    if (statement->stop)
        cw_write_stop(writer, statement->stop);
    cw_write_poison_before(writer, statement);
    for (uint32_t i = 0; i < statement->repeat_count; i++)
        cw_write_repeat(writer, statement->repeats[i]);
    if (statement->keeps_factors)
        cw_write_factors(writer, statement);
    if (statement->moved_to) {
        const struct cw_name *result = cw_plain_register(cw_destination(statement));
        cw_print(writer, "mov%T %N, %cw_early%d;\n", result, result,
                 (int)(statement - writer->function->statements));
    } else if (statement->kind == CW_INSTRUCTION) {
        cw_write_instruction(writer, statement, NULL);
    } else if (statement->kind == CW_LABEL) {
        cw_print(writer, "%N:\n", statement->name);
    } else if (statement->kind == CW_DIRECTIVE) {
        for (uint32_t i = 0; i < statement->token_count; i++)
            cw_print(writer, "%V ", &statement->tokens[i], NULL);
        fputs(";\n", writer->out);
    } else if (statement->name->kind != CW_NAME_REGISTER && !statement->name->number_in_module) {
        write_declaration(writer, statement->name);
        fputs(";\n", writer->out);
    }
    cw_write_poison_after(writer, statement);
    if (loop && !begins_loop)
        cw_write_unchecked_loop(writer, loop);
}

static void write_function(const struct cw_writer *writer)
{
    write_header(writer);
    fputs("\n{\n", writer->out);
    write_registers(writer);
    cw_write_prologue(writer);
    CW_EACH_STATEMENT (statement, writer->function)
        write_statement(writer, statement);
    fputs("ret;\n", writer->out);
    cw_write_poison_report(writer);
    CW_EACH_STATEMENT (statement, writer->function)
        if (statement->check)
            cw_write_miss(writer, statement->check);
    fputs("}\n", writer->out);
}

/* A cubin runs on a driver that is older than its toolkit, and then its PTX is too new by its
 * number, though seldom by its instructions. */
static unsigned version_of_driver(unsigned driver)
{
    unsigned major = driver / 1000, minor = driver % 1000 / 10;
    if (major < 12)
        return 0;
    /* CUDA 12.6 brought no new version. */
    return (major - 4) * 10 + (minor > 9 ? 9 : minor) - (major == 12 && minor >= 6);
}

static void write_preamble(struct cw_writer *writer, uint32_t parameter_bytes)
{
    const struct cw_unit *newest = writer->program->kernel->name->symbol->unit;
    unsigned version =
        parameter_bytes > SMALL_PARAMETER_BYTES ? LARGE_PARAMETERS_VERSION : OLDEST_VERSION;
    CW_EACH_FUNCTION (function, writer->program) {
        const struct cw_unit *unit = function->name->symbol->unit;
        version = unit->version > version ? unit->version : version;
        newest = unit->target > newest->target ? unit : newest;
    }
    unsigned newest_version = version_of_driver(writer->program->request->driver_version);
    if (newest_version && version > newest_version)
        version = newest_version;
    if (version < FREQUENCY_VERSION && newest_version >= FREQUENCY_VERSION)
        version = FREQUENCY_VERSION;
    writer->version = version;
    writer->target = newest->target < OLDEST_TARGET ? OLDEST_TARGET : newest->target;
    cw_print(writer, ".version %u.%u\n.target ", version / 10, version % 10);
    if (newest->target < OLDEST_TARGET)
        cw_print(writer, "sm_%u", writer->target);
    else
        cw_print(writer, "%V", &newest->target_name, NULL);
    fputs("\n.address_size 64\n", writer->out);
}

void cw_write_frequency(const struct cw_writer *writer, enum cw_frequency frequency)
{
    if (writer->version >= FREQUENCY_VERSION)
        cw_print(writer, ".pragma \"frequency %u\";\n", frequency);
}

static void write_arrays(const struct cw_writer *writer)
{
    for (const struct cw_name *name = writer->program->symbols; name; name = name->hh.next) {
        if (name->kind != CW_NAME_ARRAY && name->kind != CW_NAME_COPY)
            continue;
        fputs(cw_is_dynamic_shared(name) ? ".extern " : "", writer->out);
        write_declaration(writer, name);
        fputs(";\n", writer->out);
    }
    CW_EACH_FUNCTION (function, writer->program)
        CW_EACH_STATEMENT (statement, function)
            if (statement->kind == CW_DECLARATION && statement->name->number_in_module) {
                write_declaration(writer, statement->name);
                fputs(";\n", writer->out);
            }
}

void cw_write_twin(FILE *out, const struct cw_program *program, uint32_t parameter_bytes)
{
    struct cw_writer writer = {.out = out, .program = program};
    writer.inlines =
        program->forbids_calls ||
        program->check_count <=
            (program->has_collectives ? MAX_INLINED_WITH_COLLECTIVES : MAX_INLINED_CHECKS);
    write_preamble(&writer, parameter_bytes);
    write_arrays(&writer);
    if (program->variable_count)
        cw_print(&writer, ".visible .const .align 16 .b8 " CW_TWIN_VARIABLES "[%u];\n",
                 program->variable_count * (unsigned)sizeof(struct cw_bounds));
    for (writer.function = program->kernel->next; writer.function;
         writer.function = writer.function->next) {
        write_header(&writer);
        fputs(";\n", out);
    }
    cw_write_slow_path(&writer);
    for (writer.function = program->kernel; writer.function;
         writer.function = writer.function->next)
        if (writer.function->name->symbol->is_defined)
            write_function(&writer);
}
