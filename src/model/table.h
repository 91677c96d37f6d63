/* uthash, set up for code that runs inside the user's program. */
#pragma once

#include <stddef.h>

unsigned cw_hash(const void *key, size_t length);

/* A failed malloc must not end the program. After HASH_ADD, a null `hh.tbl` tells of one. */
#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = cw_hash(key, length))
#include <uthash.h>
