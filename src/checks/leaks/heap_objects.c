/* Each object has its size in the word before it, and the next one follows directly. */
#include "checks/leaks/heap_objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "process/thread.h"
#include "report/safe_io.h"

enum {
    PAGE = 4096,
    HEADER = 16, /* the second word is the size, with these flags in its lowest bits */
    PREVIOUS_IN_USE = 1,
    MAPPED = 2,
    FLAGS = 7,
    CACHED_MAX = 0x410,    /* freed objects up to this size stay marked as in use */
    ARENA_HEAP = 64 << 20, /* the size and alignment of a thread's heap */
    ARENA_BYTES_MIN = 2000,
    ARENA_SLACK = 512 /* how far glibc's versions differ in where such a heap's objects start */
};

size_t cw_read_words(uint64_t address, uint64_t *words, size_t count)
{
    struct iovec to = {words, count * sizeof *words}, from = {(void *)address, to.iov_len};
    ssize_t got = process_vm_readv((pid_t)cw_thread_id(), &to, 1, &from, 1, 0);
    return got < 0 ? 0 : (size_t)got / sizeof *words;
}

static struct cw_heap_object *append(struct cw_heap_objects *objects, uint64_t address,
                                     uint64_t bytes)
{
    if (objects->count == objects->capacity) {
        size_t size = objects->capacity * sizeof *objects->list;
        size_t larger = size ? 2 * size : PAGE * sizeof *objects->list;
        void *list =
            size ? mremap(objects->list, size, larger, MREMAP_MAYMOVE)
                 : mmap(NULL, larger, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (list == MAP_FAILED)
            return NULL;
        objects->list = list;
        objects->capacity = larger / sizeof *objects->list;
    }
    objects->list[objects->count] = (struct cw_heap_object){.address = address, .bytes = bytes};
    return &objects->list[objects->count++];
}

/* A cached object starts with a link to the next, scrambled with its own address. */
static bool is_cached(uint64_t address, uint64_t size, uint64_t first_word)
{
    uint64_t next = first_word ^ address >> 12;
    uint64_t header[2];
    return size <= CACHED_MAX && (!next || (next % HEADER == 0 && next >> 40 && !(next >> 47) &&
                                            cw_read_words(next - HEADER, header, 2) == 2 &&
                                            (header[1] & ~FLAGS) == size));
}

/* Returns whether the sizes lead exactly to the end. */
static bool walk(struct cw_heap_objects *objects, uint64_t at, uint64_t end)
{
    static uint64_t window[PAGE / sizeof(uint64_t) * 2];
    uint64_t window_start = 0, window_end = 0;
    for (uint64_t previous = 0, previous_word = 0; at + HEADER < end;) {
        if (at + 2 * (uint64_t)HEADER > window_end) {
            window_start = at;
            window_end =
                at + cw_read_words(at, window, sizeof window / sizeof *window) * sizeof *window;
        }
        const uint64_t *header = window + (at - window_start) / sizeof *window;
        uint64_t size = at + 2 * (uint64_t)HEADER > window_end ? 0 : header[1] & ~FLAGS;
        if (!size || size % HEADER || size > end - at)
            return false;
        /* An object may use the first word of the next header. */
        if (previous && header[1] & PREVIOUS_IN_USE &&
            !is_cached(previous + HEADER, at - previous, previous_word))
            append(objects, previous + HEADER, at - previous - sizeof *header);
        previous = at;
        previous_word = header[2];
        at += size;
    }
    return true;
}

/* It starts with its arena's address, a link and its size. An arena lies in its own first heap. */
static void walk_thread_heap(struct cw_heap_objects *objects, uint64_t start)
{
    uint64_t info[3];
    if (cw_read_words(start, info, 3) < 3 || info[2] > ARENA_HEAP || info[0] < ARENA_HEAP ||
        info[0] % ARENA_HEAP >= ARENA_SLACK)
        return;
    uint64_t first =
        info[0] - start < ARENA_HEAP ? info[0] + ARENA_BYTES_MIN : start + info[0] % ARENA_HEAP;
    size_t count = objects->count;
    for (uint64_t at = first; at < first + ARENA_SLACK && !walk(objects, at, start + info[2]);
         at += HEADER)
        objects->count = count;
}

void cw_heap_objects_list(struct cw_heap_objects *objects)
{
    FILE *maps = fopen(CW_PROC "maps", "re");
    bool main_seen = false;
    for (char line[PAGE]; maps && fgets(line, sizeof line, maps);) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (strncmp(rest, " rw-p", 5) != 0 || strchr(rest, '/'))
            continue;
        if (strstr(rest, "[heap]")) {
            if (!main_seen)
                walk(objects, start, (uint64_t)sbrk(0));
            main_seen = true;
            continue;
        }
        for (uint64_t at = (start + ARENA_HEAP - 1) / ARENA_HEAP * ARENA_HEAP; at < end;
             at += ARENA_HEAP)
            walk_thread_heap(objects, at);
    }
    if (maps)
        fclose(maps);
    objects->sorted = objects->count;
}

static int against_object(const void *key, const void *element)
{
    const struct cw_heap_object *object = element;
    uint64_t address = *(const uint64_t *)key;
    return address < object->address ? -1 : address - object->address >= object->bytes;
}

/* A large object has pages of its own, and is found only by a pointer to its start. */
static struct cw_heap_object *mapped_object_at(struct cw_heap_objects *objects, uint64_t address)
{
    uint64_t header[2];
    if (address % PAGE != HEADER || !(address >> 32) ||
        cw_read_words(address - HEADER, header, 2) < 2 || header[0] || header[1] % PAGE != MAPPED ||
        header[1] < PAGE)
        return NULL;
    for (size_t i = objects->sorted; i < objects->count; i++) {
        if (objects->list[i].address == address)
            return &objects->list[i];
    }
    return append(objects, address, header[1] - MAPPED - HEADER);
}

struct cw_heap_object *cw_heap_object_at(struct cw_heap_objects *objects, uint64_t address)
{
    if (!objects->sorted || address < objects->list->address || address >> 47)
        return NULL;
    struct cw_heap_object *object =
        bsearch(&address, objects->list, objects->sorted, sizeof *object, against_object);
    return object ? object : mapped_object_at(objects, address);
}

void cw_heap_objects_clear(struct cw_heap_objects *objects)
{
    if (objects->list)
        munmap(objects->list, objects->capacity * sizeof *objects->list);
    *objects = (struct cw_heap_objects){0};
}
