/* What the host and a checked twin of a kernel share in memory.
 *
 * A twin takes its kernel's parameters and then one more, aligned to 8 bytes: a cw_twin_parameter
 * with a cw_bounds for each of its pointers. Every access then happens as it would have. */
#pragma once

#include <stdint.h>

/* What fresh device memory is filled with. It is a NaN as a half, a bfloat16, a float or a double.
 */
#define CW_POISON UINT32_C(0x7ffa7fd5)

#define CW_TWIN_NAME "cuwarden_twin"
/* An array of cw_bounds in the twin's constant memory, if the kernel uses variables of its module.
 * The host writes it once, and the twin works on those variables and not on copies. */
#define CW_TWIN_VARIABLES "cuwarden_variables"

/* With 0 bytes nothing is known of the pointer, and its accesses are looked up in the table. */
struct cw_bounds {
    uint64_t begin, bytes;
};

enum {
    CW_TABLE_BLOCKS = 4095 /* the driver takes an upload of up to 64 KiB along with the call */
};

/* Sorted, and no two overlap. A twin stays within the room for it whatever that holds, since
 * another thread's launch can get ahead of its upload. */
struct cw_block_table {
    uint64_t count, unused;
    struct cw_bounds blocks[];
};

/* Some accesses. All zero is none, which is why the lowest address is kept inverted. */
struct cw_reach {
    uint64_t inverted_begin, end;
    uint64_t bytes; /* their widths, summed */
};

static inline void cw_reach_add(struct cw_reach *sum, const struct cw_reach *part)
{
    sum->inverted_begin =
        part->inverted_begin > sum->inverted_begin ? part->inverted_begin : sum->inverted_begin;
    sum->end = part->end > sum->end ? part->end : sum->end;
    sum->bytes += part->bytes;
}

/* What one site did in one launch. In device memory, and zero before the launch. */
struct cw_site_record {
    struct cw_reach inside;  /* accesses to global memory within bounds, of sampled threads only */
    struct cw_reach outside; /* every miss; in shared and local memory, as the report's address */
    /* Sites at constant distances from one base are mostly sampled at once: the first of them has
     * here the values of that base, as accesses of one byte. */
    struct cw_reach bases;
    uint32_t claimed;  /* a bit for each cw_miss that some thread has set out to report */
    uint32_t reported; /* and for each whose report has reached the host */
};

enum cw_miss {
    CW_MISS_BOUNDS, /* outside the bounds of its origin */
    CW_MISS_TABLE,  /* its origin has no bounds, and it is in no block of the table */
    CW_MISS_ALIGNMENT,
    CW_MISS_POISON,   /* it loaded CW_POISON, and computes with it */
    CW_MISS_STOP,     /* an assertion or a trap was reached */
    CW_MISS_UNTOUCHED /* the host's own: no work had been given its block before */
};

/* The first miss of each kind at a site in a launch. In mapped host memory, and written before the
 * access, so that it outlives a fault. */
struct cw_miss_report {
    uint32_t sequence; /* its number, counted from 1; written last */
    uint32_t launch, site;
    uint32_t miss; /* enum cw_miss */
    uint32_t thread[3], block[3];
    /* In shared and local memory `address` is CW_ARRAY_BASE plus the offset from the array's start,
     * which may be negative, and `array_bytes` is the array's size. */
    uint32_t width, array_bytes;
    uint64_t address;
    uint32_t poisoned_index; /* not 0 if `address` is computed from a loaded CW_POISON */
    uint32_t unused;
};

#define CW_ARRAY_BASE (UINT64_C(1) << 40)

enum {
    CW_MISS_REPORTS = 4096 /* report number n goes to place (n - 1) % CW_MISS_REPORTS */
};

struct cw_twin_parameter {
    uint64_t records;      /* a cw_site_record for each site */
    uint64_t reports;      /* CW_MISS_REPORTS of cw_miss_report */
    uint64_t report_count; /* a uint32_t in device memory */
    uint64_t table;        /* a cw_block_table, or 0 to take every address for valid */
    /* Unless `mark` is 0, the first block writes it here as it starts. */
    uint64_t mark_word;
    uint32_t mark;
    uint32_t launch; /* copied into reports */
    /* Sampled are the first and the last `sample_blocks` blocks, and in each warp of those the
     * first and the last thread that make an access. Each half of `sample_budget` is about how many
     * accesses to global memory a thread records: the low one in loops, the high one outside them.
     * Those that share a base count as one.
     * A loop that is checked as a whole is recorded whole, for the price of two rounds. */
    uint32_t sample_blocks, sample_budget;
    uint32_t unsampled_blocks; /* those in between, which a twin would take long to count */
    uint32_t unused;
    struct cw_bounds bounds[];
};
