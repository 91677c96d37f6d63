// The host's half of --kernels, with no GPU: on the stand-in, a function plays the twin of the
// kernel below by the rules of twin_abi.h.
#include "kit.h"

#include "../../src/ptx/twin_abi.h"

#include <algorithm>
#include <atomic>
#include <string>
#include <thread>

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
static const long *first_in_memory; // takes the argument's place, as a load would
static uint32_t width = 4;
static uint64_t offset_in_array; // if the twin is to report one

static void extend(cw_reach &reach, uint64_t address)
{
    reach = {std::max(reach.inverted_begin, ~address), std::max(reach.end, address + width),
             reach.bytes + width};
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
        number, given->launch, 0, miss, {thread}, {}, width, array_bytes, address};
}

static int play_twin(void **arguments, cuwarden_standin_view *view)
{
    const auto *given = (const cw_twin_parameter *)arguments[3];
    twins_run++;
    if (given->mark)
        *(uint32_t *)view((void *)given->mark_word) = given->mark;
    if (stops)
        return cudaErrorIllegalInstruction;
    auto *record = (cw_site_record *)view((void *)given->records);
    if (offset_in_array) {
        report(given, view, CW_MISS_BOUNDS, 0, CW_ARRAY_BASE + offset_in_array, 6);
        return array_faults ? cudaErrorIllegalAddress : 0;
    }
    const auto *table = given->table ? (const cw_block_table *)view((void *)given->table) : nullptr;
    for (unsigned thread = 0; thread < THREADS; thread++) {
        uint64_t address = argument<uint64_t>(arguments, 0) +
                           4 * ((first_in_memory ? *(long *)view((void *)first_in_memory)
                                                 : argument<long>(arguments, 1)) +
                                thread * argument<long>(arguments, 2));
        bool inside = given->bounds->bytes
                          ? holds(*given->bounds, address)
                          : !table || std::any_of(table->blocks, table->blocks + table->count,
                                                  [&](const cw_bounds &block) {
                                                      return holds(block, address);
                                                  });
        int *word = (int *)view((void *)address);
        bool is_poison = finds_poison && inside && *word == (int)CW_POISON;
        if (is_poison || (!inside && !record->outside.end)) {
            uint32_t miss = is_poison              ? CW_MISS_POISON
                            : given->bounds->bytes ? CW_MISS_BOUNDS
                                                   : CW_MISS_TABLE;
            report(given, view, miss, thread, address);
        }
        extend(inside ? record->inside : record->outside, address);
        if (!word)
            return cudaErrorIllegalAddress;
        if (inside || text.find("st.global") != text.npos)
            *word = 1;
    }
    return 0;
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
                                                       (offset_in_array ? 0 : sizeof(cw_bounds))}},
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
    OK(cuLaunchKernel(function, 1, 1, 1, THREADS, 1, 1, 0, stream, values, nullptr));
}

static void poke(const int *base, long first, long step, cudaStream_t stream = nullptr)
{
    static CUfunction function = load_poke();
    launch(function, base, first, step, stream);
}

SCENARIO(overrun)
{
    Array<int> block(32, 0);
    poke(block, bug ? 3 : 0, 1);
}

// Call it before the first launch.
static void replace_the_store(const char *instructions)
{
    size_t start = text.find("st.global");
    text.replace(start, text.find(';', start) - start, instructions);
}

// An atomic on a block's last two bytes is one on the word that holds them.
SCENARIO(narrow_atomic)
{
    Array<short> block(63, 0);
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)block.data, bug, 1);
}

SCENARIO(narrow_sum)
{
    Array<short> block(63, 0);
    replace_the_store(bug ? "atom.global.exch.b32 %r1, [%rd7], 1" : "red.global.add.u32 [%rd7], 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(load_for_a_narrow_atomic)
{
    Array<short> block(63, 0);
    replace_the_store(bug ? "ld.global.u32 %r1, [%rd7]"
                          : "ld.global.u32 %r1, [%rd7]; atom.global.cas.b32 %r1, [%rd7], %r1, 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(load_beside_another_atomic)
{
    Array<short> block(bug ? 63 : 64, 0);
    replace_the_store(
        "ld.global.u32 %r1, [%rd7]; ld.global.u64 %rd0, [%rd4]; red.add.u32 [%rd0], 1");
    poke((int *)block.data, 0, 1);
}

SCENARIO(narrow_atomic_in_a_freed_block)
{
    char *block = device(2);
    if (bug)
        OK(cudaFree(block));
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)block, 0, 0);
    if (!bug)
        OK(cudaFree(block));
}

// An atomic load of one byte takes two.
SCENARIO(narrow_atomic_load)
{
    Array<char> flag(1, 0);
    width = 2;
    replace_the_store(bug ? "ld.global.b16 %r1, [%rd7]" : "ld.acquire.gpu.global.b16 %r1, [%rd7]");
    poke((int *)flag.data, 0, 0);
}

static void miss_an_array(uint64_t offset, const char *access)
{
    Array<int> block(32, 0);
    std::string array =
        ".shared .align 4 .b8 s[6]; cvta.shared.u64 %rd0, s; add.s64 %rd0, %rd0, %rd6;";
    replace_the_store((array + access).c_str());
    offset_in_array = offset;
    poke(block, 0, 1);
}

SCENARIO(narrow_atomic_in_an_array)
{
    miss_an_array(bug ? 8 : 4, "atom.cas.b32 %r1, [%rd0], 0, 1");
}

// So far outside, it would have faulted. The address only had the array's among its terms.
SCENARIO(far_from_an_array)
{
    miss_an_array(bug ? 8 : 1 << 28, "st.u32 [%rd0], 1");
}

SCENARIO(fault_far_from_an_array)
{
    array_faults = bug;
    miss_an_array(1 << 28, "st.u32 [%rd0], 1");
}

SCENARIO(biased)
{
    Array<int> block(32, 0);
    poke(block.data - (1 << 28), (1 << 28) - bug, 1);
}

// Only one that also reaches its own block has strayed from it.
SCENARIO(in_a_neighbour)
{
    int *blocks[THREADS];
    for (int *&block : blocks)
        block = (int *)device(128);
    long distance = blocks[1] - blocks[0];
    poke(blocks[0], bug ? 0 : distance, bug ? distance : 1);
    for (int *block : blocks)
        OK(cudaFree(block));
}

// From its second launch on, the twin has the bounds of the block that it really works on.
SCENARIO(offset_then_overrun)
{
    Array<int> first(32, 0), second(32, 0);
    for (int turn = 0; turn < 3; turn++) {
        poke(first, second.data - first.data + (bug && turn == 2), 1);
        OK(cudaDeviceSynchronize());
    }
}

// A twin cannot be loaded while the device is held up, perhaps by something that waits for the
// launch.
SCENARIO(held_up)
{
    Array<int> block(32, 0);
    Stream first, second;
    CUdeviceptr flag = (CUdeviceptr)pinned(4);
    OK(cuStreamWaitValue32(first, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
    poke(block, 0, 1, second);
    OK(cuStreamWriteValue32(second, flag, 1, 0));
    OK(cudaDeviceSynchronize());
    poke(block, 0, 1, second);
    OK(cudaFreeHost((void *)flag));
}

// The program's own last word equals the pattern by chance, and the mistake leaves that one out.
SCENARIO(unwritten)
{
    Array<int> block(THREADS);
    std::vector<int> values(THREADS, 7);
    values.back() = CW_POISON;
    OK(cudaMemset(block, 0, 16));
    OK(cudaMemcpy(block + 4, &values[4], 4 * (THREADS - 4 - bug), H2D));
    finds_poison = true;
    poke(block, 0, 1);
    OK(cudaMemset(block, 0, 4 * THREADS)); // too late to excuse anything
}

SCENARIO(freed)
{
    int *block = (int *)device(128);
    if (bug)
        OK(cudaFree(block));
    poke(block, 0, 1);
    if (!bug)
        OK(cudaFree(block));
}

SCENARIO(null)
{
    Array<int> block(32, 0);
    poke(bug ? nullptr : block.data, 0, 1);
    cudaDeviceSynchronize();
}

// It faults if its argument is 1.
static void launch_without_ptx(long value, cudaStream_t stream = nullptr)
{
    static const cuwarden_standin_kernel closed = {
        "closed", 1, {{0, 8}}, [](void **arguments, cuwarden_standin_view *) {
            return argument<long>(arguments, 0) == 1 ? (int)cudaErrorIllegalAddress : 0;
        }};
    static CUfunction function;
    CUmodule module;
    if (!function) {
        OK(cuwarden_standin_declare_kernel(&closed));
        OK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"));
        OK(cuModuleGetFunction(&function, module, "closed"));
    }
    void *values[] = {&value};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, values, nullptr));
}

// After so many launches in one stream, a twin's mark is left to whatever follows it.
static void poke_often(const int *block, cudaStream_t stream = nullptr)
{
    for (int turn = 0; turn < 40; turn++)
        poke(block, 0, 1, stream);
}

// A write to the default stream would ruin the capture of a stream that is ordered with it.
template <class Call> static void call_during_a_capture(Call call)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    OK(cudaDeviceSynchronize());
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(call());
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
}

SCENARIO(empty_fill_during_a_capture)
{
    Array<int> block(32, 0);
    poke_often(block);
    call_during_a_capture([&] { return cudaMemset(block, 0, 0); });
}

SCENARIO(advice_during_a_capture)
{
    Array<int> block(32, 0);
    void *managed;
    OK(cudaMallocManaged(&managed, 4096));
    poke_often(block, Stream());
    call_during_a_capture([&] {
        return cudaMemAdvise(managed, 4096, cudaMemAdviseSetReadMostly,
                             {cudaMemLocationTypeDevice});
    });
    OK(cudaFree(managed));
}

SCENARIO(closed_fault_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    launch_without_ptx(bug);
    cudaDeviceSynchronize();
}

SCENARIO(closed_fault_in_a_new_stream)
{
    Array<int> block(32, 0);
    poke_often(block);
    Stream other;
    launch_without_ptx(bug, other);
    cudaDeviceSynchronize();
}

SCENARIO(twin_stops_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    stops = bug;
    poke(block, 0, 1); // at: twin_stops_after_twins
    cudaDeviceSynchronize();
}

// Nothing waits for the twin, and yet new memory can be filled, since the device is seen to be
// free.
SCENARIO(unwritten_after_twins)
{
    Array<int> block(32, 0);
    poke_often(block);
    Array<int> fresh(THREADS);
    if (!bug)
        OK(cudaMemset(fresh, 0, 4 * THREADS));
    finds_poison = true;
    poke(fresh, 0, 1);
}

SCENARIO(two_streams)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 1, first);
    poke(block, bug ? 0 : 32, 1, second);
}

SCENARIO(interleaved)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 2, first);
    poke(block, !bug, 2, second);
}

SCENARIO(against_a_fill)
{
    Array<int> block(64, 0);
    Stream first, second;
    OK(cudaMemsetAsync(block + 16, 0, 128, first));
    if (!bug)
        order(first, second);
    poke(block, 0, 1, second);
}

SCENARIO(against_a_free)
{
    Stream first, second;
    int *block;
    OK(cudaMallocAsync(&block, 128, first));
    order(first, second);
    poke(block, 0, 1, first);
    OK(cudaFreeAsync(block, bug ? second : first));
}

SCENARIO(in_a_graph)
{
    Array<int> block(64, 0);
    Stream first, second;
    poke(block, 0, 1);
    OK(cudaDeviceSynchronize());
    Graph graph(first, [&] {
        order(first, second);
        poke(block, 0, 1, first);
        poke(block, bug ? 0 : 32, 1, second);
        order(second, first);
    });
    graph.run(first);
}

// The pool itself orders an address's next block behind the free. These are too large to be held
// back.
SCENARIO(address_from_another_stream)
{
    Stream streams[2];
    int *blocks[2];
    for (int i = 0; i < 2; i++) {
        OK(cudaMallocAsync(&blocks[i], 300 * MiB, streams[i]));
        poke(blocks[i], 0, 1, streams[i]);
        OK(cudaFreeAsync(blocks[i], streams[i]));
    }
    OK(blocks[0] != blocks[1]);
}

SCENARIO(graph_waits_for_an_event)
{
    Array<int> block(32, 0);
    Stream first, second;
    cudaEvent_t event;
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    Graph graph(second, [&] {
        if (!bug)
            OK(cudaStreamWaitEvent(second, event, cudaEventWaitExternal));
        poke(block, 0, 1, second);
    });
    poke(block, 0, 1, first);
    OK(cudaEventRecord(event, first));
    graph.run(second);
    OK(cudaEventDestroy(event));
}

// So many that later graphs get the memory in which earlier ones left their records.
SCENARIO(destroyed_graphs)
{
    const int count = 40;
    Array<int> block(count * THREADS, 0);
    Stream streams[2];
    for (int i = 0; i < count; i++) {
        Graph graph(streams[i % 2],
                    [&] { poke(block, bug && i == 1 ? 0 : i * THREADS, 1, streams[i % 2]); });
        OK(cudaGraphLaunch(graph.exec, streams[i % 2]));
    }
}

static std::atomic<bool> all_launched;

static void hold_until_all_are_launched(cudaStream_t stream)
{
    OK(cudaLaunchHostFunc(
        stream,
        [](void *) {
            while (!all_launched)
                std::this_thread::yield();
        },
        nullptr));
}

// The host is far ahead of the device, so no launch has run when the next one is made.
SCENARIO(graph_in_a_loop)
{
    Array<int> block(64, 0);
    Stream first, second;
    Graph graph(first, [&] { poke(block, 0, 1, first); });
    hold_until_all_are_launched(first);
    for (int turn = 0; turn < 20; turn++) {
        OK(cudaGraphLaunch(graph.exec, first));
        poke(block, bug ? 0 : 32, 1, second);
    }
    all_launched = true;
}

// A value in memory orders these, whichever is queued first.
static void hand_over_by_value(bool consumer_first)
{
    Array<int> block(32, 0), flag(1, 0);
    Stream consumer, producer;
    poke(block, 0, 1, producer);
    OK(cudaDeviceSynchronize());
    OK(cuStreamWaitValue32(consumer, (CUdeviceptr)flag.data, 1, CU_STREAM_WAIT_VALUE_EQ));
    poke(block, 0, 1, consumer_first ? consumer : producer);
    poke(block, 0, 1, consumer_first ? producer : consumer);
    OK(cuStreamWriteValue32(producer, (CUdeviceptr)flag.data, 1, 0));
}

SCENARIO(consumer_queued_first)
{
    hand_over_by_value(true);
}

SCENARIO(producer_queued_first)
{
    hand_over_by_value(false);
}

SCENARIO(graphs_with_their_own_blocks)
{
    Stream streams[2];
    for (int i = 0; i < 4; i++) {
        cudaStream_t stream = streams[i % 2];
        Graph graph(stream, [&] {
            int *block;
            OK(cudaMallocAsync(&block, 128, stream));
            poke(block, 0, 1, stream);
            OK(cudaFreeAsync(block, stream));
        });
        OK(cudaGraphLaunch(graph.exec, stream));
    }
}

// A kernel, and beside it a fill, each on one half of a block.
struct Halves {
    Array<int> block{64, 0};
    Stream first, second;
    Graph graph;
    explicit Halves(int filled)
        : graph(first, [&] {
              order(first, second);
              poke(block, 0, 1, first);
              OK(cudaMemsetAsync(block + 32 * filled, 0, 128, second));
              order(second, first);
          })
    {
    }
    cudaGraphNode_t node(cudaGraphNodeType wanted) const
    {
        cudaGraphNode_t nodes[2];
        cudaGraphNodeType type;
        size_t count = 2;
        OK(cudaGraphGetNodes(graph.graph, nodes, &count) || cudaGraphNodeGetType(nodes[0], &type));
        return nodes[type != wanted];
    }
    void move_fill(int half) const
    {
        cudaMemsetParams fill;
        OK(cudaGraphMemsetNodeGetParams(node(cudaGraphNodeTypeMemset), &fill));
        fill.dst = block + 32 * half;
        OK(cudaGraphExecMemsetNodeSetParams(graph.exec, node(cudaGraphNodeTypeMemset), &fill));
    }
    void move_kernel(long half) const
    {
        CUDA_KERNEL_NODE_PARAMS kernel;
        long start = 32 * half, step = 1;
        void *values[] = {(void *)&block.data, &start, &step};
        OK(cuGraphKernelNodeGetParams(node(cudaGraphNodeTypeKernel), &kernel));
        kernel.kernelParams = values;
        OK(cuGraphExecKernelNodeSetParams(graph.exec, node(cudaGraphNodeTypeKernel), &kernel));
    }
};

SCENARIO(placeholder_in_a_graph)
{
    Halves halves(0);
    if (!bug)
        halves.move_fill(1);
    halves.graph.run(halves.first);
}

SCENARIO(kernels_beside_a_changed_fill)
{
    Array<int> block(64, 0), input(64, 0);
    Stream first, second;
    Graph graph(first, [&] {
        OK(cudaMemsetAsync(input, 0, 128, first));
        order(first, second);
        poke(block, 0, 1, first);
        poke(block, bug ? 0 : 32, 1, second);
        order(second, first);
    });
    cudaGraphNode_t root;
    cudaMemsetParams fill;
    size_t count = 1;
    OK(cudaGraphGetRootNodes(graph.graph, &root, &count) ||
       cudaGraphMemsetNodeGetParams(root, &fill));
    fill.dst = input + 32;
    OK(cudaGraphExecMemsetNodeSetParams(graph.exec, root, &fill));
    graph.run(first);
}

SCENARIO(halves_swapped_in_flight)
{
    Halves halves(1);
    hold_until_all_are_launched(halves.first);
    OK(cudaGraphLaunch(halves.graph.exec, halves.first));
    halves.move_kernel(1);
    halves.move_fill(0);
    OK(cudaGraphLaunch(halves.graph.exec, halves.first));
    all_launched = true;
    OK(cudaDeviceSynchronize());
}

// A graph's inputs are often filled only after it has been made.
SCENARIO(readers_of_a_later_upload)
{
    Array<int> input(32);
    Stream first, second;
    launch_without_ptx(0);
    Graph graph(first, [&] {
        order(first, second);
        launch_without_ptx((long)input.data, first);
        launch_without_ptx((long)input.data, second);
        order(second, first);
    });
    OK(cudaMemsetAsync(input, 0, 128, first));
    graph.run(first);
}

// Each step has its own block, which is freed before the next launch of the graph is queued.
SCENARIO(graph_on_each_steps_block)
{
    Array<int> base(32, 0);
    Stream stream;
    long *distances = (long *)pinned(64);
    Array<long> distance(1, 0);
    first_in_memory = distance;
    Graph graph(stream, [&] { poke(base, 0, 1, stream); });
    hold_until_all_are_launched(stream);
    for (int step = 1; step < 4; step++) {
        int *block;
        OK(cudaMallocAsync(&block, 128, stream));
        distances[step] = block - base.data;
        OK(cudaMemcpyAsync(distance, distances + step, 8, H2D, stream));
        OK(cudaGraphLaunch(graph.exec, stream));
        OK(cudaFreeAsync(block, stream));
    }
    all_launched = true;
    OK(cudaDeviceSynchronize());
    if (bug)
        graph.run(stream);
    OK(cudaFreeHost(distances));
}

SCENARIO(readers_of_an_exported_block)
{
    Array<int> input(32);
    Stream first, second;
    cudaIpcMemHandle_t handle;
    OK(cudaIpcGetMemHandle(&handle, input));
    launch_without_ptx((long)input.data, first);
    launch_without_ptx((long)input.data, second);
}

// The first launch teaches the twin to expect the block after its argument's.
SCENARIO(narrow_atomic_after_an_offset)
{
    Array<short> first(63, 0), second(63, 0), third(63, 0);
    replace_the_store("atom.global.cas.b32 %r1, [%rd7], 0, 1");
    poke((int *)first.data, (int *)second.data - (int *)first.data, 0);
    OK(cudaDeviceSynchronize());
    poke((int *)second.data, 0, 1);
}

// A graph's node on another device has its twin made in this one's context.
SCENARIO(handles_of_an_ended_context)
{
    static const cuwarden_standin_kernel other = {"other", 3, {{0, 8}, {8, 8}, {16, 8}}};
    OK(cuwarden_standin_declare_kernel(&other));
    Array<int> here(32, 0);
    Stream stream;
    for (int round = 0; round < 30; round++) {
        {
            OK(cudaSetDevice(1));
            Array<int> there(32, 0);
            Stream far;
            CUfunction function = load_poke();
            OK(cudaSetDevice(0));
            Graph(stream, [&] {
                order(stream, far);
                OK(cudaSetDevice(1));
                launch(function, there, 0, 1, far);
                order(far, stream);
                OK(cudaSetDevice(0));
            }).run(stream);
        }
        OK(cudaSetDevice(1) || cudaDeviceReset() || cudaSetDevice(0));
        twins_run = 0;
        for (int i = 0; i < 10; i++) {
            CUmodule module;
            CUfunction function;
            OK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"));
            OK(cuModuleGetFunction(&function, module, "other"));
            launch(function, here, 0, 1, stream);
            OK(cudaDeviceSynchronize());
        }
        EXPECT(!twins_run);
    }
}
