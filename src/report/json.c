#include "report/json.h"

#include <stdlib.h>
#include <string.h>

/* The length of the valid character at the start of the text, or 0. jansson is the judge. */
static size_t character_length(const char *text)
{
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *cw_json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *valid = string ? NULL : malloc(3 * strlen(text) + 1);
    if (!valid)
        return string;
    char *out = valid;
    while (*text) {
        size_t length = character_length(text);
        out = length ? mempcpy(out, text, length) : mempcpy(out, "\xef\xbf\xbd", 3);
        text += length ? length : 1;
    }
    string = json_stringn(valid, (size_t)(out - valid));
    free(valid);
    return string;
}

json_t *cw_json_number(uint64_t number)
{
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

const char *cw_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

uint64_t cw_number_at(const json_t *object, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(object, key));
    return number < 0 ? 0 : (uint64_t)number;
}

bool cw_flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool cw_text_is(const json_t *object, const char *key, const char *text)
{
    return !strcmp(cw_text_at(object, key), text);
}

bool cw_agree_on(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

void cw_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, cw_json_text(text));
}

void cw_set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, cw_json_number(number));
}

void cw_add_number(json_t *object, const char *key, uint64_t number)
{
    cw_set_number(object, key,
                  cw_number_at(object, key) + (number > INT64_MAX ? INT64_MAX : number));
}

json_t *cw_array_at(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *cw_object_at(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}
