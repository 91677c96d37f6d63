/* The LTTng-UST provider. LTTng reads this header several times, so it has no usual guard. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER cuwarden
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints/provider.h"

#if !defined(CUWARDEN_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define CUWARDEN_PROVIDER_H

#include <lttng/tracepoint.h>

#include "tracepoints/events.h"

/* clang-format off */
#define CW_EVENT(name, arguments, fields) \
    LTTNG_UST_TRACEPOINT_EVENT(cuwarden, name, LTTNG_UST_TP_ARGS(int, pid, uint32_t, sequence, arguments), \
        LTTNG_UST_TP_FIELDS(CW_HEAD fields))
#define CW_CALL_EVENT(name, type, fields) \
    LTTNG_UST_TRACEPOINT_EVENT(cuwarden, name, \
        LTTNG_UST_TP_ARGS(int, pid, uint32_t, sequence, const struct cw_event_call *, c, const type *, e), \
        LTTNG_UST_TP_FIELDS(CW_HEAD CW_CALL_FIELDS fields))
#define CW_HEAD CW_INT(int32_t, pid, pid) CW_INT(uint32_t, sequence, sequence)
#define CW_ARGS(...) __VA_ARGS__

#define CW_INT(type, name, value) lttng_ust_field_integer(type, name, value)
#define CW_HEX(name, value) lttng_ust_field_integer_hex(uint64_t, name, value)
#define CW_TEXT(name, value) lttng_ust_field_string(name, value)
#define CW_ENUM(list, type, name, value) lttng_ust_field_enum(cuwarden, list, type, name, value)

#define CW_KIND(name, id, ...) lttng_ust_field_enum_value(id, CW_MEMORY_##name)
#define CW_DIRECTION(name, id) lttng_ust_field_enum_value(id, CW_##name)
#define CW_ROLE(name, id) lttng_ust_field_enum_value(id, CW_ROLE_##name)
#define CW_SIDE(name, id) lttng_ust_field_enum_value(id, CW_SIDE_##name)
LTTNG_UST_TRACEPOINT_ENUM(cuwarden, kinds, LTTNG_UST_TP_ENUM_VALUES(CW_MEMORY_KINDS(CW_KIND)))
LTTNG_UST_TRACEPOINT_ENUM(cuwarden, directions, LTTNG_UST_TP_ENUM_VALUES(CW_DIRECTIONS(CW_DIRECTION)))
LTTNG_UST_TRACEPOINT_ENUM(cuwarden, roles, LTTNG_UST_TP_ENUM_VALUES(CW_ROLES(CW_ROLE)))
LTTNG_UST_TRACEPOINT_ENUM(cuwarden, sides, LTTNG_UST_TP_ENUM_VALUES(CW_SIDES(CW_SIDE)))

/* A call's number may differ between releases: readers go by its label. */
#define CW_ENTRY(layer, id, name, per_thread) lttng_ust_field_enum_value(name, CW_CALL##id)
LTTNG_UST_TRACEPOINT_ENUM(cuwarden, calls, LTTNG_UST_TP_ENUM_VALUES(
    lttng_ust_field_enum_value("none", CW_CALL_NONE)
    CW_CALLS
))
#undef CW_ENTRY

#define CW_CALL_FIELDS \
    CW_ENUM(calls, uint16_t, call, c->call) \
    CW_ENUM(roles, uint8_t, role, c->role) \
    CW_INT(uint16_t, status, c->status) \
    CW_INT(uint32_t, thread, c->thread) \
    CW_INT(uint32_t, stack, c->stack) \
    CW_INT(uint32_t, range, c->range) \
    CW_INT(uint32_t, kernels, c->kernels) \
    CW_INT(uint64_t, start, c->start) \
    CW_INT(uint64_t, duration, c->duration) \
    CW_HEX(stream, c->stream)

#define CW_EXTENT_FIELDS \
    CW_INT(uint64_t, width, e->extent.width) \
    CW_INT(uint64_t, height, e->extent.height) \
    CW_INT(uint64_t, depth, e->extent.depth)

#define CW_ALLOC_FIELDS \
    CW_INT(uint64_t, block, e->block) \
    CW_HEX(address, e->address) \
    CW_INT(uint64_t, bytes, e->bytes) \
    CW_ENUM(kinds, uint8_t, kind, e->kind) \
    CW_INT(int8_t, device, e->device) \
    CW_INT(uint32_t, flags, e->flags)

#define CW_SIDE_FIELDS(side) \
    CW_HEX(side, e->side.region.address) \
    CW_ENUM(sides, uint8_t, side##_kind, e->side.kind) \
    CW_INT(int8_t, side##_device, e->side.device)

#define CW_LAYOUT_FIELDS(side) \
    CW_INT(uint64_t, side##_x, e->side.region.x) \
    CW_INT(uint64_t, side##_y, e->side.region.y) \
    CW_INT(uint64_t, side##_z, e->side.region.z) \
    CW_INT(uint64_t, side##_pitch, e->side.region.pitch) \
    CW_INT(uint64_t, side##_slice_rows, e->side.region.slice_rows)

#define CW_MOVE_FIELDS \
    CW_INT(uint64_t, bytes, e->bytes) \
    CW_INT(uint8_t, async, e->async) \
    CW_SIDE_FIELDS(to)
#define CW_COPY_FIELDS \
    CW_MOVE_FIELDS CW_SIDE_FIELDS(from) CW_ENUM(directions, uint8_t, direction, e->direction)
#define CW_FILL_FIELDS CW_MOVE_FIELDS lttng_ust_field_integer_hex(uint32_t, value, e->value)
#define CW_OTHER_FIELDS CW_HEX(address, e->address) CW_INT(uint64_t, bytes, e->bytes)

CW_CALL_EVENT(alloc, struct cw_event_alloc, CW_ALLOC_FIELDS)
CW_CALL_EVENT(alloc_3d, struct cw_event_alloc,
    CW_ALLOC_FIELDS CW_EXTENT_FIELDS CW_INT(uint64_t, pitch, e->pitch))
CW_CALL_EVENT(free, struct cw_event_free,
    CW_INT(uint64_t, block, e->block) CW_HEX(address, e->address) CW_INT(uint8_t, leaked, e->leaked))
CW_CALL_EVENT(tensors, struct cw_event_tensors,
    CW_INT(uint64_t, block, e->block)
    CW_ENUM(kinds, uint8_t, kind, e->kind)
    CW_INT(int8_t, device, e->device)
    lttng_ust_field_sequence(uint32_t, times, e->times, uint16_t, e->count)
    lttng_ust_field_sequence(uint32_t, stacks, e->stacks, uint16_t, e->count)
    lttng_ust_field_sequence(uint32_t, ages, e->ages, uint16_t, e->count)
    lttng_ust_field_sequence_hex(uint64_t, addresses, e->addresses, uint16_t, e->begun)
    lttng_ust_field_sequence(uint64_t, sizes, e->sizes, uint16_t, e->begun))
CW_CALL_EVENT(copy, struct cw_transfer, CW_COPY_FIELDS)
CW_CALL_EVENT(copy_3d, struct cw_transfer,
    CW_COPY_FIELDS CW_EXTENT_FIELDS CW_LAYOUT_FIELDS(to) CW_LAYOUT_FIELDS(from))
CW_CALL_EVENT(fill, struct cw_transfer, CW_FILL_FIELDS)
CW_CALL_EVENT(fill_3d, struct cw_transfer, CW_FILL_FIELDS CW_EXTENT_FIELDS CW_LAYOUT_FIELDS(to))
CW_CALL_EVENT(use, struct cw_event_other, CW_OTHER_FIELDS)
CW_CALL_EVENT(query, struct cw_event_other, CW_OTHER_FIELDS)
CW_CALL_EVENT(wait, struct cw_event_other, CW_OTHER_FIELDS)
CW_CALL_EVENT(reset, struct cw_event_other, CW_OTHER_FIELDS)

CW_EVENT(begin, CW_ARGS(int, parent, const char *, host, const char *, command),
    CW_INT(uint32_t, version, CW_TRACE_VERSION)
    CW_INT(int32_t, parent, parent)
    CW_TEXT(host, host)
    CW_TEXT(command, command))

CW_EVENT(module, CW_ARGS(const struct cw_module *, m),
    CW_INT(uint32_t, id, m->id)
    CW_HEX(bias, m->bias)
    CW_TEXT(path, m->path)
    CW_TEXT(build_id, m->build_id))

/* A stack's script frames follow it at once, innermost first. */
CW_EVENT(stack,
    CW_ARGS(uint32_t, id, size_t, count, const uint64_t *, addresses, const uint32_t *, modules),
    CW_INT(uint32_t, id, id)
    lttng_ust_field_sequence_hex(uint64_t, addresses, addresses, uint16_t, count)
    lttng_ust_field_sequence(uint32_t, modules, modules, uint16_t, count))

CW_EVENT(script_frame, CW_ARGS(uint32_t, stack, const struct cw_script_frame *, f),
    CW_INT(uint32_t, stack, stack)
    CW_TEXT(function, f->function)
    CW_TEXT(file, f->file)
    CW_INT(uint32_t, line, f->line))

CW_EVENT(range, CW_ARGS(uint32_t, id, uint32_t, parent, const char *, name),
    CW_INT(uint32_t, id, id)
    CW_INT(uint32_t, parent, parent)
    CW_TEXT(name, name))

CW_EVENT(range_span, CW_ARGS(uint32_t, range, uint32_t, thread, uint64_t, start, uint64_t, duration),
    CW_INT(uint32_t, range, range)
    CW_INT(uint32_t, thread, thread)
    CW_INT(uint64_t, start, start)
    CW_INT(uint64_t, duration, duration))

CW_EVENT(device_time, CW_ARGS(uint32_t, of, uint64_t, start, uint64_t, duration),
    CW_INT(uint32_t, of, of)
    CW_INT(uint64_t, start, start)
    CW_INT(uint64_t, duration, duration))

CW_EVENT(payload, CW_ARGS(uint32_t, of, uint64_t, hash), CW_INT(uint32_t, of, of) CW_HEX(hash, hash))

CW_EVENT(finding,
    CW_ARGS(const char *, rule, const char *, severity, const char *, call, const char *, message),
    CW_TEXT(rule, rule)
    CW_TEXT(severity, severity)
    CW_TEXT(call, call)
    CW_TEXT(message, message))

CW_EVENT(journal, CW_ARGS(const char *, line), CW_TEXT(line, line))

LTTNG_UST_TRACEPOINT_EVENT(cuwarden, end, LTTNG_UST_TP_ARGS(int, pid, uint32_t, sequence),
    LTTNG_UST_TP_FIELDS(CW_HEAD))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
