/* What the wordings of the mistakes are written with. */
#pragma once

#include <inttypes.h>

#include "model/finding.h"
#include "report/json.h"
#include "report/words.h"

struct cw_wording {
    const struct cw_finding *finding;
    const struct cw_block_facts *block;
    const char *call;
    const char *side; /* "source", "destination" or "range" */
    const char *noun; /* for the block */
    char message[CW_TEXT_MAX];
    json_t *json, *details; /* NULL if only the message is wanted */
    void (*set_stack)(json_t *object, uint32_t stack, void *data);
    void *data;
    bool block_told; /* or else the block is described last */
};

#define CW_WORDING(name)                      \
    void cw_word_##name(struct cw_wording *w, \
                        __attribute__((unused)) const struct cw_mistake_##name *m)
#define CW_MISTAKE(name, ...) CW_WORDING(name);
#include "model/mistakes.def"

__attribute__((format(printf, 2, 3))) void cw_headline(struct cw_wording *w, const char *format,
                                                       ...);
/* A sentence or two under the headline, and a stack unless that is 0. */
__attribute__((format(printf, 3, 4))) void cw_detail(struct cw_wording *w, uint32_t stack,
                                                     const char *format, ...);
/* "The block: 25,600 bytes at 0x... on device 0, from cudaMallocPitch(100, 50)" with its stack,
 * and for a freed block where that happened. `title` replaces "The block" unless it is NULL. */
void cw_detail_block(struct cw_wording *w, const char *title, const struct cw_block_facts *block);
/* How full the device is, if that is known. */
void cw_detail_device(struct cw_wording *w, const struct cw_device_facts *device);

/* "the legacy default stream", "stream 0x..." */
struct cw_words cw_format_stream(uint64_t stream);
#define CW_STREAM(stream) (cw_format_stream(stream).text)
/* "51 rows of 100 bytes", "4 slices of 8 rows of 64 bytes" */
struct cw_words cw_format_extent(struct cw_extent extent);
#define CW_EXTENT(extent) (cw_format_extent(extent).text)
/* A size_t that was probably a negative number, as that number. */
struct cw_words cw_format_signed(uint64_t number);
#define CW_SIGNED(number) (cw_format_signed(number).text)

/* Demangled; a long one loses its parameters. */
struct cw_kernel_name {
    char text[160];
};
struct cw_kernel_name cw_kernel_name(const char *symbol);
#define CW_KERNEL(symbol) (cw_kernel_name(symbol).text)
/* Sets the member "kernel" to the whole demangled name, unless `symbol` is NULL. */
void cw_set_kernel(json_t *object, const char *symbol);
/* "read", "write", ... as the JSON has them. */
const char *cw_action_id(enum cw_action action);

static inline const char *cw_verb(bool writes)
{
    return writes ? "writes" : "reads";
}

static inline const char *cw_fate(const struct cw_block_facts *block)
{
    return block->lost ? "is gone with its context" : "was freed";
}
