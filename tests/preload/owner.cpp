// Holds blocks until the process ends: as a program with -DMAIN, and otherwise as a library.
#include <cuda_runtime_api.h>

static struct Owner {
    void *block = nullptr;
    cudaGraph_t graph = nullptr;
    ~Owner()
    {
#ifndef FORGETS
        cudaFree(block);
#endif
        cudaGraphDestroy(graph);
    }
} owner;

#ifdef DESTRUCTOR_FUNCTION
static void *late;

__attribute__((destructor)) static void release()
{
    cudaFree(late);
}
#endif

extern "C" void acquire()
{
#if SECOND
    cudaMalloc(&owner.block, 2000); // second
#else
    cudaMalloc(&owner.block, 1000); // first
#endif
    cudaGraphCreate(&owner.graph, 0);
#ifdef DESTRUCTOR_FUNCTION
    cudaMalloc(&late, 3000);
#endif
}

#ifdef MAIN
int main()
{
    acquire();
}
#endif
