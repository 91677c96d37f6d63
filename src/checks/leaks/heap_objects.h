/* The objects in glibc's heap, found from their headers, so that malloc needs no hook. With another
 * allocator there are none. Other threads may still be running, so nothing here is read directly.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cw_heap_object {
    uint64_t address, bytes;
    uint32_t next;  /* for the caller: a list's next object */
    uint32_t marks; /* for the caller */
};

/* All zero is empty. Its memory is mapped, since malloc would change what is being looked at. */
struct cw_heap_objects {
    struct cw_heap_object *list;
    size_t count, capacity;
    size_t sorted; /* the arenas' objects come first, in order; then large ones as they are found */
};

void cw_heap_objects_list(struct cw_heap_objects *objects);
/* The live object that holds the address, or NULL. This may move the list. */
struct cw_heap_object *cw_heap_object_at(struct cw_heap_objects *objects, uint64_t address);
void cw_heap_objects_clear(struct cw_heap_objects *objects);

/* Returns how many of the words could be read. */
size_t cw_read_words(uint64_t address, uint64_t *words, size_t count);
