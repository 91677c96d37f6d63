/* Numbers as messages show them. Each result lives to the end of the enclosing expression. */
#pragma once

#include <stdint.h>

struct cw_words {
    char text[80];
};

struct cw_words cw_format_number(uint64_t number);
struct cw_words cw_format_count(uint64_t count, const char *noun);
struct cw_words cw_format_size(uint64_t bytes);

#define CW_NUMBER(number) (cw_format_number(number).text)         /* 25,600 */
#define CW_COUNT(count, noun) (cw_format_count(count, noun).text) /* 1 row, 2 rows, 3 copies */
#define CW_BYTES(bytes) CW_COUNT(bytes, "byte")                   /* 25,600 bytes */
#define CW_SIZE(bytes) (cw_format_size(bytes).text)               /* 25.0 KiB */

struct cw_words cw_format_article(const char *noun);
#define CW_A(noun) (cw_format_article(noun).text) /* a block, an array */
