#include "analyzers/read/traces.h"

#include <stdio.h>
#include <string.h>

#include "analyzers/read/ctf.h"

enum {
    DEPTH_MAX = 16 /* LTTng needs 8 below a relay's folder; this also ends a loop of links */
};

struct trace_search {
    size_t path;
    GPtrArray *traces, *gaps;
    unsigned foreign;
};

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *cw_folder_list(const char *folder, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries)
        return NULL;
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));) {
        if (name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    g_ptr_array_sort(paths, compare_paths);
    return paths;
}

static bool is_stream(const char *path)
{
    guint32 magic = 0;
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool found = fread(&magic, sizeof magic, 1, file) == 1 && magic == CW_STREAM_MAGIC;
    fclose(file);
    return found;
}

static void free_trace(void *data)
{
    struct cw_trace *trace = data;
    g_ptr_array_unref(trace->folders);
    g_free(trace);
}

/* CTF 2's metadata is a JSON sequence, bare or in packets that give their version. */
static bool is_ctf_2(const char *metadata, size_t size)
{
    enum {
        RECORD_SEPARATOR = 0x1e,
        MAJOR_VERSION_AT = 35
    };
    const guint32 magic = CW_METADATA_MAGIC;
    return metadata[0] == RECORD_SEPARATOR ||
           (size > MAJOR_VERSION_AT && !memcmp(metadata, &magic, sizeof magic) &&
            metadata[MAJOR_VERSION_AT] == 2);
}

/* LTTng's metadata starts with a magic number and the UUID that all chunks of a trace share. */
static struct cw_trace *trace_of(struct trace_search *search, const char *metadata, size_t size)
{
    struct cw_trace found = {.path = search->path, .ctf_2 = is_ctf_2(metadata, size)};
    const guint32 magic = CW_METADATA_MAGIC;
    if (size >= sizeof magic + sizeof found.uuid && !memcmp(metadata, &magic, sizeof magic)) {
        found.by_lttng = true;
        memcpy(found.uuid, metadata + sizeof magic, sizeof found.uuid);
    }
    for (guint i = 0; found.by_lttng && i < search->traces->len; i++) {
        struct cw_trace *known = search->traces->pdata[i];
        if (!memcmp(known->uuid, found.uuid, sizeof found.uuid))
            return known;
    }
    found.folders = g_ptr_array_new_with_free_func(g_free);
    struct cw_trace *trace = g_memdup2(&found, sizeof found);
    g_ptr_array_add(search->traces, trace);
    return trace;
}

/* Babeltrace 2.0 never returns from metadata that ends inside a packet. */
static bool is_cut(const char *metadata, size_t size)
{
    struct __attribute__((packed)) {
        guint32 magic;
        guint8 uuid[16];
        guint32 checksum, content_bits, packet_bits;
        guint8 schemes[3], version[2];
    } packet = {0};
    for (size_t at = 0; at < size; at += packet.packet_bits / 8) {
        size_t left = size - at;
        memcpy(&packet, metadata + at, MIN(left, sizeof packet));
        if (packet.magic != CW_METADATA_MAGIC)
            return at > 0;
        if (left < sizeof packet || packet.packet_bits / 8 > left ||
            packet.content_bits > packet.packet_bits || packet.content_bits < 8 * sizeof packet)
            return true;
    }
    return false;
}

static void take_trace(struct trace_search *search, const char *folder, const char *metadata_path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(metadata_path, false, &error);
    if (!file) {
        CW_ADD_GAP(search->gaps, "%s", error->message);
        return;
    }
    const char *text = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    if (!size)
        CW_ADD_GAP(search->gaps,
                   "%s is empty, so its trace cannot be read: LTTng's daemon may have been killed",
                   metadata_path);
    else if (is_ctf_2(text, size) && !cw_ctf_reads_version_2())
        CW_ADD_GAP(search->gaps,
                   "%s is CTF 2, which takes Babeltrace 2.1 or later; or record with `lttng create "
                   "--trace-format=ctf-1.8`",
                   metadata_path);
    else if (is_cut(text, size))
        CW_ADD_GAP(search->gaps, "%s is cut short, so its trace cannot be read", metadata_path);
    else if (memmem(text, size, "event {", 7) && !memmem(text, size, "cuwarden:", 9))
        search->foreign++;
    else
        g_ptr_array_add(trace_of(search, text, size)->folders, g_strdup(folder));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool search_folder(struct trace_search *search, const char *folder, int depth,
                          GError **error)
{
    g_autoptr(GPtrArray) entries = cw_folder_list(folder, error);
    if (!entries)
        return false;
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    if (g_file_test(metadata, G_FILE_TEST_IS_REGULAR)) {
        take_trace(search, folder, metadata);
        return true;
    }
    for (guint i = 0; i < entries->len; i++) {
        const char *entry = entries->pdata[i];
        g_autoptr(GError) inner = NULL;
        if (is_stream(entry)) {
            CW_ADD_GAP(search->gaps, "%s is missing, so its trace cannot be read", metadata);
            break;
        }
        if (depth < DEPTH_MAX && g_file_test(entry, G_FILE_TEST_IS_DIR) &&
            !search_folder(search, entry, depth + 1, &inner))
            CW_ADD_GAP(search->gaps, "%s", inner->message);
    }
    return true;
}

GPtrArray *cw_traces_find(const char *const *paths, GPtrArray *gaps, GError **error)
{
    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func(free_trace);
    for (size_t i = 0; paths[i]; i++) {
        struct trace_search search = {.path = i, .traces = traces, .gaps = gaps};
        guint before = traces->len;
        if (!search_folder(&search, paths[i], 0, error))
            return NULL;
        if (search.foreign && traces->len == before)
            CW_ADD_GAP(gaps, "%s is another tool's trace: it has no cuwarden:* events", paths[i]);
    }
    return g_steal_pointer(&traces);
}
