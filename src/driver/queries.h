/* Questions to the driver, in the model's terms. None of them changes what the program sees, and
 * none may be asked with a lock held. */
#pragma once

#include "model/order.h"

/* False if the program has no driver open. */
bool cw_driver_open(void *(*lookup)(void *library, const char *symbol));

/* The thread's context, which may be a green one; 0 if it has none. */
uint64_t cw_current_handle(void);
int cw_current_device(void);

enum cw_whereabouts cw_locate(uint64_t address, int *device);
/* Whether the program has set SYNC_MEMOPS on either side's memory, or on the current context. */
bool cw_has_sync_memops(const struct cw_move_op *move);
bool cw_address_has_sync_memops(uint64_t address);

/* The default streams differ by context, and the per-thread one by thread. 0 gives a key of zeros.
 */
struct cw_stream_key cw_stream_key(uint64_t stream);

/* No stream is asked about unless some capture is under way. */
void cw_count_captures(int change);
bool cw_any_capture(void);
bool cw_is_capturing(uint64_t stream);

bool cw_device_memory(uint64_t *free_bytes, uint64_t *total_bytes);

/* `runtime` says whose names and numbers `status` is in. */
enum cw_outcome cw_classify(int status, const char **hint);
const char *cw_status_name(int status, bool runtime);
