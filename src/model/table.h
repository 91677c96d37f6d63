/* uthash, set up for code that runs inside the user's program. */
#pragma once

#include <stddef.h>

unsigned cw_hash(const void *key, size_t length);

/* A failed malloc must not end the program. After HASH_ADD, a null `hh.tbl` tells of one. */
#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = cw_hash(key, length))
#include <uthash.h>

/* Empties a table whose handle is `hh`, and gives each of its entries to `destroy`. */
#define CW_TABLE_DESTROY(table, destroy)           \
    do {                                           \
        __typeof__(table) entry_ = (table), next_; \
        HASH_CLEAR(hh, table);                     \
        for (; entry_; entry_ = next_) {           \
            next_ = entry_->hh.next;               \
            destroy(entry_);                       \
        }                                          \
    } while (0)
