/* Blocks that are shared with other processes. A handle stands for the whole chunk, so the exporter
 * leaves a record in shared memory, named after the handle, that says where in it the block lies.
 */
#pragma once

#include <stdint.h>

/* With no lock held. */
void cw_exports_withdraw(uint64_t address);
void cw_exports_end(void);
