// A case is a small program in two forms: `bug` makes one mistake, and its twin is correct.
//
//   PROGRAM bug|ok [CASE...]     runs these cases, or all of them in turn
//
// It prints what it expects and what CUDA answered, for test_rules.py to compare with the report.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

struct Case {
    const char *name, *severity, *rule, *phrases;
    void (*run)(bool bug);
};

inline Case cases[200];
inline int case_count;

inline bool enlist(const Case &entry) noexcept
{
    cases[case_count++] = entry;
    return true;
}

#define CASE(name, severity, rule, phrases)                                           \
    static void name(bool bug);                                                       \
    static const bool name##_listed = enlist({#name, severity, rule, phrases, name}); \
    static void name([[maybe_unused]] bool bug)

// `phrases`, with | between them, must all be in the finding's text.
#define ERROR(name, rule, phrases) CASE(name, "error", rule, phrases)
#define WARNING(name, rule, phrases) CASE(name, "warning", rule, phrases)
// A correct program that a checker is tempted to flag.
#define QUIET(name) CASE(name, "", "", "")

inline int tell(const char *what, int line, int status)
{
    if (status)
        printf("%s %d %d\n", what, line, status);
    return status;
}

// DO must succeed in the correct form, and TRY need not. AT is where the finding must point.
#define DO(...) tell("failed", __LINE__, (int)(__VA_ARGS__))
#define TRY(...) tell("tried", __LINE__, (int)(__VA_ARGS__))
#define AT(...) (printf("at %d %s\n", __LINE__, #__VA_ARGS__), DO(__VA_ARGS__))

constexpr cudaMemcpyKind H2H = cudaMemcpyHostToHost, H2D = cudaMemcpyHostToDevice,
                         D2H = cudaMemcpyDeviceToHost, D2D = cudaMemcpyDeviceToDevice,
                         ANY = cudaMemcpyDefault;
constexpr size_t KiB = 1024, MiB = 1024 * KiB;
alignas(4096) inline char host[4 * MiB];

// Owners, so that a case shows little but its mistake.
struct Memory {
    char *p = nullptr;
    Memory() = default;
    Memory(const Memory &) = delete;
    operator char *() const
    {
        return p;
    }
    CUdeviceptr address(size_t offset = 0) const
    {
        return (CUdeviceptr)p + offset;
    }
};

struct Device : Memory {
    explicit Device(size_t bytes)
    {
        DO(cudaMalloc((void **)&p, bytes));
    }
    ~Device()
    {
        DO(cudaFree(p));
    }
};

struct Managed : Memory {
    explicit Managed(size_t bytes)
    {
        DO(cudaMallocManaged((void **)&p, bytes));
    }
    ~Managed()
    {
        DO(cudaFree(p));
    }
};

struct Pinned : Memory {
    explicit Pinned(size_t bytes)
    {
        DO(cudaMallocHost((void **)&p, bytes));
    }
    ~Pinned()
    {
        DO(cudaFreeHost(p));
    }
};

struct Image : Memory {
    size_t pitch = 0;
    Image(size_t width, size_t height)
    {
        DO(cudaMallocPitch((void **)&p, &pitch, width, height));
    }
    ~Image()
    {
        DO(cudaFree(p));
    }
};

struct Volume : cudaPitchedPtr {
    explicit Volume(cudaExtent extent) : cudaPitchedPtr{}
    {
        DO(cudaMalloc3D(this, extent));
    }
    ~Volume()
    {
        DO(cudaFree(ptr));
    }
};

constexpr cudaChannelFormatDesc FLOAT = {32, 0, 0, 0, cudaChannelFormatKindFloat},
                                SHORT4 = {16, 16, 16, 16, cudaChannelFormatKindSigned};

struct Array {
    cudaArray_t handle = nullptr;
    explicit Array(cudaExtent extent, cudaChannelFormatDesc format = FLOAT, unsigned flags = 0)
    {
        DO(cudaMalloc3DArray(&handle, &format, extent, flags));
    }
    ~Array()
    {
        DO(cudaFreeArray(handle));
    }
    operator cudaArray_t() const
    {
        return handle;
    }
    operator CUarray() const
    {
        return (CUarray)handle;
    }
};

struct Event {
    cudaEvent_t handle = nullptr;
    Event()
    {
        DO(cudaEventCreate(&handle));
    }
    ~Event()
    {
        DO(cudaEventDestroy(handle));
    }
    operator cudaEvent_t() const
    {
        return handle;
    }
};

struct Stream {
    cudaStream_t handle = nullptr;
    explicit Stream(unsigned flags = cudaStreamNonBlocking)
    {
        DO(cudaStreamCreateWithFlags(&handle, flags));
    }
    ~Stream()
    {
        DO(cudaStreamSynchronize(handle));
        DO(cudaStreamDestroy(handle));
    }
    operator cudaStream_t() const
    {
        return handle;
    }
};

inline void order(cudaStream_t first, cudaStream_t second)
{
    Event event;
    DO(cudaEventRecord(event, first));
    DO(cudaStreamWaitEvent(second, event));
}

// A pointer that was freed, between two neighbours that keep CUDA from unmapping it.
template <class Kind> struct Dangling : Memory {
    Kind neighbour{4 * KiB};
    Kind *owner;
    Dangling(size_t bytes, bool freed) : owner(new Kind(bytes))
    {
        p = owner->p;
        if (freed) {
            delete owner;
            owner = nullptr;
        }
    }
    ~Dangling()
    {
        delete owner;
    }
};

inline cudaPitchedPtr rows(void *pointer, size_t pitch, size_t slice_rows)
{
    return {pointer, pitch, pitch, slice_rows};
}

inline cudaMemcpy3DParms copy_of(cudaPitchedPtr to, cudaPitchedPtr from, cudaExtent extent)
{
    return {nullptr, {}, from, nullptr, {}, to, extent, ANY};
}

inline cudaMemcpy3DParms upload_to(cudaArray_t to, cudaPitchedPtr from, cudaExtent extent)
{
    return {nullptr, {}, from, to, {}, {}, extent, H2D};
}

// For CUDA_MEMCPY2D, CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER.
template <class Copy> Copy driver_upload(void *to, size_t pitch, size_t width, size_t height)
{
    Copy copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = host;
    copy.srcPitch = copy.WidthInBytes = width;
    copy.Height = height;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = (CUdeviceptr)to;
    copy.dstPitch = pitch;
    return copy;
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program is one file.
int main(int argc, char **argv)
{
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc < 2 || cudaFree(nullptr))
        return 2;
    bool bug = !strcmp(argv[1], "bug");
    for (const Case *entry = cases; entry < cases + case_count; entry++) {
        auto names_it = [&](const char *name) { return !strcmp(name, entry->name); };
        if (argc > 2 && std::none_of(argv + 2, argv + argc, names_it))
            continue;
        printf("case %s\t%s\t%s\t%s\n", entry->name, entry->severity, entry->rule, entry->phrases);
        entry->run(bug);
        DO(cudaDeviceSynchronize());
        cudaGetLastError();
    }
    return 0;
}
