/* Starts CUDA, and only then opens the interpreter argv[1] to run argv[2]. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *python = argc == 3 && !cudaFree(0) ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : 0;
    if (!python)
        return 2;
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    return ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(argv[2]);
}
