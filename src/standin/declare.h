// The one function that the stand-in's libcuda.so.1 has and a real driver lacks.
#pragma once

#include <stddef.h>

// Where the bytes behind a device address are kept, or NULL if a GPU would fault there.
typedef void *cuwarden_standin_view(const void *device_address);

struct cuwarden_standin_kernel {
    const char *name; // as the linker knows it
    size_t parameter_count;
    struct {
        size_t offset, size;
    } parameters[16];
    // Optional. Runs once for each launch, and must not call CUDA. A result other than 0, such as
    // 700, becomes the error that ends the context.
    int (*body)(void **arguments, cuwarden_standin_view *view);
};

// Tells the stand-in about a kernel, before its first launch. Returns a CUresult. Weak, so that a
// program can be linked against the real toolkit, where its address is null.
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((weak, visibility("default"))) int
    cuwarden_standin_declare_kernel(const struct cuwarden_standin_kernel *kernel);
