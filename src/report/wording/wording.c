#include "report/wording/wording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/symbols.h"
#include "report/wording/phrases.h"

static void word(struct cw_wording *w)
{
    static const char *const sides[] = {
        [CW_AS_RANGE] = "range", [CW_AS_DESTINATION] = "destination", [CW_AS_SOURCE] = "source"};
    const struct cw_finding *finding = w->finding;
    w->block = &finding->block;
    w->call = cw_call_name(finding->call);
    w->side = sides[finding->side];
    w->noun = cw_memory_noun(finding->block.kind);
    switch (finding->mistake) {
#define CW_MISTAKE(name, ...)              \
    case CW_MISTAKE_##name:                \
        cw_word_##name(w, &finding->name); \
        break;
#include "model/mistakes.def"
    case CW_NO_MISTAKE:
        break;
    }
    if (!w->block_told)
        cw_detail_block(w, NULL, w->block);
    if (finding->item && !finding->in_graph)
        cw_detail(w, 0, "This is about index %s of the batch.", CW_NUMBER(finding->item - 1));
    else if (finding->item && finding->mistake != CW_MISTAKE_items_race)
        cw_detail(w, 0, "This is about a node of the graph that is launched.");
}

/* As text, since many readers of JSON lose the low bits of a large number. */
static json_t *address_json(uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return json_string(text);
}

static json_t *block_json(const struct cw_block_facts *block)
{
    return json_pack("{so so ss so ss sb}", "address", address_json(block->address), "bytes",
                     cw_json_number(block->bytes), "kind", cw_memory_id(block->kind), "device",
                     block->device < 0 ? json_null() : json_integer(block->device), "call",
                     cw_call_name(block->call), "freed", block->freed);
}

static const char *mistake_id(enum cw_mistake mistake)
{
    static const char *const ids[] = {
#define CW_MISTAKE(name, ...) [CW_MISTAKE_##name] = #name,
#include "model/mistakes.def"
    };
    /* What was accepted without --strict stays accepted with it. */
    return ids[mistake == CW_MISTAKE_quarantined_side ? CW_MISTAKE_freed_side : mistake];
}

void cw_word_finding(const struct cw_finding *finding, json_t *json,
                     void (*set_stack)(json_t *object, uint32_t stack, void *data), void *data)
{
    struct cw_wording w = {.finding = finding,
                           .json = json,
                           .details = json_array(),
                           .set_stack = set_stack,
                           .data = data};
    word(&w);
    cw_set_text(json, "mistake", mistake_id(finding->mistake));
    cw_set_text(json, "message", w.message);
    json_object_set_new(json, "details", w.details);
    if (finding->address)
        json_object_set_new(json, "address", address_json(finding->address));
    if (finding->block.known)
        json_object_set_new(json, "block", block_json(&finding->block));
    cw_set_kernel(json, finding->kernel);
    if (finding->mistake == CW_MISTAKE_leak)
        json_object_set_new(json, "reachable", json_boolean(finding->leak.reachable));
}

void cw_word_headline(const struct cw_finding *finding, char message[CW_TEXT_MAX])
{
    struct cw_wording w = {.finding = finding};
    word(&w);
    memcpy(message, w.message, sizeof w.message);
}
