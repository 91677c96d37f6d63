#include "checks/kernels/landing.h"

#include "checks/zones/chunks.h"

enum cw_landing cw_land(const struct cw_run *run, uint64_t address, uint32_t width,
                        struct cw_block_facts *facts)
{
    const struct cw_block *block = cw_block_around(address);
    const struct cw_chunk *chunk = cw_chunk_of(block);
    *facts = cw_facts_of(block);
    if (!block)
        return CW_UNLISTED;
    if (block->serial > run->last_serial) /* a running kernel can be handed a new block */
        return CW_IN_BLOCK;
    if (chunk && chunk->state == CW_CHUNK_HELD && chunk->freed_at < run->oldest_launch)
        return CW_IN_FREED;
    if (!chunk)
        return block->life == CW_FREED ? CW_UNLISTED : CW_IN_BLOCK;
    facts->freed = false;
    return address >= block->address && address + width <= cw_block_end(block) ? CW_IN_BLOCK
                                                                               : CW_IN_ZONE;
}
