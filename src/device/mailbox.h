/* Pinned memory through which a context's device answers cuwarden without being asked, and two
 * streams of cuwarden's own. Only the strict checks open one. Call these with no lock held. */
#pragma once

#include "device/contexts.h"

enum {
    CW_ZONE_MAX = 4096,
    /* As a half, a float or a double this is a small number, which any arithmetic changes. */
    CW_ZONE_BYTE = 0xa5,
    CW_MARKS = 1 << 14,
    CW_MARK_STRIDE = 33 /* odd, so that every word is used */
};

enum cw_mailbox_state {
    CW_MAILBOX_CLOSED,
    CW_MAILBOX_OPENING,
    CW_MAILBOX_OPEN
};

/* Where the device leaves a copy of one block's red zones. */
struct cw_readback {
    unsigned char before[CW_ZONE_MAX], after[CW_ZONE_MAX];
    _Alignas(64) _Atomic uint32_t ticket;
};

/* It can still be read when its context has ended. */
struct cw_mailbox {
    unsigned char pattern[CW_ZONE_MAX];
    _Atomic uint32_t marks[CW_MARKS];
    struct cw_readback readbacks[];
};

/* The current context, with its mailbox opened if need be. NULL if that fails. */
struct cw_context *cw_mailbox_open(void);
/* The context with this handle if its mailbox is open, and otherwise NULL. */
struct cw_context *cw_mailbox_of(uint64_t handle);

/* Never 0. */
uint32_t cw_ticket(void);
/* The stream writes `ticket` to a word of the mailbox when it gets this far. */
bool cw_mailbox_post(struct cw_context *context, CUstream stream, _Atomic uint32_t *word,
                     uint32_t ticket);
/* The same with a word of its choice. Returns the ticket, which is called a mark, or 0. */
uint32_t cw_mailbox_mark(struct cw_context *context, CUstream stream);
bool cw_mailbox_passed(const struct cw_context *context, uint32_t mark);

/* For a mark that something other than the stream is to write. */
uint32_t cw_mailbox_reserve_mark(struct cw_context *context);
CUdeviceptr cw_mailbox_on_device(const struct cw_context *context, const _Atomic uint32_t *word);

/* Marks in a row lie in different cache lines, since the device's write takes one from the CPU. */
static inline _Atomic uint32_t *cw_mailbox_word(const struct cw_context *context, uint32_t mark)
{
    return &context->mailbox->marks[mark * CW_MARK_STRIDE % CW_MARKS];
}
