/* Copies and fills between their call and their end on the device, for the options `device_times`
 * and `hash_payloads`. Nothing here waits for the device: what has landed is collected at the
 * program's later calls. Call these with no lock held, except where it says otherwise. */
#pragma once

#include "process/pipeline.h"
#include "process/process.h"

static inline bool cw_device_times_wanted(void)
{
    return cw_process.options.device_times | cw_process.options.hash_payloads;
}

/* Around the real call. */
void cw_device_times_before(const struct cw_step *steps, size_t count);
void cw_device_times_after(const struct cw_op *call);
/* Between those two, with the model's lock, once an op's event has been written. */
void cw_device_times_note(const struct cw_op *op, const struct cw_event_move *move,
                          uint32_t sequence);

/* The program may have learnt that some work has finished. */
void cw_device_times_collect(void);
/* Around a call that may end a context. `ended` is that context, or 0. */
void cw_device_times_pause(void);
void cw_device_times_resume(uint64_t ended);
