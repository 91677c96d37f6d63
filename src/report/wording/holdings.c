/* What the end of a process or of a scope shows. */
#include <stdio.h>

#include "report/wording/phrases.h"

CW_WORDING(leak)
{
    struct cw_tally held = w->finding->held;
    const char *noun = cw_memory_noun(m->kind), *verb = held.count == 1 ? "was" : "were";
    const char *rest = !m->reachable     ? ""
                       : held.count == 1 ? ", and is still reachable"
                                         : ", and are still reachable";
    if (held.bytes)
        cw_headline(w, "%s (%s) from %s %s never freed%s", CW_COUNT(held.count, noun),
                    CW_BYTES(held.bytes), w->call, verb, rest);
    else
        cw_headline(w, "%s from %s %s never destroyed%s", CW_COUNT(held.count, noun), w->call, verb,
                    rest);
    if (m->taken_back)
        cw_detail(
            w, 0,
            "A device reset or the end of the context took back %s that the program still held.",
            CW_COUNT(m->taken_back, noun));
    if (m->reachable)
        cw_detail(w, 0,
                  "The program's globals lead there, so this may be kept on purpose. `--severity "
                  "leak=error` makes it an error.");
    if (w->finding->doubted)
        cw_detail(w, 0,
                  "The program has destructor functions, and a free inside one cannot be seen "
                  "through a static runtime. Link with -cudart shared to be certain.");
}

CW_WORDING(growth)
{
    struct cw_tally high = w->finding->held;
    cw_headline(w, "what this %s holds kept rising, from %s to %s", w->call,
                CW_SIZE(m->first_bytes), CW_SIZE(high.bytes));
    cw_detail(w, 0,
              "It reached a new high %s, up to %s, and was still rising when the work ended. A "
              "longer run would need more.",
              CW_COUNT(m->rises, "time"), CW_COUNT(high.count, cw_memory_noun(m->kind)));
    if (m->in_cache && m->kind != CW_MEMORY_POOL)
        cw_detail(w, 0,
                  "If the library caches its memory, this is where the cache ran short, and what "
                  "is kept may be made elsewhere. With the cache off, the place is exact.");
}

/* With no stack, the headline is what tells one finding from another, so it has no figures. */
CW_WORDING(cache_growth)
{
    cw_headline(w, "%s's cache of %s memory kept rising", m->owner,
                m->pinned ? "pinned" : "device");
    cw_detail(w, 0, "It grew %s, from %s to %s, and was still growing when the work ended.",
              CW_COUNT(m->rises, "time"), CW_SIZE(m->first_bytes), CW_SIZE(w->finding->held.bytes));
    if (m->tensors)
        cw_detail(w, 0, "The number of live tensors rose with it, to %s.", CW_NUMBER(m->tensors));
    else
        cw_detail(w, 0, "How much of that was in use is not known.");
    cw_detail(w, 0, "%s",
              m->flag_helps ? "Run with --tensors to find the line whose tensors are kept."
                            : "Run with the cache off to find the line whose results are kept.");
}

static const char *say_kept(const struct cw_kept_line *line, char text[CW_TEXT_MAX])
{
    snprintf(text, CW_TEXT_MAX, "the tensors made %s are kept: %s in %s so far",
             line->in_model ? "in this call of the model" : "here",
             CW_SIZE(line->holding.live.bytes),
             CW_COUNT(line->holding.live.count, cw_memory_noun(line->holding.kind)));
    return text;
}

/* What would be no finding alone counts towards the first line. */
static void set_lines(struct cw_wording *w, const struct cw_mistake_kept_tensors *m)
{
    json_t *lines = json_array();
    for (const struct cw_kept_line *line = m->lines; line < m->lines + m->line_count; line++) {
        json_t *json = json_array_get(lines, 0);
        if (!json || line->stands_alone) {
            char text[CW_TEXT_MAX];
            json = json_object();
            cw_set_text(json, "message", say_kept(line, text));
            cw_set_text(json, "call", cw_call_name(line->holding.call));
            w->set_stack(json, line->holding.stack, w->data);
            if (json_array_append_new(lines, json))
                break;
        }
        cw_add_number(json, "bytes", line->holding.live.bytes);
        cw_add_number(json, "blocks", line->holding.live.count);
    }
    json_object_set_new(w->json, "lines", lines);
}

CW_WORDING(kept_tensors)
{
    char text[CW_TEXT_MAX];
    if (m->line_count == 1)
        cw_headline(w, "%s", say_kept(m->lines, text));
    else
        cw_headline(w, "%s, and %s along with them", say_kept(m->lines, text),
                    CW_SIZE(w->finding->held.bytes - m->lines->holding.live.bytes));
    cw_detail(w, 0, "Their number reached a new high %s%s. A longer run would need more.",
              CW_COUNT(m->rises, "time"),
              m->in_training ? ", from one training step to the next" : "");
    if (m->lines->in_model)
        cw_detail(w, 0,
                  "A result that is stored or summed keeps its whole autograd graph. Keep "
                  ".detach() or .item() of it, or call the model under torch.no_grad().");
    for (unsigned i = 1; i < m->line_count && i < CW_SITES_NAMED; i++) {
        const struct cw_holding *line = &m->lines[i].holding;
        cw_detail(w, line->stack, "Kept along with them: %s in %s", CW_SIZE(line->live.bytes),
                  CW_COUNT(line->live.count, cw_memory_noun(line->kind)));
    }
    if (w->json)
        set_lines(w, m);
}

static void say_fragmentation(struct cw_wording *w, const struct cw_mistake_cache_exhausted *m)
{
    const struct cw_cache_facts *cache = &m->cache;
    cw_detail(w, 0,
              "The cause is fragmentation: there is room enough in all, but in no one piece, and a "
              "segment cannot go back to CUDA while a tensor lives in it.%s",
              w->finding->call == CW_CALL_PyTorch
                  ? " PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True avoids most of that."
                  : "");
    for (int i = 0; i < CW_PINNING_NAMED && cache->pinned_bytes[i]; i++)
        cw_detail(w, cache->pinning[i].stack, "Pinning %s of free memory: %s in %s",
                  CW_SIZE(cache->pinned_bytes[i]), CW_SIZE(cache->pinning[i].live.bytes),
                  CW_COUNT(cache->pinning[i].live.count, "tensor"));
}

static void say_other_cache(struct cw_wording *w, const struct cw_cache_totals *other)
{
    cw_detail(
        w, 0,
        "%s has a cache of its own, of %s. The %s that it keeps free is of no use to %s until %s.",
        cw_call_name(other->framework), CW_SIZE(other->segments.bytes), CW_SIZE(other->free_bytes),
        w->call,
        other->framework == CW_CALL_PyTorch ? "torch.cuda.empty_cache()"
                                            : "cupy.get_default_memory_pool().free_all_blocks()");
}

CW_WORDING(cache_exhausted)
{
    const struct cw_cache_totals *cache = &m->cache.own;
    const struct cw_holding *largest = m->cache.largest;
    cw_headline(w, "%s runs out of memory asking for %s (%s)", w->call, CW_SIZE(m->bytes),
                CW_BYTES(m->bytes));
    cw_detail_device(w, &m->device);
    if (m->capped)
        cw_detail(w, 0, "CUDA did not refuse: the cache has reached a limit that was set for it.");
    cw_detail(w, 0,
              "The cache has %s in %s: %s in %s, and %s cached and free. The largest free piece "
              "is %s.",
              CW_SIZE(cache->segments.bytes), CW_COUNT(cache->segments.count, "segment"),
              CW_SIZE(cache->tensors.bytes), CW_COUNT(cache->tensors.count, "live tensor"),
              CW_SIZE(cache->free_bytes), CW_SIZE(cache->largest_free));
    uint64_t elsewhere = m->capped ? 0 : m->device.available;
    if (cache->largest_free >= m->bytes)
        cw_detail(w, 0,
                  "That piece would do, but is set aside: for another stream, a graph's pool or "
                  "other sizes, or until work on another stream ends.");
    else if (cache->free_bytes + elsewhere >= m->bytes && cache->free_bytes >= m->bytes / 4)
        say_fragmentation(w, m);
    if (m->cache.other.segments.count)
        say_other_cache(w, &m->cache.other);
    for (int i = 0; i < CW_SITES_NAMED && largest[i].live.count; i++)
        cw_detail(w, largest[i].stack, "Live: %s in %s", CW_SIZE(largest[i].live.bytes),
                  CW_COUNT(largest[i].live.count, "tensor"));
}

/* The headline has no figures, so that a scope that is run again repeats its finding. */
CW_WORDING(broken_scope)
{
    static const char *const deeds[] = {
        [CW_LEAKING] = "leak", [CW_COPYING] = "copy", [CW_ALLOCATING] = "allocate"};
    const char *noun = m->deed == CW_COPYING ? "copy" : "block";
    cw_headline(w, "the scope \"%s\" must not %s, but does", m->scope, deeds[m->deed]);
    uint64_t rest = m->offence.total.count;
    for (size_t i = 0; i < m->offence.count; i++) {
        const struct cw_culprit *culprit = &m->offence.culprits[i];
        cw_detail(w, i ? culprit->stack : 0, "%s (%s) from %s%s",
                  CW_COUNT(culprit->tally.count, noun), CW_BYTES(culprit->tally.bytes),
                  cw_call_name(culprit->call), i ? "" : " at the place above.");
        rest -= culprit->tally.count;
    }
    if (rest)
        cw_detail(w, 0, "And %s from other places.", CW_COUNT(rest, noun));
}

CW_WORDING(unearned_rule)
{
    cw_headline(w, "the scope \"%s\" expects %s, and earned none", m->scope, cw_rule_id(m->rule));
}

CW_WORDING(unknown_rule)
{
    cw_headline(w, "the scope \"%s\" expects %s, which is no rule", m->scope, m->rule);
    cw_detail(w, 0, "`cuwarden explain` lists the rules.");
}
