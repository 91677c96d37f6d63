/* Usage: make_twins [-p] [-a] [-d DRIVER] [-r REGISTERS] TARGET FOLDER IMAGE... < kernels
 * Writes the twin of the Nth kernel to FOLDER/N.ptx, and prints its facts as a line of JSON. */
#include <glib.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ptx/ptx.h"

static json_t *describe_failure(const struct cw_ptx_failure *failure)
{
    static const char *const problems[] = {"ok",        "absent",      "damaged",
                                           "too large", "unsupported", "parameters"};
    return json_pack("{ssss}", "problem", problems[failure->problem], "detail", failure->detail);
}

static json_t *describe_site(const struct cw_ptx_site *site)
{
    static const char *const actions[] = {"read", "write", "atomic", "assert", "trap"};
    static const char *const origins[] = {"unknown", "pointer", "variable",
                                          "shared",  "dynamic", "local"};
    json_t *frames = json_array();
    for (const struct cw_ptx_frame *at = site->frames; at < site->frames + site->frame_count; at++)
        json_array_append_new(frames, json_pack("[s?s?i]", at->function, at->file, at->line));
    return json_pack(
        "{sssssisisisbsbss?ss?sosisisisb}", "action", actions[site->action], "origin",
        origins[site->origin], "index", site->index, "width", site->width, "alignment",
        site->alignment, "synchronizes", site->synchronizes, "takes_int32", site->takes_int32,
        "array", site->array, "assertion", site->assertion, "frames", frames, "address_line",
        site->address_frame_count ? site->address_frames->line : 0, "index_site", site->index_site,
        "alternative", site->alternative, "is_first_read", site->is_first_read);
}

static json_t *describe(const struct cw_ptx_twin *twin)
{
    json_t *parameters = json_array(), *pointers = json_array();
    json_t *variables = json_array(), *sites = json_array();
    for (uint32_t i = 0; i < twin->parameter_count; i++)
        json_array_append_new(
            parameters, json_pack("[ii]", twin->parameters[i].offset, twin->parameters[i].bytes));
    for (uint32_t i = 0; i < twin->pointer_count; i++)
        json_array_append_new(
            pointers, json_pack("[ii]", twin->pointers[i].argument, twin->pointers[i].offset));
    for (uint32_t i = 0; i < twin->variable_count; i++)
        json_array_append_new(variables, json_pack("[sI]", twin->variables[i].symbol,
                                                   (json_int_t)twin->variables[i].bytes));
    for (uint32_t i = 0; i < twin->site_count; i++)
        json_array_append_new(sites, describe_site(&twin->sites[i]));
    return json_pack("{sosososo sbsbsbsb}", "parameters", parameters, "pointers", pointers,
                     "variables", variables, "sites", sites, "needs_table", twin->needs_table,
                     "has_fences", twin->has_fences, "has_heap", twin->has_heap, "partial",
                     twin->partial);
}

static struct cw_ptx_module *open_files(char **paths, int count, unsigned target,
                                        struct cw_ptx_failure *failure)
{
    struct cw_ptx_image *images = g_new(struct cw_ptx_image, count);
    for (int i = 0; i < count; i++) {
        char *bytes;
        if (!g_file_get_contents(paths[i], &bytes, &images[i].size, NULL))
            exit(2);
        images[i].bytes = bytes;
    }
    struct cw_ptx_module *module = cuwarden_ptx.open(images, (size_t)count, target, failure);
    for (int i = 0; i < count; i++)
        g_free((void *)images[i].bytes);
    g_free(images);
    return module;
}

int main(int argc, char **argv)
{
    struct cw_ptx_request request = {.driver_version = 13000};
    for (int option; (option = getopt(argc, argv, "pad:r:")) != -1;)
        if (option == 'p')
            request.finds_poison = true;
        else if (option == 'a')
            request.has_aligned_variables = true;
        else if (option == 'd')
            request.driver_version = (unsigned)strtoul(optarg, NULL, 10);
        else
            request.max_registers = (uint32_t)strtoul(optarg, NULL, 10);
    struct cw_ptx_failure failure;
    struct cw_ptx_module *module = open_files(argv + optind + 2, argc - optind - 2,
                                              (unsigned)strtoul(argv[optind], NULL, 10), &failure);
    char *line = NULL;
    size_t room;
    for (int number = 0; getline(&line, &room, stdin) > 0; number++) {
        request.kernel = g_strchomp(line);
        struct cw_ptx_twin *twin =
            module ? cuwarden_ptx.make_twin(module, &request, &failure) : NULL;
        json_t *facts = twin ? describe(twin) : describe_failure(&failure);
        g_autofree char *path = g_strdup_printf("%s/%d.ptx", argv[optind + 1], number);
        if (twin && !g_file_set_contents(path, twin->text, -1, NULL))
            exit(2);
        json_dumpf(facts, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(facts);
        cuwarden_ptx.free_twin(twin);
    }
    free(line);
    cuwarden_ptx.close(module);
    return 0;
}
