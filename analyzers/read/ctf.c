/* The sink merges the streams itself. Babeltrace's muxer gives up on all of them when one is
 * damaged, and looks at every CPU's stream for each event. */
#include "analyzers/read/ctf.h"

#include <string.h>

#include "analyzers/read/decode.h"
#include "report/offline/bundled.h"

struct ctf_stream {
    bt_message_iterator *iterator;
    bt_message_array_const messages;
    uint64_t count, next;
    uint64_t time; /* of the event at `next` */
};

struct sink {
    struct cw_ctf_reader *reader;
    uint64_t stream_count;
    struct ctf_stream *streams;
    struct cw_decoder *decoder;
    int64_t clock_offset;
};

/* The first cause is the deepest, and the one that says what is wrong with the data. */
static void note_failure(struct cw_ctf_reader *reader, const char *otherwise)
{
    const bt_error *error = bt_current_thread_take_error();
    if (!reader->failure && error && bt_error_get_cause_count(error)) {
        const char *cause = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
        reader->failure = g_strndup(cause, strcspn(cause, ":"));
    } else if (!reader->failure) {
        reader->failure = g_strdup(otherwise);
    }
    if (error)
        bt_error_release(error);
}

static void learn_clock(struct sink *sink, const bt_stream *stream)
{
    const bt_clock_class *clock =
        bt_stream_class_borrow_default_clock_class_const(bt_stream_borrow_class_const(stream));
    if (clock && bt_clock_class_cycles_to_ns_from_origin(clock, 0, &sink->clock_offset) != 0)
        bt_current_thread_clear_error();
}

/* True for an event, which is left in place; other messages are dealt with here. */
static bool look_at(struct sink *sink, struct ctf_stream *stream, const bt_message *message)
{
    uint64_t count = 1;
    switch (bt_message_get_type(message)) {
    case BT_MESSAGE_TYPE_EVENT:
        if (bt_message_event_borrow_stream_class_default_clock_class_const(message))
            stream->time = bt_clock_snapshot_get_value(
                bt_message_event_borrow_default_clock_snapshot_const(message));
        return true;
    case BT_MESSAGE_TYPE_STREAM_BEGINNING:
        learn_clock(sink, bt_message_stream_beginning_borrow_stream_const(message));
        break;
    case BT_MESSAGE_TYPE_PACKET_END:
        sink->reader->on_packet(sink->reader->data);
        break;
    case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (!bt_message_discarded_events_get_count(message, &count))
            count = 1;
        sink->reader->discarded_events += count;
        break;
    case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        if (!bt_message_discarded_packets_get_count(message, &count))
            count = 1;
        sink->reader->discarded_packets += count;
        break;
    default:
        break;
    }
    return false;
}

/* Moves on to the stream's next event; false if there is none. */
static bool advance(struct sink *sink, struct ctf_stream *stream)
{
    for (;;) {
        for (; stream->next < stream->count; stream->next++) {
            if (look_at(sink, stream, stream->messages[stream->next]))
                return true;
            bt_message_put_ref(stream->messages[stream->next]);
        }
        bt_message_iterator_next_status status =
            bt_message_iterator_next(stream->iterator, &stream->messages, &stream->count);
        stream->next = 0;
        /* A stream that ends inside an event leaves an error behind, whatever the status. */
        note_failure(sink->reader, status < 0 ? "a stream cannot be read" : NULL);
        if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
            continue;
        stream->count = 0;
        return false;
    }
}

static bool deliver(struct sink *sink, struct ctf_stream *stream)
{
    const bt_message *message = stream->messages[stream->next++];
    struct cw_trace_event *event =
        cw_decode(sink->decoder, bt_message_event_borrow_event_const(message));
    bool go_on = true;
    if (event) {
        event->time = stream->time;
        event->clock_offset = sink->clock_offset;
        go_on = sink->reader->on_event(event, sink->reader->data);
    } else {
        sink->reader->has_foreign_events = true;
    }
    bt_message_put_ref(message);
    return go_on;
}

static int by_time(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    const struct ctf_stream *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static bt_component_class_sink_consume_method_status merge(bt_self_component_sink *self)
{
    struct sink *sink = bt_self_component_get_data(bt_self_component_sink_as_self_component(self));
    GQueue waiting = G_QUEUE_INIT;
    for (uint64_t i = 0; i < sink->stream_count; i++) {
        struct ctf_stream *stream = &sink->streams[i];
        if (bt_message_iterator_create_from_sink_component(
                self, bt_self_component_sink_borrow_input_port_by_index(self, i),
                &stream->iterator) != 0)
            note_failure(sink->reader, "a stream cannot be opened");
        else if (advance(sink, stream))
            g_queue_insert_sorted(&waiting, stream, by_time, NULL);
    }
    struct ctf_stream *stream = g_queue_pop_head(&waiting);
    while (stream && deliver(sink, stream)) {
        const struct ctf_stream *earliest = waiting.head ? waiting.head->data : NULL;
        if (!advance(sink, stream)) {
            stream = g_queue_pop_head(&waiting);
        } else if (earliest && earliest->time < stream->time) {
            g_queue_insert_sorted(&waiting, stream, by_time, NULL);
            stream = g_queue_pop_head(&waiting);
        }
    }
    g_queue_clear(&waiting);
    for (stream = sink->streams; stream < sink->streams + sink->stream_count; stream++) {
        while (stream->next < stream->count)
            bt_message_put_ref(stream->messages[stream->next++]);
        bt_message_iterator_put_ref(stream->iterator);
    }
    return BT_COMPONENT_CLASS_SINK_CONSUME_METHOD_STATUS_END;
}

static bt_component_class_initialize_method_status
add_ports(bt_self_component_sink *self, bt_self_component_sink_configuration *unused G_GNUC_UNUSED,
          const bt_value *parameters G_GNUC_UNUSED, void *data)
{
    const struct sink *sink = data;
    bt_self_component_set_data(bt_self_component_sink_as_self_component(self), data);
    for (uint64_t i = 0; i < sink->stream_count; i++) {
        g_autofree char *name = g_strdup_printf("in%" G_GUINT64_FORMAT, i);
        if (bt_self_component_sink_add_input_port(self, name, NULL, NULL) != 0)
            return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
    }
    return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void run_sink(bt_graph *graph, const bt_component_source *source, struct sink *sink)
{
    bt_component_class_sink *class = bt_component_class_sink_create("cuwarden", merge);
    const bt_component_sink *component = NULL;
    bool fine = class && bt_component_class_sink_set_initialize_method(class, add_ports) == 0 &&
                bt_graph_add_sink_component_with_initialize_method_data(
                    graph, class, "sink", NULL, sink, BT_LOGGING_LEVEL_NONE, &component) == 0;
    for (uint64_t i = 0; fine && i < sink->stream_count; i++)
        fine = bt_graph_connect_ports(
                   graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                   bt_component_sink_borrow_input_port_by_index_const(component, i), NULL) == 0;
    fine = fine && bt_graph_run(graph) == BT_GRAPH_RUN_STATUS_OK;
    if (!fine)
        note_failure(sink->reader, "Babeltrace failed");
    bt_component_class_sink_put_ref(class);
}

/* Looking for plugins also starts Python, where its provider is installed, unless told not to. */
static const bt_plugin *load_plugin(void)
{
    g_setenv("LIBBABELTRACE2_DISABLE_PYTHON_PLUGINS", "1", false);
    /* The system's plugins belong to another copy of the library than the bundled one. */
    g_autofree char *bundled = cw_bundled_file("babeltrace/babeltrace-plugin-ctf.so");
    const bt_plugin_set *set = NULL;
    const bt_plugin *plugin = NULL;
    if (!bundled)
        bt_plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin);
    else if (bt_plugin_find_all_from_file(bundled, BT_FALSE, &set) == 0)
        bt_plugin_get_ref(plugin = bt_plugin_set_borrow_plugin_by_index_const(set, 0));
    bt_plugin_set_put_ref(set);
    return plugin;
}

static const bt_component_class_source *ctf_source(void)
{
    static const bt_plugin *plugin;
    if (!plugin)
        plugin = load_plugin();
    return plugin ? bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs") : NULL;
}

bool cw_ctf_is_installed(void)
{
    return ctf_source() != NULL;
}

static const bt_component_source *add_source(bt_graph *graph, const GPtrArray *folders)
{
    const bt_component_source *source = NULL;
    bt_value *parameters = bt_value_map_create(), *inputs = NULL;
    bool fine =
        parameters && bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs) == 0;
    for (guint i = 0; fine && i < folders->len; i++)
        fine = bt_value_array_append_string_element(inputs, folders->pdata[i]) == 0;
    fine = fine && bt_graph_add_source_component(graph, ctf_source(), "source", parameters,
                                                 BT_LOGGING_LEVEL_NONE, &source) == 0;
    bt_value_put_ref(parameters);
    return fine ? source : NULL;
}

void cw_ctf_read(struct cw_ctf_reader *reader, const GPtrArray *folders)
{
    bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
    if (!ctf_source()) {
        note_failure(reader, "Babeltrace 2's ctf plugin is not installed");
        return;
    }
    bt_graph *graph = bt_graph_create(reader->ctf_2 ? 1 : 0);
    const bt_component_source *source = graph ? add_source(graph, folders) : NULL;
    if (source) {
        struct sink sink = {.reader = reader, .decoder = cw_decoder_new()};
        sink.stream_count = bt_component_source_get_output_port_count(source);
        sink.streams = g_new0(struct ctf_stream, sink.stream_count);
        if (sink.stream_count)
            run_sink(graph, source, &sink);
        g_free(sink.streams);
        cw_decoder_free(sink.decoder);
    } else {
        note_failure(reader, "Babeltrace cannot open it");
    }
    bt_graph_put_ref(graph);
}

bool cw_ctf_reads_version_2(void)
{
    return bt_get_maximal_mip_version() >= 1;
}
