// The CPU against copies that are still pending. These run on the stand-in too.
#include "kit.h"

#include <aio.h>
#include <csetjmp>
#include <csignal>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// The stand-in cannot run a long kernel. A host function that cuwarden does not see does as well.
static QueueHostFunction like_a_kernel()
{
    auto *own_dlsym = (decltype(&dlsym))dlsym(dlopen("libc.so.6", RTLD_LAZY), "dlsym");
    return (QueueHostFunction)own_dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchHostFunc");
}

struct Download {
    const size_t bytes = 64 << 10;
    Array<char> source{bytes, 5};
    char *target = pinned(2 * bytes);
    Stream stream;
    Gate gate;
    explicit Download(bool waits, QueueHostFunction queue = like_a_kernel()) : gate(stream, queue)
    {
        OK(cudaMemcpyAsync(target, source, bytes, D2H, stream)); // the download
        if (waits)
            finish();
    }
    void finish()
    {
        gate.is_open = true;
        OK(cudaStreamSynchronize(stream));
    }
    ~Download()
    {
        finish();
        EXPECT(target[0] == 5);
        OK(cudaFreeHost(target));
    }
};

SCENARIO(read_too_early)
{
    Download download(!bug);
    char seen = *(volatile char *)&download.target[100]; // at: read_too_early
    EXPECT(seen == (bug ? 0 : 5));
}

SCENARIO(written_to_a_file)
{
    Download download(!bug);
    FILE *file = tmpfile();
    size_t written = fwrite(download.target, 1, download.bytes, file); // at: written_to_a_file
    EXPECT(written == download.bytes && !fclose(file));
}

// A system call that is given a page of the download, and somewhere to send it.
struct Sending : Download {
    iovec page = {target, 4096};
    int ends[2];
    explicit Sending(bool waits) : Download(waits)
    {
        OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    }
};

SCENARIO(written_with_flags)
{
    Sending it(!bug);
    EXPECT(pwritev2(it.ends[0], &it.page, 1, -1, 0) == 4096); // at: written_with_flags
}

SCENARIO(sent_in_a_batch)
{
    Sending it(!bug);
    mmsghdr messages[2] = {};
    messages[1].msg_hdr.msg_iov = &it.page;
    messages[1].msg_hdr.msg_iovlen = 1;
    EXPECT(sendmmsg(it.ends[0], messages, 2, 0) == 2); // at: sent_in_a_batch
}

SCENARIO(written_by_number)
{
    Sending it(!bug);
    EXPECT(syscall(SYS_write, it.ends[0], it.target, 4096) == 4096); // at: written_by_number
}

SCENARIO(gathered_by_number)
{
    Sending it(!bug);
    EXPECT(syscall(SYS_writev, it.ends[0], &it.page, 1) == 4096); // at: gathered_by_number
}

SCENARIO(written_in_the_background)
{
    Download download(!bug);
    aiocb request = {fileno(tmpfile())}, *requests[] = {&request};
    request.aio_buf = download.target;
    request.aio_nbytes = download.bytes;
    OK(aio_write(&request)); // at: written_in_the_background
    OK(aio_suspend(requests, 1, nullptr));
    EXPECT(aio_return(&request) == (ssize_t)download.bytes);
}

// As a server does, which leaves its signals to one thread.
SCENARIO(signals_blocked)
{
    sigset_t all;
    sigfillset(&all);
    OK(pthread_sigmask(SIG_BLOCK, &all, nullptr));
    read_too_early(bug);
}

SCENARIO(the_other_half)
{
    Download download(false);
    memset(download.target + download.bytes, 1, download.bytes);
}

// Downloads 64 rows of 1 KiB, and calls `meanwhile` before the wait if `is_early`, or else after
// it.
template <class Work>
static void download_rows(char *target, size_t pitch, bool is_early, Work meanwhile)
{
    const size_t width = 1024, height = 64;
    Array<char> source(width * height, 5);
    Stream stream;
    Gate gate(stream, like_a_kernel());
    OK(cudaMemcpy2DAsync(target, pitch, source, width, width, height, D2H, stream));
    if (is_early)
        meanwhile();
    gate.open_and_wait();
    if (!is_early)
        meanwhile();
    EXPECT(target[(height - 1) * pitch] == 5);
}

SCENARIO(rows_without_gaps)
{
    char *target = pinned(64 << 10);
    download_rows(target, 1024, bug, [&] {
        (void)*(volatile char *)&target[9000]; // at: rows_without_gaps
    });
    OK(cudaFreeHost(target));
}

SCENARIO(between_the_rows)
{
    char *target = pinned(128 << 10);
    download_rows(target, 2048, true, [&] { memset(target + 8192 + 1024, 1, 1024); });
    OK(cudaFreeHost(target));
}

SCENARIO(registered_target)
{
    std::vector<char> target(64 << 10);
    OK(cudaHostRegister(target.data(), target.size(), 0));
    download_rows(target.data(), 1024, bug, [&] {
        (void)*(volatile char *)&target[9000]; // at: registered_target
    });
    OK(cudaHostUnregister(target.data()));
}

SCENARIO(beside_a_registered_target)
{
    alignas(4096) static char whole[(64 << 10) + 200];
    OK(cudaHostRegister(whole, sizeof whole, 0));
    download_rows(whole + 100, 1024, true, [&] { whole[99] = whole[sizeof whole - 100] = 1; });
    OK(cudaHostUnregister(whole));
}

// Nothing waits for this download, which is over by the time the stack is used again.
static __attribute__((noinline)) void *download_to_a_local(const Array<char> &source,
                                                           cudaStream_t stream)
{
    char target[64 << 10];
    void *volatile address = target;
    OK(cudaHostRegister(target, sizeof target, 0));
    OK(cudaMemcpyAsync(target, source, sizeof target, D2H, stream));
    sleep(1);
    return address; // NOLINT(clang-analyzer-core.StackAddressEscape)
}

static void descend(int frames)
{
    volatile char frame[512] = {};
    if (frames)
        descend(frames - 1);
    EXPECT(!frame[0]);
}

SCENARIO(registered_on_the_stack)
{
    Array<char> source(64 << 10, 5);
    Stream stream;
    void *target = download_to_a_local(source, stream);
    descend(200);
    OK(cudaHostUnregister(target));
}

SCENARIO(target_in_a_batch)
{
    Download download(true);
    void *to = download.target, *from = download.source;
    size_t first = 0;
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
    auto copy = [&] {
        OK(cudaMemcpyBatchAsync(&to, &from, &download.bytes, 1, &how, &first, 1, download.stream));
    };
    copy(); // the driver may wait for the stream at the first batch
    download.finish();
    sleep(1); // for the share of time that protecting pages may take
    Gate gate(download.stream, like_a_kernel());
    copy();
    if (!bug)
        gate.open_and_wait();
    (void)*(volatile char *)download.target; // at: target_in_a_batch
    gate.open_and_wait();
}

// A graph that downloads, and then does `more`.
struct Captured {
    const size_t bytes = 64 << 10;
    Array<char> source{bytes, 5};
    char *target = pinned(bytes);
    Stream stream;
    Graph graph;
    template <class Work>
    explicit Captured(Work more)
        : graph(stream, [&] {
              OK(cudaMemcpyAsync(target, source, bytes, D2H, stream));
              more(*this);
          })
    {
        OK(cudaGraphLaunch(graph.exec, stream));
    }
    ~Captured()
    {
        OK(cudaStreamSynchronize(stream) || cudaFreeHost(target));
    }
};

SCENARIO(target_in_a_graph)
{
    Captured download([](Captured &) {});
    if (!bug)
        OK(cudaStreamSynchronize(download.stream));
    (void)*(volatile char *)download.target; // at: target_in_a_graph
}

SCENARIO(event_in_a_graph)
{
    cudaEvent_t arrived;
    OK(cudaEventCreate(&arrived));
    Captured download([&](Captured &it) {
        OK(cudaEventRecordWithFlags(arrived, it.stream, cudaEventRecordExternal));
        OK(cudaMemsetAsync(it.source, 0, it.bytes, it.stream));
    });
    OK(cudaEventSynchronize(arrived));
    EXPECT(download.target[0] == 5);
    OK(cudaEventDestroy(arrived));
}

SCENARIO(flag_in_a_graph)
{
    char *flags = pinned(64);
    flags[8] = 0;
    {
        Captured download(
            [&](Captured &it) { OK(cudaMemcpyAsync(flags + 8, it.source, 1, D2H, it.stream)); });
        while (!*(volatile char *)&flags[8])
            usleep(100);
        EXPECT(download.target[0] == 5);
    }
    OK(cudaFreeHost(flags));
}

// The slot of a ring is the CPU's until that lets the stream go on.
SCENARIO(behind_a_host_function)
{
    Download download(false, cuLaunchHostFunc);
    memset(download.target, 1, download.bytes);
}

SCENARIO(behind_a_wait_for_a_value)
{
    const size_t bytes = 64 << 10;
    Array<char> source(bytes, 5);
    char *slot = pinned(bytes);
    auto *released = (volatile int *)pinned(4);
    Stream first, second;
    *released = 0;
    OK(cuStreamWaitValue32(first, (CUdeviceptr)released, 1, CU_STREAM_WAIT_VALUE_EQ));
    order(first, second);
    OK(cudaMemcpyAsync(slot, source, bytes, D2H, second));
    memset(slot, 1, bytes);
    *released = 1;
    OK(cudaDeviceSynchronize());
    EXPECT(slot[0] == 5);
    OK(cudaFreeHost(slot) || cudaFreeHost((void *)released));
}

SCENARIO(after_a_finished_host_function)
{
    Download first(true, cuLaunchHostFunc);
    Gate gate(first.stream, like_a_kernel());
    OK(cudaMemcpyAsync(first.target, first.source, first.bytes, D2H, first.stream));
    if (bug)
        (void)*(volatile char *)first.target; // at: after_a_finished_host_function
    gate.is_open = true;
    OK(cudaStreamSynchronize(first.stream));
}

static sigjmp_buf recovery;

static void recover(int)
{
    siglongjmp(recovery, 1);
}

static void fault_and_recover()
{
    auto *forbidden =
        (volatile char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(recovery, 1))
        EXPECT(*forbidden && false);
}

SCENARIO(own_handler)
{
    Download download(false);
    struct sigaction action = {}, seen;
    action.sa_handler = recover;
    OK(sigaction(SIGSEGV, &action, &seen));
    EXPECT(seen.sa_handler == SIG_DFL);
    fault_and_recover();
    if (!bug)
        download.finish();
    (void)*(volatile char *)download.target; // at: own_handler
    OK(sigaction(SIGSEGV, nullptr, &seen));
    EXPECT(seen.sa_handler == action.sa_handler);
}

// This is what `signal` becomes in C that is compiled with -std=c11.
SCENARIO(handler_of_standard_c)
{
    Download download(!bug);
    EXPECT(__sysv_signal(SIGSEGV, recover) == SIG_DFL);
    (void)*(volatile char *)download.target; // at: handler_of_standard_c
    fault_and_recover();
    EXPECT(signal(SIGSEGV, SIG_DFL) == SIG_DFL); // such a handler serves once
}

// A library that was loaded with RTLD_DEEPBIND calls the C library itself.
SCENARIO(handler_past_the_hooks)
{
    auto *own_signal = (decltype(&signal))dlsym(dlopen("libc.so.6", RTLD_LAZY), "signal");
    Download first(true);
    own_signal(SIGSEGV, recover);
    sleep(1); // for the share of time that protecting pages may take
    Download second(true);
    fault_and_recover();
    EXPECT(signal(SIGSEGV, SIG_DFL) == recover);
}

SCENARIO(crash)
{
    Download download(false);
    *(volatile char *)nullptr = 0; // NOLINT(clang-analyzer-core.NullDereference)
}

// One upload from the heap, whose source CUDA reads when the stream gets there.
struct Batch {
    size_t bytes = 256, first = 0;
    Array<char> target{bytes, 0};
    Stream stream;
    void *to = target, *from = calloc(bytes, 1);
    cudaMemcpyAttributes how = {cudaMemcpySrcAccessOrderStream};
    cudaError_t send()
    {
        return cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &how, &first, 1, stream); // at: batch
    }
};

// The copy is over by luck, since nothing has waited for it.
SCENARIO(source_of_a_finished_batch)
{
    Batch batch;
    OK(batch.send());
    sleep(1);
    if (!bug)
        OK(cudaStreamSynchronize(batch.stream));
    free(batch.from);
    OK(cudaStreamSynchronize(batch.stream));
}

// For the stand-in only: driver 580 waits for the stream in such a call.
SCENARIO(source_of_a_batch)
{
    Batch batch;
    Gate gate(batch.stream);
    OK(batch.send());
    if (bug)
        free(batch.from);
    gate.is_open = true;
    OK(cudaStreamSynchronize(batch.stream));
    if (!bug)
        free(batch.from);
}
