/* A CMocka test with a script `s` that is open and unfiltered. */
#pragma once

#include "tests/analyzers/script.h"
#include "tests/unit.h"

#define SCRIPTED(name)                                     \
    static void name##_body(struct script *s);             \
    static void name(void **state)                         \
    {                                                      \
        (void)state;                                       \
        struct script script;                              \
        script_open(&script, (struct cw_trace_filter){0}); \
        name##_body(&script);                              \
        script_close(&script);                             \
    }                                                      \
    static void name##_body(struct script *s)

static inline void restart(struct script *s, struct cw_trace_filter filter)
{
    if (!s->summary)
        script_finish(s);
    script_close(s);
    script_open(s, filter);
}

static inline json_t *item_of(const json_t *object, const char *list, size_t index)
{
    return json_array_get(json_object_get(object, list), index);
}

static inline size_t size_of(const json_t *object, const char *list)
{
    return json_array_size(json_object_get(object, list));
}
