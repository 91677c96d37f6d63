#include "model/describe.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/internal.h"

__attribute__((format(printf, 2, 3))) static void append(struct cw_words *words, const char *format,
                                                         ...)
{
    size_t used = strlen(words->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words->text + used, sizeof words->text - used, format, arguments);
    va_end(arguments);
}

struct cw_words cw_format_stream(uint64_t stream)
{
    struct cw_words words = {""};
    if (stream == CW_STREAM_LEGACY || stream == CW_STREAM_PER_THREAD)
        append(&words, "the %s default stream",
               stream == CW_STREAM_LEGACY ? "legacy" : "per-thread");
    else
        append(&words, "stream 0x%" PRIx64, stream);
    return words;
}

struct cw_words cw_format_extent(struct cw_extent extent)
{
    struct cw_words words = {""};
    if (extent.depth > 1)
        append(&words, "%s of ", CW_COUNT(extent.depth, "slice"));
    if (extent.depth > 1 || extent.height > 1)
        append(&words, "%s of ", CW_COUNT(extent.height, "row"));
    append(&words, "%s", CW_BYTES(extent.width));
    return words;
}

static struct cw_words dimensions(const struct cw_shape *shape, uint64_t width, const char *between)
{
    struct cw_words words = {""};
    append(&words, "%" PRIu64, width);
    if (shape->extent.height || shape->extent.depth)
        append(&words, "%s%" PRIu64, between, shape->extent.height);
    if (shape->extent.depth)
        append(&words, "%s%" PRIu64, between, shape->extent.depth);
    return words;
}

static void describe_origin(struct cw_finding *finding, const char *title,
                            const struct cw_block *block)
{
    const struct cw_shape *shape = block->shape;
    const char *call = cw_call_name(block->call);
    struct cw_words device = {""}, arguments = {""};
    if (block->device >= 0 && cw_memory_account(block->kind) != CW_ACCOUNT_PINNED)
        append(&device, " on device %d", block->device);
    if (cw_is_array(block) && shape && shape->element_bytes) {
        cw_finding_add(finding, block->stack, "%s: %s elements of %s%s, from %s", title,
                       dimensions(shape, shape->extent.width / shape->element_bytes, " x ").text,
                       CW_BYTES(shape->element_bytes), device.text, call);
    } else if (cw_memory_space(block->kind) == CW_SPACE_HANDLE) {
        cw_finding_add(finding, block->stack, "%s: 0x%" PRIx64 ", from %s", title, block->address,
                       call);
    } else {
        if (shape)
            append(&arguments, "(%s)", dimensions(shape, shape->extent.width, ", ").text);
        cw_finding_add(finding, block->stack, "%s: %s at 0x%" PRIx64 "%s%s%s%s", title,
                       CW_BYTES(block->bytes), block->address, device.text, *call ? ", from " : "",
                       call, arguments.text);
    }
}

void cw_describe_block(struct cw_finding *finding, const char *title, const struct cw_block *block)
{
    struct cw_words usual = {""};
    append(&usual, "The %s", cw_memory_noun(block->kind));
    describe_origin(finding, title ? title : usual.text, block);
    if (block->life == CW_FREED && block->free_call)
        cw_finding_add(finding, block->free_stack, "It was %s by %s",
                       block->flags & CW_BLOCK_LOST ? "destroyed, with its context," : "freed",
                       cw_call_name(block->free_call));
}
