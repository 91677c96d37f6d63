/* A lock is a futex that holds its owner's thread id. A pthread mutex stores its owner a moment
 * after it is taken, so an exit from a signal handler could not tell whether to release it. */
#include "process/locks.h"

#include <assert.h>
#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/forks.h"
#include "process/launch_count.h"
#include "process/thread.h"

enum {
    SPINS = 100
};

static struct {
    _Alignas(64) _Atomic uint32_t word;
} locks[CW_LOCK_COUNT];

static void futex(_Atomic uint32_t *word, int operation, uint32_t value)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, NULL, NULL, 0);
    errno = saved_errno;
}

static bool try_to_take(_Atomic uint32_t *word, uint32_t value)
{
    uint32_t unowned = 0;
    return atomic_compare_exchange_strong_explicit(word, &unowned, value, memory_order_acquire,
                                                   memory_order_relaxed);
}

static __attribute__((noinline)) void wait_and_take(_Atomic uint32_t *word, uint32_t self)
{
    for (int spin = 0; spin < SPINS; spin++) {
        __builtin_ia32_pause();
        if (!atomic_load_explicit(word, memory_order_relaxed) && try_to_take(word, self))
            return;
    }
    /* A thread that has slept cannot know whether others still do, so it keeps the mark. */
    while (!try_to_take(word, self | FUTEX_WAITERS)) {
        uint32_t seen = *word;
        if (seen && atomic_compare_exchange_strong(word, &seen, seen | FUTEX_WAITERS))
            futex(word, FUTEX_WAIT, seen | FUTEX_WAITERS);
    }
}

void cw_acquire(enum cw_lock_rank rank)
{
    if (cw_thread.forking)
        cw_fork_give_way();
    assert(!(cw_thread.locks >> rank));
    cw_thread.locks |= 1U << rank;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t self = cw_thread_id();
    if (!try_to_take(&locks[rank].word, self))
        wait_and_take(&locks[rank].word, self);
}

void cw_release(enum cw_lock_rank rank)
{
    if (atomic_exchange_explicit(&locks[rank].word, 0, memory_order_release) & FUTEX_WAITERS)
        futex(&locks[rank].word, FUTEX_WAKE, 1);
    atomic_signal_fence(memory_order_seq_cst);
    cw_thread.locks &= ~(1U << rank);
}

void cw_lock(void)
{
    cw_acquire(CW_LOCK_MODEL);
    cw_launch_series_end();
}

void cw_lock_within_series(void)
{
    cw_acquire(CW_LOCK_MODEL);
    cw_launch_series_count();
}

void cw_unlock(void)
{
    cw_release(CW_LOCK_MODEL);
}

void cw_release_own_locks(void)
{
    for (enum cw_lock_rank rank = 0; rank < CW_LOCK_COUNT; rank++) {
        if ((locks[rank].word & FUTEX_TID_MASK) == cw_thread_id())
            locks[rank].word = 0;
        /* The thread may have been about to wake a sleeper, or have been woken in its place. */
        futex(&locks[rank].word, FUTEX_WAKE, INT32_MAX);
    }
    cw_thread.locks = 0;
}

void cw_reset_locks(void)
{
    for (enum cw_lock_rank rank = 0; rank < CW_LOCK_COUNT; rank++)
        locks[rank].word = 0;
}
