// Caching allocators that round, grow and report as PyTorch's do, with C functions for a script.
#include <cuda.h>
#include <map>
#include <new>

#include "../../src/standin/declare.h"
#include "like_c10.h"
#include "scenario.h"

static constexpr size_t UNIT = 512, SEGMENT = 20 << 20;
static cudaStream_t current;

namespace c10::cuda
{

struct CUDAStream {
    Device device;
    int64_t id;
    cudaStream_t stream() const;
};

cudaStream_t CUDAStream::stream() const
{
    return reinterpret_cast<cudaStream_t>(id);
}

CUDAStream getCurrentCUDAStream(int8_t device)
{
    return {{1, device}, reinterpret_cast<int64_t>(current)};
}

namespace CUDACachingAllocator
{

// Pieces are split and never joined. A capture takes segments of its own.
static std::multimap<size_t, char *> pools[2];
static std::map<void *, std::pair<size_t, bool>> handed_out;
static bool capturing;

static void give_back(void *address)
{
    auto [size, captured] = handed_out[address];
    pools[captured].emplace(size, static_cast<char *>(address));
    reportMemoryUsageToProfiler(address, -int64_t(size), 0, 0, {1, 0});
}

static struct NativeCachingAllocator : Allocator {
    DataPtr allocate(size_t bytes) override
    {
        auto &pool = pools[capturing];
        size_t size = (bytes + UNIT - 1) / UNIT * UNIT;
        auto piece = pool.lower_bound(size);
        if (char *segment; piece == pool.end()) {
            cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
            cudaThreadExchangeStreamCaptureMode(&mode);
            if (cudaMalloc(reinterpret_cast<void **>(&segment), std::max(size, SEGMENT))) {
                reportOutOfMemoryToProfiler(int64_t(size), 0, 0, {1, 0});
                throw std::bad_alloc();
            }
            piece = pool.emplace(std::max(size, SEGMENT), segment);
        }
        auto [room, address] = *piece;
        pool.erase(piece);
        if (room > size)
            pool.emplace(room - size, address + size);
        handed_out[address] = {size, capturing};
        reportMemoryUsageToProfiler(address, int64_t(size), 0, 0, {1, 0});
        return {address, {address, give_back}, {1, 0}};
    }
} native;

Allocator *allocator = &native;

} // namespace CUDACachingAllocator
} // namespace c10::cuda

namespace cache = c10::cuda::CUDACachingAllocator;

static struct CachingHostAllocator : c10::Allocator {
    CachingHostAllocator() noexcept
    {
        at::host_allocator = this;
    }

    c10::DataPtr allocate(size_t bytes) override
    {
        void *address;
        OK(cudaMallocHost(&address, bytes + UNIT));
        return {address, {new int, [](void *record) { delete static_cast<int *>(record); }}, {}};
    }
} host;

namespace at::cuda
{

void *getCurrentCUDABlasHandle()
{
    return cache::allocator->allocate(UNIT).context.release();
}

} // namespace at::cuda

// Never destroyed, since the exit does not free what a script has leaked.
static std::map<void *, c10::DataPtr> &tensors()
{
    static auto *all = new std::map<void *, c10::DataPtr>;
    return *all;
}

extern "C" void *make_tensor(size_t bytes, bool pinned)
try {
    static const cudaError_t started = cudaFree(nullptr);
    OK(started);
    c10::Allocator *allocator = pinned ? at::host_allocator : cache::allocator;
    c10::DataPtr tensor = allocator->allocate(bytes);
    void *address = tensor.data;
    if (allocator->later_slot() != 7 ||
        (!pinned && tensor.context.get_deleter() != cache::give_back))
        abort();
    tensors().emplace(address, std::move(tensor));
    return address;
} catch (const std::bad_alloc &) {
    return nullptr;
}

extern "C" void drop_tensor(void *address)
{
    tensors().erase(address);
}

extern "C" void use_cublas()
{
    at::cuda::getCurrentCUDABlasHandle();
}

static CUfunction load(const cuwarden_standin_kernel &kernel)
{
    CUmodule module;
    CUfunction function;
    cuwarden_standin_declare_kernel(&kernel);
    REQUIRE(!cuModuleLoadData(&module, "any"));
    REQUIRE(!cuModuleGetFunction(&function, module, kernel.name));
    return function;
}

// The argument is a pointer, or a struct that begins with these.
static void launch_with(unsigned argument_bytes, void *first, void *second, void *third = nullptr)
{
    static std::map<unsigned, CUfunction> kernels;
    CUfunction &function = kernels[argument_bytes];
    if (!function) {
        const char *names[] = {"plain", "range", "binary", "padded"};
        function = load({names[argument_bytes / 8 - 1], 1, {{0, argument_bytes}}});
    }
    void *words[4] = {first, second, third}, *arguments[] = {words};
    REQUIRE(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, current, arguments, nullptr));
}

// With `padded`, the argument is a struct that has more in it than the pointer.
extern "C" void launch(void *address, bool padded)
{
    launch_with(padded ? 32 : 8, address, nullptr);
}

extern "C" void launch_on_range(char *begin, size_t bytes)
{
    launch_with(16, begin, begin + bytes);
}

extern "C" void add(void *sum, void *left, void *right)
{
    launch_with(24, sum, left, right);
}

extern "C" void fault()
{
    static const cuwarden_standin_kernel kernel = {
        "faulty", 0, {}, [](void **, cuwarden_standin_view *) {
            return (int)cudaErrorIllegalAddress;
        }};
    REQUIRE(!cuLaunchKernel(load(kernel), 1, 1, 1, 1, 1, 1, 0, current, nullptr, nullptr));
}

extern "C" void fill(void *address)
{
    OK(cudaMemsetAsync(address, 0, 16, current));
}

extern "C" void download(void *address, size_t bytes)
{
    std::vector<char> buffer(bytes);
    OK(cudaMemcpy(buffer.data(), address, bytes, cudaMemcpyDefault));
}

extern "C" void *backward()
{
    static void *gradient;
    torch::autograd::Engine().execute({{[] { gradient = make_tensor(4096, false); }}}, {}, false,
                                      false, true, {});
    return gradient;
}

extern "C" void *use_new_stream()
{
    OK(cudaStreamCreate(&current));
    return current;
}

extern "C" void begin_capture()
{
    use_new_stream();
    OK(cudaStreamBeginCapture(current, cudaStreamCaptureModeRelaxed));
    cache::capturing = true;
}

static cudaGraph_t latest;

// Updates `exec`, or makes one if that is null.
extern "C" void *end_capture(cudaGraphExec_t exec)
{
    cudaGraphExecUpdateResultInfo result;
    cache::capturing = false;
    if (latest)
        OK(cudaGraphDestroy(latest));
    OK(cudaStreamEndCapture(current, &latest));
    OK(exec ? cudaGraphExecUpdate(exec, latest, &result) : cudaGraphInstantiate(&exec, latest));
    return exec;
}

// For a graph that starts with a kernel.
extern "C" void set_argument(cudaGraphExec_t exec, void *address)
{
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS kernel;
    size_t count = 1;
    REQUIRE(!cuGraphGetRootNodes(latest, &node, &count) &&
            !cuGraphKernelNodeGetParams(node, &kernel));
    void *arguments[] = {&address};
    kernel.kernelParams = arguments;
    REQUIRE(!cuGraphExecKernelNodeSetParams(exec, node, &kernel));
}

extern "C" void enable_last(cudaGraphExec_t exec, bool enabled)
{
    CUgraphNode nodes[2];
    size_t count = 2;
    REQUIRE(!cuGraphGetNodes(latest, nodes, &count) &&
            !cuGraphNodeSetEnabled(exec, nodes[count - 1], enabled));
}

extern "C" void replay(cudaGraphExec_t exec)
{
    OK(cudaGraphLaunch(exec, current));
}
