#include "shim/heap_quarantine.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SMALL_BELOW = 1024,
    SMALL_RINGS = 16, /* threads spread over them, so that they seldom share a cache line */
    RING_SIZE = 512,
    HELD_BYTES_MAX = 64 << 20,
    /* glibc maps these one by one, so their pages would have gone back to the kernel anyway. */
    HUGE_FROM = 32 << 20,
    HUGE_KEPT = 4
};

/* An exchange gives each block to exactly one thread; a lost step of `next` only ends a stay early.
 */
struct ring {
    _Alignas(64) atomic_uint next;
    _Atomic uint64_t blocks[RING_SIZE];
};

static struct ring small[SMALL_RINGS], large, huge;
static _Atomic uint64_t large_bytes;

static bool is_large(uint64_t bytes)
{
    return bytes >= SMALL_BELOW && bytes < HUGE_FROM;
}

static bool swap(_Atomic uint64_t *place, uint64_t address, void (*release)(void *))
{
    struct cw_shadow_block old;
    uint64_t leaving = atomic_exchange(place, address);
    if (!leaving || !cw_shadow_at(leaving, &old) || !(old.flags & CW_SHADOW_FREED))
        return false;
    if (is_large(old.bytes))
        large_bytes -= old.bytes;
    cw_shadow_remove(&old);
    release((void *)leaving);
    return true;
}

static unsigned advance(struct ring *ring)
{
    unsigned next = atomic_load_explicit(&ring->next, memory_order_relaxed);
    atomic_store_explicit(&ring->next, next + 1, memory_order_relaxed);
    return next;
}

static struct ring *small_ring(void)
{
    static atomic_uint threads;
    static _Thread_local struct ring *ring __attribute__((tls_model("initial-exec")));
    return ring ? ring : (ring = &small[threads++ % SMALL_RINGS]);
}

static void hold_large(const struct cw_shadow_block *block, void (*release)(void *))
{
    unsigned place = advance(&large);
    large_bytes += block->bytes;
    swap(&large.blocks[place % RING_SIZE], block->address, release);
    for (unsigned i = 1; i < RING_SIZE && large_bytes > HELD_BYTES_MAX; i++) {
        if (large.blocks[(place + i) % RING_SIZE])
            swap(&large.blocks[(place + i) % RING_SIZE], 0, release);
    }
}

static void hold_huge(const struct cw_shadow_block *block, void (*release)(void *))
{
    uint64_t first = (block->address + PAGE - 1) / PAGE * PAGE;
    int saved_errno = errno;
    madvise((void *)first, (block->address + block->bytes - first) / PAGE * PAGE, MADV_DONTNEED);
    errno = saved_errno;
    swap(&huge.blocks[advance(&huge) % HUGE_KEPT], block->address, release);
}

void cw_heap_hold(struct cw_shadow_block *block, void (*release)(void *))
{
    block->flags = CW_SHADOW_FREED;
    cw_shadow_put(block);
    if (block->bytes < SMALL_BELOW) {
        struct ring *ring = small_ring();
        swap(&ring->blocks[advance(ring) % RING_SIZE], block->address, release);
    } else if (is_large(block->bytes)) {
        hold_large(block, release);
    } else {
        hold_huge(block, release);
    }
}

bool cw_heap_release_all(void (*release)(void *))
{
    bool any = false;
    for (int i = 0; i < RING_SIZE; i++) {
        any |= swap(&large.blocks[i], 0, release);
        any |= swap(&huge.blocks[i], 0, release);
    }
    return any;
}
