/* Where CUPTI is looked for, in order. CUWARDEN_CUPTI is where the build found it. */
#pragma once

#define CW_CUPTI_PLACES                                 \
    "libcupti.so.13", "libcupti.so.12", CUWARDEN_CUPTI, \
        "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so", "/usr/local/cuda/lib64/libcupti.so"
