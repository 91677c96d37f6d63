#include "report/spare_stack.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_BYTES = 8 << 20 /* as a main thread's; only the pages that are used take memory */
};

struct spare_stack {
    char stack[STACK_BYTES];
    ucontext_t there, back;
    volatile bool taken;
};

/* Not swapcontext, at which a program's AddressSanitizer would print a warning. */
static void take(struct spare_stack *spare)
{
    getcontext(&spare->back);
    if (spare->taken)
        return;
    spare->taken = true;
    setcontext(&spare->there);
}

bool cw_on_spare_stack(void (*work)(void *), void *data)
{
    /* One is kept, since a report of many findings would map thousands. */
    static _Atomic(struct spare_stack *) kept;
    struct spare_stack *spare = atomic_exchange(&kept, NULL);
    if (!spare)
        spare = mmap(NULL, sizeof *spare, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (spare == MAP_FAILED)
        return false;
    getcontext(&spare->there);
    spare->there.uc_stack = (stack_t){.ss_sp = spare->stack, .ss_size = sizeof spare->stack};
    spare->there.uc_link = &spare->back;
    sigfillset(&spare->there.uc_sigmask);
    makecontext(&spare->there, (void (*)(void))work, 1, data); /* glibc passes whole pointers */
    spare->taken = false;
    take(spare);
    spare = atomic_exchange(&kept, spare);
    /* Past the hook of --strict, which remembers only the program's latest unmappings. */
    if (spare)
        syscall(SYS_munmap, spare, sizeof *spare);
    return true;
}
