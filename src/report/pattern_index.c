#include "report/pattern_index.h"

#include <stdlib.h>
#include <string.h>

enum {
    GRAM = sizeof(uint32_t),
    BUCKET_BITS = 16,
    UNFILED = 1 << BUCKET_BITS /* the bucket of patterns that need no four characters in a row */
};

struct cw_pattern_index {
    uint32_t first[UNFILED + 1]; /* entries are numbered from 1 */
    uint32_t entry_count, search;
    uint32_t *visited_in; /* for each pattern, the last search that came to it */
    struct {
        uint32_t pattern, next;
    } entries[];
};

static uint32_t bucket_of(const void *gram)
{
    uint32_t bytes;
    memcpy(&bytes, gram, GRAM);
    return (bytes * 2654435761U) >> (32 - BUCKET_BITS);
}

static bool is_literal(const char *gram)
{
    return !memchr(gram, '*', GRAM) && !memchr(gram, '^', GRAM) && !memchr(gram, '$', GRAM) &&
           !memchr(gram, '@', GRAM);
}

#define EACH_GRAM(at, text) for (const char *(at) = (text); strnlen(at, GRAM) == GRAM; (at)++)

static void file_under(struct cw_pattern_index *index, uint32_t bucket, size_t pattern)
{
    uint32_t entry = ++index->entry_count;
    index->entries[entry].pattern = (uint32_t)pattern;
    index->entries[entry].next = index->first[bucket];
    index->first[bucket] = entry;
}

static void file_all(struct cw_pattern_index *index, const struct cw_patterns *patterns,
                     uint32_t *uses)
{
    for (size_t i = 0; i < patterns->count; i++)
        EACH_GRAM (at, patterns->items[i].text)
            uses[bucket_of(at)]++;
    uses[UNFILED] = UINT32_MAX;
    for (size_t i = 0; i < patterns->count; i++) {
        const struct cw_pattern *pattern = &patterns->items[i];
        uint32_t rarest = UNFILED;
        EACH_GRAM (at, pattern->text)
            if (is_literal(at) && uses[bucket_of(at)] < uses[rarest])
                rarest = bucket_of(at);
        file_under(index, pattern->place.at ? bucket_of(&pattern->place.at) : rarest, i);
        if (pattern->place.source)
            file_under(index, bucket_of(&pattern->place.source), i);
    }
}

struct cw_pattern_index *cw_pattern_index_new(const struct cw_patterns *patterns)
{
    struct cw_pattern_index *index =
        calloc(1, sizeof *index + (2 * patterns->count + 1) * sizeof *index->entries);
    uint32_t *uses = calloc(UNFILED + 1, sizeof *uses),
             *visited_in = calloc(patterns->count + 1, sizeof *visited_in);
    if (index && uses && visited_in) {
        index->visited_in = visited_in;
        file_all(index, patterns, uses);
    } else {
        free(index);
        free(visited_in);
        index = NULL;
    }
    free(uses);
    return index;
}

void cw_pattern_index_free(struct cw_pattern_index *index)
{
    if (index)
        free(index->visited_in);
    free(index);
}

static void search_bucket(struct cw_pattern_index *index, uint32_t bucket,
                          void (*visit)(size_t pattern, void *data), void *data)
{
    for (uint32_t entry = index->first[bucket]; entry; entry = index->entries[entry].next) {
        uint32_t pattern = index->entries[entry].pattern;
        if (index->visited_in[pattern] != index->search)
            visit(pattern, data);
        index->visited_in[pattern] = index->search;
    }
}

static void search_frame(struct cw_pattern_index *index, const json_t *frame,
                         void (*visit)(size_t pattern, void *data), void *data)
{
    for (const char *const *key = (const char *[]){"function", "file", "module", NULL}; *key; key++)
        EACH_GRAM (at, cw_text_at(frame, *key))
            search_bucket(index, bucket_of(at), visit, data);
}

void cw_pattern_index_search(struct cw_pattern_index *index, const json_t *finding,
                             struct cw_place_hashes place,
                             void (*visit)(size_t pattern, void *data), void *data)
{
    index->search++;
    search_bucket(index, UNFILED, visit, data);
    search_bucket(index, bucket_of(&place.at), visit, data);
    search_bucket(index, bucket_of(&place.source), visit, data);
    search_frame(index, json_object_get(finding, "site"), visit, data);
    CW_EACH (frame, json_object_get(finding, "stack"))
        search_frame(index, frame, visit, data);
}
