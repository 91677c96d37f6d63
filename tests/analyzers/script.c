#include "tests/analyzers/script.h"

void script_open(struct script *script, struct cw_trace_filter filter)
{
    *script = (struct script){.request = {.questions = CW_ASK_PAGE, .filter = filter}};
    if (!cw_analysis_begin(&script->analysis, &script->request, NULL))
        abort();
    script->replay = cw_analysis_replay(&script->analysis);
    script_begin(script, 100);
}

void script_begin(struct script *script, uint64_t pid)
{
    script->pid = pid;
    script->sequence = script->kernels = 0;
    script_emit(script, (struct cw_trace_event){.type = CW_ON_BEGIN, .version = CW_TRACE_VERSION});
    for (unsigned site = 1; site <= SITES; site++) {
        g_autofree char *name = g_strdup_printf("site%u", site);
        script_emit(script, (struct cw_trace_event){.type = CW_ON_STACK, .id = site});
        script_emit(script,
                    (struct cw_trace_event){.type = CW_ON_SCRIPT_FRAME,
                                            .stack = site,
                                            .line = site,
                                            .text = {.function = name, .file = "/src/test.py"}});
    }
}

uint64_t script_emit(struct script *script, struct cw_trace_event event)
{
#define OR_EMPTY(name) event.text.name = event.text.name ? event.text.name : "";
    CW_EVENT_TEXTS(OR_EMPTY)
    event.pid = script->pid;
    event.sequence = ++script->sequence;
    if (cw_event_is_call(&event)) {
        event.kernels = script->kernels;
        event.range = script->range;
        event.start = script->now;
        script->now += event.duration;
    }
    event.time = script->now;
    cw_replay_event(&script->replay, &event);
    return event.sequence;
}

uint64_t script_alloc(struct script *script, unsigned site, enum cw_memory kind, uint64_t bytes)
{
    uint64_t block = ++script->blocks;
    script_emit(script, (struct cw_trace_event){.type = CW_ON_ALLOC,
                                                .text.call = "cudaMalloc",
                                                .stack = site,
                                                .duration = MICROSECOND,
                                                .block = block,
                                                .address = ADDRESS(block),
                                                .bytes = bytes,
                                                .kind = kind});
    return block;
}

void script_free(struct script *script, uint64_t block)
{
    script_emit(script, (struct cw_trace_event){.type = CW_ON_FREE,
                                                .text.call = "cudaFree",
                                                .duration = MICROSECOND,
                                                .block = block,
                                                .address = ADDRESS(block)});
}

static struct cw_trace_event copy(unsigned site, uint64_t bytes, enum cw_direction direction)
{
    return (struct cw_trace_event){.type = CW_ON_COPY,
                                   .text.call = "cudaMemcpy",
                                   .stack = site,
                                   .duration = MICROSECOND,
                                   .bytes = bytes,
                                   .direction = direction};
}

struct cw_trace_event script_upload(unsigned site, uint64_t to, uint64_t bytes)
{
    struct cw_trace_event event = copy(site, bytes, CW_HOST_TO_DEVICE);
    event.to = to;
    event.to_kind = CW_SIDE_DEVICE;
    event.from_device = UINT64_MAX;
    return event;
}

struct cw_trace_event script_download(unsigned site, uint64_t from, uint64_t bytes)
{
    struct cw_trace_event event = copy(site, bytes, CW_DEVICE_TO_HOST);
    event.from = from;
    event.from_kind = CW_SIDE_DEVICE;
    event.to_device = UINT64_MAX;
    return event;
}

void script_exit(struct script *script, const char *ending)
{
    g_autofree char *line = g_strdup_printf(
        "{\"type\":\"end\",\"ending\":\"%s\",\"summary\":{\"kernels\":%" G_GUINT64_FORMAT "}}",
        ending, script->kernels);
    script_emit(script, (struct cw_trace_event){.type = CW_ON_JOURNAL, .text.line = line});
    script_emit(script, (struct cw_trace_event){.type = CW_ON_END});
}

void script_finish(struct script *script)
{
    cw_replay_finish(&script->replay);
    script->summary = cw_analysis_finish(&script->analysis);
}

void script_close(struct script *script)
{
    cw_summary_free(script->summary);
}

const struct cw_traced_process *script_process(const struct script *script, unsigned index)
{
    return script->summary->processes->pdata[index];
}
