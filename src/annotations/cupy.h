/* CuPy's memory pools. */
#pragma once

/* See struct cw_core. */
void cw_cupy_loads(void);
