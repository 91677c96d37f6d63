#include "model/finding.h"

#include "model/registry.h"

void cw_finding_start(struct cw_finding *finding, enum cw_mistake mistake)
{
    static const enum cw_rule rules[] = {
#define CW_MISTAKE(name, rule, ...) [CW_MISTAKE_##name] = CW_RULE_##rule,
#include "model/mistakes.def"
    };
    *finding = (struct cw_finding){.call = finding->call,
                                   .stack = finding->stack,
                                   .range = finding->range,
                                   .mistake = mistake,
                                   .rule = rules[mistake],
                                   .severity = cw_rule_severity(rules[mistake])};
}

void cw_finding_locate(struct cw_finding *finding, uint64_t address, const struct cw_block *block)
{
    finding->address = address;
    finding->block = cw_facts_of(block);
}

void cw_finding_doubt(struct cw_finding *finding)
{
    finding->doubted = true;
    finding->severity = CW_WARNING;
}

struct cw_block_facts cw_facts_of(const struct cw_block *block)
{
    if (!block)
        return (struct cw_block_facts){0};
    struct cw_block_facts facts = {.address = block->address,
                                   .bytes = block->bytes,
                                   .stack = block->stack,
                                   .free_stack = block->free_stack,
                                   .call = block->call,
                                   .free_call = block->free_call,
                                   .kind = block->kind,
                                   .device = block->device,
                                   .known = true,
                                   .shaped = block->shape,
                                   .freed = block->life == CW_FREED,
                                   .lost = block->flags & CW_BLOCK_LOST};
    if (block->shape) {
        facts.extent = block->shape->extent;
        facts.pitch = block->shape->pitch;
        facts.element_bytes = block->shape->element_bytes;
    }
    return facts;
}
