/* A module's image in; a checked twin of one of its kernels out, with the facts that explain the
 * twin's reports. No CUDA, I/O, lock or global. This is libcuwarden-ptx.so. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "twin_abi.h"

/* Why a kernel has no twin. */
enum cw_ptx_problem {
    CW_PTX_OK,
    CW_PTX_ABSENT,      /* the image has no PTX of this kernel for this target */
    CW_PTX_DAMAGED,     /* the image or the text cannot be read */
    CW_PTX_TOO_LARGE,   /* past a stated limit, or out of memory */
    CW_PTX_UNSUPPORTED, /* `detail` names the instruction or the construct */
    CW_PTX_PARAMETERS   /* there is no room for the twin's own */
};

struct cw_ptx_failure {
    enum cw_ptx_problem problem;
    char detail[96];
};

/* One place in the source. Each string may be NULL. */
struct cw_ptx_frame {
    const char *function; /* a symbol, mangled or not */
    const char *file;
    uint32_t line;
};

enum cw_ptx_action {
    CW_PTX_READ,
    CW_PTX_WRITE,
    CW_PTX_ATOMIC,
    CW_PTX_ASSERT,
    CW_PTX_TRAP
};

enum cw_ptx_origin {
    CW_FROM_UNKNOWN,  /* such as a pointer that was loaded from memory */
    CW_FROM_POINTER,  /* `index` is one of the twin's pointers */
    CW_FROM_VARIABLE, /* or one of its variables */
    CW_FROM_SHARED,   /* `array` names it; without a name it is all of the block's shared memory */
    CW_FROM_DYNAMIC_SHARED,
    CW_FROM_LOCAL
};

/* An access, an assertion or a trap. */
struct cw_ptx_site {
    enum cw_ptx_action action;
    enum cw_ptx_origin origin;
    uint32_t index;
    uint32_t alternative; /* a later one of the pointers, if it may be from either; otherwise 0 */
    uint32_t width;       /* 0 if only the running kernel knows */
    uint32_t alignment;
    bool synchronizes;  /* volatile, acquire, release or relaxed: it may be a flag */
    bool finds_poison;  /* what it fetches is tested for that */
    bool takes_int32;   /* it is tested for the poison, and computes with 32-bit integers */
    bool is_first_read; /* it computes with bytes that its pointer's block had before the launch */
    bool is_generic;    /* its address says which space it is in */
    bool spares_bytes;  /* an atomic that can leave some of its bytes as they are */
    bool swaps;         /* a compare-and-swap */
    const char *array;
    const char *assertion;             /* the text of the condition, if it is known */
    const struct cw_ptx_frame *frames; /* innermost first, then what it was inlined into */
    uint32_t frame_count;              /* at least 1; without line information its line is 0 */
    /* Where its address is computed, if that is one known place. A compiler may give a load the
     * line at which its value is used. */
    const struct cw_ptx_frame *address_frames;
    uint32_t address_frame_count;
    /* The site, counted from 1, that fetches a value which its address comes from; or 0. */
    uint32_t index_site;
    /* The site, counted from 1, whose record has the values of its base; or 0. */
    uint32_t base_site;
    int32_t offset; /* from that base */
};

/* Eight bytes of a parameter that the kernel uses as an address in global memory. */
struct cw_ptx_pointer {
    uint32_t argument, offset;
};

struct cw_ptx_parameter {
    uint32_t offset, bytes;
};

struct cw_ptx_variable {
    const char *symbol;
    uint64_t bytes;
};

struct cw_ptx_twin {
    const char *text; /* a whole module, with the one kernel CW_TWIN_NAME */
    const struct cw_ptx_parameter *parameters; /* the kernel's own, and then the twin's */
    const struct cw_ptx_pointer *pointers;
    const struct cw_ptx_variable *variables;
    const struct cw_ptx_site *sites;
    uint32_t parameter_count, pointer_count, variable_count, site_count;
    bool needs_table; /* some access to global memory is of unknown origin */
    bool has_loops;   /* a thread may make some access to global memory more than once */
    bool has_fences;  /* so flags in memory may order it against another kernel */
    bool has_heap;    /* its module calls malloc, whose memory is in no block */
    bool partial;     /* some accesses, such as those through a tensor map, are not seen */
};

/* All that was sampled of a site's accesses within bounds. `records` has one for each site. */
static inline struct cw_reach cw_ptx_inside(const struct cw_ptx_twin *twin,
                                            const struct cw_site_record *records, uint32_t number)
{
    const struct cw_ptx_site *site = &twin->sites[number];
    struct cw_reach inside = records[number].inside;
    const struct cw_reach *bases = site->base_site ? &records[site->base_site - 1].bases : NULL;
    if (!bases || !bases->end)
        return inside;
    uint64_t offset = (uint64_t)site->offset;
    struct cw_reach own = {bases->inverted_begin - offset, bases->end - 1 + offset + site->width,
                           bases->bytes * site->width};
    cw_reach_add(&inside, &own);
    return inside;
}

struct cw_ptx_request {
    const char *kernel;
    uint32_t max_registers; /* 0 leaves it to the compiler */
    bool finds_poison;
    unsigned driver_version; /* as 13000, to keep the PTX version within what it takes; or 0 */
    /* Each variable of CW_VECTOR_BYTES or more is aligned to that, so its loads can be merged. */
    bool has_aligned_variables;
};

enum {
    CW_VECTOR_BYTES = 16,
    CW_REGISTER_STEP = 8,     /* registers are allotted in these */
    CW_SHARED_REGISTERS = 512 /* what the warps of one scheduler have between them, for each lane */
};

/* The most registers for each thread with which one scheduler holds so many warps. */
static inline unsigned cw_registers_for(unsigned warps)
{
    return CW_SHARED_REGISTERS / warps / CW_REGISTER_STEP * CW_REGISTER_STEP;
}

/* A fatbin, the wrapper that nvcc puts around one, a cubin, or PTX text with its NUL. */
struct cw_ptx_image {
    const void *bytes;
    size_t size;
};

struct cw_ptx_module;

struct cw_ptx_library {
    /* CUDA takes images without a size. This reads it from the headers of one that CUDA has
     * accepted; a wrapper's is that of the wrapper alone. */
    size_t (*image_size)(const void *bytes);
    /* Several images are parts that were linked together. `target` is the virtual architecture that
     * the running kernel was compiled for, as 90: PTX for another may be other code. The module
     * keeps no pointer into the images. */
    struct cw_ptx_module *(*open)(const struct cw_ptx_image *images, size_t count, unsigned target,
                                  struct cw_ptx_failure *failure);
    void (*close)(struct cw_ptx_module *module);
    /* The twin keeps no pointer into the module. */
    struct cw_ptx_twin *(*make_twin)(struct cw_ptx_module *module,
                                     const struct cw_ptx_request *request,
                                     struct cw_ptx_failure *failure);
    void (*free_twin)(struct cw_ptx_twin *twin);
};

/* The library's one export. */
extern const struct cw_ptx_library cuwarden_ptx;
