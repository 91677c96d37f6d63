// Exits with 3 if a finding, with its symbols, leaves a descriptor open or changes errno.
#include <cerrno>
#include <cuda_runtime_api.h>
#include <unistd.h>

static int lowest_free()
{
    int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

int main()
{
    void *block = nullptr;
    cudaMalloc(&block, 100);
    int before = lowest_free();
    errno = EDOM;
    cudaMemset(block, 0, 101);
    bool same = errno == EDOM && lowest_free() == before;
    cudaFree(block);
    return same ? 0 : 3;
}
