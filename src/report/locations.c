#include "report/locations.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/table.h"
#include "report/patterns.h"

struct cw_kept_text {
    UT_hash_handle hh;
    char text[];
};

struct address {
    uint64_t offset;
    struct cw_frame *frames;
    size_t count;
    UT_hash_handle hh;
};

struct cw_known_module {
    const char *path, *build_id;
    struct cw_binary *binary; /* NULL if it is gone or has changed */
    const char *trouble;      /* why, until that is told */
    struct address *addresses;
    struct cw_known_module *next;
};

const char *cw_locations_keep(struct cw_locations *locations, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strlen(text);
    struct cw_kept_text *kept;
    HASH_FIND(hh, locations->texts, text, length, kept);
    if (kept || !(kept = malloc(sizeof *kept + length + 1)))
        return kept ? kept->text : NULL;
    memcpy(kept->text, text, length + 1);
    HASH_ADD_KEYPTR(hh, locations->texts, kept->text, length, kept);
    return kept->text;
}

static void note(const struct cw_locations *locations, const char *subject, const char *rest)
{
    char text[PATH_MAX + 256];
    snprintf(text, sizeof text, "%s %s", subject, rest);
    if (locations->config.note)
        locations->config.note(locations->config.data, text);
}

/* The path serves while it can, since a separate debug file is looked for beside it. */
static const char *file_of(const struct cw_module *module)
{
    struct stat named, loaded;
    if (!module->loaded || stat(module->loaded, &loaded) != 0)
        return module->path;
    bool same = !stat(module->path, &named) && named.st_dev == loaded.st_dev &&
                named.st_ino == loaded.st_ino;
    return same ? module->path : module->loaded;
}

static void open_binary(struct cw_locations *locations, struct cw_known_module *module,
                        const char *path)
{
    const struct cw_debuginfo *debuginfo = locations->config.debuginfo();
    if (!debuginfo) {
        if (!locations->told_of_library)
            note(locations, "libcuwarden-symbols.so",
                 "or libdw cannot be loaded, or clashes with the program's libdwarf, so stacks "
                 "show offsets only.");
        locations->told_of_library = true;
        return;
    }
    struct stat file;
    time_t until = locations->config.recorded_until;
    bool changed = until && !*module->build_id && !stat(path, &file) && file.st_mtime > until;
    module->binary = changed ? NULL : debuginfo->open(path, module->build_id, &changed);
    if (!module->binary)
        module->trouble =
            changed ? "has been rebuilt since it was loaded, so its frames show offsets only."
                    : "is gone or cannot be read, so its frames show offsets only.";
}

static struct cw_known_module *find_module(struct cw_locations *locations,
                                           const struct cw_module *module)
{
    const char *path = cw_locations_keep(locations, module->path);
    const char *build_id = cw_locations_keep(locations, module->build_id);
    struct cw_known_module *known = locations->modules;
    while (known && (known->path != path || known->build_id != build_id))
        known = known->next;
    if (known || !path || !build_id || !(known = malloc(sizeof *known)))
        return known;
    *known =
        (struct cw_known_module){.path = path, .build_id = build_id, .next = locations->modules};
    open_binary(locations, known, file_of(module));
    return locations->modules = known;
}

/* Removes each "./" and "name/../", which build systems and the toolkit's include path leave. */
static void tidy(char *path)
{
    char *out = path;
    for (const char *in = path; *in;) {
        char *parent = !strncmp(in, "/../", 4) ? memrchr(path, '/', (size_t)(out - path)) : NULL;
        if (!strncmp(in, "/./", 3)) {
            in += 2;
        } else if (parent && strncmp(parent, "/../", 4) != 0) {
            out = parent;
            in += 3;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

struct lookup {
    struct cw_locations *locations;
    const char *module;
    struct address *address;
};

static void add_frame(void *data, const char *function, const char *file, uint32_t line)
{
    struct lookup *lookup = data;
    struct address *address = lookup->address;
    struct cw_frame *frames = reallocarray(address->frames, address->count + 1, sizeof *frames);
    if (!frames)
        return;
    char *path = file ? strdup(file) : NULL;
    if (path && *path == '/')
        tidy(path);
    address->frames = frames;
    frames[address->count++] = (struct cw_frame){
        .function = cw_locations_keep(lookup->locations, function),
        .file = cw_locations_keep(lookup->locations, path),
        .module = lookup->module,
        .offset = address->offset,
        .line = path ? line : 0,
    };
    free(path);
}

struct location_key {
    char text[24];
};

static struct location_key key_of(uint64_t offset)
{
    struct location_key key;
    snprintf(key.text, sizeof key.text, "0x%" PRIx64, offset);
    return key;
}

static void recall(struct lookup *lookup, struct cw_known_module *module)
{
    const json_t *names = json_object_get(lookup->locations->recalled, module->build_id);
    CW_EACH (frame, json_object_get(names, key_of(lookup->address->offset).text))
        add_frame(lookup, json_string_value(json_object_get(frame, "function")),
                  json_string_value(json_object_get(frame, "file")),
                  (uint32_t)cw_number_at(frame, "line"));
    if (lookup->address->count)
        return;
    add_frame(lookup, NULL, NULL, 0);
    if (module->trouble)
        note(lookup->locations, module->path, module->trouble);
    module->trouble = NULL;
}

json_t *cw_locations_names(const struct cw_locations *locations)
{
    json_t *names = json_object();
    for (const struct cw_known_module *module = locations->modules; module; module = module->next) {
        if (!module->binary || !*module->build_id)
            continue;
        for (const struct address *address = module->addresses; address;
             address = address->hh.next) {
            json_t *frames = json_array();
            for (size_t i = 0; i < address->count; i++) {
                struct cw_frame frame = address->frames[i];
                frame.module = NULL;
                json_array_append_new(frames, cw_frame_json(&frame));
            }
            json_object_set_new(cw_object_at(names, module->build_id), key_of(address->offset).text,
                                frames);
        }
    }
    return names;
}

size_t cw_locations_at(struct cw_locations *locations, const struct cw_native_frame *native,
                       const struct cw_frame **frames)
{
    static const struct cw_frame made_at_run_time;
    *frames = &made_at_run_time;
    struct cw_known_module *module = native->module ? find_module(locations, native->module) : NULL;
    if (!module)
        return 1;
    uint64_t offset = native->address - native->module->bias - 1;
    struct address *address;
    HASH_FIND(hh, module->addresses, &offset, sizeof offset, address);
    if (!address) {
        if (!(address = calloc(1, sizeof *address)))
            return 1;
        address->offset = offset;
        struct lookup lookup = {locations, module->path, address};
        if (module->binary)
            locations->config.debuginfo()->locate(module->binary, offset, add_frame, &lookup);
        else
            recall(&lookup, module);
        HASH_ADD(hh, module->addresses, offset, sizeof offset, address);
    }
    *frames = address->frames;
    return address->count;
}

void cw_locations_miss_line(struct cw_locations *locations, const struct cw_frame *frame)
{
    for (const struct cw_known_module *known = locations->modules; known; known = known->next) {
        if (known->path == frame->module && known->binary && !locations->told_of_lines) {
            locations->told_of_lines = true;
            note(locations, cw_file_name(known->path),
                 "has no line numbers; build it with -g to get them (nvcc -g does not slow it).");
        }
    }
}

static void free_address(struct address *address)
{
    free(address->frames);
    free(address);
}

void cw_locations_clear(struct cw_locations *locations)
{
    for (struct cw_known_module *module; (module = locations->modules); free(module)) {
        locations->modules = module->next;
        if (module->binary)
            locations->config.debuginfo()->close(module->binary);
        CW_TABLE_DESTROY(module->addresses, free_address);
    }
    json_decref(locations->recalled);
    CW_TABLE_DESTROY(locations->texts, free);
}
