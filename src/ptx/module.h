/* A module's units of PTX, and an index of what they declare. Bodies are parsed for each twin. */
#pragma once

#include "lexer.h"

enum cw_symbol_kind {
    CW_SYMBOL_VARIABLE,
    CW_SYMBOL_FUNCTION,
    CW_SYMBOL_KERNEL
};

struct cw_symbol {
    enum cw_symbol_kind kind;
    struct cw_unit *unit;
    struct cw_token name;
    bool is_defined, is_linked, is_weak;
    struct cw_declaration variable;
    const char *header; /* of a function: from just after .func or .entry */
    uint32_t line;
    UT_hash_handle hh, linked;
};

struct cw_source_file {
    uint64_t number;
    const char *path;
    UT_hash_handle hh;
};

/* The text of one compilation. */
struct cw_unit {
    const char *text;
    uint32_t number;
    unsigned version, target; /* as 87 and 90 */
    struct cw_token target_name;
    bool never_contracts; /* it was assembled without fusing multiplications and additions */
    struct cw_symbol *symbols;
    struct cw_source_file *files;
    const char *debug_strings;     /* the body of .section .debug_str */
    struct cw_debug_label *labels; /* its index, made on first use */
    struct cw_cubin *cubin;        /* that the text came from, and that has its lines */
    const char *section;
    struct cw_unit *next;
};

struct cw_ptx_module {
    struct cw_arena arena;
    struct cw_unit *units;
    uint32_t unit_count;
    struct cw_symbol *linked; /* the definitions that other units can see */
    bool uses_heap;           /* so pointers may lead to blocks that the host knows nothing of */
};

/* image.c */
size_t cw_image_size(const void *bytes);
void cw_read_image(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target);
bool cw_options_forbid_contraction(const char *options, size_t length);

/* module.c. The text must be in the module's arena. */
struct cw_unit *cw_add_unit(struct cw_ptx_module *module, const char *text);
unsigned cw_target_of(const char *text);
/* The definition if there is one, else the unit's declaration, else NULL. */
struct cw_symbol *cw_find_symbol(struct cw_ptx_module *module, struct cw_unit *unit,
                                 const struct cw_token *name);
/* Two linked files may each keep a symbol of one name private. */
bool cw_has_namesake(const struct cw_ptx_module *module, const struct cw_symbol *symbol);
struct cw_symbol *cw_find_kernel(struct cw_ptx_module *module, const char *name);
/* The text that a list of bytes such as `104, 105, 0` spells. */
const char *cw_spell(struct cw_arena *arena, const char *bytes, uint64_t skipped);
const char *cw_debug_string(struct cw_ptx_module *module, struct cw_unit *unit,
                            const struct cw_token *label);
/* In a path, compilers write a backslash before a quote or a backslash, and other bytes in octal.
 */
void cw_unescape(char *text);
const char *cw_file_path(const struct cw_unit *unit, uint64_t number);

/* cubin.c */
size_t cw_cubin_size(const void *bytes);
/* Adds the texts for this target, or for any if it is 0. Returns whether there were some. */
bool cw_read_cubin(struct cw_ptx_module *module, struct cw_ptx_image image, unsigned target);

struct cw_cubin {
    const char *bytes;
    size_t size;
    struct cw_cubin_lines *lines; /* read on first use */
};

/* cubin_lines.c. The place of the first instruction that came from lines `first` to `last` of a
 * cubin's text. The frames are in the module's arena; returns their number. */
uint32_t cw_cubin_frames(struct cw_ptx_module *module, struct cw_unit *unit, uint32_t first,
                         uint32_t last, struct cw_ptx_frame frames[CW_PTX_MAX_DEPTH]);
