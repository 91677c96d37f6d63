/* Blocks fall into classes by size, and each class has a slot for every stretch of addresses as
 * long as its smallest block. So no two blocks start in one slot, and the block around an address
 * starts a bounded number of slots before it. */
#include "shim/heap_shadow.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum {
    ADDRESS_BITS = 47,
    REGION_BITS = 26,
    ALIGNMENT_BITS = 4,
    TINY_BITS = 5, /* glibc's blocks are at least this far apart */
    CLASSES = 4,
    FLAG_BITS = 2
};

/* The smallest block of each class, as a power of two. Smaller ones are tiny. */
static const unsigned class_bits[CLASSES] = {8, 14, 20, REGION_BITS};

/* A tiny block's slot: its size plus one, whether it starts in the second half, and its flags. */
typedef _Atomic uint16_t tiny_slot;

struct slot {
    _Atomic uint64_t address; /* and its flags; 0 if the slot is empty */
    _Atomic uint64_t bytes;
    _Atomic(void *) allocator, freer;
};

#define SLOTS(bits) (UINT64_C(1) << (REGION_BITS - (bits)))
#define GET(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define SET(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

struct region {
    tiny_slot tiny[SLOTS(TINY_BITS)];
    struct slot slots[SLOTS(8) + SLOTS(14) + SLOTS(20) + 1];
};

static const uint64_t first_slot[CLASSES] = {0, SLOTS(8), SLOTS(8) + SLOTS(14),
                                             SLOTS(8) + SLOTS(14) + SLOTS(20)};

/* Only the pages of this, and of a region, that are written take memory. */
static _Atomic(struct region *) regions[UINT64_C(1) << (ADDRESS_BITS - REGION_BITS)];
static _Atomic uint64_t largest;

static struct region *region_of(uint64_t address)
{
    return address >> ADDRESS_BITS ? NULL : GET(regions[address >> REGION_BITS]);
}

static struct region *open_region(uint64_t address)
{
    int saved_errno = errno;
    struct region *none = NULL,
                  *region = address >> ADDRESS_BITS
                                ? MAP_FAILED
                                : mmap(NULL, sizeof *region, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region != MAP_FAILED) {
        madvise(region, sizeof *region, MADV_NOHUGEPAGE);
        if (!atomic_compare_exchange_strong(&regions[address >> REGION_BITS], &none, region))
            munmap(region, sizeof *region);
    }
    errno = saved_errno;
    return region_of(address);
}

static uint64_t offset_of(uint64_t address)
{
    return address & ((UINT64_C(1) << REGION_BITS) - 1);
}

static tiny_slot *tiny_slot_in(struct region *region, uint64_t address)
{
    return &region->tiny[offset_of(address) >> TINY_BITS];
}

static struct slot *slot_in(struct region *region, int class, uint64_t address)
{
    return &region->slots[first_slot[class] + (offset_of(address) >> class_bits[class])];
}

/* -1 for a tiny block. */
static int class_of(uint64_t bytes)
{
    int class = -1;
    while (class + 1 < CLASSES && bytes >> class_bits[class + 1])
        class ++;
    return class;
}

inline bool cw_shadow_put(const struct cw_shadow_block *block)
{
    uint64_t address = block->address;
    struct region *region = region_of(address);
    if (!region && !(region = open_region(address)))
        return false;
    int class = class_of(block->bytes);
    if (class < 0) {
        uint64_t half = address >> ALIGNMENT_BITS & 1;
        SET(*tiny_slot_in(region, address),
            (uint16_t)(((block->bytes + 1) << 1 | half) << FLAG_BITS | block->flags));
        return true;
    }
    struct slot *slot = slot_in(region, class, address);
    SET(slot->bytes, block->bytes);
    SET(slot->allocator, block->allocator);
    SET(slot->freer, block->freer);
    atomic_store_explicit(&slot->address, address | block->flags, memory_order_release);
    for (uint64_t known = class == CLASSES - 1 ? largest : UINT64_MAX; block->bytes > known;)
        atomic_compare_exchange_weak(&largest, &known, block->bytes);
    return true;
}

inline void cw_shadow_remove(const struct cw_shadow_block *block)
{
    struct region *region = region_of(block->address);
    int class = class_of(block->bytes);
    if (class < 0)
        SET(*tiny_slot_in(region, block->address), 0);
    else
        SET(slot_in(region, class, block->address)->address, 0);
}

/* The block of a class that starts in the slot of `address`. */
static inline bool read_slot(struct region *region, int class, uint64_t address,
                             struct cw_shadow_block *block)
{
    const unsigned flags = (1 << FLAG_BITS) - 1;
    if (class < 0) {
        uint64_t word = GET(*tiny_slot_in(region, address)), half = word >> FLAG_BITS & 1;
        if (word)
            *block =
                (struct cw_shadow_block){address >> TINY_BITS << TINY_BITS | half << ALIGNMENT_BITS,
                                         (word >> (FLAG_BITS + 1)) - 1, word & flags, NULL, NULL};
        return word;
    }
    struct slot *slot = slot_in(region, class, address);
    uint64_t word = atomic_load_explicit(&slot->address, memory_order_acquire);
    if (!word)
        return false;
    *block = (struct cw_shadow_block){word & ~(uint64_t)flags, GET(slot->bytes), word & flags,
                                      GET(slot->allocator), GET(slot->freer)};
    return word == slot->address;
}

inline bool cw_shadow_at(uint64_t address, struct cw_shadow_block *block)
{
    struct region *region = region_of(address);
    for (int class = -1; region && class < CLASSES; class ++) {
        if (read_slot(region, class, address, block) && block->address == address)
            return true;
    }
    return false;
}

static bool find_in_class(int class, uint64_t address, uint64_t margin,
                          struct cw_shadow_block *block)
{
    uint64_t step = UINT64_C(1) << (class < 0 ? TINY_BITS : class_bits[class]);
    uint64_t longest = class + 1 < CLASSES ? UINT64_C(1) << class_bits[class + 1] : largest;
    for (uint64_t back = 0; back < longest + margin + step && back <= address; back += step) {
        struct region *region = region_of(address - back);
        if (region && read_slot(region, class, address - back, block) && block->address <= address)
            return address - block->address < block->bytes + margin;
    }
    return false;
}

bool cw_shadow_around(uint64_t address, uint64_t margin, struct cw_shadow_block *block)
{
    for (int class = CLASSES - 1; class >= -1; class --) {
        if (find_in_class(class, address, margin, block))
            return true;
    }
    return false;
}
