/* The host's buffers, and what is downloaded into them. */
#include "report/wording/phrases.h"

static const char *verb_of(const struct cw_wording *w)
{
    return w->finding->side == CW_AS_RANGE ? "registers"
                                           : cw_verb(w->finding->side == CW_AS_DESTINATION);
}

static void add_buffer(struct cw_wording *w, const struct cw_buffer_facts *buffer)
{
    if (buffer->unmapped) {
        cw_detail(w, buffer->free_stack, "%s at 0x%" PRIx64 " were unmapped",
                  CW_BYTES(buffer->bytes), buffer->address);
        return;
    }
    cw_detail(w, buffer->stack, "The buffer: %s at 0x%" PRIx64 ", from the heap",
              CW_BYTES(buffer->bytes), buffer->address);
    if (buffer->freed)
        cw_detail(w, buffer->free_stack, "It was freed");
}

CW_WORDING(host_overrun)
{
    uint64_t first = m->span.first, end = m->buffer.address + m->buffer.bytes;
    cw_headline(w, "%s %s %s past the end of a host buffer", w->call, verb_of(w),
                CW_BYTES(m->span.end - end));
    cw_detail(w, 0, "It takes %s from offset %s, which leaves %s.", CW_EXTENT(m->span.extent),
              CW_NUMBER(first - m->buffer.address), CW_NUMBER(end > first ? end - first : 0));
    add_buffer(w, &m->buffer);
}

CW_WORDING(freed_host_buffer)
{
    cw_headline(w, "%s %s a host buffer that was %s", w->call, verb_of(w),
                m->buffer.unmapped ? "unmapped" : "freed");
    add_buffer(w, &m->buffer);
}

CW_WORDING(released_while_registered)
{
    cw_headline(w, "%s of host memory are %s while CUDA still has them registered",
                CW_BYTES(m->bytes), m->unmapped ? "unmapped" : "freed");
    cw_detail(w, 0, "Call %s first.",
              cw_call_layer(w->block->call) == CW_LAYER_DRIVER ? "cuMemHostUnregister"
                                                               : "cudaHostUnregister");
}

CW_WORDING(unwritten_download)
{
    uint64_t offset = w->finding->address - w->block->address;
    cw_headline(w, "%s downloads %s that nothing has written", w->call, CW_BYTES(m->bytes));
    cw_detail(w, 0,
              "They are at offsets %s to %s. No copy or fill has reached %s, and no kernel has run "
              "since it was allocated.",
              CW_NUMBER(offset), CW_NUMBER(offset + m->bytes - 1),
              m->partly_written ? "that part of the block" : "the block");
}
