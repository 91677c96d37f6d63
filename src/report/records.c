#include "report/records.h"
#include "report/wording/wording.h"

#include <stdlib.h>

void cw_set_stack(json_t *object, const struct cw_frames *frames)
{
    json_object_set_new(object, "stack", cw_frames_json(frames));
    json_object_set_new(object, "site", cw_frame_json(frames ? frames->site : NULL));
}

struct stacks {
    struct cw_symbols *symbols;
    const struct cw_reporter_config *config;
};

static void set_stack_by_id(json_t *object, uint32_t id, void *data)
{
    const struct stacks *stacks = data;
    const struct cw_stack *stack = id && stacks->config->stack ? stacks->config->stack(id) : NULL;
    struct cw_frames *frames = stack ? cw_symbols_frames(stacks->symbols, stack) : NULL;
    cw_set_stack(object, frames);
    free(frames);
}

json_t *cw_finding_json(const struct cw_finding *finding, struct cw_symbols *symbols,
                        const struct cw_reporter_config *config)
{
    struct stacks stacks = {symbols, config};
    json_t *json = json_object();
    cw_set_text(json, "rule", cw_rule_id(finding->rule));
    cw_set_text(json, "severity", cw_severity_name(finding->severity));
    cw_set_text(json, "call", cw_call_name(finding->call));
    cw_word_finding(finding, json, set_stack_by_id, &stacks);
    if (finding->range && config->range_name)
        cw_set_text(json, "range", config->range_name(finding->range));
    set_stack_by_id(json, finding->stack, &stacks);
    return json;
}

static void set_tally(json_t *object, const char *key, struct cw_tally tally)
{
    cw_set_number(cw_object_at(object, key), "count", tally.count);
    cw_set_number(cw_object_at(object, key), "bytes", tally.bytes);
}

json_t *cw_totals_json(const struct cw_totals *totals)
{
    json_t *json = json_object();
    cw_set_number(json, "calls", totals->calls);
    cw_set_number(json, "kernels", totals->kernels);
    cw_set_number(json, "kernels_checked", totals->kernels_checked);
    cw_set_number(json, "kernels_unchecked", totals->kernels_unchecked);
    cw_set_number(json, "peak_device_bytes", totals->peak_bytes[CW_ACCOUNT_DEVICE]);
    cw_set_number(json, "peak_managed_bytes", totals->peak_bytes[CW_ACCOUNT_MANAGED]);
    cw_set_number(json, "peak_pinned_bytes", totals->peak_bytes[CW_ACCOUNT_PINNED]);
    cw_set_number(json, "live_device_bytes", totals->live_bytes[CW_ACCOUNT_DEVICE]);
    cw_set_number(json, "live_managed_bytes", totals->live_bytes[CW_ACCOUNT_MANAGED]);
    cw_set_number(json, "live_pinned_bytes", totals->live_bytes[CW_ACCOUNT_PINNED]);
    cw_set_number(json, "peak_tensor_bytes", totals->peak_tensor_bytes);
    cw_set_number(json, "live_tensor_bytes", totals->live_tensor_bytes);
    set_tally(json, "allocations", totals->allocations);
    set_tally(json, "fills", totals->fills);
    for (int direction = 0; direction < CW_DIRECTION_COUNT; direction++)
        set_tally(cw_object_at(json, "transfers"), cw_direction_id(direction),
                  totals->transfers[direction]);
    cw_set_number(json, "copies_in_caches", totals->copies_in_caches);
    return json;
}

void cw_add_to_library(json_t *libraries, const char *name, uint64_t bytes, uint64_t blocks)
{
    json_t *entry = json_pack("{so}", "name", cw_json_text(name));
    CW_EACH (library, libraries) {
        if (cw_text_is(library, "name", cw_text_at(entry, "name"))) {
            json_object_update(entry, library);
            json_array_remove(libraries, library_index);
            break;
        }
    }
    cw_add_number(entry, "bytes", bytes);
    cw_add_number(entry, "blocks", blocks);
    size_t place = json_array_size(libraries);
    while (place && cw_number_at(json_array_get(libraries, place - 1), "bytes") <
                        cw_number_at(entry, "bytes"))
        place--;
    json_array_insert_new(libraries, place, entry);
}

json_t *cw_raw_stack_json(const struct cw_stack *stack)
{
    json_t *native = json_array(), *script = json_array();
    for (size_t i = 0; stack && i < stack->native_count; i++) {
        const struct cw_module *module = stack->native[i].module;
        if (module)
            json_array_append_new(
                native, json_pack("{so so so}", "module", cw_json_text(module->path), "build_id",
                                  cw_json_text(module->build_id), "address",
                                  cw_json_number(stack->native[i].address - module->bias)));
    }
    for (size_t i = 0; stack && i < stack->script_count; i++) {
        const struct cw_script_frame *frame = &stack->script[i];
        json_array_append_new(
            script, json_pack("{so so so}", "function", cw_json_text(frame->function), "file",
                              cw_json_text(frame->file), "line", cw_json_number(frame->line)));
    }
    return json_pack("{so so}", "native", native, "script", script);
}

struct cw_frames *cw_raw_stack_frames(const json_t *raw, struct cw_symbols *symbols)
{
    const json_t *natives = json_object_get(raw, "native"),
                 *scripts = json_object_get(raw, "script");
    struct cw_stack stack = {json_array_size(natives), .script_count = json_array_size(scripts)};
    struct cw_module *modules = calloc(stack.native_count + 1, sizeof *modules);
    struct cw_native_frame *native = calloc(stack.native_count + 1, sizeof *native);
    struct cw_script_frame *script = calloc(stack.script_count + 1, sizeof *script);
    struct cw_frames *frames = NULL;
    if (modules && native && script) {
        CW_EACH (frame, natives) {
            modules[frame_index] = (struct cw_module){.path = cw_text_at(frame, "module"),
                                                      .build_id = cw_text_at(frame, "build_id")};
            native[frame_index] =
                (struct cw_native_frame){&modules[frame_index], cw_number_at(frame, "address")};
        }
        CW_EACH (frame, scripts)
            script[frame_index] =
                (struct cw_script_frame){cw_text_at(frame, "function"), cw_text_at(frame, "file"),
                                         (uint32_t)cw_number_at(frame, "line")};
        stack.native = native;
        stack.script = script;
        frames = cw_symbols_frames(symbols, &stack);
    }
    free(modules);
    free(native);
    free(script);
    return frames;
}
