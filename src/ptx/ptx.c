/* The library's entry points, and the order of the passes. */
#include <stdlib.h>

#include "emit.h"

struct owned_twin {
    struct cw_ptx_twin twin;
    struct cw_arena arena;
    char *text;
};

static void *out_of_memory(struct cw_ptx_failure *failure)
{
    *failure = (struct cw_ptx_failure){CW_PTX_TOO_LARGE, "out of memory"};
    return NULL;
}

static void close_module(struct cw_ptx_module *module)
{
    if (module)
        cw_arena_free(&module->arena);
    free(module);
}

static bool read_images(struct cw_ptx_module *module, const struct cw_ptx_image *images,
                        size_t count, unsigned target, struct cw_escape *escape)
{
    module->arena.escape = escape;
    if (setjmp(escape->jump))
        return false;
    for (size_t i = 0; i < count; i++)
        cw_read_image(module, images[i], target);
    if (!module->units)
        cw_fail(&module->arena, CW_PTX_ABSENT, "no PTX for compute_%u", target);
    return true;
}

static struct cw_ptx_module *open_module(const struct cw_ptx_image *images, size_t count,
                                         unsigned target, struct cw_ptx_failure *failure)
{
    *failure = (struct cw_ptx_failure){0};
    struct cw_ptx_module *module = calloc(1, sizeof *module);
    if (!module)
        return out_of_memory(failure);
    struct cw_escape escape = {.failure = failure};
    bool was_read = read_images(module, images, count, target, &escape);
    module->arena.escape = NULL;
    if (was_read)
        return module;
    close_module(module);
    return NULL;
}

static void free_twin(struct cw_ptx_twin *twin)
{
    struct owned_twin *owned = (struct owned_twin *)twin;
    if (!owned)
        return;
    cw_arena_free(&owned->arena);
    free(owned->text);
    free(owned);
}

static void write_text(struct cw_program *program, struct owned_twin *owned)
{
    size_t length;
    FILE *out = open_memstream(&owned->text, &length);
    if (!out)
        cw_fail(program->arena, CW_PTX_TOO_LARGE, "out of memory");
    const struct cw_ptx_parameter *last = &owned->twin.parameters[owned->twin.parameter_count - 1];
    cw_write_twin(out, program, last->offset + last->bytes);
    bool failed = ferror(out);
    if (fclose(out) || failed)
        cw_fail(program->arena, CW_PTX_TOO_LARGE, "out of memory");
    owned->twin.text = owned->text;
}

static bool run_passes(struct cw_program *program, struct owned_twin *owned)
{
    if (setjmp(program->arena->escape->jump))
        return false;
    struct cw_symbol *kernel = cw_find_kernel(program->module, program->request->kernel);
    if (!kernel)
        cw_fail(program->arena, CW_PTX_ABSENT, "its module's PTX lacks this kernel");
    cw_load_program(program, kernel);
    cw_find_origins(program);
    cw_find_choices(program);
    cw_find_ranges(program);
    cw_find_accesses(program);
    cw_plan_checks(program);
    cw_find_steady_loops(program);
    cw_hide_ballot_masks(program);
    cw_keep_contractions(program);
    if (program->request->finds_poison)
        cw_plan_poison_tests(program);
    cw_find_first_reads(program);
    cw_describe_twin(program, &owned->arena, &owned->twin);
    write_text(program, owned);
    return true;
}

static struct cw_ptx_twin *make_twin(struct cw_ptx_module *module,
                                     const struct cw_ptx_request *request,
                                     struct cw_ptx_failure *failure)
{
    *failure = (struct cw_ptx_failure){0};
    struct owned_twin *owned = calloc(1, sizeof *owned);
    if (!owned)
        return out_of_memory(failure);
    struct cw_escape escape = {.failure = failure};
    struct cw_arena scratch = {.escape = &escape};
    struct cw_program program = {.arena = &scratch, .module = module, .request = request};
    module->arena.escape = owned->arena.escape = &escape;
    bool was_made = run_passes(&program, owned);
    module->arena.escape = owned->arena.escape = NULL;
    cw_arena_free(&scratch);
    if (was_made)
        return &owned->twin;
    free_twin(&owned->twin);
    return NULL;
}

__attribute__((visibility("default"))) const struct cw_ptx_library cuwarden_ptx = {
    cw_image_size, open_module, close_module, make_twin, free_twin};
