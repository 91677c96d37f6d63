/* The cache behind symbols.h: each module is opened once, and each address looked up once. */
#pragma once

#include "report/origins.h"

/* All zero but for `config` is an empty cache. */
struct cw_locations {
    struct cw_symbols_config config;
    struct cw_known_module *modules;
    struct cw_kept_text *texts;
    json_t *recalled; /* see cw_symbols_recall */
    bool told_of_lines, told_of_library;
};

/* The frames at one return address, innermost first. Their `library` is not set. */
size_t cw_locations_at(struct cw_locations *locations, const struct cw_native_frame *native,
                       const struct cw_frame **frames);

/* Says, once, how to get line numbers, if that is all that this frame lacks. */
void cw_locations_miss_line(struct cw_locations *locations, const struct cw_frame *frame);

json_t *cw_locations_names(const struct cw_locations *locations);

/* A copy that lasts as long as the cache; NULL for NULL. */
const char *cw_locations_keep(struct cw_locations *locations, const char *text);
void cw_locations_clear(struct cw_locations *locations);
