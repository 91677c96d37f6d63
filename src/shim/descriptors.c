/* A program that closes descriptors it did not open must not close cuwarden's: their numbers would
 * go to its next files, and LTTng or the unwinder would write into those. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "shim/internal.h"

static int next_close(int descriptor)
{
    return CW_NEXT(close)(descriptor);
}

static int next_close_range(unsigned first, unsigned last, int flags)
{
    return CW_NEXT(close_range)(first, last, flags);
}

void cw_find_descriptor_calls(void)
{
    next_close(-1);
    next_close_range(1, 0, 0);
}

CW_EXPORT int close(int descriptor)
{
    const struct cw_core *core = cw_core;
    if (!core || !core->owns_descriptor(descriptor))
        return next_close(descriptor);
    errno = EBADF;
    return -1;
}

/* Closes from `*first` up to the last of cuwarden's descriptors in the range, and moves it on. */
static void close_between_own(unsigned *first, unsigned last)
{
    const struct cw_core *core = cw_core;
    int own[CW_DESCRIPTORS_MAX], saved_errno = errno;
    size_t count = core ? core->list_descriptors(own) : 0;
    for (size_t i = 0; i < count && (unsigned)own[i] <= last; i++) {
        for (; *first <= (unsigned)own[i]; ++*first) {
            if (*first != (unsigned)own[i])
                next_close((int)*first);
        }
    }
    errno = saved_errno;
}

CW_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (flags || first > last)
        return next_close_range(first, last, flags);
    close_between_own(&first, last);
    return first > last ? 0 : next_close_range(first, last, 0);
}

CW_EXPORT void closefrom(int lowest)
{
    unsigned first = lowest > 0 ? (unsigned)lowest : 0;
    close_between_own(&first, INT_MAX);
    CW_NEXT(closefrom)((int)first);
}
