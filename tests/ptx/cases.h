// Runs a case's correct form plainly and as twins, and then its wrong form as twins.
// Usage: PROGRAM FATBIN CASE. Each line of the output is JSON.
#pragma once

#include <cstdint>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>

#include "twin_graph.h"

static std::map<std::string, void (*)()> cases;
static std::map<uint64_t, uint64_t> blocks;
static std::string fatbin;
static cudaStream_t stream;
static int bug;

#define CASE(name)                                                      \
    static void case_##name();                                          \
    static const auto added_##name = cases.emplace(#name, case_##name); \
    static void case_##name()

// With room after it, so that a small overrun is near no other block.
template <class T> static T *upload(const std::vector<T> &values)
{
    T *block;
    REQUIRE(cudaMalloc(&block, values.size() * sizeof(T) + 256));
    REQUIRE(cudaMemcpy(block, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    blocks[(uint64_t)block] = values.size() * sizeof(T);
    return block;
}

template <class T = float> static T *numbers(size_t count)
{
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (T)((float)(i * 7 % 23) / 1.7f);
    return upload(values);
}

static std::vector<std::string> contents()
{
    std::vector<std::string> all;
    for (auto [begin, bytes] : blocks)
        REQUIRE(cuMemcpyDtoH(all.emplace_back(bytes, 0).data(), begin, bytes));
    return all;
}

static void restore(const std::vector<std::string> &all)
{
    auto content = all.begin();
    for (auto [begin, bytes] : blocks)
        REQUIRE(cuMemcpyHtoD(begin, content++->data(), bytes));
}

static int run_graph(cudaGraph_t graph)
{
    cudaGraphExec_t ready;
    REQUIRE(cudaDeviceSynchronize());
    REQUIRE(cudaGraphInstantiate(&ready, graph));
    REQUIRE(cudaGraphLaunch(ready, stream));
    return cudaDeviceSynchronize();
}

// From the start of the nearest block or of the array.
static long long offset_of(uint64_t address)
{
    long long offset = (long long)(address - CW_ARRAY_BASE);
    for (auto [begin, bytes] : blocks)
        if (address >= begin - 64 && address <= begin + bytes + 64)
            offset = (long long)(address - begin);
    return offset;
}

static void print_reports(const TwinGraph &twins)
{
    static const char *const misses[] = {"bounds", "table", "alignment", "poison", "stop"};
    for (const cw_miss_report *at = twins.reports; at->sequence; at++) {
        const cw_ptx_site &site = twins.launches[at->launch].twin->sites[at->site];
        printf(R"({"bug":%d,"miss":"%s","line":%u,"thread":%u,"block":%u,"width":%u,"offset":%lld,)"
               R"("array_bytes":%u})"
               "\n",
               bug, misses[at->miss], site.frames[site.frame_count - 1].line, at->thread[0],
               at->block[0], at->width, offset_of(at->address), at->array_bytes);
    }
}

static void print_samples(const TwinGraph::Launch &launch)
{
    std::vector<cw_site_record> records(launch.twin->site_count);
    if (!records.empty())
        REQUIRE(cuMemcpyDtoH(records.data(), launch.records, records.size() * sizeof records[0]));
    for (uint32_t site = 0; site < records.size(); site++) {
        cw_reach inside = cw_ptx_inside(launch.twin, records.data(), site);
        for (const cw_reach *reach : {&inside, &records[site].outside})
            if (reach->bytes)
                printf(R"({"bug":%d,"%s":[%lld,%lld,%llu]})"
                       "\n",
                       bug, reach == &inside ? "inside" : "outside",
                       offset_of(~reach->inverted_begin), offset_of(reach->end),
                       (unsigned long long)reach->bytes);
    }
}

static void run(const std::function<void()> &launch)
{
    cudaGraph_t graph;
    REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch();
    REQUIRE(cudaStreamEndCapture(stream, &graph));
    std::vector<std::string> before = contents(), expected;
    if (!bug) {
        REQUIRE(run_graph(graph));
        expected = contents();
        restore(before);
    }
    TwinGraph twins(fatbin.data(), 90, blocks);
    twins.swap_all(graph);
    int status = run_graph(graph);
    print_reports(twins);
    if (!status)
        print_samples(twins.launches[0]);
    printf(R"({"bug":%d,"status":%d,"same":%d})"
           "\n",
           bug, status, !status && contents() == expected);
}

int main(int, char **argv)
{
    std::ifstream file(argv[1]);
    fatbin.assign(std::istreambuf_iterator<char>(file), {});
    REQUIRE(cudaStreamCreate(&stream));
    for (bug = 0; bug < 2; bug++)
        cases.at(argv[2])();
}
