/* Work that nothing orders. */
#include <stdio.h>

#include "model/op.h"
#include "report/wording/phrases.h"

static void add_doubt(struct cw_wording *w)
{
    if (w->finding->doubted)
        cw_detail(w, 0,
                  "A kernel or an outside wait may order the two in a way that cannot be seen.");
}

static void add_remedy(struct cw_wording *w)
{
    cw_detail(w, 0,
              "Record an event after the first and have the second's stream wait for it, or "
              "synchronise in between.");
    add_doubt(w);
}

static void set_sides(struct cw_wording *w, const struct cw_race_side *first,
                      const struct cw_race_side *second)
{
    if (!w->json)
        return;
    json_t *sides = json_array();
    for (int i = 0; i < 2; i++) {
        const struct cw_race_side *side = i ? second : first;
        json_t *json = json_pack("{ss ss ss}", "action", cw_action_id(side->action), "call",
                                 cw_call_name(side->call), "stream",
                                 side->stream ? CW_STREAM(side->stream) : "");
        cw_set_kernel(json, side->kernel);
        w->set_stack(json, side->stack, w->data);
        json_array_append_new(sides, json);
    }
    json_object_set_new(w->json, "sides", sides);
}

/* `action` and `stream` are those of the finding's own call. */
static void add_other(struct cw_wording *w, const struct cw_access_facts *other,
                      enum cw_action action, uint64_t stream)
{
    cw_detail(w, other->stack, "The other call: %s %s %s on %s", cw_call_name(other->call),
              cw_verb(other->writes), CW_EXTENT(other->extent), CW_STREAM(other->stream));
    set_sides(
        w,
        &(struct cw_race_side){other->writes ? CW_WRITES : CW_READS, other->call, other->stack,
                               .stream = other->stream},
        &(struct cw_race_side){action, w->finding->call, w->finding->stack, .stream = stream});
}

static void add_item(struct cw_wording *w, const char *title, const struct cw_item_facts *item)
{
    if (item->fills)
        cw_detail(w, 0, "%s fills %s at 0x%" PRIx64 ".", title, CW_EXTENT(item->extent), item->to);
    else
        cw_detail(w, 0, "%s copies %s from 0x%" PRIx64 " to 0x%" PRIx64 ".", title,
                  CW_EXTENT(item->extent), item->from, item->to);
}

CW_WORDING(items_race)
{
    cw_headline(w, "%s runs two %s in no fixed order, and one writes bytes that the other uses",
                w->call, w->finding->in_graph ? "nodes" : "copies");
    add_item(w, "The first", &m->first);
    add_item(w, "The second", &m->second);
    if (w->finding->in_graph)
        cw_detail(w, 0,
                  "The graph has no path between the two nodes. Add an edge; in a capture, have "
                  "one stream wait for an event of the other.");
    else
        cw_detail(w, 0,
                  "The first is at index %s. Copies that depend on each other need a batch each.",
                  CW_NUMBER(m->first_item - 1));
    add_doubt(w);
    cw_detail_block(w, "The second's destination", w->block);
    cw_detail_block(w, "The second's source", &m->source);
}

CW_WORDING(streams_race)
{
    cw_headline(w, "%s on %s %s bytes that %s may still be %s", w->call, CW_STREAM(m->stream),
                cw_verb(w->finding->side == CW_AS_DESTINATION), cw_call_name(m->other.call),
                m->other.writes ? "writing" : "reading");
    add_other(w, &m->other, w->finding->side == CW_AS_DESTINATION ? CW_WRITES : CW_READS,
              m->stream);
    if ((m->other.stream == CW_STREAM_LEGACY) != (m->stream == CW_STREAM_LEGACY))
        cw_detail(w, 0,
                  "The default stream is not ordered against non-blocking streams, and fills and "
                  "device-to-device copies return before they are done.");
    add_remedy(w);
}

static struct cw_kernel_name name_of(const struct cw_race_side *side)
{
    struct cw_kernel_name name;
    snprintf(name.text, sizeof name.text, "%s%.150s", side->kernel ? "kernel " : "",
             side->kernel ? CW_KERNEL(side->kernel) : cw_call_name(side->call));
    return name;
}

static void add_reach(struct cw_wording *w, const char *title, const struct cw_race_side *side)
{
    uint64_t base = w->block->address;
    if (!side->end || side->action >= CW_USES)
        return;
    if (side->end - side->first == 1)
        cw_detail(w, 0, "The %s was seen at offset %s.", title, CW_SIGNED(side->first - base));
    else
        cw_detail(w, 0, "The %s was seen at offsets %s to %s.", title,
                  CW_SIGNED(side->first - base), CW_SIGNED(side->end - 1 - base));
}

static void add_missing_wait(struct cw_wording *w, const struct cw_mistake_kernel_race *m)
{
    if (w->finding->in_graph)
        cw_detail(w, 0,
                  "The graph has no path between the two nodes. Add an edge; in a capture, have "
                  "one stream wait for an event of the other.");
    else if (m->reused)
        cw_detail(w, 0,
                  "The first had an earlier tensor at this address, which has died since. Call "
                  "record_stream on that tensor with %s, or keep it until that stream is done.",
                  CW_STREAM(m->first.stream));
    else if (!m->second.stream)
        cw_detail(w, 0, "On a pool block this call waits for nothing. Synchronise %s first.",
                  CW_STREAM(m->first.stream));
    else
        cw_detail(w, 0,
                  "The missing wait: record an event on %s after the first, and have %s wait for "
                  "it before the second (in PyTorch, wait_stream).",
                  CW_STREAM(m->first.stream), CW_STREAM(m->second.stream));
}

CW_WORDING(kernel_race)
{
    static const struct {
        const char *now, *still;
    } verbs[] = {[CW_READS] = {"reads", "reading"},
                 [CW_WRITES] = {"writes", "writing"},
                 [CW_UPDATES] = {"updates", "updating"},
                 [CW_USES] = {"uses", "using"},
                 [CW_ALLOCATES] = {"allocates", "allocating"},
                 [CW_FREES] = {"frees", "freeing"}};
    static const char *const doubts[] = {
        [CW_DOUBT_FLAGS] = "A flag in memory may order the two in a way that cannot be seen.",
        [CW_DOUBT_BYTES] = "Their ranges overlap, but no one byte was seen in both.",
        [CW_DOUBT_NO_PTX] = "What a kernel without PTX does with an argument is inferred from its "
                            "earlier launches."};
    cw_headline(w, "%s %s memory that %s may still be %s", name_of(&m->second).text,
                verbs[m->second.action].now, name_of(&m->first).text, verbs[m->first.action].still);
    if (!w->finding->in_graph && m->second.stream)
        cw_detail(w, 0, "This, the second, is on %s.", CW_STREAM(m->second.stream));
    cw_detail(w, m->first.stack, "The first: %s%s%s", name_of(&m->first).text,
              w->finding->in_graph ? "" : " on ",
              w->finding->in_graph ? "" : CW_STREAM(m->first.stream));
    add_reach(w, "first", &m->first);
    add_reach(w, "second", &m->second);
    add_missing_wait(w, m);
    if (m->doubt)
        cw_detail(w, 0, "%s", doubts[m->doubt]);
    set_sides(w, &m->first, &m->second);
}

CW_WORDING(used_before_allocation)
{
    cw_headline(w, "%s on %s is not ordered after the allocation of its block on %s", w->call,
                CW_STREAM(m->stream), CW_STREAM(m->allocated_on));
    add_remedy(w);
}

CW_WORDING(freed_in_use)
{
    if (m->on_stream)
        cw_headline(w, "%s on %s frees a block that %s may still be using", w->call,
                    CW_STREAM(m->stream), cw_call_name(m->other.call));
    else
        cw_headline(
            w, "%s, which waits for nothing on a pool block, frees one that %s may still be using",
            w->call, cw_call_name(m->other.call));
    add_other(w, &m->other, CW_FREES, m->on_stream ? m->stream : 0);
    add_remedy(w);
}

CW_WORDING(source_changed)
{
    cw_headline(w, "the CPU changed the source of %s %s", w->call,
                m->pending ? "while the copy was still pending" : "without waiting for the copy");
    cw_detail(w, 0,
              "The copy takes %s from offset %s, on %s. It reads them when the stream gets to it, "
              "not when the call returns%s",
              CW_EXTENT(m->extent), CW_NUMBER(w->finding->address - w->block->address),
              CW_STREAM(m->stream),
              m->pending ? "." : "; whether that came first this time cannot be told.");
    if (m->noticed_at)
        cw_detail(w, m->noticed_stack, "The change came before %s", cw_call_name(m->noticed_at));
}

CW_WORDING(source_released)
{
    cw_headline(w, "the source of %s is %s %s", w->call, m->unmapped ? "unmapped" : "freed",
                m->pending ? "before the stream gets to the copy" : "with no wait for the copy");
    cw_detail(w, 0,
              "A batch reads even pageable memory in its stream's order: here %s, on %s. Wait for "
              "the stream first, or ask for cudaMemcpySrcAccessOrderDuringApiCall.",
              CW_BYTES(m->bytes), CW_STREAM(m->stream));
    cw_detail(w, m->release_stack, "The source was %s", m->unmapped ? "unmapped" : "freed");
    add_doubt(w);
}

CW_WORDING(target_touched)
{
    cw_headline(w, "the CPU uses the target of %s %s", w->call,
                m->pending && !w->finding->in_graph ? "while the download is still pending"
                                                    : "without waiting for the download");
    cw_detail(w, m->copy_stack, "The download: %s on %s, of which the CPU touches offset %s",
              CW_BYTES(m->bytes), CW_STREAM(m->stream), CW_NUMBER(w->finding->address - m->first));
    cw_detail(w, 0,
              "Synchronise that stream first, or an event that is recorded behind the download.%s",
              !m->pending            ? " This time the data had arrived."
              : w->finding->in_graph ? " The graph had not ended."
              : w->finding->doubted  ? " It is right only if the program polls these bytes."
                                     : "");
}
