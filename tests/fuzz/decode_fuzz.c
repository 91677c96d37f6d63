/* Traces whose events have any of cuwarden's names, with fields of any type, through Babeltrace and
 * the decoder. They are well formed, since it is not Babeltrace that is on trial. */
#include <glib/gstdio.h>
#include <stdlib.h>

#include "analyzers/read/ctf.h"
#include "tests/analyzers/script.h"
#include "tests/fuzz/input.h"

enum {
    SHAPES = 4,
    FIELDS_MAX = 12,
    FRAMES = CW_EVENT_FRAMES_MAX + 1
};

/* A field is written as a length, if it has one, and then its numbers or its text. */
static const struct type {
    const char *declared, *dimension;
    unsigned bytes, count; /* 0 bytes for a text */
    bool has_length;
} types[] = {
    {"u64", "", 8, 1, false},
    {"u8", "", 1, 1, false},
    {"s64", "", 8, 1, false},
    {"string", "", 0, 1, false},
    {"enum : u64 { cudaFree = 1, cudaFree = 3, past = 65536 }", "", 8, 1, false},
    {"enum : s64 { below = -1 }", "", 8, 1, false},
    {"struct { u8 inner; }", "", 1, 1, false},
    {"u8", "[257]", 1, FRAMES, false},
    {"s64", "[2]", 8, 2, false},
    {"string", "[2]", 0, 2, false},
    {"u64", "", 8, 0, true},
};

struct shape {
    bool ours;
    unsigned field_count;
    const struct type *fields[FIELDS_MAX];
};

static void declare(struct shape *shape, int id, struct input *input, GString *metadata)
{
#define EVENT(name, text) "cuwarden:" text,
#define FIELD(name) #name,
    static const char *const events[] = {CW_EVENT_TYPES(EVENT) "cuwarden:copy_3d",
                                         "cuwarden:", "cuwarden:later", "other:copy"};
    static const char *const fields[] = {"addresses", "modules", "later",
                                         CW_EVENT_TEXTS(FIELD) CW_EVENT_NUMBERS(FIELD)};
    const char *name = TAKE_ONE(input, events);
    *shape = (struct shape){.ours = g_str_has_prefix(name, "cuwarden:")};
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    g_string_append_printf(metadata, "event { name = \"%s\"; id = %d; fields := struct { u8 pad;",
                           name, id);
    for (int left = take_byte(input) % FIELDS_MAX; left > 0; left--) {
        const char *field = TAKE_ONE(input, fields);
        if (!g_hash_table_add(used, (char *)field))
            continue;
        const struct type *type = shape->fields[shape->field_count++] = &TAKE_ONE(input, types);
        if (type->has_length)
            g_string_append_printf(metadata, " u8 length%d; u64 _%s[length%d];", left, field, left);
        else
            g_string_append_printf(metadata, " %s _%s%s;", type->declared, field, type->dimension);
    }
    g_string_append(metadata, " }; };\n");
}

static void write_field(const struct type *type, struct input *input, GString *stream)
{
    static const char *const texts[] = {"", "cudaFree", "\xff<\"\n", "/", "{}"};
    unsigned count = type->has_length ? take_byte(input) % 8 : type->count;
    if (type->has_length)
        g_string_append_c(stream, (char)count);
    const char *text = TAKE_ONE(input, texts);
    for (uint64_t number = take_number(input); count > 0; count--, number++) {
        if (type->bytes)
            g_string_append_len(stream, (const char *)&number, type->bytes);
        else
            g_string_append_len(stream, text, (gssize)strlen(text) + 1);
    }
}

/* Returns how many of the events are cuwarden's. */
static unsigned write_trace(struct input *input, GString *metadata, GString *stream)
{
    g_string_append(metadata, "/* CTF 1.8 */\n"
                              "typealias integer { size = 8; align = 8; } := u8;\n"
                              "typealias integer { size = 64; align = 8; } := u64;\n"
                              "typealias integer { size = 64; align = 8; signed = 1; } := s64;\n"
                              "trace { major = 1; minor = 8; byte_order = le; };\n"
                              "stream { event.header := struct { u8 id; }; };\n");
    struct shape shapes[SHAPES];
    for (int id = 0; id < SHAPES; id++)
        declare(&shapes[id], id, input, metadata);
    unsigned ours = 0;
    do {
        const struct shape *shape = &TAKE_ONE(input, shapes);
        g_string_append_len(stream, (char[]){(char)(shape - shapes), 0}, 2);
        for (unsigned i = 0; i < shape->field_count; i++)
            write_field(shape->fields[i], input, stream);
        ours += shape->ours;
    } while (input->at < input->end);
    return ours;
}

static struct script script;
static unsigned decoded;

static bool replay(struct cw_trace_event *event, void *unused G_GNUC_UNUSED)
{
    decoded++;
    cw_replay_event(&script.replay, event);
    return true;
}

static void ignore_packet(void *unused G_GNUC_UNUSED)
{
}

static char *save(const char *folder, const char *name, const GString *bytes)
{
    char *path = g_build_filename(folder, name, NULL);
    if (!g_file_set_contents_full(path, bytes->str, (gssize)bytes->len, 0, 0600, NULL))
        abort();
    return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) metadata = g_string_new(NULL), stream = g_string_new(NULL);
    unsigned written = write_trace(&(struct input){data, data + size}, metadata, stream);
    g_autofree char *folder = g_dir_make_tmp("cuwarden-fuzz-XXXXXX", NULL);
    g_autofree char *metadata_path = save(folder, "metadata", metadata);
    g_autofree char *stream_path = save(folder, "stream", stream);
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    g_ptr_array_add(folders, folder);

    struct cw_ctf_reader reader = {.on_event = replay, .on_packet = ignore_packet};
    decoded = 0;
    script_open(&script, (struct cw_trace_filter){0});
    cw_ctf_read(&reader, folders);
    script_finish(&script);
    script_close(&script);
    if (reader.failure || decoded != written)
        g_error("%u of the %u events in %s: %s", decoded, written, folder, reader.failure);
    g_remove(metadata_path);
    g_remove(stream_path);
    g_rmdir(folder);
    return 0;
}
