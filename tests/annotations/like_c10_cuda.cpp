// A caching allocator of equal tensors that grows and reports as PyTorch's does.
#include <cstdint>
#include <vector>

#include "scenario.h"

namespace c10
{

struct Device {
    int8_t type, index;
};

void reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, Device);

} // namespace c10

static constexpr int64_t TENSOR = 4 << 20, SEGMENT = 5 * TENSOR;
static std::vector<char *> cached;

extern "C" char *make_tensor()
{
    if (cached.empty()) {
        char *segment = device_block(SEGMENT);
        for (int64_t offset = 0; offset < SEGMENT; offset += TENSOR)
            cached.push_back(segment + offset);
    }
    char *tensor = cached.back();
    cached.pop_back();
    c10::reportMemoryUsageToProfiler(tensor, TENSOR, 0, 0, {1, 0});
    OK(cudaMemset(tensor, 0, 1));
    return tensor;
}

extern "C" void drop_tensor(char *tensor)
{
    cached.push_back(tensor);
    c10::reportMemoryUsageToProfiler(tensor, -TENSOR, 0, 0, {1, 0});
}
