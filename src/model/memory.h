/* The kinds of memory, and the directions of a copy. */
#pragma once

#include <stdbool.h>

/* X(ENUM, "id", "noun", pool that it is counted in, how it is found). Traces store these values,
 * so new kinds go at the end. Views of memory that is counted elsewhere are UNCOUNTED. */
#define CW_MEMORY_KINDS(X)                                                       \
    X(DEVICE, "device", "block", DEVICE, ADDRESS)                                \
    X(MANAGED, "managed", "managed block", MANAGED, ADDRESS)                     \
    X(PINNED, "pinned", "pinned block", PINNED, ADDRESS)                         \
    X(REGISTERED, "registered", "registered range", PINNED, ADDRESS)             \
    X(POOL, "pool", "pool block", DEVICE, ADDRESS)                               \
    X(ARRAY, "array", "array", DEVICE, HANDLE)                                   \
    X(MIPMAP, "mipmap", "mipmapped array", DEVICE, HANDLE)                       \
    X(ARRAY_VIEW, "array_view", "array", UNCOUNTED, HANDLE)                      \
    X(SYMBOL, "symbol", "symbol", UNCOUNTED, ADDRESS)                            \
    X(RESERVATION, "reservation", "address reservation", UNCOUNTED, RESERVATION) \
    X(PHYSICAL, "physical", "allocation handle", DEVICE, HANDLE)                 \
    X(HOST_PHYSICAL, "host_physical", "allocation handle", PINNED, HANDLE)       \
    X(IMPORTED, "imported", "imported handle", UNCOUNTED, HANDLE)                \
    X(MAPPING, "mapping", "mapping", UNCOUNTED, ADDRESS)                         \
    X(IPC, "ipc", "IPC mapping", UNCOUNTED, ADDRESS)                             \
    X(EXTERNAL, "external", "external buffer", UNCOUNTED, ADDRESS)               \
    X(GRAPHICS, "graphics", "graphics buffer", UNCOUNTED, ADDRESS)               \
    X(MEMORY_POOL, "memory_pool", "memory pool", UNCOUNTED, HANDLE)              \
    X(GRAPH, "graph", "graph", UNCOUNTED, HANDLE)                                \
    X(GRAPH_EXEC, "graph_exec", "executable graph", UNCOUNTED, HANDLE)           \
    X(PIECE, "piece", "sub-allocation", UNCOUNTED, PIECE)                        \
    X(HOST_POOL, "host_pool", "host pool block", PINNED, ADDRESS)                \
    X(MIPMAP_VIEW, "mipmap_view", "mipmapped array", UNCOUNTED, HANDLE)          \
    X(TENSOR, "tensor", "tensor", UNCOUNTED, PIECE)                              \
    X(PINNED_TENSOR, "pinned_tensor", "pinned tensor", UNCOUNTED, PIECE)

enum cw_memory {
#define CW_KIND(name, ...) CW_MEMORY_##name,
    CW_MEMORY_KINDS(CW_KIND)
#undef CW_KIND
    CW_MEMORY_COUNT
};

enum cw_account {
    CW_ACCOUNT_DEVICE,
    CW_ACCOUNT_MANAGED,
    CW_ACCOUNT_PINNED,
    CW_ACCOUNT_UNCOUNTED
};

/* Blocks of one space never overlap; a mapping lies in a reservation, a piece in a block. */
enum cw_space {
    CW_SPACE_ADDRESS,
    CW_SPACE_RESERVATION,
    CW_SPACE_PIECE,
    CW_SPACE_HANDLE,
    CW_SPACE_COUNT
};

const char *cw_memory_id(enum cw_memory kind);
const char *cw_memory_noun(enum cw_memory kind);
enum cw_account cw_memory_account(enum cw_memory kind);
enum cw_space cw_memory_space(enum cw_memory kind);

/* False for what goes away with something else, and so is never the program's to free. */
bool cw_memory_can_leak(enum cw_memory kind);

#define CW_DIRECTIONS(X)                    \
    X(HOST_TO_DEVICE, "host_to_device")     \
    X(DEVICE_TO_HOST, "device_to_host")     \
    X(DEVICE_TO_DEVICE, "device_to_device") \
    X(PEER_TO_PEER, "peer_to_peer")         \
    X(HOST_TO_HOST, "host_to_host")

enum cw_direction {
#define CW_DIRECTION(name, id) CW_##name,
    CW_DIRECTIONS(CW_DIRECTION)
#undef CW_DIRECTION
    CW_DIRECTION_COUNT
};

const char *cw_direction_id(enum cw_direction direction);

/* A piece of a framework's cache. What is live at the exit is no leak. */
static inline bool cw_memory_is_tensor(enum cw_memory kind)
{
    return kind == CW_MEMORY_TENSOR || kind == CW_MEMORY_PINNED_TENSOR;
}

static inline bool cw_memory_is_array(enum cw_memory kind)
{
    return kind == CW_MEMORY_ARRAY || kind == CW_MEMORY_ARRAY_VIEW;
}
