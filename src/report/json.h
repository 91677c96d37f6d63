/* Small conveniences on jansson. A missing or mistyped member reads as empty. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A string with U+FFFD for each byte that is not UTF-8, or JSON's null for NULL. */
json_t *cw_json_text(const char *text);
/* jansson's integers are signed, so the largest stands for all above it. */
json_t *cw_json_number(uint64_t number);

const char *cw_text_at(const json_t *object, const char *key);
uint64_t cw_number_at(const json_t *object, const char *key);
bool cw_flag_at(const json_t *object, const char *key);
bool cw_text_is(const json_t *object, const char *key, const char *text);
/* False if either lacks the member. */
bool cw_agree_on(const json_t *a, const json_t *b, const char *key);

void cw_set_text(json_t *object, const char *key, const char *text);
void cw_set_number(json_t *object, const char *key, uint64_t number);
void cw_add_number(json_t *object, const char *key, uint64_t number);
/* The member, which is added as an empty array or object if it is missing. */
json_t *cw_array_at(json_t *object, const char *key);
json_t *cw_object_at(json_t *object, const char *key);

/* Walks an array: CW_EACH (frame, stack) { ... } */
#define CW_EACH(element, array)                                                              \
    for (size_t element##_index = 0, element##_once = 1; element##_once; element##_once = 0) \
        for (json_t * (element); ((element) = json_array_get(array, element##_index));       \
             element##_index++)
