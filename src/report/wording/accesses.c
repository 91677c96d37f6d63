/* Single accesses inside kernels. */
#include <stdio.h>

#include "report/wording/phrases.h"

struct phrase {
    char text[240];
};

static json_t *triple(const uint32_t *values)
{
    return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1], (json_int_t)values[2]);
}

/* As a launch spells it: 256, or (16, 16, 1). */
static struct cw_words dimensions(const uint32_t *size, uint32_t unused)
{
    struct cw_words words;
    if (size[1] == unused && size[2] == unused)
        snprintf(words.text, sizeof words.text, "%" PRIu32, size[0]);
    else
        snprintf(words.text, sizeof words.text, "(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", size[0],
                 size[1], size[2]);
    return words;
}

static void add_thread(struct cw_wording *w, const struct cw_thread_facts *thread)
{
    struct cw_words shared = {""};
    if (thread->shared_bytes)
        snprintf(shared.text, sizeof shared.text, ", %" PRIu32, thread->shared_bytes);
    struct phrase who = {"It was"};
    if (!thread->is_unknown)
        snprintf(who.text, sizeof who.text, "In thread %s of block %s,",
                 dimensions(thread->index, 0).text, dimensions(thread->block, 0).text);
    cw_detail(w, 0, "%s launched with <<<%s, %s%s>>>.", who.text,
              dimensions(thread->grid_size, 1).text, dimensions(thread->block_size, 1).text,
              shared.text);
    if (!thread->has_line && thread->kernel_has_lines)
        cw_detail(
            w, 0,
            "The compiler gave this access no line, as it does with code that it adds or merges.");
    else if (!thread->has_line)
        cw_detail(
            w, 0,
            "For the line inside the kernel, compile it with -lineinfo, which costs no speed.");
    if (w->json && !thread->is_unknown)
        json_object_set_new(w->json, "thread",
                            json_pack("{so so so so}", "index", triple(thread->index), "block",
                                      triple(thread->block), "block_size",
                                      triple(thread->block_size), "grid_size",
                                      triple(thread->grid_size)));
}

/* Words "kernel scale writes 4 bytes" and then `rest`. */
static void describe(struct cw_wording *w, const struct cw_kernel_access *access, const char *rest)
{
    const char *verb =
        access->action == CW_UPDATES ? "atomically updates" : cw_verb(access->action == CW_WRITES);
    cw_headline(w, "kernel %s %s %s %s", CW_KERNEL(w->finding->kernel), verb,
                CW_BYTES(access->width), rest);
    add_thread(w, &access->thread);
    if (access->address_stack)
        cw_detail(w, access->address_stack, "The address is computed");
    if (access->from_unwritten)
        cw_detail(w, 0,
                  "The address comes from bytes that nothing has written, and that still hold the "
                  "pattern that cuwarden fills new blocks with.");
    if (access->unwritten_stack)
        cw_detail(w, access->unwritten_stack, "Those bytes are read");
    if (!w->json)
        return;
    json_t *json = json_pack("{ss sI}", "action", cw_action_id(access->action), "bytes",
                             (json_int_t)access->width);
    if (access->argument)
        cw_set_number(json, "argument", access->argument);
    json_object_set_new(w->json, "access", json);
}

static struct phrase origin_of(const struct cw_wording *w, const struct cw_kernel_access *access)
{
    struct phrase origin;
    if (access->variable)
        snprintf(origin.text, sizeof origin.text, "the variable %s", CW_KERNEL(access->variable));
    else if (access->argument && access->in_struct)
        snprintf(origin.text, sizeof origin.text, "%s that its argument %" PRIu32 " points to",
                 CW_A(w->noun), access->argument);
    else if (access->argument)
        snprintf(origin.text, sizeof origin.text, "its argument %" PRIu32, access->argument);
    else
        snprintf(origin.text, sizeof origin.text, "%s", CW_A(w->noun));
    return origin;
}

static struct phrase outside(int64_t offset, uint32_t width, uint64_t bytes, const char *what)
{
    struct phrase where;
    if (offset < 0 && offset + width >= 0)
        snprintf(where.text, sizeof where.text, "just before the start of %.180s", what);
    else if (offset < 0)
        snprintf(where.text, sizeof where.text, "at %.30s before the start of %.180s",
                 CW_BYTES(-(uint64_t)offset), what);
    else if ((uint64_t)offset <= bytes)
        snprintf(where.text, sizeof where.text, "%s the end of %.180s",
                 (uint64_t)offset < bytes ? "across" : "just past", what);
    else
        snprintf(where.text, sizeof where.text, "at %.30s past the end of %.180s",
                 CW_BYTES((uint64_t)offset - bytes), what);
    return where;
}

static void add_others(struct cw_wording *w, const struct cw_kernel_access *access, uint64_t base)
{
    if (access->count > 1)
        cw_detail(w, 0, "%s accesses %s were outside it, at offsets %s to %s.",
                  CW_NUMBER(access->count), access->thread.has_line ? "at this line" : "like it",
                  CW_SIGNED(access->first - base), CW_SIGNED(access->end - 1 - base));
}

CW_WORDING(kernel_overrun)
{
    int64_t offset = (int64_t)(w->finding->address - w->block->address);
    describe(w, &m->access,
             outside(offset, m->access.width, w->block->bytes, origin_of(w, &m->access).text).text);
    cw_detail_block(w, NULL, w->block);
    add_others(w, &m->access, w->block->address);
    cw_detail_block(w, "It lands in", &m->neighbour);
    if (w->finding->doubted)
        cw_detail(w, 0,
                  "That is right only if the kernel was meant to get from the one to the other by "
                  "an offset.");
}

CW_WORDING(kernel_array_overrun)
{
    struct phrase array;
    if (m->dynamic || m->local || !m->access.variable)
        snprintf(array.text, sizeof array.text, "its %s",
                 m->local     ? "local arrays"
                 : m->dynamic ? "dynamic shared memory"
                              : "shared memory");
    else
        snprintf(array.text, sizeof array.text, "the shared array %s",
                 CW_KERNEL(m->access.variable));
    describe(w, &m->access, outside(m->offset, m->access.width, m->array_bytes, array.text).text);
    cw_detail(w, 0, "The access is at offset %s of %s.%s", CW_SIGNED((uint64_t)m->offset),
              CW_BYTES(m->array_bytes),
              m->dynamic ? " That size is the third value in <<<...>>>, and counts bytes." : "");
    add_others(w, &m->access, 0);
}

CW_WORDING(kernel_wild_access)
{
    enum {
        NULL_PAGES = 1 << 20
    };
    uint64_t address = w->finding->address;
    describe(w, &m->access,
             m->on_host             ? "of the host's pageable memory, which it cannot reach"
             : address < NULL_PAGES ? "through a null pointer"
                                    : "where no block is");
    if (m->access.argument)
        cw_detail(w, 0, "The address, 0x%" PRIx64 ", comes from %sits argument %" PRIu32 ".",
                  address, m->access.in_struct ? "a member of " : "", m->access.argument);
    else
        cw_detail(w, 0, "The address is 0x%" PRIx64 ".", address);
}

CW_WORDING(kernel_freed_access)
{
    struct phrase rest;
    snprintf(rest.text, sizeof rest.text, "of %s that %s", CW_A(w->noun), cw_fate(w->block));
    describe(w, &m->access, rest.text);
    struct cw_words offset = cw_format_signed(w->finding->address - w->block->address);
    if (m->access.argument)
        cw_detail(w, 0, "The access is at offset %s, through its argument %" PRIu32 ".",
                  offset.text, m->access.argument);
    else
        cw_detail(w, 0,
                  "The access is at offset %s, through a pointer that the kernel loads or picks.",
                  offset.text);
}

CW_WORDING(kernel_misaligned)
{
    struct phrase rest;
    snprintf(rest.text, sizeof rest.text, "at an address that is %s off their alignment",
             CW_BYTES(m->remainder));
    describe(w, &m->access, rest.text);
    if (w->block->known)
        cw_detail(w, 0, "The access is at offset %s of %s.",
                  CW_SIGNED(w->finding->address - w->block->address),
                  origin_of(w, &m->access).text);
    cw_detail(w, 0,
              "A load or store, also of a vector such as float4, needs an address that its size "
              "divides. The context is lost.");
}

CW_WORDING(kernel_stop)
{
    cw_headline(w, "kernel %s %s%s%s", CW_KERNEL(w->finding->kernel),
                m->trap ? "reaches a trap" : "fails an assertion", m->assertion ? ": " : "",
                m->assertion ? m->assertion : "");
    add_thread(w, &m->thread);
}

CW_WORDING(kernel_poison)
{
    describe(w, &m->access, "that nothing has written");
    cw_detail(w, 0,
              "They are at offset %s of %s, and still hold the pattern that cuwarden fills new "
              "blocks with.",
              CW_SIGNED(w->finding->address - w->block->address), origin_of(w, &m->access).text);
    if (w->finding->doubted)
        cw_detail(w, 0,
                  "The kernel computes with them, or stages them in a shared array that it "
                  "computes with. That is harmless only if nothing that is used depends on them.");
}

CW_WORDING(kernel_untouched)
{
    describe(w, &m->access, "that nothing has written");
    cw_detail(w, 0,
              "They are at offset %s of %s. No kernel, copy or fill has been given that %s before, "
              "so it holds whatever was there.",
              CW_SIGNED(w->finding->address - w->block->address), origin_of(w, &m->access).text,
              w->noun);
    cw_detail(w, 0,
              "%s This is harmless only if the result is not used, or if something that cuwarden "
              "cannot see wrote it.",
              cw_memory_is_tensor(w->block->kind) ? "Make it with zeros in place of empty."
                                                  : "Fill it first, as with cudaMemset.");
}
