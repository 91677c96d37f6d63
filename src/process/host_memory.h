/* What the kernel knows of an address that the driver disowns. */
#pragma once

#include "model/op.h"

/* CW_HOST_MEMORY, CW_DRIVER_SURPLUS, CW_NOWHERE, or CW_NO_ANSWER without /proc. It is slow. */
enum cw_whereabouts cw_locate_on_host(uint64_t address);
