#include "analyzers/read/sites.h"

#include <glib.h>
#include <sys/stat.h>

#include "report/records.h"

struct stack {
    GArray *native, *script;
    struct cw_call_site site; /* all zero until it is asked for */
};

struct cw_call_sites {
    struct cw_symbols *symbols;
    GHashTable *modules, *stacks; /* by id */
    GStringChunk *texts;
};

static void free_stack(void *data)
{
    struct stack *stack = data;
    g_array_unref(stack->native);
    g_array_unref(stack->script);
    json_decref(stack->site.members);
    g_free(stack);
}

struct cw_call_sites *cw_call_sites_new(struct cw_symbols *symbols)
{
    struct cw_call_sites *sites = g_new(struct cw_call_sites, 1);
    sites->symbols = symbols;
    sites->modules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sites->stacks = g_hash_table_new_full(NULL, NULL, NULL, free_stack);
    sites->texts = g_string_chunk_new(4096);
    return sites;
}

void cw_call_sites_free(struct cw_call_sites *sites)
{
    g_hash_table_unref(sites->stacks);
    g_hash_table_unref(sites->modules);
    g_string_chunk_free(sites->texts);
    g_free(sites);
}

static struct stack *stack_of(struct cw_call_sites *sites, uint64_t id)
{
    struct stack *stack = g_hash_table_lookup(sites->stacks, GUINT_TO_POINTER((guint)id));
    if (!stack) {
        stack = g_new0(struct stack, 1);
        stack->native = g_array_new(false, false, sizeof(struct cw_native_frame));
        stack->script = g_array_new(false, false, sizeof(struct cw_script_frame));
        g_hash_table_insert(sites->stacks, GUINT_TO_POINTER((guint)id), stack);
    }
    return stack;
}

static bool changed_since(const struct cw_trace_event *event)
{
    struct stat file;
    uint64_t recorded = (event->time + (uint64_t)event->clock_offset) / 1000000000;
    return stat(event->text.path, &file) == 0 && (uint64_t)file.st_mtime > recorded;
}

static void define_module(struct cw_call_sites *sites, const struct cw_trace_event *event)
{
    if (!event->id || g_hash_table_contains(sites->modules, GUINT_TO_POINTER((guint)event->id)))
        return;
    /* With no build id only its date tells of a rebuild; it then gets an id that no file has. */
    bool rebuilt = !*event->text.build_id && changed_since(event);
    struct cw_module module = {
        .id = (uint32_t)event->id,
        .bias = event->bias,
        .path = g_string_chunk_insert(sites->texts, event->text.path),
        .build_id = g_string_chunk_insert(sites->texts, rebuilt ? "00" : event->text.build_id)};
    g_hash_table_insert(sites->modules, GUINT_TO_POINTER(module.id),
                        g_memdup2(&module, sizeof module));
}

void cw_call_sites_define(struct cw_call_sites *sites, const struct cw_trace_event *event)
{
    if (event->type == CW_ON_MODULE) {
        define_module(sites, event);
    } else if (event->type == CW_ON_SCRIPT_FRAME) {
        struct cw_script_frame frame = {
            g_string_chunk_insert_const(sites->texts, event->text.function),
            g_string_chunk_insert_const(sites->texts, event->text.file), (uint32_t)event->line};
        g_array_append_val(stack_of(sites, event->stack)->script, frame);
    } else {
        GArray *native = g_array_set_size(stack_of(sites, event->id)->native, 0);
        for (size_t i = 0; i < event->frame_count; i++) {
            struct cw_native_frame frame = {
                g_hash_table_lookup(sites->modules, GUINT_TO_POINTER((guint)event->modules[i])),
                event->addresses[i]};
            g_array_append_val(native, frame);
        }
    }
}

static struct cw_stack raw_stack(const struct stack *stack)
{
    return (struct cw_stack){stack->native->len, stack->script->len, (void *)stack->native->data,
                             .script = (void *)stack->script->data};
}

void cw_call_sites_learn(struct cw_call_sites *sites)
{
    GHashTableIter stacks;
    g_hash_table_iter_init(&stacks, sites->stacks);
    for (void *stack; g_hash_table_iter_next(&stacks, NULL, &stack);) {
        struct cw_stack raw = raw_stack(stack);
        cw_symbols_learn(sites->symbols, &raw);
    }
}

const struct cw_call_site *cw_call_site_of(struct cw_call_sites *sites, uint32_t id)
{
    struct stack *stack = stack_of(sites, id);
    struct cw_call_site *site = &stack->site;
    if (site->members)
        return site;
    struct cw_stack raw = raw_stack(stack);
    g_autofree struct cw_frames *frames = cw_symbols_frames(sites->symbols, &raw);
    site->members = json_object();
    cw_set_stack(site->members, frames);
    site->label = cw_site_label(json_object_get(site->members, "site"));
    cw_set_text(site->members, "where", site->label);
    if (frames && frames->owner) {
        g_autofree char *library = g_utf8_make_valid(frames->owner, -1);
        site->library = g_intern_string(library);
    }
    return site;
}
