#include "device/contexts.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    TRAYS = 128,
    TRAYS_FOR_EACH_LAUNCH = 4096, /* a stream queues about a thousand launches */
    WAIT_STARTS_WITHIN_NS = 5000000
};

_Atomic(struct cw_station *) cw_stations;

/* The context of a station that is being opened. */
static const uint64_t opening = 1;
static atomic_int waits;

struct cw_station *cw_station_of(uint64_t context)
{
    struct cw_station *station = context ? cw_stations : NULL;
    while (station && station->context != context)
        station = station->next;
    return station;
}

struct cw_visit cw_visit(const struct cw_station *station)
{
    struct cw_visit visit = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    uint64_t context = station ? station->context : 0;
    cw_driver.cuThreadExchangeStreamCaptureMode(&visit.mode);
    visit.pushed = context > opening && context != cw_current_context() &&
                   !cw_driver.cuCtxPushCurrent_v2((CUcontext)context);
    return visit;
}

void cw_leave(struct cw_visit visit)
{
    CUcontext context;
    if (visit.pushed)
        cw_driver.cuCtxPopCurrent_v2(&context);
    cw_driver.cuThreadExchangeStreamCaptureMode(&visit.mode);
}

static size_t mailbox_size(const struct cw_station *station)
{
    return sizeof(struct cw_mailbox) + station->tray_count * sizeof(struct cw_tray);
}

static struct cw_station *build(void)
{
    struct cw_station *station = calloc(1, sizeof *station);
    if (!station)
        return NULL;
    station->context = opening;
    station->tray_count = cw_process.options.check_each_launch ? TRAYS_FOR_EACH_LAUNCH : TRAYS;
    station->mailbox = mmap(NULL, mailbox_size(station), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (station->mailbox == MAP_FAILED) {
        free(station);
        return NULL;
    }
    memset(station->mailbox->pattern, CW_ZONE_BYTE, CW_ZONE_MAX);
    cw_lock();
    station->next = cw_stations;
    cw_stations = station;
    cw_unlock();
    return station;
}

static struct cw_station *vacant_or_new(void)
{
    for (struct cw_station *station = cw_stations; station; station = station->next) {
        uint64_t none = 0;
        if (atomic_compare_exchange_strong(&station->context, &none, opening))
            return station;
    }
    return build();
}

static CUresult equip(struct cw_station *station)
{
    if (!cw_driver.cuStreamWriteValue32_v2)
        return CUDA_ERROR_NOT_SUPPORTED;
    station->device = cw_current_device();
    station->painted = 0;
    CUresult status =
        cw_driver.cuMemHostRegister_v2(station->mailbox, mailbox_size(station),
                                       CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (!status)
        status = cw_driver.cuMemHostGetDevicePointer_v2(&station->mailbox_on_device,
                                                        station->mailbox, 0);
    if (!status)
        status = cw_driver.cuStreamCreate(&station->stream, CU_STREAM_NON_BLOCKING);
    if (!status)
        status = cw_driver.cuStreamCreate(&station->releases, CU_STREAM_NON_BLOCKING);
    return status;
}

struct cw_station *cw_station_here(void)
{
    uint64_t context = cw_current_context();
    struct cw_station *station = cw_station_of(context);
    if (station || !context || !(station = vacant_or_new()))
        return station;
    struct cw_visit visit = cw_visit(NULL);
    CUresult status = equip(station);
    cw_leave(visit);
    station->context = status ? 0 : context;
    return status ? NULL : station;
}

uint32_t cw_ticket(void)
{
    static _Atomic uint32_t last;
    uint32_t ticket = ++last;
    return ticket ? ticket : ++last;
}

bool cw_station_post(struct cw_station *station, CUstream stream, _Atomic uint32_t *word,
                     uint32_t ticket)
{
    CUdeviceptr address = station->mailbox_on_device + ((char *)word - (char *)station->mailbox);
    return !cw_driver.cuStreamWriteValue32_v2(stream, address, ticket, 0);
}

uint32_t cw_station_mark(struct cw_station *station, CUstream stream)
{
    uint32_t mark = cw_ticket();
    _Atomic uint32_t *word = &station->mailbox->marks[mark % CW_MARKS];
    *word = mark - 1;
    return cw_station_post(station, stream, word, mark) ? mark : 0;
}

/* A mark whose word has gone to another counts as passed. */
bool cw_station_passed(const struct cw_station *station, uint32_t mark)
{
    return station->mailbox->marks[mark % CW_MARKS] != mark - 1;
}

/* Waiting for a context would spoil any capture in it, even one that a real free leaves alone. */
bool cw_station_wait_for_context(const struct cw_station *station)
{
    struct cw_visit visit = cw_visit(station);
    waits++;
    bool waited = !cw_any_capture() && !cw_driver.cuCtxSynchronize();
    waits--;
    cw_leave(visit);
    return waited;
}

void cw_station_let_waits_start(void)
{
    for (uint64_t end = cw_now() + WAIT_STARTS_WITHIN_NS; waits && cw_now() < end;)
        sched_yield();
}
