#include "cli/record/lttng_session.h"

#include <dlfcn.h>
#include <glib.h>
#include <lttng/lttng.h>

#include "cli/record/lttng_daemon.h"

#define SESSION "cuwarden"

enum {
    PACKETS = 8,
    LARGEST_PACKET = 1 << 20,
    SMALLEST_PACKET = 64 << 10, /* below this the program spends its time waiting */
    PROCESS_BUDGET = 48 << 20,  /* each process clears its buffers as it starts */
    SHARED_MEMORY_SHARE = 4,    /* for all runs on the machine; the rest is the program's */
    /* Every process gets buffers of one size, so that is chosen for a job that starts many. */
    PROCESSES_ON_MACHINE = 128,
    PROCESSES_IN_RUN = 16,
    BLOCKING_MICROSECONDS = 2000000,
    FLUSH_MICROSECONDS = 1000000,
    /* The first flush makes the consumer sleep for 0.2 s: better while the program still runs. */
    METADATA_FLUSH_MICROSECONDS = 50000
};

static struct cw_buffers fit_buffers(unsigned cpus, uint64_t budget)
{
    /* The reader holds one packet more. */
    uint64_t packets = (uint64_t)cpus * (PACKETS + 1), size = LARGEST_PACKET;
    while (size > SMALLEST_PACKET && size * packets > budget)
        size /= 2;
    return (struct cw_buffers){.packet_size = size, .process_bytes = size * packets};
}

struct cw_buffers cw_plan_buffers(unsigned cpus, uint64_t free_shared_memory, unsigned sharers)
{
    sharers = MAX(sharers, 1);
    uint64_t limit = free_shared_memory / SHARED_MEMORY_SHARE / sharers;
    uint64_t share = limit / MAX(PROCESSES_ON_MACHINE / sharers, PROCESSES_IN_RUN);
    struct cw_buffers buffers = fit_buffers(cpus, MIN(share, PROCESS_BUDGET));
    if (buffers.process_bytes > share) {
        buffers = fit_buffers(cpus, PROCESS_BUDGET / 4);
        buffers.in_files = true;
    }
    buffers.shared_memory_limit = limit;
    return buffers;
}

/* From 2.15 on, LTTng writes CTF 2 unless asked, and Babeltrace 2.0 cannot read that. The library
 * that is found at run time may be newer than the headers. */
static void ask_for_ctf_1(struct lttng_session_descriptor *descriptor)
{
    enum {
        CTF_1_8 = 1
    };
    int (*set_format)(struct lttng_session_descriptor *, int) =
        dlsym(RTLD_DEFAULT, "lttng_session_descriptor_set_trace_format");
    if (set_format)
        set_format(descriptor, CTF_1_8);
}

static int create_session(const char *relay_url)
{
    struct lttng_session_descriptor *descriptor =
        relay_url ? lttng_session_descriptor_network_create(SESSION, relay_url, NULL)
                  : lttng_session_descriptor_local_create(SESSION, CW_DAEMON_OUTPUT);
    if (!descriptor)
        return -LTTNG_ERR_INVALID;
    ask_for_ctf_1(descriptor);
    enum lttng_error_code status = lttng_create_session_ext(descriptor);
    lttng_session_descriptor_destroy(descriptor);
    return status == LTTNG_OK ? 0 : -(int)status;
}

static int enable_channels(struct lttng_handle *handle, uint64_t packet_size)
{
    struct lttng_channel *channel = lttng_channel_create(&handle->domain);
    if (!channel)
        return -LTTNG_ERR_NOMEM;
    /* Without its timer the metadata is written last, and a cut-off trace cannot be read. */
    g_strlcpy(channel->name, "metadata", sizeof channel->name);
    channel->attr.switch_timer_interval = METADATA_FLUSH_MICROSECONDS;
    int status = lttng_enable_channel(handle, channel);
    /* LTTng 2.16 no longer lets it be set. */
    if (status == -LTTNG_ERR_INVALID_CHANNEL_NAME)
        status = 0;

    g_strlcpy(channel->name, "calls", sizeof channel->name);
    channel->attr.subbuf_size = packet_size;
    channel->attr.num_subbuf = PACKETS;
    channel->attr.switch_timer_interval = FLUSH_MICROSECONDS;
    lttng_channel_set_blocking_timeout(channel, BLOCKING_MICROSECONDS);
    lttng_channel_set_monitor_timer_interval(channel, 0);
    if (status >= 0)
        status = lttng_enable_channel(handle, channel);
    lttng_channel_destroy(channel);
    return status;
}

static int enable_events(uint64_t packet_size)
{
    /* Buffers that processes share lose events when one of them is killed. */
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_PID};
    struct lttng_handle *handle = lttng_create_handle(SESSION, &domain);
    if (!handle)
        return -LTTNG_ERR_NOMEM;
    struct lttng_event events = {
        .type = LTTNG_EVENT_TRACEPOINT, .name = "cuwarden:*", .loglevel = -1};
    int status = enable_channels(handle, packet_size);
    if (status >= 0)
        status = lttng_enable_event(handle, &events, "calls");
    lttng_destroy_handle(handle);
    return status;
}

char *cw_session_start(const char *home, const char *relay_url, struct cw_buffers buffers)
{
    g_autofree char *buffer_folder = g_build_filename(home, "buffers", NULL);
    int status = create_session(relay_url);
    if (status >= 0 && buffers.in_files)
        status = lttng_set_session_shm_path(SESSION, buffer_folder);
    if (status >= 0)
        status = enable_events(buffers.packet_size);
    if (status >= 0)
        status = lttng_start_tracing(SESSION);
    return status >= 0 ? NULL
                       : g_strdup_printf("LTTng refused the session: %s", lttng_strerror(status));
}

bool cw_session_is_recording(void)
{
    struct lttng_session *sessions = NULL;
    bool recording = lttng_list_sessions(&sessions) > 0 && sessions->enabled;
    free(sessions);
    return recording;
}

bool cw_session_stop(void)
{
    return lttng_stop_tracing_no_wait(SESSION) >= 0;
}

bool cw_session_is_writing(void)
{
    return lttng_data_pending(SESSION) > 0;
}
