#include "device/mailbox.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "process/process.h"

enum {
    READBACKS = 512,
    READBACKS_FOR_EACH_LAUNCH = 4096 /* a stream queues about a thousand launches */
};

static size_t mailbox_size(const struct cw_context *context)
{
    return sizeof(struct cw_mailbox) + context->readback_count * sizeof(struct cw_readback);
}

static bool allocate(struct cw_context *context)
{
    context->readback_count =
        cw_process.options.check_each_launch ? READBACKS_FOR_EACH_LAUNCH : READBACKS;
    struct cw_mailbox *mailbox = mmap(NULL, mailbox_size(context), PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mailbox == MAP_FAILED)
        return false;
    memset(mailbox->pattern, CW_ZONE_BYTE, CW_ZONE_MAX);
    context->mailbox = mailbox;
    return true;
}

static CUresult equip(struct cw_context *context)
{
    if (!cw_driver.cuStreamWriteValue32_v2)
        return CUDA_ERROR_NOT_SUPPORTED;
    context->painted = 0;
    CUresult status =
        cw_driver.cuMemHostRegister_v2(context->mailbox, mailbox_size(context),
                                       CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (!status)
        status = cw_driver.cuMemHostGetDevicePointer_v2(&context->mailbox_on_device,
                                                        context->mailbox, 0);
    if (!status)
        status = cw_driver.cuStreamCreate(&context->stream, CU_STREAM_NON_BLOCKING);
    if (!status)
        status = cw_driver.cuStreamCreate(&context->releases, CU_STREAM_NON_BLOCKING);
    if (!status)
        status = cw_driver.cuEventCreate(&context->behind_launch, CU_EVENT_DISABLE_TIMING);
    return status;
}

struct cw_context *cw_mailbox_open(void)
{
    struct cw_context *context = cw_context_current();
    int state;
    while (context && (state = context->mailbox_state) != CW_MAILBOX_OPEN) {
        if (state == CW_MAILBOX_OPENING ||
            !atomic_compare_exchange_strong(&context->mailbox_state, &state, CW_MAILBOX_OPENING)) {
            sched_yield();
            continue;
        }
        struct cw_saved_context saved = cw_context_enter(context);
        bool opened = (context->mailbox || allocate(context)) && !equip(context);
        cw_context_leave(saved);
        context->mailbox_state = opened ? CW_MAILBOX_OPEN : CW_MAILBOX_CLOSED;
        return opened ? context : NULL;
    }
    return context;
}

struct cw_context *cw_mailbox_of(uint64_t handle)
{
    struct cw_context *context = cw_context_of(handle);
    return context && context->mailbox_state == CW_MAILBOX_OPEN ? context : NULL;
}

uint32_t cw_ticket(void)
{
    static _Atomic uint32_t last;
    uint32_t ticket = ++last;
    return ticket ? ticket : ++last;
}

CUdeviceptr cw_mailbox_on_device(const struct cw_context *context, const _Atomic uint32_t *word)
{
    return context->mailbox_on_device + ((const char *)word - (const char *)context->mailbox);
}

bool cw_mailbox_post(struct cw_context *context, CUstream stream, _Atomic uint32_t *word,
                     uint32_t ticket)
{
    return !cw_driver.cuStreamWriteValue32_v2(stream, cw_mailbox_on_device(context, word), ticket,
                                              0);
}

/* Whether an earlier mark has this one's word, and has not arrived. */
static bool is_word_awaited(const struct cw_context *context, uint32_t mark)
{
    return (*cw_mailbox_word(context, mark) + 1 - mark) % CW_MARKS == 0;
}

/* A stream may be held up for any time while others go on, so its words are passed over. But those
 * of an ended context never come free. */
uint32_t cw_mailbox_reserve_mark(struct cw_context *context)
{
    uint32_t mark = cw_ticket();
    for (int skipped = 0; skipped < CW_MARKS / 2 && is_word_awaited(context, mark); skipped++)
        mark = cw_ticket();
    atomic_store_explicit(cw_mailbox_word(context, mark), mark - 1, memory_order_release);
    __builtin_prefetch((void *)cw_mailbox_word(context, mark + 1), 1);
    return mark;
}

uint32_t cw_mailbox_mark(struct cw_context *context, CUstream stream)
{
    uint32_t mark = cw_mailbox_reserve_mark(context);
    _Atomic uint32_t *word = cw_mailbox_word(context, mark);
    if (cw_mailbox_post(context, stream, word, mark))
        return mark;
    *word = mark; /* nothing else would free it */
    return 0;
}

/* A mark whose word has gone to another counts as passed. */
bool cw_mailbox_passed(const struct cw_context *context, uint32_t mark)
{
    return *cw_mailbox_word(context, mark) != mark - 1;
}
