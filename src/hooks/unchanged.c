/* Calls that are no op, and are hooked only so that a checker can replace them. */
#include "hooks/hook.h"

#define UNCHANGED(...)            \
    CW_CUSTOM_HOOK(__VA_ARGS__)   \
    {                             \
        return cw_forward(entry); \
    }

UNCHANGED(cuMemPoolGetAttribute, (CUmemoryPool, pool), (CUmemPool_attribute, attribute),
          (void *, out))
UNCHANGED(cuMemPoolSetAttribute, (CUmemoryPool, pool), (CUmemPool_attribute, attribute),
          (void *, value))
UNCHANGED(cuMemPoolTrimTo, (CUmemoryPool, pool), (size_t, kept_bytes))
UNCHANGED(cuCtxEnablePeerAccess, (CUcontext, peer), (unsigned, flags))
/* MPI and NCCL ask these of every buffer, so they are not traced. */
UNCHANGED(cuMemGetAddressRange_v2, (CUdeviceptr *, base), (size_t *, bytes), (CUdeviceptr, pointer))
UNCHANGED(cuPointerGetAttribute, (void *, out), (CUpointer_attribute, attribute),
          (CUdeviceptr, pointer))
UNCHANGED(cuPointerGetAttributes, (unsigned, count), (CUpointer_attribute *, attributes),
          (void **, out), (CUdeviceptr, pointer))
UNCHANGED(cuPointerSetAttribute, (const void *, value), (CUpointer_attribute, attribute),
          (CUdeviceptr, pointer))
UNCHANGED(cuMemGetHandleForAddressRange, (void *, out), (CUdeviceptr, pointer), (size_t, bytes),
          (CUmemRangeHandleType, type), (unsigned long long, flags))

#define JIT_OPTIONS (CUjit_option *, options), (void **, values)
#define LIBRARY_OPTIONS                                                                      \
    JIT_OPTIONS, (unsigned, count), (CUlibraryOption *, own_options), (void **, own_values), \
        (unsigned, own_count)

UNCHANGED(cuModuleLoad, (CUmodule *, out), (const char *, path))
UNCHANGED(cuModuleLoadData, (CUmodule *, out), (const void *, image))
UNCHANGED(cuModuleLoadFatBinary, (CUmodule *, out), (const void *, image))
UNCHANGED(cuModuleLoadDataEx, (CUmodule *, out), (const void *, image), (unsigned, count),
          JIT_OPTIONS)
UNCHANGED(cuLibraryLoadData, (CUlibrary *, out), (const void *, image), LIBRARY_OPTIONS)
UNCHANGED(cuLibraryLoadFromFile, (CUlibrary *, out), (const char *, path), LIBRARY_OPTIONS)
UNCHANGED(cuModuleGetFunction, (CUfunction *, out), (CUmodule, module), (const char *, name))
UNCHANGED(cuLibraryGetModule, (CUmodule *, out), (CUlibrary, library))
UNCHANGED(cuKernelGetFunction, (CUfunction *, out), (CUkernel, kernel))
UNCHANGED(cuLinkAddData_v2, (CUlinkState, link), (CUjitInputType, type), (void *, image),
          (size_t, bytes), (const char *, name), (unsigned, count), JIT_OPTIONS)
UNCHANGED(cuLinkAddFile_v2, (CUlinkState, link), (CUjitInputType, type), (const char *, path),
          (unsigned, count), JIT_OPTIONS)
UNCHANGED(cuLinkComplete, (CUlinkState, link), (void **, image), (size_t *, bytes))
UNCHANGED(cuLinkDestroy, (CUlinkState, link))
UNCHANGED(cuFuncGetAttribute, (int *, out), (CUfunction_attribute, attribute),
          (CUfunction, function))
UNCHANGED(cuFuncSetAttribute, (CUfunction, function), (CUfunction_attribute, attribute),
          (int, value))
UNCHANGED(cuKernelSetAttribute, (CUfunction_attribute, attribute), (int, value), (CUkernel, kernel),
          (CUdevice, device))
UNCHANGED(cuKernelGetAttribute, (int *, out), (CUfunction_attribute, attribute), (CUkernel, kernel),
          (CUdevice, device))
UNCHANGED(cuFuncLoad, (CUfunction, function))
UNCHANGED(cuStreamCreate, (CUstream *, out), (unsigned, flags))
UNCHANGED(cuStreamCreateWithPriority, (CUstream *, out), (unsigned, flags), (int, priority))
