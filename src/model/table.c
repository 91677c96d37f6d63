#include "model/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

unsigned cw_hash(const void *key, size_t length)
{
    return (unsigned)XXH3_64bits(key, length);
}
