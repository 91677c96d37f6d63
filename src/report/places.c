#include "report/places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "report/filter.h"
#include "report/origins.h"

enum {
    SOURCE_BYTES_MAX = 64 << 20
};

static uint64_t add_text(uint64_t hash, const char *text)
{
    return XXH64(text, strlen(text), hash);
}

static uint64_t add_number(uint64_t hash, uint64_t number)
{
    return XXH64(&number, sizeof number, hash);
}

/* A hash for each line, without its spaces. Lines that read the same are numbered. */
static json_t *read_lines(const char *path)
{
    struct stat about;
    bool plain = !stat(path, &about) && S_ISREG(about.st_mode) && about.st_size <= SOURCE_BYTES_MAX;
    FILE *file = plain ? fopen(path, "re") : NULL;
    json_t *lines = json_array(), *seen = json_object();
    char *line = NULL, key[24];
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        size_t length = 0;
        for (const char *at = line; *at; at++)
            if (!strchr(" \t\r\n\f\v", *at))
                line[length++] = *at;
        uint64_t hash = XXH64(line, length, 0);
        snprintf(key, sizeof key, "%" PRIx64, hash);
        cw_add_number(seen, key, 1);
        json_array_append_new(lines,
                              json_integer((json_int_t)add_number(hash, cw_number_at(seen, key))));
    }
    if (file)
        fclose(file);
    free(line);
    json_decref(seen);
    return lines;
}

static uint64_t line_hash(const json_t *frame, json_t *sources)
{
    const char *path = cw_text_at(frame, "file");
    /* Code such as Python's <string> has no file, and does not move when a file is edited. */
    if (*path == '<')
        return cw_number_at(frame, "line");
    if (!json_object_get(sources, path))
        json_object_set_new(sources, path, read_lines(path));
    return (uint64_t)json_integer_value(
        json_array_get(json_object_get(sources, path), cw_number_at(frame, "line") - 1));
}

/* Other people's frames change with their versions. */
static bool counts(const json_t *frame, const json_t *holder)
{
    return !cw_frame_json_is_foreign(frame) || json_equal(frame, json_object_get(holder, "site"));
}

static uint64_t function_hash(const char *function)
{
    size_t length;
    const char *name = cw_function_lasting_name(function, &length);
    return XXH64(name, length, 0);
}

static uint64_t names_hash(const json_t *frame)
{
    return add_text(function_hash(cw_text_at(frame, "function")),
                    cw_file_name(cw_text_at(frame, "file")));
}

/* Returns whether every line could be read. */
static bool add_frames(struct cw_place_hashes *place, const json_t *holder, json_t *sources)
{
    bool readable = true;
    CW_EACH (frame, json_object_get(holder, "stack")) {
        if (!counts(frame, holder))
            continue;
        uint64_t names = names_hash(frame);
        uint64_t line = cw_number_at(frame, "line"), text = line ? line_hash(frame, sources) : 0;
        readable &= text || !line;
        place->at = add_number(add_number(place->at, names), line);
        place->source = add_number(add_number(place->source, names), text);
    }
    return readable;
}

struct cw_place_hashes cw_place_hashes_of(const json_t *finding, json_t *sources)
{
    uint64_t start = add_text(0, cw_text_at(finding, "call"));
    if (cw_finding_goes_by_words(finding))
        start =
            add_text(add_text(start, cw_text_at(finding, "range")), cw_text_at(finding, "message"));
    struct cw_place_hashes place = {start, start};
    bool readable = add_frames(&place, finding, sources);
    readable &= add_frames(&place, cw_finding_other_side(finding), sources);
    place.source = readable ? place.source : 0;
    return place;
}

const json_t *cw_finding_other_side(const json_t *finding)
{
    return json_array_get(json_object_get(finding, "sides"), 0);
}

static uint64_t mistake_hash_as(const json_t *finding, const char *severity)
{
    if (!*cw_text_at(finding, "mistake"))
        return 0;
    const json_t *other = cw_finding_other_side(finding), *stack = json_object_get(other, "stack");
    uint64_t hash = add_text(add_text(0, severity), cw_text_at(finding, "mistake"));
    if (!other)
        return hash;
    /* A library picks its kernel by the device and the sizes. */
    if (!cw_frame_json_is_foreign(json_array_get(stack, 0)))
        hash = add_number(hash, function_hash(cw_text_at(other, "kernel")));
    return add_number(add_text(hash, cw_text_at(other, "call")),
                      names_hash(json_object_get(other, "site")));
}

uint64_t cw_mistake_hash(const json_t *finding)
{
    const char *own = cw_text_at(finding, "own_severity");
    return mistake_hash_as(finding, *own ? own : cw_text_at(finding, "severity"));
}

bool cw_mistake_hash_covers(uint64_t stored, const json_t *finding)
{
    if (!stored)
        return true;
    uint64_t hash = cw_mistake_hash(finding);
    return !hash || stored == hash || stored == mistake_hash_as(finding, "error");
}

bool cw_is_same_place(struct cw_place_hashes a, struct cw_place_hashes b)
{
    return a.source && b.source ? a.source == b.source : a.at == b.at;
}

bool cw_finding_goes_by_words(const json_t *finding)
{
    return !json_array_size(json_object_get(finding, "stack")) ||
           cw_finding_has(finding, CW_GOES_BY_WORDS);
}
