/* What the end of a process or of a scope shows. */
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
    if (m->at_retainer)
        cw_headline(w, "what is made here is kept, so a cache kept rising, from %s to %s",
                    CW_SIZE(m->first_bytes), CW_SIZE(high.bytes));
    else
        cw_headline(w, "what this %s holds kept rising, from %s to %s", w->call,
                    CW_SIZE(m->first_bytes), CW_SIZE(high.bytes));
    cw_detail(w, 0,
              "It reached a new high %s, up to %s, and was still rising when the work ended. A "
              "longer run would need more.",
              CW_COUNT(m->rises, "time"), CW_COUNT(high.count, cw_memory_noun(m->kind)));
    if (m->at_retainer)
        cw_detail(w, m->cache_stack,
                  "The cache hands out memory piece by piece. It took more from CUDA");
    else if (m->in_cache && m->kind != CW_MEMORY_POOL)
        cw_detail(w, 0,
                  "If the library caches its memory, this is where the cache ran short, and what "
                  "is kept may be made elsewhere. With the cache off, the place is exact.");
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
