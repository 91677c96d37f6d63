#include "process/shared_map.h"

#include <stdlib.h>

enum {
    FIRST_SLOTS = 256
};

static void place(struct cw_map_table *table, uint64_t key, uint64_t value)
{
    struct cw_map_slot *slot = cw_map_slot(table, key);
    table->count += !slot->key;
    slot->value = value;
    slot->key = key;
}

static struct cw_map_table *grown(struct cw_map_table *old)
{
    size_t size = old ? 2 * ((size_t)old->mask + 1) : FIRST_SLOTS;
    struct cw_map_table *table = calloc(1, sizeof *table + size * sizeof *table->slots);
    if (!table)
        return NULL;
    table->mask = (uint32_t)(size - 1);
    table->smaller = old;
    for (size_t i = 0; old && i <= old->mask; i++) {
        if (old->slots[i].key)
            place(table, old->slots[i].key, old->slots[i].value);
    }
    return table;
}

bool cw_map_put(struct cw_shared_map *map, uint64_t key, uint64_t value)
{
    struct cw_map_table *table = map->table;
    if (!table || (table->count > table->mask / 2 && !cw_map_get(map, key)))
        table = grown(table);
    if (!table)
        return false;
    place(table, key, value);
    map->table = table;
    return true;
}

void cw_map_clear(struct cw_shared_map *map)
{
    struct cw_map_table *table = map->table;
    if (!table)
        return;
    for (size_t i = 0; i <= table->mask; i++)
        atomic_store_explicit(&table->slots[i].key, 0, memory_order_release);
    table->count = 0;
}
