/* Waste that shows in the copies alone. */
#include "analyzers/questions/waste.h"

enum {
    SMALL_BYTES = 64 << 10, /* up to here a copy's time is mostly that of the call */
    LARGE_BYTES = 1 << 20,
    RUN_LEAST = 8,
    RUN_PAUSE_NANOSECONDS = 50000000,
    HASHED_LEAST_BYTES = 4096,
    PAYLOADS_KEPT = 1 << 14
};

/* The latest copy of some bytes. */
struct cw_payload {
    uint64_t hash, bytes, address;
    uint32_t kernels;
    int16_t device;
    bool uploaded;
};

static bool crosses_the_bus(const struct cw_traced_move *move)
{
    return move->direction == CW_HOST_TO_DEVICE || move->direction == CW_DEVICE_TO_HOST;
}

static uint64_t device_address(const struct cw_traced_move *move)
{
    return move->direction == CW_DEVICE_TO_HOST ? move->from : move->to;
}

static void blame(struct cw_waste_watch *watch, enum cw_waste waste,
                  const struct cw_traced_move *move)
{
    if (move->selected)
        cw_waste_add(watch, waste, move->stack,
                     (struct cw_waste_tally){move->call, 1, move->bytes, cw_move_cost(move)});
}

/* One copy of the same bytes would remain, and is taken to cost what an average one does. */
static void end_run(struct cw_waste_watch *watch, struct cw_run *run)
{
    if (run->count >= RUN_LEAST)
        cw_waste_add(watch, CW_SMALL_COPIES, run->first.stack,
                     (struct cw_waste_tally){run->first.call, run->count, run->bytes,
                                             run->nanoseconds - run->nanoseconds / run->count});
    run->count = 0;
}

/* Copies that come back to one address are polling or updating it, and cannot be one. */
static bool continues(const struct cw_run *run, const struct cw_traced_move *move)
{
    const struct cw_traced_move *first = &run->first;
    return move->thread == first->thread && move->kernels == first->kernels &&
           move->direction == first->direction && move->device == first->device &&
           device_address(move) != run->last_address &&
           device_address(move) != device_address(first) &&
           move->start < run->last_end + RUN_PAUSE_NANOSECONDS;
}

static void follow_run(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    const struct cw_traced_move *move = step->move;
    struct cw_run *run = &watch->runs[move->thread % CW_WASTE_THREADS];
    bool small = move->selected && move->bytes && move->bytes <= SMALL_BYTES &&
                 step->event->role == CW_ROLE_CALL && move->direction != CW_HOST_TO_HOST;
    if (!small || !continues(run, move))
        end_run(watch, run);
    if (!small)
        return;
    if (!run->count)
        *run = (struct cw_run){.first = *move};
    run->count++;
    run->bytes += move->bytes;
    run->nanoseconds += cw_move_cost(move);
    run->last_address = device_address(move);
    run->last_end = move->start + move->duration;
}

static void measure_link(struct cw_waste_watch *watch, const struct cw_traced_move *move,
                         uint64_t time)
{
    if (crosses_the_bus(move) && move->host == CW_SIDE_PINNED && move->bytes >= LARGE_BYTES) {
        watch->pinned_bytes += move->bytes;
        watch->pinned_nanoseconds += time;
    }
}

static void compare_payload(struct cw_waste_watch *watch, const struct cw_traced_move *move,
                            uint64_t hash)
{
    if (!crosses_the_bus(move) || move->bytes < HASHED_LEAST_BYTES)
        return;
    if (!watch->payloads)
        watch->payloads = g_new0(struct cw_payload, PAYLOADS_KEPT);
    struct cw_payload now = {hash,          move->bytes,  device_address(move),
                             move->kernels, move->device, move->direction == CW_HOST_TO_DEVICE};
    struct cw_payload *last = &watch->payloads[(hash + (uint64_t)move->device) % PAYLOADS_KEPT];
    if (last->hash == hash && last->bytes == now.bytes && last->device == now.device) {
        bool proves = watch->kernels_run || last->kernels == now.kernels;
        if (now.uploaded)
            blame(watch, last->uploaded ? CW_REPEATED_UPLOAD : CW_ROUND_TRIP, move);
        else if (last->uploaded && last->address == now.address && proves)
            blame(watch, CW_ROUND_TRIP, move);
    }
    *last = now;
}

void cw_watch_copies(struct cw_waste_watch *watch, const struct cw_replay_step *step)
{
    const struct cw_traced_move *move = step->move;
    const struct cw_trace_event *event = step->event;
    if (!move || move->direction == CW_FILLED)
        return;
    if (event->type == CW_ON_PAYLOAD) {
        compare_payload(watch, move, event->hash);
    } else if (event->type == CW_ON_DEVICE_TIME) {
        measure_link(watch, move, event->duration);
    } else {
        follow_run(watch, step);
        if (move->blocks && !move->waited)
            measure_link(watch, move, move->duration);
        if (event->async && event->role != CW_ROLE_NODE && crosses_the_bus(move) &&
            move->host == CW_SIDE_PAGEABLE && move->bytes > SMALL_BYTES)
            blame(watch, CW_PAGEABLE_ASYNC, move);
    }
}

void cw_finish_copies(struct cw_waste_watch *watch)
{
    for (int i = 0; i < CW_WASTE_THREADS; i++)
        end_run(watch, &watch->runs[i]);
    g_free(watch->payloads);
}
