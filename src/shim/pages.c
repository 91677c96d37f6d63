/* Protected pages, and the handler of SIGSEGV that stands in front of the program's own. */
#include "shim/pages.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "shim/pages_next.h"

CW_PAGES_FIND_NEXT(sigaction)
CW_PAGES_FIND_NEXT(signal)
CW_PAGES_FIND_NEXT(__sysv_signal)

enum state {
    OPEN,
    PROTECTED,
    CHANGING
};

static struct protection {
    _Atomic int state;
    _Atomic uint64_t first, end; /* they stay, for a fault that comes just too late */
} protections[CW_PROTECTIONS];

static atomic_uint protected_count, turns;
static _Atomic(cw_touch_listener *) listener;

/* Once the handler is installed, this is what the program believes to be. */
static struct sigaction programs_action;
static atomic_bool installed;

static void on_fault(int number, siginfo_t *details, void *context);

/* A handler that the program has set past the hooks is left alone. It may call this one in its
 * turn, so this one must not call it. */
static bool is_in_front(void)
{
    struct sigaction current;
    return installed && !next_sigaction()(SIGSEGV, NULL, &current) &&
           current.sa_sigaction == on_fault;
}

/* The program's flags and mask, so that the kernel does for its handler what it would have. Its
 * alternate stack may be too small to take a call stack on. */
static int install(void)
{
    struct sigaction action = programs_action;
    action.sa_sigaction = on_fault;
    action.sa_flags =
        (int)((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND & ~(protected_count ? SA_ONSTACK : 0));
    return next_sigaction()(SIGSEGV, &action, NULL);
}

/* Returns whether this thread was the one to do it. */
static bool give_back(struct protection *protection)
{
    int state = PROTECTED;
    if (!atomic_compare_exchange_strong(&protection->state, &state, CHANGING))
        return false;
    mprotect((void *)protection->first, protection->end - protection->first,
             PROT_READ | PROT_WRITE);
    if (!--protected_count && programs_action.sa_flags & SA_ONSTACK && is_in_front())
        install();
    protection->state = OPEN;
    return true;
}

enum finding {
    NOT_OURS,
    WAS_OURS,
    OURS
};

static enum finding touch(uint64_t first, uint64_t end, uint64_t instruction)
{
    enum finding found = NOT_OURS;
    int saved_errno = errno;
    for (unsigned slot = 0; slot < CW_PROTECTIONS; slot++) {
        struct protection *protection = &protections[slot];
        uint64_t from = protection->first;
        if (first >= protection->end || from >= end)
            continue;
        if (protection->state != OPEN)
            found = OURS;
        else if (!found)
            found = WAS_OURS;
        if (give_back(protection))
            listener(slot, first > from ? first : from, instruction);
        while (!instruction && protection->state == CHANGING)
            sched_yield();
    }
    errno = saved_errno;
    return found;
}

void cw_pages_touch(uint64_t first, uint64_t bytes)
{
    if (protected_count && bytes)
        touch(first, first + bytes, 0);
}

bool cw_pages_any(void)
{
    return protected_count;
}

static void pass_on(int number, siginfo_t *details, void *context)
{
    struct sigaction action = programs_action;
    bool was_sent = details->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        /* A fault comes again when this returns. */
        next_sigaction()(SIGSEGV, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (was_sent)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        programs_action.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, details, context);
    else
        action.sa_handler(number);
}

static void on_fault(int number, siginfo_t *details, void *context)
{
    static _Thread_local struct {
        uint64_t address;
        unsigned turn;
    } retried __attribute__((tls_model("initial-exec")));
    uint64_t address = (uint64_t)details->si_addr,
             instruction = (uint64_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    unsigned turn = turns;
    enum finding found =
        details->si_code == SEGV_ACCERR ? touch(address, address + 1, instruction) : NOT_OURS;
    /* Another thread may have given the page back since the fault; then a second try succeeds. */
    if (found == WAS_OURS && (retried.address != address || retried.turn != turn)) {
        retried.address = address;
        retried.turn = turn;
    } else if (found != OURS) {
        pass_on(number, details, context);
    }
}

/* A fault ends the program if its thread blocks the signal. Other threads' masks cannot be asked
 * for, but the thread that began a download is the likeliest to touch it. */
static bool can_take_fault(void)
{
    sigset_t blocked;
    if (pthread_sigmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, SIGSEGV))
        return false;
    return installed ? is_in_front() : !next_sigaction()(SIGSEGV, NULL, &programs_action);
}

static bool protect(unsigned slot, uint64_t first, uint64_t end, cw_touch_listener *new_listener)
{
    struct protection *protection = &protections[slot];
    if (protection->state != OPEN || !can_take_fault())
        return false;
    listener = new_listener;
    protection->state = CHANGING;
    protection->first = first;
    protection->end = end;
    turns++;
    protected_count++;
    bool done = !install();
    installed |= done;
    done = done && !mprotect((void *)first, end - first, PROT_NONE);
    protection->state = PROTECTED;
    if (!done)
        give_back(protection);
    return done;
}

static void release(unsigned slot)
{
    give_back(&protections[slot]);
}

const struct cw_pages cuwarden_pages = {protect, release};

CW_PAGES_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != SIGSEGV || !is_in_front())
        return next_sigaction()(number, action, old);
    struct sigaction before = programs_action;
    if (action)
        programs_action = *action;
    if (old)
        *old = before;
    return action ? install() : 0;
}

/* The C library's own forms of `signal` go past the hook above. */
static sighandler_t set_handler(__typeof__(signal) *next, int number, sighandler_t handler,
                                int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (number != SIGSEGV || !is_in_front())
        return next(number, handler);
    return sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

CW_PAGES_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(next_signal(), number, handler, SA_RESTART);
}

/* What `signal` is compiled to in standard C. */
CW_PAGES_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(next___sysv_signal(), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}
