// What the stand-in's driver and runtime share.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default")))
#define UNUSED __attribute__((unused))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// The driver and the runtime number their statuses alike, so both pass them around as int.
#define TRY(call)                \
    do {                         \
        int tried = (int)(call); \
        if (tried)               \
            return tried;        \
    } while (0)
#define REQUIRE_OR(condition, status) \
    do {                              \
        if (!(condition))             \
            return (int)(status);     \
    } while (0)
#define REQUIRE(condition) REQUIRE_OR(condition, CW_INVALID_VALUE)
#define ALLOCATED(pointer) REQUIRE_OR(pointer, CW_OUT_OF_MEMORY)

// Stores an optional result.
#define PUT(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
// Stores a required result, and yields the call's status.
#define ANSWER(pointer, value) ((pointer) ? (*(pointer) = (value), 0) : CW_INVALID_VALUE)

// Says once that a call or feature is missing, and yields the status for that.
#define LACKING(what)                \
    __extension__({                  \
        static atomic_bool said;     \
        cw_say_lacking(&said, what); \
    })

enum {
    CW_INVALID_VALUE = 1,
    CW_OUT_OF_MEMORY = 2,
    CW_NOT_SUPPORTED = 801,
    CW_MAX_DEVICES = 32,
    CW_MAX_PITCH = INT32_MAX,
    CW_DRIVER_VERSION = 13000,
};

static inline int cw_say_lacking(atomic_bool *said, const char *what)
{
    if (!atomic_exchange(said, true))
        fprintf(stderr, "cuwarden: the stand-in (--no-gpu) lacks %s; run this program on a GPU\n",
                what);
    return CW_NOT_SUPPORTED;
}

static inline size_t cw_at_least_one(size_t count)
{
    return count ? count : 1;
}

static inline size_t cw_smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

// The stand-in reads no device code, so its runtime hands cuLibraryLoadData this instead.
#define CW_IMAGE_MAGIC "cuwarden stand-in image"

struct cw_image_variable {
    const char *name;
    size_t size;
    bool managed;
    struct cw_image_variable *next;
};

struct cw_image {
    char magic[sizeof CW_IMAGE_MAGIC];
    struct cw_image_variable *variables;
};
