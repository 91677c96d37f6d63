#include "report/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/locations.h"
#include "report/patterns.h"

enum {
    FRAMES_MAX = 128 /* of each kind: device, native and script */
};

struct cw_symbols {
    struct cw_locations locations;
    struct cw_patterns owners;
    /* Frames are gathered here, since malloc is slow to give and take back so large a block. */
    struct cw_frames *gathered;
};

struct cw_symbols *cw_symbols_open(const struct cw_symbols_config *config, char *error,
                                   size_t error_size)
{
    struct cw_symbols *symbols = calloc(1, sizeof *symbols);
    if (!symbols) {
        snprintf(error, error_size, "out of memory");
        return NULL;
    }
    symbols->locations.config = *config;
    if (config->owners &&
        !cw_patterns_read(&symbols->owners, config->owners, "library", error, error_size)) {
        free(symbols);
        return NULL;
    }
    return symbols;
}

void cw_symbols_close(struct cw_symbols *symbols)
{
    if (!symbols)
        return;
    cw_locations_clear(&symbols->locations);
    cw_patterns_clear(&symbols->owners);
    free(symbols->gathered);
    free(symbols);
}

static const char *library_of(const struct cw_symbols *symbols, const struct cw_frame *frame)
{
    for (size_t i = 0; i < symbols->owners.count; i++) {
        const struct cw_pattern *pattern = &symbols->owners.items[i];
        bool users = !strcasecmp(pattern->name, "user");
        if (cw_pattern_matches_frame(pattern->text + (users && *pattern->text == '@'),
                                     frame->function, frame->file, frame->module))
            return users ? NULL : pattern->name;
    }
    return cw_default_owner(frame);
}

static struct cw_frame script_frame(struct cw_symbols *symbols,
                                    const struct cw_script_frame *script)
{
    struct cw_frame frame = {
        .function = cw_locations_keep(&symbols->locations, script->function),
        .file = cw_locations_keep(&symbols->locations, script->file),
        .line = script->line,
        .script = true,
    };
    frame.library = library_of(symbols, &frame);
    return frame;
}

static struct cw_frame device_frame(struct cw_symbols *symbols, struct cw_script_frame named)
{
    char *demangled = named.function ? cw_demangle(named.function) : NULL;
    named.function = demangled ? demangled : named.function;
    struct cw_frame frame = script_frame(symbols, &named);
    frame.device = true;
    free(demangled);
    return frame;
}

/* For a call that came straight from the interpreter. Without its frames, Numba's memory cannot be
 * told from the script's own, and what is unknown is no error. */
static const char *script_owner(struct cw_symbols *symbols, const struct cw_stack *stack)
{
    return stack->script_count ? script_frame(symbols, stack->script).library : "Python";
}

const char *cw_symbols_owner(struct cw_symbols *symbols, const struct cw_stack *stack)
{
    if (symbols->owners.count) {
        struct cw_frames *frames = cw_symbols_frames(symbols, stack);
        const char *owner = frames ? frames->owner : NULL;
        free(frames);
        return owner;
    }
    for (size_t i = 0; i < stack->native_count; i++) {
        const struct cw_module *module = stack->native[i].module;
        struct cw_frame frame = {.module = module ? module->path : NULL};
        enum cw_origin origin = cw_module_origin(frame.module);
        if (origin == CW_FROM_INTERPRETER)
            return script_owner(symbols, stack);
        if (origin == CW_FROM_ELSEWHERE)
            return cw_default_owner(&frame);
    }
    return stack->script_count ? script_owner(symbols, stack) : NULL;
}

struct walk {
    struct cw_symbols *symbols;
    const struct cw_stack *stack;
    struct cw_frames *out;
    const struct cw_frame *callee;
    bool owner_known, in_script;
};

static void add_native(struct walk *walk, const struct cw_frame *found)
{
    enum cw_origin origin = cw_frame_origin(found, walk->callee);
    walk->callee = found;
    if (origin == CW_FROM_CUDA || origin == CW_FROM_BINDING)
        return;
    struct cw_frames *out = walk->out;
    struct cw_frame frame = *found;
    bool interpreter = origin == CW_FROM_INTERPRETER;
    frame.library =
        interpreter ? script_owner(walk->symbols, walk->stack) : library_of(walk->symbols, &frame);
    if (!walk->owner_known)
        out->owner = frame.library;
    walk->owner_known = true;
    /* Under a script, a framework's dispatch is dozens of frames that say nothing. */
    bool scripted = walk->stack->script_count;
    walk->in_script |= scripted && interpreter;
    if (!walk->in_script && out->count < FRAMES_MAX && !(scripted && frame.library && out->count))
        out->frames[out->count++] = frame;
}

static void add_address(struct walk *walk, const struct cw_native_frame *native)
{
    const char *path = native->module ? native->module->path : NULL;
    struct cw_frame unread = {.module = path};
    enum cw_origin origin = cw_module_origin(path);
    if (origin == CW_FROM_CUDA || origin == CW_FROM_BINDING)
        return;
    if (origin == CW_FROM_INTERPRETER && walk->stack->script_count) {
        add_native(walk, &unread);
        walk->callee = NULL;
        return;
    }
    const struct cw_frame *found;
    size_t count = cw_locations_at(&walk->symbols->locations, native, &found);
    for (size_t i = 0; i < count; i++)
        add_native(walk, &found[i]);
}

static const struct cw_frame *find_site(const struct cw_frames *frames)
{
    const struct cw_frame *outside_libraries = NULL;
    for (const struct cw_frame *frame = frames->frames; frame < frames->frames + frames->count;
         frame++) {
        if (frame->library || !(frame->module || frame->script))
            continue;
        if (!cw_frame_is_third_party(frame) && !cw_frame_is_generated(frame))
            return frame;
        outside_libraries = outside_libraries ? outside_libraries : frame;
    }
    return outside_libraries || !frames->count ? outside_libraries : frames->frames;
}

/* As in suppressions, a pattern after @ is for the site. */
static const char *owner_of_site(const struct cw_symbols *symbols, const struct cw_frame *site)
{
    for (size_t i = 0; site && i < symbols->owners.count; i++) {
        const struct cw_pattern *pattern = &symbols->owners.items[i];
        if (*pattern->text == '@' &&
            cw_pattern_matches_frame(pattern->text + 1, site->function, site->file, site->module))
            return strcasecmp(pattern->name, "user") ? pattern->name : NULL;
    }
    return NULL;
}

struct cw_frames *cw_symbols_frames(struct cw_symbols *symbols, const struct cw_stack *stack)
{
    struct cw_frames *out = symbols->gathered;
    if (!out)
        out = symbols->gathered = calloc(1, sizeof *out + sizeof *out->frames * 3 * FRAMES_MAX);
    if (!out)
        return NULL;
    *out = (struct cw_frames){0};
    for (size_t i = 0; i < stack->device_count && i < FRAMES_MAX; i++)
        out->frames[out->count++] = device_frame(symbols, stack->device[i]);
    struct walk walk = {symbols, stack, out, NULL, false, false};
    for (size_t i = 0; i < stack->native_count && !walk.in_script; i++)
        add_address(&walk, &stack->native[i]);
    for (size_t i = 0; i < stack->script_count && i < FRAMES_MAX; i++)
        out->frames[out->count++] = script_frame(symbols, &stack->script[i]);
    if (!walk.owner_known && stack->script_count)
        out->owner = script_owner(symbols, stack);

    size_t size = sizeof *out + out->count * sizeof *out->frames;
    if (!(out = malloc(size)))
        return NULL;
    memcpy(out, symbols->gathered, size);
    out->site = find_site(out);
    out->owner = out->owner ? out->owner : owner_of_site(symbols, out->site);
    if (out->site && !out->site->line && !out->site->library && !cw_frame_is_third_party(out->site))
        cw_locations_miss_line(&symbols->locations, out->site);
    return out;
}

void cw_symbols_learn(struct cw_symbols *symbols, const struct cw_stack *stack)
{
    for (size_t i = 0; i < stack->native_count; i++) {
        const struct cw_module *module = stack->native[i].module;
        struct cw_frame frame = {.module = module ? module->path : NULL};
        const struct cw_frame *found;
        if (module && cw_module_origin(frame.module) == CW_FROM_ELSEWHERE &&
            !cw_frame_is_third_party(&frame) && !cw_default_owner(&frame))
            cw_locations_at(&symbols->locations, &stack->native[i], &found);
    }
}

json_t *cw_symbols_names(const struct cw_symbols *symbols)
{
    return cw_locations_names(&symbols->locations);
}

void cw_symbols_recall(struct cw_symbols *symbols, json_t *names)
{
    if (!symbols->locations.recalled)
        symbols->locations.recalled = json_object();
    json_object_update_recursive(symbols->locations.recalled, names);
}

json_t *cw_frame_json(const struct cw_frame *frame)
{
    if (!frame)
        return json_null();
    json_t *json = json_object();
    cw_set_text(json, "function", frame->function);
    cw_set_text(json, "file", frame->file);
    json_object_set_new(json, "line", frame->line ? json_integer(frame->line) : json_null());
    if (frame->module) {
        cw_set_text(json, "module", frame->module);
        cw_set_number(json, "offset", frame->offset);
    }
    if (frame->device)
        json_object_set_new(json, "device", json_true());
    if (frame->library)
        cw_set_text(json, "library", frame->library);
    return json;
}

json_t *cw_frames_json(const struct cw_frames *frames)
{
    json_t *json = json_array();
    for (size_t i = 0; frames && i < frames->count; i++)
        json_array_append_new(json, cw_frame_json(&frames->frames[i]));
    return json;
}
