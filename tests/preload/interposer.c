/* Another tool's preloaded library, written the usual way. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int cudaMalloc(void **block, size_t bytes)
{
    printf("interposed %zu\n", bytes);
    return ((__typeof__(cudaMalloc) *)dlsym(RTLD_NEXT, "cudaMalloc"))(block, bytes);
}

/* If RTLD_NEXT counted from cuwarden instead of from here, this would find itself. */
pid_t getpgrp(void)
{
    __typeof__(getpgrp) *next = (__typeof__(getpgrp) *)dlsym(RTLD_NEXT, "getpgrp");
    printf("next is %s\n", next == getpgrp ? "this one" : "another");
    return 0;
}
