#include "analyzers/questions/values.h"

#include <glib.h>

json_t *cw_json_seconds(uint64_t nanoseconds)
{
    return json_real((double)nanoseconds / 1e9);
}

json_t *cw_json_device(int device)
{
    return device < 0 ? json_null() : json_integer(device);
}

double cw_real_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static int greatest_first(const void *left, const void *right, void *key)
{
    double a = cw_real_at(*(json_t *const *)left, key);
    double b = cw_real_at(*(json_t *const *)right, key);
    return (a < b) - (a > b);
}

void cw_json_rank(json_t *array, const char *key)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(array); i++)
        g_ptr_array_add(items, json_incref(json_array_get(array, i)));
    g_ptr_array_sort_with_data(items, greatest_first, (char *)key);
    for (guint i = 0; i < items->len; i++)
        json_array_set_new(array, i, items->pdata[i]);
}
