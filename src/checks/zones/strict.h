/* Strict mode, as the hooks see it. It stands beneath the driver's hooks, where it pads, holds back
 * and refuses; the model above goes on seeing the program's own addresses and sizes. */
#pragma once

#include <cuda.h>

#include "model/op.h"
#include "shim/shim.h"

/* What takes a call in place of the driver, or NULL. */
extern cw_function *cw_beneath[CW_CALL_COUNT];

void cw_strict_attach(void);
int cw_strict_forward(const struct cw_binding *binding,
                      int (*forward)(cw_function *real, const void *arguments),
                      const void *arguments);

/* cuMemGetAddressRange, as the program is to see it. */
CUresult cw_strict_address_range(CUdeviceptr *base, size_t *bytes, CUdeviceptr pointer);

/* These two are called with the lock held, about the lane's latest work. */
void cw_strict_launched(int lane);
/* It may write anywhere, or wait for the host: a callback, or an operation on a value. */
void cw_strict_unseen_work(int lane);
