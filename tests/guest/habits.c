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
#include <sys/wait.h>
#include <unistd.h>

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

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {{"correct", correct}, {"overrun", overrun}, {"leak", leak},
                  {"forks", forks},     {"family", family},   {"closes", closes},
                  {"unwinds", unwinds}, {"loads", loads},     {"exits", exits_in_handler},
                  {"cancels", cancels}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof habits / sizeof *habits; i++) {
        if (!strcmp(argv[1], habits[i].name))
            habits[i].run();
    }
    return 0;
}
