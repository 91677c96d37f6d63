// The host's half of --kernels, with no GPU: on the stand-in, a function plays the twin of the
// kernel below by the rules of twin_abi.h.
#pragma once

#include "kit.h"

#include "../../src/ptx/twin_abi.h"

#include <algorithm>
#include <string>

static std::string text = R"(.version 8.0
.target sm_90
.address_size 64
.file 1 "poke.cu"
.visible .entry poke(.param .u64 base, .param .u64 first, .param .u64 step) {
.reg .b64 %rd<8>;
.reg .b32 %r<2>;
ld.param.u64 %rd1, [base];
ld.param.u64 %rd2, [first];
ld.param.u64 %rd3, [step];
cvta.to.global.u64 %rd4, %rd1;
mov.u32 %r1, %tid.x;
cvt.u64.u32 %rd5, %r1;
mad.lo.s64 %rd6, %rd5, %rd3, %rd2;
shl.b64 %rd6, %rd6, 2;
add.s64 %rd7, %rd4, %rd6;
.loc 1 7 0
st.global.u32 [%rd7], 1;
ret;
})";
static const unsigned THREADS = 32;
static bool finds_poison, stops, array_faults;
static int twins_run;
static uint32_t samples_in_loops, unsampled_blocks; // of the latest twin
static unsigned grid_blocks = 1;
static uint64_t blocks_in_table;    // of the latest twin that had one
static const long *first_in_memory; // takes the argument's place, as a load would
static bool has_two_bases;          // `first` is then the other, which the later threads pick
static bool loads_base; // from a table of two, of which the later threads take the second
static unsigned threads_on_base, active_threads = THREADS;
static long added_index;
static int misses;
static uint32_t width = 4;
static uint32_t played_site;
static uint64_t offset_in_array; // if the twin is to report one

static void extend(cw_reach &reach, uint64_t address, uint32_t bytes)
{
    cw_reach one = {~address, address + bytes, bytes};
    cw_reach_add(&reach, &one);
}

static bool holds(const cw_bounds &bounds, uint64_t address)
{
    return address >= bounds.begin && address + width <= bounds.begin + bounds.bytes;
}

static void report(const cw_twin_parameter *given, cuwarden_standin_view *view, uint32_t miss,
                   uint32_t thread, uint64_t address, uint32_t array_bytes = 0)
{
    uint32_t number = ++*(uint32_t *)view((void *)given->report_count);
    ((cw_miss_report *)view((void *)given->reports))[(number - 1) % CW_MISS_REPORTS] = {
        number,      given->launch,
        played_site, miss,
        {thread},    {},
        width,       array_bytes,
        address,     first_in_memory && *(int *)view((void *)first_in_memory) == (int)CW_POISON};
}

static int play_twin(void **arguments, cuwarden_standin_view *view)
{
    const auto *given = (const cw_twin_parameter *)arguments[3];
    twins_run++;
    samples_in_loops = given->sample_budget & 0xffff;
    unsampled_blocks = given->unsampled_blocks;
    if (given->mark)
        *(uint32_t *)view((void *)given->mark_word) = given->mark;
    if (stops)
        return cudaErrorIllegalInstruction;
    auto *record = (cw_site_record *)view((void *)given->records) + played_site;
    if (offset_in_array) {
        report(given, view, CW_MISS_BOUNDS, 0, CW_ARRAY_BASE + offset_in_array, 6);
        return array_faults ? cudaErrorIllegalAddress : 0;
    }
    const auto *table = given->table ? (const cw_block_table *)view((void *)given->table) : nullptr;
    if (table)
        blocks_in_table = table->count;
    for (unsigned thread = 0; thread < active_threads; thread++) {
        long first = first_in_memory ? *(long *)view((void *)first_in_memory)
                     : has_two_bases ? added_index
                                     : argument<long>(arguments, 1);
        uint64_t base = argument<uint64_t>(arguments, has_two_bases && thread >= threads_on_base);
        if (loads_base)
            base = ((uint64_t *)view((void *)base))[thread >= threads_on_base];
        uint64_t address = base + 4 * (first + thread * argument<long>(arguments, 2));
        const cw_bounds &own = given->bounds[0], &other = given->bounds[has_two_bases];
        bool is_bounded = own.bytes && other.bytes && !loads_base;
        bool inside = is_bounded
                          ? holds(own, address) || holds(other, address)
                          : !table || std::any_of(table->blocks, table->blocks + table->count,
                                                  [&](const cw_bounds &block) {
                                                      return holds(block, address);
                                                  });
        misses += !inside;
        int *word = (int *)view((void *)address);
        bool is_poison = finds_poison && inside && *word == (int)CW_POISON;
        if (is_poison || (!inside && !record->outside.end)) {
            uint32_t miss = is_poison    ? CW_MISS_POISON
                            : is_bounded ? CW_MISS_BOUNDS
                                         : CW_MISS_TABLE;
            report(given, view, miss, thread, address);
            record->claimed |= 1U << miss;
        }
        if (!inside)
            extend(record->outside, address, width);
        else if (thread % 2) // a twin has both ways
            extend(record->inside, address, width);
        else
            extend(record->bases, address, 1);
        if (!word)
            return cudaErrorIllegalAddress;
        if (inside || text.find("st.global") != text.npos)
            *word = 1;
    }
    return 0;
}

// Call it before the first launch.
static void replace_the_store(const char *instructions)
{
    size_t start = text.find("st.global");
    text.replace(start, text.find(';', start) - start, instructions);
}

static CUfunction load_poke()
{
    static const cuwarden_standin_kernel own = {"poke", 3, {{0, 8}, {8, 8}, {16, 8}}},
                                         twin = {
                                             CW_TWIN_NAME,
                                             4,
                                             {{0, 8},
                                              {8, 8},
                                              {16, 8},
                                              {24, sizeof(cw_twin_parameter) +
                                                       (offset_in_array ? 0 : 1 + has_two_bases) *
                                                           sizeof(cw_bounds)}},
                                             play_twin};
    CUmodule module;
    CUfunction function;
    static const int status =
        cuwarden_standin_declare_kernel(&own) || cuwarden_standin_declare_kernel(&twin);
    OK(status);
    OK(cuModuleLoadData(&module, text.c_str()));
    OK(cuModuleGetFunction(&function, module, "poke"));
    return function;
}

static void launch(CUfunction function, const int *base, long first, long step, cudaStream_t stream)
{
    void *values[] = {&base, &first, &step};
    OK(cuLaunchKernel(function, grid_blocks, 1, 1, THREADS, 1, 1, 0, stream, values, nullptr));
}

static void poke(const int *base, long first, long step, cudaStream_t stream = nullptr)
{
    static CUfunction function = load_poke();
    launch(function, base, first, step, stream);
}

// The first `on_base` threads write through `base`, and the rest through `other`.
static void poke_either(const int *base, const int *other, unsigned on_base = THREADS,
                        cudaStream_t stream = nullptr)
{
    if (!has_two_bases)
        text.insert(text.find("mov.u32 %r1"), ".reg .pred %p;\nsetp.eq.u64 %p, %rd3, 0;\n"
                                              "selp.b64 %rd4, %rd2, %rd4, %p;\n");
    has_two_bases = true;
    threads_on_base = on_base;
    poke(base, (long)other, 1, stream);
}

// The same, through two pointers that are loaded from memory.
static void poke_through(int *const *table, unsigned on_first = THREADS,
                         cudaStream_t stream = nullptr)
{
    if (!loads_base)
        text.insert(text.find("mov.u32 %r1"), "ld.global.u64 %rd4, [%rd4];\n");
    loads_base = true;
    played_site = 1;
    threads_on_base = on_first;
    poke((const int *)table, 0, 1, stream);
}

// It faults if its argument is 1.
static void launch_without_ptx(long value, cudaStream_t stream = nullptr)
{
    static const cuwarden_standin_kernel closed = {
        "closed", 1, {{0, 8}}, [](void **arguments, cuwarden_standin_view *) {
            return argument<long>(arguments, 0) == 1 ? (int)cudaErrorIllegalAddress : 0;
        }};
    static CUfunction function;
    if (!function) {
        OK(cuwarden_standin_declare_kernel(&closed));
        function = load_without_ptx("closed");
    }
    void *values[] = {&value};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, values, nullptr));
}
