/* Says that it is a Python that does not exist yet, and leaks. */
#include <cuda_runtime_api.h>

const char *Py_GetVersion(void)
{
    return "3.99.0 (main)";
}

int main(void)
{
    void *block;
    return (int)cudaMalloc(&block, 64);
}
