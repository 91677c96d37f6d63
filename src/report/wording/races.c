/* Work that nothing orders. */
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

static void add_other(struct cw_wording *w, const struct cw_access_facts *other)
{
    cw_detail(w, other->stack, "The other call: %s %s %s on %s", cw_call_name(other->call),
              cw_verb(other->writes), CW_EXTENT(other->extent), CW_STREAM(other->stream));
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
    add_other(w, &m->other);
    if ((m->other.stream == CW_STREAM_LEGACY) != (m->stream == CW_STREAM_LEGACY))
        cw_detail(w, 0,
                  "The default stream is not ordered against non-blocking streams, and fills and "
                  "device-to-device copies return before they are done.");
    add_remedy(w);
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
    add_other(w, &m->other);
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
