#include "analyzers/read/decode.h"

#include <glib.h>
#include <string.h>

enum form {
    UNSIGNED,
    SIGNED,
    TEXT,
    CALL,
    ADDRESSES,
    MODULES,
    LIST
};

struct step {
    uint64_t member;
    enum form form;
    size_t offset; /* in struct cw_trace_event, or for a list in struct cw_event_lists */
};

struct event_layout {
    bool ours;
    enum cw_event_type type;
    GArray *steps;    /* sorted by form, which keeps the branches of the decoding predictable */
    GPtrArray *calls; /* interned names, by their number in this trace */
};

struct cw_decoder {
    GHashTable *layouts; /* by event class */
    struct cw_trace_event event;
    uint64_t addresses[CW_EVENT_FRAMES_MAX], modules[CW_EVENT_FRAMES_MAX];
    struct cw_event_lists lists;
};

struct field {
    const char *name;
    size_t offset;
};

#define CW_NUMBER_FIELD(name) {#name, offsetof(struct cw_trace_event, name)},
#define CW_TEXT_FIELD(name) {#name, offsetof(struct cw_trace_event, text.name)},
#define CW_LIST_FIELD(name) {#name, offsetof(struct cw_event_lists, name)},
static const struct field lists[] = {CW_EVENT_LISTS(CW_LIST_FIELD){0}};
static const struct field numbers[] = {CW_EVENT_NUMBERS(CW_NUMBER_FIELD){0}};
static const struct field texts[] = {CW_EVENT_TEXTS(CW_TEXT_FIELD){0}};

#define CW_EMPTY(name) "",
static const struct cw_trace_event blank = {.text = {CW_EVENT_TEXTS(CW_EMPTY)}};

static enum cw_event_type type_of(const char *name)
{
#define CW_TYPE(name, id) id,
    static const char *const ids[] = {CW_EVENT_TYPES(CW_TYPE)};
    for (enum cw_event_type type = 0; type < CW_ON_UNKNOWN; type++) {
        const char *rest = name + (g_str_has_prefix(name, ids[type]) ? strlen(ids[type]) : 0);
        if (rest != name && (!*rest || strcmp(rest, "_3d") == 0))
            return type;
    }
    return CW_ON_UNKNOWN;
}

static bool find_field(const struct field *fields, const char *name, size_t *offset)
{
    while (fields->name && strcmp(fields->name, name) != 0)
        fields++;
    *offset = fields->offset;
    return fields->name;
}

static void learn_calls(GPtrArray *calls, const bt_field_class *class)
{
    for (uint64_t i = 0; i < bt_field_class_enumeration_get_mapping_count(class); i++) {
        const bt_field_class_enumeration_unsigned_mapping *mapping =
            bt_field_class_enumeration_unsigned_borrow_mapping_by_index_const(class, i);
        const char *label = g_intern_string(bt_field_class_enumeration_mapping_get_label(
            bt_field_class_enumeration_unsigned_mapping_as_mapping_const(mapping)));
        const bt_integer_range_set_unsigned *ranges =
            bt_field_class_enumeration_unsigned_mapping_borrow_ranges_const(mapping);
        uint64_t count = bt_integer_range_set_get_range_count(
            bt_integer_range_set_unsigned_as_range_set_const(ranges));
        /* The versions of one driver call share a label. */
        for (uint64_t j = 0; j < count; j++) {
            uint64_t number = bt_integer_range_unsigned_get_lower(
                bt_integer_range_set_unsigned_borrow_range_by_index_const(ranges, j));
            if (number > G_MAXUINT16)
                continue;
            if (number >= calls->len)
                g_ptr_array_set_size(calls, (int)number + 1);
            calls->pdata[number] = (char *)label;
        }
    }
}

static bool is_a(const bt_field_class *class, bt_field_class_type type)
{
    return bt_field_class_type_is(bt_field_class_get_type(class), type);
}

/* False for a field that is not used, or not of the type that its name calls for. */
static bool plan_step(struct event_layout *layout, const char *name, const bt_field_class *class,
                      struct step *step)
{
    if (strcmp(name, "call") == 0 && is_a(class, BT_FIELD_CLASS_TYPE_UNSIGNED_ENUMERATION)) {
        learn_calls(layout->calls, class);
        step->form = CALL;
        return true;
    }
    if (is_a(class, BT_FIELD_CLASS_TYPE_INTEGER)) {
        step->form = is_a(class, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) ? SIGNED : UNSIGNED;
        return find_field(numbers, name, &step->offset);
    }
    if (is_a(class, BT_FIELD_CLASS_TYPE_STRING)) {
        step->form = TEXT;
        return find_field(texts, name, &step->offset) &&
               (layout->type == CW_ON_FINDING || strcmp(name, "call") != 0);
    }
    step->form = strcmp(name, "addresses") == 0 ? ADDRESSES
                 : strcmp(name, "modules") == 0 ? MODULES
                                                : LIST;
    return (step->form != LIST || find_field(lists, name, &step->offset)) &&
           is_a(class, BT_FIELD_CLASS_TYPE_ARRAY) &&
           is_a(bt_field_class_array_borrow_element_field_class_const(class),
                BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER);
}

static int by_form(const void *left, const void *right)
{
    return (int)((const struct step *)left)->form - (int)((const struct step *)right)->form;
}

static struct event_layout *plan(const bt_event_class *class)
{
    static const char provider[] = "cuwarden:";
    struct event_layout *layout = g_new0(struct event_layout, 1);
    layout->steps = g_array_new(false, false, sizeof(struct step));
    layout->calls = g_ptr_array_new();
    const char *name = bt_event_class_get_name(class);
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    layout->ours = name && payload && g_str_has_prefix(name, provider);
    if (!layout->ours)
        return layout;
    layout->type = type_of(name + strlen(provider));
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(payload); i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, i);
        struct step step = {.member = i};
        if (plan_step(layout, bt_field_class_structure_member_get_name(member),
                      bt_field_class_structure_member_borrow_field_class_const(member), &step))
            g_array_append_val(layout->steps, step);
    }
    g_array_sort(layout->steps, by_form);
    return layout;
}

static void free_layout(void *data)
{
    struct event_layout *layout = data;
    g_array_unref(layout->steps);
    g_ptr_array_unref(layout->calls);
    g_free(layout);
}

struct cw_decoder *cw_decoder_new(void)
{
    struct cw_decoder *decoder = g_new0(struct cw_decoder, 1);
    decoder->layouts = g_hash_table_new_full(NULL, NULL, NULL, free_layout);
    return decoder;
}

void cw_decoder_free(struct cw_decoder *decoder)
{
    g_hash_table_unref(decoder->layouts);
    g_free(decoder);
}

static size_t read_array(const bt_field *field, uint64_t *values)
{
    size_t count = MIN(bt_field_array_get_length(field), CW_EVENT_FRAMES_MAX);
    for (size_t i = 0; i < count; i++)
        values[i] = bt_field_integer_unsigned_get_value(
            bt_field_array_borrow_element_field_by_index_const(field, i));
    return count;
}

static void take_step(struct cw_decoder *decoder, const struct event_layout *layout,
                      const struct step *step, const bt_field *field)
{
    void *target = (char *)&decoder->event + (step->form == LIST ? 0 : step->offset);
    struct cw_event_list *list;
    uint64_t number;
    switch (step->form) {
    case UNSIGNED:
        *(uint64_t *)target = bt_field_integer_unsigned_get_value(field);
        break;
    case SIGNED:
        *(uint64_t *)target = (uint64_t)bt_field_integer_signed_get_value(field);
        break;
    case TEXT:
        /* Babeltrace 2.0 leaves an earlier event's text in a string that is empty. */
        if (bt_field_string_get_length(field))
            *(const char **)target = bt_field_string_get_value(field);
        break;
    case CALL:
        number = bt_field_integer_unsigned_get_value(field);
        if (number < layout->calls->len && layout->calls->pdata[number])
            decoder->event.text.call = layout->calls->pdata[number];
        break;
    case ADDRESSES:
        decoder->event.frame_count = read_array(field, decoder->addresses);
        break;
    case MODULES:
        memset(decoder->modules, 0, sizeof decoder->modules);
        read_array(field, decoder->modules);
        break;
    case LIST:
        list = (void *)((char *)&decoder->lists + step->offset);
        list->count = read_array(field, list->values);
        break;
    }
}

struct cw_trace_event *cw_decode(struct cw_decoder *decoder, const bt_event *event)
{
    const bt_event_class *class = bt_event_borrow_class_const(event);
    struct event_layout *layout = g_hash_table_lookup(decoder->layouts, class);
    if (!layout) {
        layout = plan(class);
        g_hash_table_insert(decoder->layouts, (void *)class, layout);
    }
    if (!layout->ours)
        return NULL;
    decoder->event = blank;
    decoder->event.type = layout->type;
    decoder->event.addresses = decoder->addresses;
    decoder->event.modules = decoder->modules;
    decoder->event.lists = &decoder->lists;
    const bt_field *payload = bt_event_borrow_payload_field_const(event);
    const struct step *steps = (void *)layout->steps->data;
    for (guint i = 0, count = layout->steps->len; i < count; i++) {
        const struct step *step = &steps[i];
        take_step(decoder, layout, step,
                  bt_field_structure_borrow_member_field_by_index_const(payload, step->member));
    }
    return &decoder->event;
}
