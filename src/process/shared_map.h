/* A map from word to word that any thread reads with no lock. It starts small, since between two
 * calls of a program the CPU's caches go cold, and each page that is touched then costs time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cw_map_table {
    uint32_t mask, count;
    struct cw_map_table *smaller; /* never freed, since a reader may still be in it */
    struct cw_map_slot {
        _Atomic uint64_t key, value;
    } slots[];
};

/* All zero is an empty map. Neither a key nor a value is ever 0. */
struct cw_shared_map {
    _Atomic(struct cw_map_table *) table;
};

/* The key's slot, or else the empty one that it belongs in. */
static inline struct cw_map_slot *cw_map_slot(struct cw_map_table *table, uint64_t key)
{
    for (size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; index++) {
        struct cw_map_slot *slot = &table->slots[index & table->mask];
        uint64_t found = slot->key;
        if (found == key || !found)
            return slot;
    }
}

/* 0 if the key is not there. */
static inline uint64_t cw_map_get(const struct cw_shared_map *map, uint64_t key)
{
    struct cw_map_table *table = map->table;
    const struct cw_map_slot *slot = table ? cw_map_slot(table, key) : NULL;
    uint64_t value = slot && slot->key == key ? slot->value : 0;
    /* The map may have been cleared meanwhile, and the slot taken again. */
    return value && slot->key == key ? value : 0;
}

static inline size_t cw_map_count(const struct cw_shared_map *map)
{
    const struct cw_map_table *table = map->table;
    return table ? table->count : 0;
}

/* The writers of a map share a lock. False if memory ran out. */
bool cw_map_put(struct cw_shared_map *map, uint64_t key, uint64_t value);
void cw_map_clear(struct cw_shared_map *map);
