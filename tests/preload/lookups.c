/* Reaches CUDA only through dlopen and dlsym. The argument says how. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

int cudaMalloc(void **, size_t);
int cudaMemset(void *, int, size_t);
int cudaFree(void *);

static void probe(void)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    for (int i = 0; i < 4; i++) {
        void *found = dlsym(i % 2 ? self : RTLD_DEFAULT, i / 2 ? "cudaMalloc" : "cuInit");
        printf("%s, %s\n", found ? "found" : "absent", dlerror() ? "an error" : "no error");
    }
}

static void through_runtime(const char *name)
{
    void *runtime = dlopen(name, RTLD_LAZY), *block;
    __typeof__(cudaMalloc) *allocate = FIND(runtime, cudaMalloc);
    printf("%s, %s\n", dlerror() ? "an error" : "no error",
           allocate == FIND(runtime, cudaMalloc) ? "stable" : "unstable");
    allocate(&block, 100);
    printf("%d\n", FIND(runtime, cudaMemset)(block, 0, 101));
    FIND(runtime, cudaFree)(block);
}

static void through_proc_address(void)
{
    __typeof__(cuGetProcAddress_v2) *find =
        FIND(dlopen("libcuda.so.1", RTLD_LAZY), cuGetProcAddress_v2);
    void *function;
#define CALL(name, ...)                                                                  \
    (find(#name, &function, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL), \
     ((__typeof__(name) *)function)(__VA_ARGS__))
    CUcontext context;
    CUdeviceptr block;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &block, 100);
    printf("%d\n", CALL(cuMemsetD8, block, 0, 101));
    CALL(cuMemFree, block);
}

/* Prints the file in which each function that the driver hands out lies. */
static void homes(char **names)
{
    __typeof__(cuGetProcAddress_v2) *find =
        FIND(dlopen("libcuda.so.1", RTLD_LAZY), cuGetProcAddress_v2);
    for (; *names; names++) {
        void *function;
        Dl_info home;
        if (!find(*names, &function, 12000, CU_GET_PROC_ADDRESS_DEFAULT, NULL) &&
            dladdr(function, &home))
            puts(strrchr(home.dli_fname, '/') + 1);
    }
}

static void in_namesake(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    printf("%d, %s\n", FIND(library, cuInit)(0),
           dlsym(library, "cuMemFree_v2") ? "found" : "absent");
}

static void plugins(char **paths)
{
    for (; *paths; paths++)
        ((void (*)(void))dlsym(dlopen(*paths, RTLD_NOW), "overrun"))();
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (!strcmp(how, "probe"))
        probe();
    else if (!strcmp(how, "runtime"))
        through_runtime(argv[2]);
    else if (!strcmp(how, "proc-address"))
        through_proc_address();
    else if (!strcmp(how, "homes"))
        homes(argv + 2);
    else if (!strcmp(how, "namesake"))
        in_namesake(argv[2]);
    else
        plugins(argv + 2);
    return 0;
}
