// Does what its arguments say, in order, so that a test can arrange a fault around it.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <tuple>
#include <unistd.h>
#include <vector>

static void *allocate()
{
    void *block = nullptr;
    if (cudaMalloc(&block, 4096) != cudaSuccess)
        std::exit(99);
    return block;
}

// Exactly `count` calls, which must be at least 2.
static void make_calls(long count)
{
    void *block = allocate();
    for (long i = 2; i < count; i++)
        cudaMemset(block, 0, 16);
    cudaFree(block);
}

static void make_calls_in_threads(long count)
{
    std::vector<std::thread> threads(8);
    for (auto &thread : threads)
        thread = std::thread(make_calls, count / 8);
    for (auto &thread : threads)
        thread.join();
}

static void overflow()
{
    void *block = allocate();
    cudaMemset(block, 0, 4097);
    cudaFree(block);
}

static void leak()
{
    allocate();
}

// Says "ready PID", and goes on at a line or at the end of stdin.
static void wait_for_test()
{
    std::printf("ready %d\n", getpid());
    std::fflush(stdout);
    for (int got = 0; got != '\n' && got != EOF;)
        got = std::getchar();
}

// Runs the same program with the remaining words, in this process.
static void execute_again(char **argv, int next)
{
    argv[next - 1] = argv[0];
    execv(argv[0], argv + next - 1);
}

// Takes that much POSIX shared memory, which is SIGBUS if /dev/shm is full.
static void use_shared_memory(size_t bytes)
{
    int file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
    if (ftruncate(file, static_cast<off_t>(bytes)) != 0)
        std::abort();
    std::memset(mmap(nullptr, bytes, PROT_WRITE, MAP_SHARED, file, 0), 1, bytes);
}

static void step(const std::string &word, long number)
{
    if (word == "calls")
        make_calls(number);
    else if (word == "threads")
        make_calls_in_threads(number);
    else if (word == "overflow")
        overflow();
    else if (word == "leak")
        leak();
    else if (word == "wait")
        wait_for_test();
    else if (word == "sleep")
        usleep(number * 1000);
    else if (word == "setuid")
        std::ignore = setuid(number);
    else if (word == "shm")
        use_shared_memory(number << 20);
    else if (word == "raise")
        std::raise(static_cast<int>(number));
    else if (word == "exit")
        std::exit(static_cast<int>(number));
    else if (word == "_exit")
        _exit(static_cast<int>(number));
    else
        std::abort();
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        std::string word = argv[i];
        if (word == "exec")
            execute_again(argv, i + 1);
        size_t equals = word.find('=');
        step(word.substr(0, equals),
             equals == std::string::npos ? 0 : std::strtol(&word[equals + 1], nullptr, 10));
    }
    std::puts("done");
}
