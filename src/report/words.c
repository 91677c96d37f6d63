#include "report/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* printf's ' flag would follow the program's locale, and messages must not. */
struct cw_words cw_format_number(uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct cw_words words = {{0}};
    char *out = words.text;
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return words;
}

struct cw_words cw_format_count(uint64_t count, const char *noun)
{
    struct cw_words words = cw_format_number(count);
    size_t used = strlen(words.text);
    int stem = (int)strlen(noun);
    const char *ending = count == 1 ? "" : "s";
    if (count != 1 && stem > 1 && noun[stem - 1] == 'y' && !strchr("aeiou", noun[stem - 2])) {
        stem--;
        ending = "ies";
    }
    snprintf(words.text + used, sizeof words.text - used, " %.*s%s", stem, noun, ending);
    return words;
}

struct cw_words cw_format_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return cw_format_count(bytes, "byte");
    unsigned unit = 0;
    double value = (double)bytes / 1024;
    for (; value >= 1023.95; unit++)
        value /= 1024;
    unsigned tenths = (unsigned)(value * 10 + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
    struct cw_words words;
    snprintf(words.text, sizeof words.text, "%u.%u %s", tenths / 10, tenths % 10, units[unit]);
    return words;
}

struct cw_words cw_format_article(const char *noun)
{
    struct cw_words words;
    snprintf(words.text, sizeof words.text, "%s %s", strchr("aeiouAEIOU", *noun) ? "an" : "a",
             noun);
    return words;
}
