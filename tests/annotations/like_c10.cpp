// The function of PyTorch's that cuwarden listens to, in a library of its own as there.
#include <cstddef>
#include <cstdint>

namespace c10
{

struct Device {
    int8_t type, index;
};

static int64_t balance;

void reportMemoryUsageToProfiler(void *, int64_t bytes, size_t, size_t, Device device)
{
    balance += bytes * device.type + device.index;
}

} // namespace c10

extern "C" int64_t reported_balance()
{
    return c10::balance;
}
