/* Addresses to functions and lines, on libdw. It keeps no descriptor open and uses no network. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cw_binary;

/* The strings last until the visitor returns; either may be NULL. */
typedef void cw_location_visitor(void *data, const char *function, const char *file, uint32_t line);

struct cw_debuginfo {
    /* NULL if the file cannot be read, or is another build: then `changed` is set. */
    struct cw_binary *(*open)(const char *path, const char *build_id, bool *changed);
    /* Visits the inlined functions at an address of the file, then the one that holds them. */
    void (*locate)(struct cw_binary *binary, uint64_t address, cw_location_visitor *visit,
                   void *data);
    void (*close)(struct cw_binary *binary);
    /* For free(); NULL if it is no C++ symbol. */
    char *(*demangle)(const char *symbol);
};

/* The one export of libcuwarden-symbols.so. */
__attribute__((visibility("default"))) const struct cw_debuginfo *cuwarden_debuginfo(void);
