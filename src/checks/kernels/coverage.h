/* Which kernels are checked, and the account of those that are not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum cw_why_unchecked {
    CW_UNCHECKED_NO_PTX,
    CW_UNCHECKED_VENDOR,
    CW_UNCHECKED_LEFT_OUT,
    CW_UNCHECKED_UNREAD,
    CW_UNCHECKED_VARIABLE,
    CW_UNCHECKED_TOO_LARGE,
    CW_UNCHECKED_PARAMETERS,
    CW_UNCHECKED_COMPILER,
    CW_UNCHECKED_BUSY,
    CW_UNCHECKED_RESOURCES, /* also of single launches of a kernel that has a twin */
    CW_UNCHECKED_COUNT
};

struct cw_unchecked {
    uint64_t launches; /* under the model's lock */
    enum cw_why_unchecked why;
    char detail[120];
};

void cw_unchecked_set(struct cw_unchecked *unchecked, enum cw_why_unchecked why,
                      const char *detail);
/* By the option kernel_filter. */
bool cw_is_chosen(const char *symbol);
/* A note for each reason. Call it with no lock held. */
void cw_coverage_finish(void);
