/* The functions that stand in for the driver's. Each has the signature of its call. */
#pragma once

#include "checks/zones/strict.h"
#include "driver/driver.h"
#include "driver/queries.h"
#include "process/pipeline.h"
#include "process/process.h"

/* The call that the thread is beneath. */
extern _Thread_local const struct cw_binding *cw_above;

/* Where `function`, a stand-in, passes its call on to. */
#define CW_REAL(function) ((__typeof__(function) *)cw_above->real)
#define CW_STAND_BENEATH(symbol, function) \
    (cw_beneath[CW_CALL_##symbol] = (cw_function *)(function))

/* With the default stream spelt out, for cuwarden's own calls. */
static inline CUstream cw_explicit_stream(CUstream stream)
{
    if (stream)
        return stream;
    return cw_above->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* Each family puts its functions into cw_beneath. */
void cw_stand_beneath_allocations(void);
void cw_stand_beneath_frees(void);
void cw_stand_beneath_pools(void);
void cw_stand_beneath_queries(void);
void cw_stand_beneath_exports(void);
void cw_stand_beneath_imports(void);
void cw_stand_beneath_launches(void);
void cw_stand_beneath_graphs(void);
void cw_stand_beneath_contexts(void);

/* Gives a step its verdict, and tells of the finding. */
void cw_convict(struct cw_step *step, struct cw_finding *finding);
