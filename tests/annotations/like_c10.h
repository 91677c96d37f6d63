// As much of PyTorch's interface as cuwarden depends on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace c10
{

struct Device {
    int8_t type, index;
};

struct DataPtr {
    void *data;
    std::unique_ptr<void, void (*)(void *)> context;
    Device device;
};

struct Allocator {
    virtual ~Allocator() = default;
    virtual DataPtr allocate(size_t bytes) = 0;
    virtual int later_slot()
    {
        return 7;
    }
};

enum class DeviceType : int8_t {
};

void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);
void reportOutOfMemoryToProfiler(int64_t, size_t, size_t, Device);

} // namespace c10

namespace at
{
struct Tensor {
};
extern c10::Allocator *host_allocator;
c10::Allocator *getHostAllocator(c10::DeviceType);
} // namespace at

namespace torch::autograd
{

struct Edge {
    void (*work)();
};
struct ReadyQueue;

struct Engine {
    std::vector<at::Tensor> execute(const std::vector<Edge> &, const std::vector<at::Tensor> &,
                                    bool, bool, bool, const std::vector<Edge> &);
    void thread_init(int, const std::shared_ptr<ReadyQueue> &, bool);
};

} // namespace torch::autograd
