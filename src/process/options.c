#include "process/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ": \t\r\n"

/* Each returns what it expected, or NULL if it took the value. */
static const char *read_TEXT(void *field, const char *value)
{
    char **text = field;
    free(*text);
    *text = *value ? strdup(value) : NULL;
    return NULL;
}

static const char *read_FLAG(void *field, const char *value)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (!strcasecmp(value, words[i])) {
            *(bool *)field = i % 2;
            return NULL;
        }
    }
    return "0 or 1";
}

static bool read_digits(const char *value, uint64_t *number, char **rest)
{
    errno = 0;
    *number = strtoull(value, rest, 10);
    return *value >= '0' && *value <= '9' && !errno;
}

static const char *read_NUMBER(void *field, const char *value)
{
    uint64_t number;
    char *rest;
    if (!read_digits(value, &number, &rest) || *rest || number > UINT8_MAX)
        return "a number from 0 to 255";
    *(int *)field = (int)number;
    return NULL;
}

bool cw_parse_size(const char *text, uint64_t *size)
{
    static const char units[] = "KkMmGgTt";
    uint64_t number;
    char *rest;
    if (!read_digits(text, &number, &rest))
        return false;
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    int shift = unit ? 10 * (int)((unit - units) / 2 + 1) : 0;
    rest += unit != NULL;
    if ((*rest && strcasecmp(rest, "B") != 0 && strcasecmp(rest, "iB") != 0) ||
        number > UINT64_MAX >> shift)
        return false;
    *size = number << shift;
    return true;
}

static const char *read_SIZE(void *field, const char *value)
{
    return cw_parse_size(value, field) ? NULL : "a size such as 4096, 64M or 2G";
}

static const struct option {
    const char *name, *initial;
    const char *(*read)(void *field, const char *value);
    size_t offset;
} table[] = {
#define CW_OPTION(name, type, initial, ...) \
    {#name, initial, read_##type, offsetof(struct cw_options, name)},
#include "process/options.def"
};

enum {
    OPTION_COUNT = sizeof table / sizeof *table
};

/* Copies one setting without its quotes and escapes. Returns NULL if a quote stays open. */
static const char *unquote(const char *text, char *out)
{
    char quote = 0;
    for (; *text && (quote || !strchr(SEPARATORS, *text)); text++) {
        if (*text == '\\' && text[1])
            *out++ = *++text;
        else if (*text == quote)
            quote = 0;
        else if (!quote && (*text == '"' || *text == '\''))
            quote = *text;
        else
            *out++ = *text;
    }
    *out = '\0';
    return quote ? NULL : text;
}

static bool set(struct cw_options *options, char *setting, char *error, size_t error_size)
{
    char *value = setting;
    const char *name = strsep(&value, "=");
    for (const struct option *option = table; option < table + OPTION_COUNT; option++) {
        if (strcmp(option->name, name) != 0)
            continue;
        const char *expected = "a value";
        if (value || option->read == read_FLAG)
            expected = option->read((char *)options + option->offset, value ? value : "1");
        if (expected)
            snprintf(error, error_size, "CUWARDEN_OPTIONS: %s needs %s, not '%s'", name, expected,
                     value ? value : "");
        return !expected;
    }
    snprintf(error, error_size, "CUWARDEN_OPTIONS: there is no option '%s'", name);
    return false;
}

bool cw_options_parse(struct cw_options *options, const char *text, char *error, size_t error_size)
{
    *options = (struct cw_options){0};
    for (const struct option *option = table; option < table + OPTION_COUNT; option++)
        option->read((char *)options + option->offset, option->initial);
    bool good = true;
    char *setting = text ? malloc(strlen(text) + 1) : NULL;
    while (setting && text && *(text += strspn(text, SEPARATORS))) {
        text = unquote(text, setting);
        if (!text)
            snprintf(error, good ? error_size : 0, "CUWARDEN_OPTIONS: a quote is never closed");
        good = text && set(options, setting, error, good ? error_size : 0) && good;
    }
    free(setting);
    options->guard_pages |= options->guard_start;
    options->tensors |= options->kernels;
    options->strict |= options->guard_pages || options->check_each_launch || options->kernels;
    return good;
}

void cw_options_clear(struct cw_options *options)
{
    for (const struct option *option = table; option < table + OPTION_COUNT; option++) {
        if (option->read == read_TEXT)
            read_TEXT((char *)options + option->offset, "");
    }
}

const char *cw_options_level(const struct cw_options *options)
{
    if (options->kernels)
        return "kernels";
    if (options->guard_pages)
        return "guard-pages";
    if (options->strict)
        return "strict";
    return options->tensors ? "tensors" : "default";
}
