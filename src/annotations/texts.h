/* Names that come from the program. */
#pragma once

#include <stddef.h>

/* A copy that lasts as long as the process, one for each text. NULL if memory ran out. */
const char *cw_keep_text(const char *text);
/* NULL too for a new text, once all of them together have over `limit` bytes. */
const char *cw_keep_text_within(const char *text, size_t limit);

/* Writes `length` code points of `width` bytes each, as many as fit. The C library's conversions
 * would depend on the program's locale. */
void cw_encode_utf8(char *out, size_t size, const void *points, size_t length, size_t width);
