/* CUWARDEN_OPTIONS: name=value pairs, separated by colons or white space. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef char *cw_option_TEXT; /* NULL if empty */
typedef bool cw_option_FLAG;
typedef int cw_option_NUMBER; /* 0 to 255 */
typedef uint64_t cw_option_SIZE;

struct cw_options {
#define CW_OPTION(name, type, ...) cw_option_##type name;
#include "process/options.def"
};

/* Every option that can be read is set. Returns false, with the first mistake in `error`, if some
 * cannot. A value may be in quotes, a backslash escapes the next character, and later ones win. */
bool cw_options_parse(struct cw_options *options, const char *text, char *error, size_t error_size);
void cw_options_clear(struct cw_options *options);

/* Reads 4096, 64M or 2GiB; the units are powers of 1,024. */
bool cw_parse_size(const char *text, uint64_t *size);

/* The highest level that they turn on, by the name of its flag; or "default". */
const char *cw_options_level(const struct cw_options *options);
