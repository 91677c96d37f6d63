/* Between libcuwarden-pages.so and the core. The library takes pages away from the CPU, and gives
 * them back at the first touch, which the program's signal handlers and system calls never notice.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CW_PROTECTIONS = 16
};

/* Called in the touching thread, once the pages are back. `instruction` is that which faulted, in a
 * signal handler; for a system call it is 0. */
typedef void cw_touch_listener(unsigned slot, uint64_t address, uint64_t instruction);

struct cw_pages {
    /* Whole pages that can be read and written, for a slot below CW_PROTECTIONS that is not in use.
     * No two threads may be in these two at once. */
    bool (*protect)(unsigned slot, uint64_t first, uint64_t end, cw_touch_listener *listener);
    void (*release)(unsigned slot);
};

__attribute__((visibility("default"))) extern const struct cw_pages cuwarden_pages;

/* Within the library: before the kernel is given these bytes. */
void cw_pages_touch(uint64_t first, uint64_t bytes);
bool cw_pages_any(void);
