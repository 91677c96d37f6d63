#include "report/spare_stack.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_BYTES = 8 << 20 /* as a main thread's; only the pages that are used take memory */
};

struct detour {
    char stack[STACK_BYTES];
    ucontext_t there, back;
    volatile bool taken;
};

/* Not swapcontext, at which a program's AddressSanitizer would print a warning. */
static void take(struct detour *detour)
{
    getcontext(&detour->back);
    if (detour->taken)
        return;
    detour->taken = true;
    setcontext(&detour->there);
}

bool cw_on_spare_stack(void (*work)(void *), void *data)
{
    struct detour *detour = mmap(NULL, sizeof *detour, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (detour == MAP_FAILED)
        return false;
    getcontext(&detour->there);
    detour->there.uc_stack = (stack_t){.ss_sp = detour->stack, .ss_size = sizeof detour->stack};
    detour->there.uc_link = &detour->back;
    sigfillset(&detour->there.uc_sigmask);
    makecontext(&detour->there, (void (*)(void))work, 1, data); /* glibc passes whole pointers */
    take(detour);
    /* Past the hook of --strict, which remembers only the program's latest unmappings. */
    syscall(SYS_munmap, detour, sizeof *detour);
    return true;
}
