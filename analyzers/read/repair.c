/* Checks LTTng's streams packet by packet, and repairs copies of those that are cut short. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzers/read/traces.h"
#include "report/words.h"

enum {
    TRIES = 10,
    PAUSE_MICROSECONDS = 5000
};

/* How each of LTTng-UST's packets starts. */
struct __attribute__((packed)) packet {
    guint32 magic;
    guint8 uuid[16];
    guint32 stream_class;
    guint64 stream, begin, end, content_bits, packet_bits, number, discarded;
    guint32 cpu;
};

struct stream_file {
    const char *path;
    guint64 size, packets;
    guint64 whole;      /* the bytes of the packets before the damage */
    struct packet last; /* the packet that is cut short, if its `magic` is set */
    bool wrong_index;
};

static bool is_sound(const struct packet *packet)
{
    return packet->magic == CW_STREAM_MAGIC && packet->packet_bits % 8 == 0 &&
           packet->content_bits >= 8 * sizeof *packet &&
           packet->content_bits <= packet->packet_bits;
}

/* LTTng's index of a stream: a header, and an entry for each packet, in big-endian numbers. */
struct index {
    const char *bytes;
    size_t size;
};

/* Babeltrace does without an index that is short or absent, but aborts on one that is wrong. */
static bool contradicts(struct index index, guint64 number, guint64 offset, guint64 bits)
{
    struct {
        guint32 magic, major, minor, entry_size;
    } header;
    struct {
        guint64 offset, packet_bits, others[5];
    } entry;
    if (index.size < sizeof header)
        return false;
    memcpy(&header, index.bytes, sizeof header);
    guint64 entry_size = GUINT32_FROM_BE(header.entry_size),
            at = sizeof header + number * entry_size;
    if (entry_size < sizeof entry)
        return true;
    if (at + sizeof entry > index.size)
        return false;
    memcpy(&entry, index.bytes + at, sizeof entry);
    return GUINT64_FROM_BE(entry.offset) != offset || GUINT64_FROM_BE(entry.packet_bits) != bits;
}

static GMappedFile *open_index(const char *stream)
{
    g_autofree char *folder = g_path_get_dirname(stream), *name = g_path_get_basename(stream);
    g_autofree char *path = g_strdup_printf("%s/index/%s.idx", folder, name);
    return g_mapped_file_new(path, false, NULL);
}

static struct stream_file examine(const char *path)
{
    struct stream_file stream = {.path = path};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return stream;
    stream.size = (guint64)status.st_size;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return stream;
    g_autoptr(GMappedFile) mapped = open_index(path);
    struct index index = {0};
    if (mapped)
        index =
            (struct index){g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped)};
    struct packet packet;
    while (pread(file, &packet, sizeof packet, (off_t)stream.whole) == sizeof packet &&
           is_sound(&packet)) {
        stream.wrong_index |=
            contradicts(index, stream.packets++, stream.whole, packet.packet_bits);
        if (packet.packet_bits / 8 > stream.size - stream.whole) {
            stream.last = packet;
            break;
        }
        stream.whole += packet.packet_bits / 8;
    }
    close(file);
    return stream;
}

/* A stream that is still being written is cut only for a moment. */
static struct stream_file examine_at_rest(const char *path)
{
    struct stream_file stream = examine(path);
    for (guint64 size = 0, tries = 0;
         stream.whole < stream.size && stream.size > size && tries < TRIES; tries++) {
        size = stream.size;
        g_usleep(PAUSE_MICROSECONDS);
        stream = examine(path);
    }
    return stream;
}

static bool copy_bytes(int to, int from, guint64 count)
{
    for (ssize_t sent; count; count -= (guint64)sent) {
        if ((sent = sendfile(to, from, NULL, count)) <= 0)
            return false;
    }
    return true;
}

/* The packet that is cut is told its true size, so that its whole events are still read. */
static bool write_repaired(const struct stream_file *stream, const char *path)
{
    int from = open(stream->path, O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct packet last = stream->last;
    bool done =
        from >= 0 && to >= 0 && copy_bytes(to, from, last.magic ? stream->size : stream->whole);
    if (done && last.magic) {
        last.packet_bits = 8 * (stream->size - stream->whole);
        last.content_bits = MIN(last.content_bits, last.packet_bits);
        done = pwrite(to, &last, sizeof last, (off_t)stream->whole) == sizeof last;
    }
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    return done;
}

static const char *scratch_path(struct cw_repaired *repaired, const char *folder,
                                const char *original)
{
    g_autofree char *name = g_path_get_basename(original);
    char *path = g_build_filename(folder, name, NULL);
    g_ptr_array_add(repaired->scratch, path);
    return path;
}

static const char *stage(struct cw_repaired *repaired, const GArray *streams, GPtrArray *gaps)
{
    g_autoptr(GError) error = NULL;
    char *folder = g_dir_make_tmp("cuwarden-repaired-XXXXXX", &error);
    if (!folder) {
        CW_ADD_GAP(gaps, "a damaged trace cannot be repaired: %s", error->message);
        return NULL;
    }
    g_ptr_array_add(repaired->scratch, folder);
    for (guint i = 0; i < streams->len; i++) {
        const struct stream_file *stream = &g_array_index(streams, struct stream_file, i);
        g_autofree char *original = g_canonicalize_filename(stream->path, NULL);
        const char *copy = scratch_path(repaired, folder, original);
        if (stream->whole == stream->size ? symlink(original, copy) != 0
                                          : !write_repaired(stream, copy)) {
            CW_ADD_GAP(gaps, "%s is left out: %s", stream->path, g_strerror(errno));
            g_unlink(copy);
        }
    }
    return folder;
}

/* LTTng writes an index for each stream, which so tells of a stream that is gone. */
static void name_missing_streams(const char *folder, GPtrArray *gaps)
{
    g_autofree char *index = g_build_filename(folder, "index", NULL);
    g_autoptr(GPtrArray) entries = cw_folder_list(index, NULL);
    for (guint i = 0; entries && i < entries->len; i++) {
        g_autofree char *name = g_path_get_basename(entries->pdata[i]);
        if (!g_str_has_suffix(name, ".idx"))
            continue;
        *strrchr(name, '.') = '\0';
        g_autofree char *stream = g_build_filename(folder, name, NULL);
        if (!g_file_test(stream, G_FILE_TEST_EXISTS))
            CW_ADD_GAP(gaps, "%s is missing from the trace", stream);
    }
}

static const char *repair_folder(struct cw_repaired *repaired, const char *folder, GPtrArray *gaps)
{
    g_autoptr(GPtrArray) entries = cw_folder_list(folder, NULL);
    g_autoptr(GArray) streams = g_array_new(false, false, sizeof(struct stream_file));
    bool damaged = false;
    for (guint i = 0; entries && i < entries->len; i++) {
        const char *path = entries->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_DIR))
            continue;
        struct stream_file stream = g_str_has_suffix(path, "/metadata")
                                        ? (struct stream_file){.path = path}
                                        : examine_at_rest(path);
        g_array_append_val(streams, stream);
        repaired->packets += stream.packets;
        damaged |= stream.wrong_index || stream.whole < stream.size;
        if (stream.whole == stream.size)
            continue;
        if (stream.last.magic || stream.size - stream.whole < sizeof(struct packet))
            CW_ADD_GAP(gaps, "%s is cut short after %s", path, CW_BYTES(stream.size));
        else
            CW_ADD_GAP(gaps, "%s is unreadable after %s", path, CW_BYTES(stream.whole));
    }
    name_missing_streams(folder, gaps);
    return damaged ? stage(repaired, streams, gaps) : folder;
}

struct cw_repaired cw_trace_repair(const struct cw_trace *trace, GPtrArray *gaps)
{
    struct cw_repaired repaired = {g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free), 0};
    for (guint i = 0; i < trace->folders->len; i++) {
        const char *folder = trace->folders->pdata[i];
        if (trace->by_lttng)
            folder = repair_folder(&repaired, folder, gaps);
        if (folder)
            g_ptr_array_add(repaired.folders, (char *)folder);
    }
    return repaired;
}

void cw_repaired_clear(struct cw_repaired *repaired)
{
    for (guint i = repaired->scratch->len; i > 0; i--)
        g_remove(repaired->scratch->pdata[i - 1]);
    g_ptr_array_unref(repaired->scratch);
    g_ptr_array_unref(repaired->folders);
}
