/* What the host needs in order to launch a twin and to explain its reports. */
#include "plan.h"
#include "twin_abi.h"

enum {
    MAX_PARAMETER_BYTES = 32764,
    MAX_ADDRESS_STEPS = 4
};

/* Sites share their strings. */
struct kept_text {
    uint64_t key[2];
    const char *text;
    UT_hash_handle hh;
};

struct describer {
    struct cw_program *program;
    struct cw_arena *to;
    struct kept_text *kept;
};

enum form {
    PLAIN,
    SPELLED /* as a list of numbers */
};

static const char *keep(struct describer *describer, enum form form, const char *source,
                        size_t number)
{
    if (!source)
        return NULL;
    struct cw_arena *arena = describer->program->arena;
    struct kept_text *kept;
    uint64_t key[] = {(uintptr_t)source, number};
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is hashed by bytes */
    HASH_FIND(hh, describer->kept, key, sizeof key, kept);
    if (!kept) {
        kept = CW_NEW(arena, struct kept_text);
        memcpy(kept->key, key, sizeof key);
        kept->text = form == SPELLED ? cw_spell(describer->to, source, number)
                                     : cw_copy_text(describer->to, source, number);
        HASH_ADD(hh, describer->kept, key, sizeof key, kept);
    }
    return kept->text;
}

static const char *keep_string(struct describer *describer, const char *text)
{
    return text ? keep(describer, PLAIN, text, strlen(text)) : NULL;
}

static const char *keep_name(struct describer *describer, const struct cw_name *name)
{
    return keep(describer, PLAIN, name->word.text, name->word.length);
}

static uint32_t frames_from_text(struct describer *describer, struct cw_unit *unit,
                                 const struct cw_location *location, struct cw_ptx_frame *frames)
{
    uint32_t count = 0;
    for (; location && count < CW_PTX_MAX_DEPTH; location = location->caller) {
        const char *function =
            location->function.length
                ? cw_debug_string(describer->program->module, unit, &location->function)
                : NULL;
        frames[count++] = (struct cw_ptx_frame){
            .function = keep(describer, SPELLED, function, location->function_offset),
            .file = keep_string(describer, cw_file_path(unit, location->key[0])),
            .line = (uint32_t)location->key[1]};
    }
    return count;
}

/* The assembler may have merged the instruction with another. Its neighbours have the same place in
 * the source as far as no empty line shows where a .loc was. */
static uint32_t frames_from_cubin(struct describer *describer, const struct cw_function *function,
                                  const struct cw_statement *statement, struct cw_ptx_frame *frames)
{
    struct cw_ptx_module *module = describer->program->module;
    struct cw_unit *unit = function->name->symbol->unit;
    const struct cw_statement *first = statement, *last = first;
    uint32_t count = cw_cubin_frames(module, unit, first->line, last->line, frames);
    if (!count) {
        for (int i = 0; i < 64 && first > function->statements && first[-1].line + 1 >= first->line;
             i++)
            first--;
        for (int i = 0; i < 64 && last + 1 < function->statements + function->statement_count &&
                        last[1].line <= last->line + 1;
             i++)
            last++;
        count = cw_cubin_frames(module, unit, first->line, last->line, frames);
    }
    for (uint32_t i = 0; i < count; i++) {
        frames[i].function = keep_string(describer, frames[i].function);
        frames[i].file = keep_string(describer, frames[i].file);
    }
    return count;
}

static const char *text_argument(struct describer *describer, const struct cw_statement *call,
                                 uint32_t index)
{
    const struct cw_name *argument = cw_list_item(cw_call_arguments(call), index);
    if (!argument || argument->origin.kind != CW_ORIGIN_SYMBOL)
        return NULL;
    return keep(describer, SPELLED, argument->origin.name->declaration->initializer, 0);
}

/* An assertion says where it is, even without line information. */
static void describe_assertion(struct describer *describer, const struct cw_statement *call,
                               struct cw_ptx_site *site, struct cw_ptx_frame *frame)
{
    site->assertion = text_argument(describer, call, 0);
    const struct cw_statement *store = cw_only_writer(cw_list_item(cw_call_arguments(call), 2));
    const char *file = text_argument(describer, call, 1);
    if (frame->line || !store || !file)
        return;
    const struct cw_operand *line = cw_operand(store, 1);
    const struct cw_name *holder = cw_plain_register(line);
    frame->file = file;
    if (line->kind == CW_OPERAND_INTEGER)
        frame->line = (uint32_t)line->value;
    else if (holder && holder->range.is_known && holder->range.low == holder->range.high)
        frame->line = holder->range.low;
}

static struct cw_ptx_frame *find_frames(struct describer *describer,
                                        const struct cw_function *function,
                                        const struct cw_statement *statement, uint32_t *count)
{
    struct cw_unit *unit = function->name->symbol->unit;
    struct cw_ptx_frame found[CW_PTX_MAX_DEPTH];
    found[0] = (struct cw_ptx_frame){0};
    *count = unit->cubin ? frames_from_cubin(describer, function, statement, found)
                         : frames_from_text(describer, unit, statement->location, found);
    *count += !*count;
    if (!found[*count - 1].function)
        found[*count - 1].function = keep_name(describer, function->name);
    return memcpy(cw_allocate(describer->to, *count, sizeof *found), found, *count * sizeof *found);
}

/* The statement that gave this one its pointer. */
static const struct cw_statement *earlier_step(const struct cw_statement *statement,
                                               struct cw_origin origin)
{
    for (uint32_t i = 1; i < statement->operand_count; i++) {
        const struct cw_name *source = cw_plain_register(&statement->operands[i]);
        if (source && cw_same_origin(source->origin, origin))
            return cw_only_writer(source);
    }
    return NULL;
}

static void describe_place(struct describer *describer, const struct cw_access *access,
                           struct cw_ptx_site *site)
{
    struct cw_ptx_frame *frames =
        find_frames(describer, access->function, access->statement, &site->frame_count);
    site->frames = frames;
    if (access->action == CW_PTX_ASSERT)
        describe_assertion(describer, access->statement, site, frames);
    /* What a compiler adds, such as the loop of a memcpy, has no line. Its pointer still has. */
    const struct cw_name *address = access->address ? cw_register(access->address->base) : NULL;
    const struct cw_statement *computation = address ? cw_only_writer(address) : NULL;
    for (int steps = 0; computation && steps < MAX_ADDRESS_STEPS; steps++) {
        site->address_frames =
            find_frames(describer, access->function, computation, &site->address_frame_count);
        if (site->address_frames->line)
            return;
        site->address_frame_count = 0;
        computation = frames->line ? NULL : earlier_step(computation, address->origin);
    }
}

static struct cw_ptx_site describe_site(struct describer *describer, const struct cw_access *access)
{
    static const enum cw_ptx_origin origins[] = {
        [CW_LIMIT_POINTER] = CW_FROM_POINTER,   [CW_LIMIT_VARIABLE] = CW_FROM_VARIABLE,
        [CW_LIMIT_ARRAY] = CW_FROM_SHARED,      [CW_LIMIT_DYNAMIC_SHARED] = CW_FROM_DYNAMIC_SHARED,
        [CW_LIMIT_ALL_SHARED] = CW_FROM_SHARED, [CW_LIMIT_STOP] = CW_FROM_UNKNOWN};
    bool is_atomic = access->action == CW_PTX_ATOMIC;
    struct cw_ptx_site site = {
        .action = access->action,
        .origin = origins[access->limit],
        .index = cw_is_global(access) ? access->extent : 0,
        .alternative = access->alternative,
        .width = access->size ? 0 : access->width,
        .alignment = access->alignment,
        .is_generic = access->space == CW_SPACE_GENERIC,
        .spares_bytes = is_atomic && !access->statement->is_float &&
                        cw_has(access->statement, ".cas .and .or .xor .add"),
        .swaps = is_atomic && cw_has(access->statement, ".cas"),
        .finds_poison = access->is_probed || access->poison_test_count,
        .takes_int32 = access->takes_int32,
        .is_first_read = access->is_first_read,
        .index_site =
            access->group && access->group->index ? access->group->index_fetch->site + 1 : 0,
        .base_site = cw_is_sampled_by_base(access) ? access->group->first->site + 1 : 0,
        .offset = access->offset,
        .synchronizes = cw_has(access->statement, ".volatile .acquire .release .acq_rel .relaxed")};
    if (access->limit == CW_LIMIT_ARRAY &&
        access->origin.name->declaration->space == CW_SPACE_LOCAL)
        site.origin = CW_FROM_LOCAL;
    else if (access->limit == CW_LIMIT_ARRAY || access->limit == CW_LIMIT_DYNAMIC_SHARED)
        site.array = keep_name(describer, access->origin.name);
    describe_place(describer, access, &site);
    return site;
}

static void describe_parameters(struct cw_program *program, struct cw_arena *to,
                                struct cw_ptx_twin *twin)
{
    const struct cw_function *kernel = program->kernel;
    twin->parameter_count = kernel->parameter_count + 1;
    struct cw_ptx_parameter *parameters =
        cw_allocate(to, twin->parameter_count, sizeof *parameters);
    const struct cw_declaration own = {.alignment = 8,
                                       .bytes = sizeof(struct cw_twin_parameter) +
                                                program->pointer_count * sizeof(struct cw_bounds)};
    uint64_t end = 0;
    for (uint32_t i = 0; i < twin->parameter_count; i++) {
        const struct cw_declaration *declared =
            i < kernel->parameter_count ? kernel->parameters[i]->declaration : &own;
        if (!declared->alignment)
            cw_fail(program->arena, CW_PTX_UNSUPPORTED, "a parameter of type %.*s",
                    CW_TEXT(&declared->type));
        end += (declared->alignment - end % declared->alignment) % declared->alignment;
        parameters[i] = (struct cw_ptx_parameter){(uint32_t)end, (uint32_t)declared->bytes};
        if ((end += declared->bytes) > MAX_PARAMETER_BYTES)
            cw_fail(program->arena, CW_PTX_PARAMETERS, "more than %d bytes of parameters",
                    MAX_PARAMETER_BYTES);
    }
    twin->parameters = parameters;
}

void cw_describe_twin(struct cw_program *program, struct cw_arena *to, struct cw_ptx_twin *twin)
{
    struct describer describer = {.program = program, .to = to};
    struct cw_ptx_pointer *pointers = cw_allocate(to, program->pointer_count, sizeof *pointers);
    struct cw_ptx_variable *variables = cw_allocate(to, program->variable_count, sizeof *variables);
    struct cw_ptx_site *sites = cw_allocate(to, program->site_count, sizeof *sites);
    *twin = (struct cw_ptx_twin){.pointers = pointers,
                                 .variables = variables,
                                 .sites = sites,
                                 .pointer_count = program->pointer_count,
                                 .variable_count = program->variable_count,
                                 .site_count = program->site_count,
                                 .needs_table = program->needs_table,
                                 .has_fences = program->has_fences,
                                 .has_heap = program->module->uses_heap,
                                 .partial = program->partial};
    describe_parameters(program, to, twin);
    for (uint32_t i = 0; i < program->pointer_count; i++)
        pointers[i] =
            (struct cw_ptx_pointer){program->pointers[i].name->index, program->pointers[i].offset};
    for (const struct cw_name *name = program->symbols; name; name = name->hh.next)
        if (name->kind == CW_NAME_VARIABLE)
            variables[name->index] =
                (struct cw_ptx_variable){keep_name(&describer, name), name->declaration->bytes};
    for (uint32_t i = 0; i < program->site_count; i++) {
        const struct cw_access *access = program->sites[i];
        sites[i] = describe_site(&describer, access);
        twin->has_loops |= cw_is_global(access) &&
                           (access->statement->is_in_loop || access->function != program->kernel);
    }
}
