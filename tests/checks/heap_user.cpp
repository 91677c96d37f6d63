// Uses the heap as programs do, with no CUDA: PROGRAM churn|twice|limited|held
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

static std::atomic<size_t *> slots[64];

static void require(bool condition)
{
    if (!condition)
        _exit(3);
}

// Each block starts with its size and ends with a mark, and is freed by whichever thread finds it.
static void churn(unsigned seed)
{
    for (int pass = 0; pass < 30000; pass++) {
        size_t bytes = 16 + rand_r(&seed) % (32 << rand_r(&seed) % 13);
        size_t *block = slots[rand_r(&seed) % 64].exchange(nullptr);
        size_t old = block ? *block : 0;
        require(!block || ((char *)block)[old - 1] == 7);
        block = (size_t *)realloc(block, bytes);
        require(block &&
                (!old || (*block == old && (bytes < old || ((char *)block)[old - 1] == 7))));
        *block = bytes;
        ((char *)block)[bytes - 1] = 7;
        errno = EDOM;
        free(slots[rand_r(&seed) % 64].exchange(block));
        require(errno == EDOM);
    }
}

static void churn_and_fork()
{
    std::vector<std::thread> threads;
    for (unsigned seed = 1; seed <= 4; seed++)
        threads.emplace_back(churn, seed);
    pid_t child = fork();
    if (!child) {
        churn(5);
        _exit(0);
    }
    int status;
    require(waitpid(child, &status, 0) == child && !status);
    for (std::thread &thread : threads)
        thread.join();
}

// Two of these do not fit, so what is held back has to give way.
static void reuse_limited_space()
{
    const rlimit limit = {1 << 30, 1 << 30};
    require(!setrlimit(RLIMIT_AS, &limit));
    for (int pass = 0; pass < 3; pass++) {
        void *volatile block = malloc(600 << 20);
        require(block);
        free(block);
    }
}

static size_t bytes_held_after(void (*work)())
{
    size_t before = mallinfo2().uordblks;
    for (int pass = 0; pass < 100; pass++)
        work();
    return mallinfo2().uordblks - before;
}

static void hold_only_the_programs_blocks()
{
    size_t of_libc = bytes_held_after([] {
        FILE *file = fopen("/dev/zero", "r");
        require(file && !fgetc(file) && !fclose(file));
    });
    size_t own = bytes_held_after([] {
        std::string text(500, 'x');
        char *volatile copy = strdup(text.c_str());
        free(copy);
    });
    require(of_libc < 10000 && own >= 100000);
}

int main(int argc, char **argv)
{
    std::string what = argc > 1 ? argv[1] : "";
    if (what == "churn")
        churn_and_fork();
    if (what == "limited")
        reuse_limited_space();
    if (what == "held")
        hold_only_the_programs_blocks();
    if (what == "twice") {
        void *volatile block = malloc(100);
        free(block);
        free(block); // NOLINT(clang-analyzer-unix.Malloc)
    }
    return 0;
}
