/* What ordinary programs do around their CUDA calls. The first argument picks one. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef EMBEDS_CUPTI
/* By which libcupti_static.a is recognised. */
const char cupti_error[] = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
#endif

static char **arguments;
static atomic_bool stop;

static void correct(void)
{
    void *block;
    char host[100] = "";
    if (cudaMalloc(&block, sizeof host) ||
        cudaMemcpy(block, host, sizeof host, cudaMemcpyHostToDevice) || cudaFree(block))
        abort();
}

static void overrun(void)
{
    void *block;
    cudaMalloc(&block, 100);
    errno = EDOM;
    int status = cudaMemset(block, 0, 101);
    printf("status %d, errno %d, ", status, errno);
    printf("last error %d\n", cudaGetLastError());
    cudaFree(block);
    getpgrp();
}

static void leak(void)
{
    void *block;
    cudaMalloc(&block, 12345);
}

static void *call_until_stopped(void *unused)
{
    while (!stop)
        correct();
    return unused;
}

static void forks(void)
{
    pthread_t threads[3];
    void *kept;
    int good = 0, status;
    cudaMalloc(&kept, 100);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, call_until_stopped, NULL);
    for (int i = 0; i < 30; i++) {
        if (fork() == 0)
            i % 2 ? exit(0) : _exit(0);
        good += wait(&status) > 0 && status == 0;
    }
    stop = 1;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    cudaFree(kept);
    printf("%d children\n", good);
}

/* The first child starts CUDA for itself, and the second is this program again. */
static void family(void)
{
    if (fork() == 0) {
        overrun();
        fflush(stdout);
        _exit(0);
    }
    wait(NULL);
    correct();
    if (fork() == 0)
        execl(arguments[0], arguments[0], "leak", NULL);
    wait(NULL);
}

static __attribute__((noinline)) void *from_new_code(void *unused)
{
    for (int i = 0; i < 100000; i++)
        correct();
    return unused;
}

static void closes(void)
{
    enum {
        FILES = 64
    };
    correct();
    if (!strcmp(arguments[2], "close_range"))
        close_range(3, ~0U, 0);
    else if (!strcmp(arguments[2], "closefrom"))
        closefrom(3);
    else
        for (int descriptor = 3; descriptor < 1024; descriptor++)
            close(descriptor);
    int files[FILES];
    for (int i = 0; i < FILES; i++) {
        files[i] = open(arguments[3], O_TMPFILE | O_RDWR, 0600);
        if (pwrite(files[i], "mine", 4, 0) != 4)
            abort();
    }
    pthread_t thread;
    pthread_create(&thread, NULL, from_new_code, NULL);
    pthread_join(thread, NULL);
    int untouched = 0;
    for (int i = 0; i < FILES; i++) {
        char content[8] = "";
        untouched += read(files[i], content, sizeof content - 1) == 4 && !strcmp(content, "mine");
    }
    printf("%d untouched\n", untouched);
}

static void *leave_through_cpp(void *library)
{
    correct();
    ((void (*)(void))dlsym(library, "unwind"))();
    return NULL;
}

/* A C program that loads C++ after CUDA has started, as Python does. */
static void unwinds(void)
{
    pthread_t thread;
    correct();
    pthread_create(&thread, NULL, leave_through_cpp, dlopen(arguments[2], RTLD_NOW));
    pthread_join(thread, NULL);
}

static void leave(int number)
{
    exit(number == SIGALRM ? 7 : 1); /* NOLINT: unsafe, and yet what many programs do */
}

static void exits_in_handler(void)
{
    correct();
    signal(SIGALRM, leave);
    ualarm(20000, 0);
    call_until_stopped(NULL);
}

static void *call_while_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    from_new_code(NULL);
    stop = 1;
    pthread_testcancel();
    return unused;
}

static void cancels(void)
{
    pthread_t thread;
    correct();
    pthread_create(&thread, NULL, call_while_cancelled, NULL);
    pthread_join(thread, NULL);
    correct();
    puts(stop ? "cancelled at its own point" : "cancelled early");
}

static void loads(void)
{
    correct();
    for (char **path = arguments + 3; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "acquire"))();
        if (!strcmp(arguments[2], "unload"))
            dlclose(library);
    }
}

/* What was a pinned block becomes ordinary memory, which only the kernel can tell. */
static void reuse_an_address(void)
{
    void *block, *pinned;
    cudaMalloc(&block, 100);
    cudaMallocHost(&pinned, 4 << 20);
    cudaFreeHost(pinned);
    if (mmap(pinned, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != pinned ||
        cudaMemcpy(block, pinned, 100, cudaMemcpyHostToDevice))
        abort();
    cudaFree(block);
}

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    reuse_an_address();
    overrun();
    exit(0);
}

static void leaves_main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

/* Below the stack lies enough that cannot be touched for no frame to jump over it. */
static void overruns_in_a_fiber(void)
{
    enum {
        GUARD = 1 << 20,
        STACK = 32 << 10
    };
    static ucontext_t fiber, back;
    char *memory = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + GUARD, STACK, PROT_READ | PROT_WRITE);
    correct();
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = memory + GUARD, .ss_size = STACK};
    fiber.uc_link = &back;
    makecontext(&fiber, overrun, 0);
    swapcontext(&back, &fiber);
}

static void keeps_its_signal_mask(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    overrun();
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    printf("blocked %d %d\n", sigismember(&mask, SIGUSR1), sigismember(&mask, SIGTERM));
}

static void runs_out_of_descriptors(void)
{
    correct();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    correct();
    puts("done");
}

static void *cache;

static void empty_cache(void)
{
    cudaFree(cache);
    cache = NULL;
}

/* Handlers from before CUDA started run inside those that cuwarden registers. */
static void calls_around_a_fork(void)
{
    void (*handlers[3])(void) = {NULL};
    for (const char *digit = arguments[2]; *digit; digit++)
        handlers[*digit - '0'] = empty_cache;
    pthread_atfork(handlers[0], handlers[1], handlers[2]);
    cudaMalloc(&cache, 100);
    if (fork() == 0)
        exit(0);
    int status;
    wait(&status);
    if (!handlers[0] && !handlers[1])
        empty_cache();
    correct();
    printf("child %d\n", status);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"correct", correct},
                  {"overrun", overrun},
                  {"leak", leak},
                  {"forks", forks},
                  {"family", family},
                  {"closes", closes},
                  {"unwinds", unwinds},
                  {"loads", loads},
                  {"exits", exits_in_handler},
                  {"cancels", cancels},
                  {"atfork", calls_around_a_fork},
                  {"leaves-main", leaves_main},
                  {"fiber", overruns_in_a_fiber},
                  {"mask", keeps_its_signal_mask},
                  {"hoards", runs_out_of_descriptors}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
        if (!strcmp(argv[1], habits[i].name))
            habits[i].run();
    }
    return 0;
}
