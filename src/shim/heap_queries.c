#include "shim/heap_queries.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "shim/heap_shadow.h"

enum {
    PAGE = 4096,
    UNMAPPINGS_KEPT = 64,
    /* glibc keeps a block's size in the word before it, so no buffer starts this close to an end.
     */
    HEADER = 8,
    HEADER_FLAGS = 7,
    HEADER_OWN_MAPPING = 2,
    SLACK_MAX = 96,
    MAPPING_SLACK_MAX = 4 << 20
};

void *cw_heap_other_malloc;

static _Atomic(cw_heap_listener *) listener;

static struct {
    _Atomic uint64_t first, bytes;
    _Atomic(void *) caller;
} unmappings[UNMAPPINGS_KEPT];
static atomic_uint unmapping_count;

/* Widens a segment of no bytes to the one that it lies in. */
static int widen(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct cw_segment *found = data;
    for (int i = 0; i < library->dlpi_phnum && !found->bytes; i++) {
        const ElfW(Phdr) *header = &library->dlpi_phdr[i];
        uintptr_t first = library->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && found->first - first < header->p_memsz)
            *found = (struct cw_segment){first, header->p_memsz};
    }
    return found->bytes != 0;
}

struct cw_segment cw_heap_segment_of(const void *function)
{
    struct cw_segment segment = {(uintptr_t)function, 0};
    dl_iterate_phdr(widen, &segment);
    return segment;
}

bool cw_heap_is_in_libc(const void *function)
{
    Dl_info its, libc;
    return dladdr(function, &its) && dladdr(gnu_get_libc_version(), &libc) &&
           its.dli_fbase == libc.dli_fbase;
}

bool cw_heap_is_stub(const void *function)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx == SHN_UNDEF;
}

void cw_heap_tell(uint64_t first, uint64_t bytes, bool unmaps)
{
    cw_heap_listener *tell = listener;
    if (!tell)
        return;
    int saved_errno = errno;
    tell(first, bytes, unmaps);
    errno = saved_errno;
}

void cw_heap_unmapping(uint64_t first, uint64_t bytes, void *caller)
{
    if (first % PAGE || !bytes)
        return;
    __typeof__(*unmappings) *slot = &unmappings[unmapping_count++ % UNMAPPINGS_KEPT];
    slot->first = first;
    slot->bytes = bytes;
    slot->caller = caller;
    cw_heap_tell(first, bytes, true);
}

static bool is_mapped(uint64_t address)
{
    unsigned char resident;
    return !mincore((void *)(address / PAGE * PAGE), 1, &resident) || errno != ENOMEM;
}

static bool was_unmapped(uint64_t address, struct cw_heap_block *block)
{
    for (unsigned count = unmapping_count, back = 1; back <= UNMAPPINGS_KEPT; back++) {
        const __typeof__(*unmappings) *slot = &unmappings[(count - back) % UNMAPPINGS_KEPT];
        if (address - slot->first < slot->bytes) {
            *block = (struct cw_heap_block){slot->first, slot->bytes, CW_HEAP_UNMAPPED, NULL,
                                            slot->caller};
            return !is_mapped(address);
        }
    }
    return false;
}

/* A library that is bound straight to libc frees blocks unseen, so the allocator must agree. */
static bool is_still_there(const struct cw_shadow_block *block)
{
    if (!is_mapped(block->address - HEADER))
        return false;
    uint64_t header = *(const uint64_t *)(block->address - HEADER);
    uint64_t size = header & ~(uint64_t)HEADER_FLAGS;
    return size > block->bytes &&
           size - block->bytes <= (header & HEADER_OWN_MAPPING ? MAPPING_SLACK_MAX : SLACK_MAX);
}

static bool find_misuse(uint64_t first, uint64_t end, struct cw_heap_block *found)
{
    struct cw_shadow_block block;
    if (!cw_shadow_around(first, HEADER, &block))
        return was_unmapped(first, found);
    bool freed = block.flags & CW_SHADOW_FREED;
    *found =
        (struct cw_heap_block){block.address, block.bytes, freed ? CW_HEAP_FREED : CW_HEAP_LIVE,
                               block.allocator, block.freer};
    return freed || (end > block.address + block.bytes && is_still_there(&block));
}

/* A range that is rounded out to whole pages takes in its neighbours, which are not meant. */
static void watch(uint64_t first, uint64_t end, cw_heap_listener *new_listener)
{
    struct cw_shadow_block block;
    listener = new_listener;
    bool rounded = first % PAGE == 0 && end % PAGE == 0;
    bool at_start = cw_shadow_around(first, 0, &block) &&
                    (!rounded || block.address == first || end <= block.address + block.bytes);
    if (!at_start && !(cw_shadow_around(first + (end - first) / 2, 0, &block) &&
                       block.bytes > (end - first) / 2))
        return;
    if (!block.flags) {
        block.flags = CW_SHADOW_WATCHED;
        cw_shadow_put(&block);
    }
}

const struct cw_heap *cw_heap_queries(void)
{
    static struct cw_heap heap = {NULL, find_misuse, watch};
    Dl_info info;
    if (cw_heap_other_malloc)
        heap.other_allocator = dladdr(cw_heap_other_malloc, &info) && *info.dli_fname
                                   ? basename(info.dli_fname)
                                   : "the program";
    return &heap;
}
