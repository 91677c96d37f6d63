/* Finds the CTF traces below a folder, and makes damaged ones readable without touching them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct cw_trace {
    size_t path;        /* the index of the path that led to it */
    GPtrArray *folders; /* several if its session was rotated */
    bool by_lttng, ctf_2;
    guint8 uuid[16];
};

/* The traces that may hold cuwarden's events. What is wrong with the others goes to `gaps`. */
GPtrArray *cw_traces_find(const char *const *paths, GPtrArray *gaps, GError **error);

struct cw_repaired {
    GPtrArray *folders; /* what to give to Babeltrace */
    GPtrArray *scratch; /* temporary files and folders, oldest first */
    guint64 packets;
};

/* Babeltrace refuses a whole trace for one stream that is cut short. Such a trace is read from a
 * temporary folder of links, with no index, and a repaired copy of each damaged stream. */
struct cw_repaired cw_trace_repair(const struct cw_trace *trace, GPtrArray *gaps);
void cw_repaired_clear(struct cw_repaired *repaired);

/* The sorted paths of a folder's entries, without hidden ones; NULL if it cannot be read. */
GPtrArray *cw_folder_list(const char *folder, GError **error);

#define CW_ADD_GAP(gaps, ...) g_ptr_array_add(gaps, g_strdup_printf(__VA_ARGS__))

enum {
    CW_METADATA_MAGIC = 0x75d11d57
};
#define CW_STREAM_MAGIC 0xc1fc1fc1U
