#include "report/wording/phrases.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/op.h"
#include "report/origins.h"
#include "report/symbols.h"

void cw_headline(struct cw_wording *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(w->message, sizeof w->message, format, arguments);
    va_end(arguments);
}

void cw_detail(struct cw_wording *w, uint32_t stack, const char *format, ...)
{
    if (!w->details)
        return;
    char text[CW_TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_t *detail = json_object();
    cw_set_text(detail, "text", text);
    if (stack)
        w->set_stack(detail, stack, w->data);
    json_array_append_new(w->details, detail);
}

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

struct cw_words cw_format_signed(uint64_t number)
{
    struct cw_words words = {""};
    append(&words, "%s%s", number > INT64_MAX ? "-" : "",
           CW_NUMBER(number > INT64_MAX ? -number : number));
    return words;
}

struct cw_kernel_name cw_kernel_name(const char *symbol)
{
    struct cw_kernel_name name;
    char *demangled = cw_demangle(symbol);
    const char *text = demangled ? demangled : symbol;
    size_t length = strlen(text);
    if (demangled && length >= sizeof name.text)
        text = cw_function_stem(demangled, &length);
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, text);
    free(demangled);
    return name;
}

void cw_set_kernel(json_t *object, const char *symbol)
{
    char *name = symbol ? cw_demangle(symbol) : NULL;
    if (symbol)
        cw_set_text(object, "kernel", name ? name : symbol);
    free(name);
}

const char *cw_action_id(enum cw_action action)
{
    static const char *const ids[] = {
        [CW_READS] = "read", [CW_WRITES] = "write",       [CW_UPDATES] = "atomic",
        [CW_USES] = "use",   [CW_ALLOCATES] = "allocate", [CW_FREES] = "free"};
    return ids[action];
}

static struct cw_words dimensions(struct cw_extent extent, uint64_t width, const char *between)
{
    struct cw_words words = {""};
    append(&words, "%" PRIu64, width);
    if (extent.height || extent.depth)
        append(&words, "%s%" PRIu64, between, extent.height);
    if (extent.depth)
        append(&words, "%s%" PRIu64, between, extent.depth);
    return words;
}

static void describe_origin(struct cw_wording *w, const char *title,
                            const struct cw_block_facts *block)
{
    const char *call = cw_call_name(block->call);
    struct cw_words device = {""}, arguments = {""};
    if (block->device >= 0 && cw_memory_account(block->kind) != CW_ACCOUNT_PINNED)
        append(&device, " on device %d", block->device);
    if (cw_memory_is_array(block->kind) && block->element_bytes) {
        cw_detail(w, block->stack, "%s: %s elements of %s%s, from %s", title,
                  dimensions(block->extent, block->extent.width / block->element_bytes, " x ").text,
                  CW_BYTES(block->element_bytes), device.text, call);
    } else if (cw_memory_space(block->kind) == CW_SPACE_HANDLE) {
        cw_detail(w, block->stack, "%s: 0x%" PRIx64 ", from %s", title, block->address, call);
    } else {
        if (block->shaped)
            append(&arguments, "(%s)", dimensions(block->extent, block->extent.width, ", ").text);
        cw_detail(w, block->stack, "%s: %s at 0x%" PRIx64 "%s%s%s%s", title, CW_BYTES(block->bytes),
                  block->address, device.text, *call ? ", from " : "", call, arguments.text);
    }
}

void cw_detail_block(struct cw_wording *w, const char *title, const struct cw_block_facts *block)
{
    w->block_told |= block == w->block;
    if (!block->known)
        return;
    struct cw_words usual = {""};
    append(&usual, "The %s", cw_memory_noun(block->kind));
    describe_origin(w, title ? title : usual.text, block);
    if (block->freed && !block->lost && block->free_call && cw_memory_is_tensor(block->kind))
        cw_detail(w, block->free_stack, "It died, and went back to the cache");
    else if (block->freed && block->free_call)
        cw_detail(w, block->free_stack, "It was %s by %s",
                  block->lost ? "destroyed, with its context," : "freed",
                  cw_call_name(block->free_call));
}

void cw_detail_device(struct cw_wording *w, const struct cw_device_facts *device)
{
    uint64_t used = device->total - device->available;
    if (device->total)
        cw_detail(w, 0,
                  "Device %d has %s free of %s. Of what is used, %s is not in this process's "
                  "blocks: contexts, code, pools' reserves, rounding, and other processes.",
                  device->number, CW_SIZE(device->available), CW_SIZE(device->total),
                  CW_SIZE(used > device->in_blocks ? used - device->in_blocks : 0));
}
