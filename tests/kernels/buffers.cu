// The CPU against copies that are still pending. These run on the stand-in too.
#include "kit.h"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <sys/mman.h>
#include <unistd.h>

// Holds its stream up until it is opened, or for some seconds.
struct Gate {
    std::atomic<bool> is_open{false};
    explicit Gate(cudaStream_t stream)
    {
        OK(cudaLaunchHostFunc(
            stream,
            [](void *gate) {
                for (int turn = 0; turn < 30000 && !((Gate *)gate)->is_open; turn++)
                    usleep(100);
            },
            this));
    }
};

struct Download {
    const size_t bytes = 64 << 10;
    Array<char> source{bytes, 5};
    char *target = pinned(2 * bytes);
    Stream stream;
    Gate gate{stream};
    explicit Download(bool waits)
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

SCENARIO(the_other_half)
{
    Download download(false);
    memset(download.target + download.bytes, 1, download.bytes);
}

static sigjmp_buf recovery;

SCENARIO(own_handler)
{
    Download download(false);
    struct sigaction action = {}, seen;
    action.sa_handler = [](int) { siglongjmp(recovery, 1); };
    OK(sigaction(SIGSEGV, &action, &seen));
    EXPECT(seen.sa_handler == SIG_DFL);
    auto *forbidden =
        (volatile char *)mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(recovery, 1))
        EXPECT(*forbidden && false);
    if (!bug)
        download.finish();
    (void)*(volatile char *)download.target; // at: own_handler
    OK(sigaction(SIGSEGV, nullptr, &seen));
    EXPECT(seen.sa_handler == action.sa_handler);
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
    Batch()
    {
        OK(cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &how, &first, 1, stream));
    }
    void repeat()
    {
        cudaMemcpyBatchAsync(&to, &from, &bytes, 1, &how, &first, 1, // at: source_of_a_batch
                             stream);
    }
};

// The copy is over by luck, since nothing has waited for it.
SCENARIO(source_of_a_finished_batch)
{
    Batch batch;
    sleep(1);
    if (!bug)
        OK(cudaStreamSynchronize(batch.stream));
    free(batch.from);
    OK(cudaStreamSynchronize(batch.stream));
}

SCENARIO(source_of_a_batch)
{
    // The driver sets itself up for batches at the first, and may wait for the stream then.
    Batch batch;
    OK(cudaStreamSynchronize(batch.stream));
    Gate gate(batch.stream);
    batch.repeat();
    if (bug)
        free(batch.from);
    gate.is_open = true;
    OK(cudaStreamSynchronize(batch.stream));
    if (!bug)
        free(batch.from);
}
