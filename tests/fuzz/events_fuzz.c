/* Any fields in any events, through the replay, every analysis and every view. */

#include "analyzers/render/terminal.h"
#include "analyzers/render/timeline.h"
#include "tests/analyzers/script.h"
#include "tests/fuzz/input.h"

static void feed(struct script *script, struct input *input)
{
    static const char *const texts[] = {"", "cudaDeviceSynchronize", "\xff<\"\n", "/", "{}"};
#define NUMBER(name) &event.name,
#define TEXT(name) event.text.name = text;
    uint8_t kind = take_byte(input);
    const char *text = texts[kind / 32 % G_N_ELEMENTS(texts)];
    uint64_t frames[] = {1, 2, 0};
    struct cw_trace_event event = {.type = (enum cw_event_type)MIN(kind % 32, CW_ON_UNKNOWN),
                                   .time = script->now += MICROSECOND,
                                   .start = script->now,
                                   .pid = script->pid,
                                   .sequence = ++script->sequence,
                                   .frame_count = G_N_ELEMENTS(frames),
                                   .addresses = frames,
                                   .modules = frames};
    CW_EVENT_TEXTS(TEXT)
    uint64_t *const fields[] = {CW_EVENT_NUMBERS(NUMBER) & event.time};
    for (int count = take_byte(input) % 16; count > 0; count--) {
        uint64_t *field = TAKE_ONE(input, fields);
        *field = take_number(input);
    }
    cw_replay_event(&script->replay, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere && !(nowhere = fopen("/dev/null", "we")))
        abort();
    struct input input = {data, data + size};
    uint8_t choice = take_byte(&input);
    struct script script;
    script_open(&script, (struct cw_trace_filter){.one_device = choice & 1,
                                                  .from = choice & 2 ? 5 * MICROSECOND : 0,
                                                  .until = choice & 4 ? 20 * MICROSECOND : 0,
                                                  .range = choice & 8 ? "cuda*" : NULL});
    script.request.observer = cw_timeline_open(nowhere);
    script_begin(&script, 1);
    while (input.at < input.end)
        feed(&script, &input);
    script_exit(&script, "normal");
    script_finish(&script);
    cw_timeline_close(&script.request.observer);

    struct cw_text text = {.out = nowhere};
    json_auto_t *processes = cw_summary_processes(script.summary, true);
    cw_print_memory(&text, processes, SIZE_MAX);
    cw_print_transfers(&text, script.summary->transfers, SIZE_MAX);
    cw_advice_print(nowhere, script.summary->advice, SIZE_MAX);
    script_close(&script);
    return 0;
}
