/* Reads the traces one after another, so that many ranks need no more files or memory than one. */
#include "analyzers/questions/summary.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "analyzers/questions/analysis.h"
#include "analyzers/read/ctf.h"
#include "analyzers/read/labels.h"
#include "analyzers/read/traces.h"
#include "report/offline/names_file.h"
#include "report/offline/run_file.h"
#include "report/words.h"

enum {
    OPEN_TRIES = 10,
    PROGRESS_AFTER_MICROSECONDS = 500000,
    PROGRESS_EVERY_MICROSECONDS = 100000
};

struct progress {
    bool wanted, shown;
    gint64 due;
    guint trace, traces;
    guint64 packet, packets;
};

struct reading {
    struct cw_replay replay;
    struct progress *progress;
};

static bool take_event(struct cw_trace_event *event, void *data)
{
    return cw_replay_event(&((struct reading *)data)->replay, event);
}

static void take_packet(void *data)
{
    struct progress *progress = ((struct reading *)data)->progress;
    progress->packet++;
    if (!progress->wanted || g_get_monotonic_time() < progress->due)
        return;
    double part = (double)progress->packet / (double)MAX(progress->packets, progress->packet);
    fprintf(stderr, "\rcuwarden: reading the trace: %.0f%%",
            100 * (progress->trace + part) / progress->traces);
    progress->shown = true;
    progress->due = g_get_monotonic_time() + PROGRESS_EVERY_MICROSECONDS;
}

static void judge_process(struct cw_summary *summary, const struct cw_traced_process *record)
{
    if (record->late)
        CW_ADD_GAP(summary->gaps,
                   "the session started after process %d: its earlier calls are not in the trace",
                   record->pid);
    if (record->lost_events)
        CW_ADD_GAP(summary->gaps, "the trace lacks %s of process %d",
                   CW_COUNT(record->lost_events, "event"), record->pid);
    if (!record->ended && record->totals.peak_tensor_bytes)
        g_ptr_array_add(summary->notes,
                        g_strdup_printf("A process that does not reach its exit may have made or "
                                        "freed up to %d tensors in its last second that the trace "
                                        "lacks.",
                                        CW_TENSORS_PER_EVENT));
}

/* Sequence numbers miss what is lost after a process's last event; LTTng's own count misses lost
 * files, and includes other providers' events. */
static void count_losses(struct cw_analysis *analysis, const struct cw_ctf_reader *reader,
                         guint first_process, const char *folder)
{
    struct cw_summary *summary = analysis->summary;
    uint64_t skipped = 0;
    bool all_ended = true;
    for (guint i = first_process; i < summary->processes->len; i++) {
        const struct cw_traced_process *record = summary->processes->pdata[i];
        all_ended &= record->ended;
        /* Each CPU's events reach the disk in their own time. */
        if (analysis->running && !record->ended && !reader->discarded_events)
            continue;
        skipped += record->lost_events;
        judge_process(summary, record);
    }
    summary->lost_events += skipped;
    if (all_ended && reader->has_foreign_events)
        return;
    if (reader->discarded_events > skipped) {
        summary->lost_events += reader->discarded_events - skipped;
        CW_ADD_GAP(summary->gaps, "LTTng discarded %s of %s",
                   CW_COUNT(reader->discarded_events, "event"), folder);
    }
    if (reader->discarded_packets && !skipped)
        CW_ADD_GAP(summary->gaps, "%s lacks %s", folder,
                   CW_COUNT(reader->discarded_packets, "packet"));
}

/* The run file lies a few folders above the trace, if `cuwarden run` recorded it. */
static void learn_of_run(struct cw_analysis *analysis, const char *trace_folder)
{
    g_autofree char *folder = g_canonicalize_filename(trace_folder, NULL);
    g_autoptr(json_t) run = NULL;
    for (char *slash; !run && (slash = strrchr(folder, '/')) && slash != folder;) {
        bool is_top = g_str_equal(slash, "/ctf");
        *slash = '\0';
        run = is_top ? cw_run_file_read(folder, NULL) : NULL;
    }
    if (run)
        cw_names_file_read(folder, analysis->symbols);
    analysis->stand_in = cw_flag_at(run, "standin");
    analysis->running = cw_text_is(run, "state", "running");
}

static bool read_trace(struct cw_analysis *analysis, const struct cw_trace *trace,
                       struct progress *progress, GError **error)
{
    struct cw_summary *summary = analysis->summary;
    const char *folder = trace->folders->pdata[0];
    guint first_process = summary->processes->len;
    struct reading reading = {cw_analysis_replay(analysis), progress};
    struct cw_ctf_reader reader = {
        .on_event = take_event, .on_packet = take_packet, .data = &reading};
    learn_of_run(analysis, folder);
    guint first_gap = summary->gaps->len;
    struct cw_repaired repaired = cw_trace_repair(trace, summary->gaps);
    bool damaged = summary->gaps->len > first_gap;
    reader.ctf_2 = trace->ctf_2;
    progress->packet = 0;
    progress->packets = repaired.packets;
    /* Babeltrace refuses a stream that it happens to open in the middle of a write. */
    for (int tries = analysis->running ? OPEN_TRIES : 1; tries && repaired.folders->len; tries--) {
        g_clear_pointer(&reader.failure, g_free);
        cw_ctf_read(&reader, repaired.folders);
        if (!reader.failure || progress->packet || summary->processes->len > first_process)
            break;
    }
    cw_repaired_clear(&repaired);
    cw_replay_finish(&reading.replay);
    g_autofree char *failure = reader.failure;
    bool read_some = summary->processes->len > first_process;
    if (failure && !(damaged && read_some))
        CW_ADD_GAP(summary->gaps, "%s %s: %s", folder,
                   read_some ? "is damaged, and was read in part" : "cannot be read", failure);
    count_losses(analysis, &reader, first_process, folder);
    if (reading.replay.newer_version)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s is a trace of version %" PRIu64
                    ", and this cuwarden reads up to version %d: use a newer cuwarden",
                    analysis->request->paths[trace->path], reading.replay.newer_version,
                    CW_TRACE_VERSION);
    return !reading.replay.newer_version;
}

static bool read_traces(struct cw_analysis *analysis, GError **error)
{
    g_autoptr(GPtrArray) traces =
        cw_traces_find(analysis->request->paths, analysis->summary->gaps, error);
    if (!traces)
        return false;
    analysis->summary->traces = traces->len;
    struct progress progress = {.wanted = isatty(STDERR_FILENO),
                                .due = g_get_monotonic_time() + PROGRESS_AFTER_MICROSECONDS,
                                .traces = traces->len};
    bool fine = true;
    for (; fine && progress.trace < traces->len; progress.trace++)
        fine = read_trace(analysis, traces->pdata[progress.trace], &progress, error);
    if (progress.shown)
        fprintf(stderr, "\r%40s\r", "");
    return fine;
}

static void settle_labels(struct cw_summary *summary)
{
    cw_labels_settle(summary->advice);
    cw_labels_settle(summary->transfers);
    for (guint i = 0; i < summary->processes->len; i++) {
        const struct cw_traced_process *record = summary->processes->pdata[i];
        cw_labels_settle(record->memory);
        cw_labels_settle(record->lanes);
    }
}

struct cw_summary *cw_summarize(const struct cw_request *request, GError **error)
{
    struct cw_analysis analysis;
    if (!cw_analysis_begin(&analysis, request, error))
        return NULL;
    bool fine = read_traces(&analysis, error);
    struct cw_summary *summary = cw_analysis_finish(&analysis);
    settle_labels(summary);
    if (!fine)
        g_clear_pointer(&summary, cw_summary_free);
    return summary;
}
