/* The functions that take the driver's place, so that blocks have red zones and the program cannot
 * tell. Each of these installs one family of them. */
#pragma once

#include "driver/driver.h"
#include "process/checker.h"

void cw_replace_allocations(void);
void cw_replace_frees(void);
void cw_replace_pools(void);
void cw_replace_queries(void);
void cw_replace_exports(void);
void cw_replace_imports(void);
void cw_replace_peer_access(void);

/* The stream of the replaced call, with the default one spelt out for cuwarden's own calls. */
static inline CUstream cw_explicit_stream(CUstream stream)
{
    if (stream)
        return stream;
    return cw_thread.replaced->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}
