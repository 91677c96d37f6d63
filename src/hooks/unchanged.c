/* Calls that are no op, and are hooked only so that a checker can replace them. */
#include "hooks/hook.h"

#define FORWARDED(optional, symbol, ...)               \
    CW_MATCHES(symbol, __VA_ARGS__)                    \
    CW_CUSTOM(_##symbol, false, optional, __VA_ARGS__) \
    {                                                  \
        return cw_forward(entry);                      \
    }
#define UNCHANGED(...) FORWARDED(false, __VA_ARGS__)
/* For a call that is replaced as the checkers start, or never. */
#define OPTIONAL(...) FORWARDED(true, __VA_ARGS__)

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

OPTIONAL(cuModuleLoad, (CUmodule *, out), (const char *, path))
OPTIONAL(cuModuleLoadData, (CUmodule *, out), (const void *, image))
OPTIONAL(cuModuleLoadFatBinary, (CUmodule *, out), (const void *, image))
OPTIONAL(cuModuleLoadDataEx, (CUmodule *, out), (const void *, image), (unsigned, count),
         JIT_OPTIONS)
OPTIONAL(cuLibraryLoadData, (CUlibrary *, out), (const void *, image), LIBRARY_OPTIONS)
OPTIONAL(cuLibraryLoadFromFile, (CUlibrary *, out), (const char *, path), LIBRARY_OPTIONS)
OPTIONAL(cuModuleGetFunction, (CUfunction *, out), (CUmodule, module), (const char *, name))
OPTIONAL(cuLibraryGetModule, (CUmodule *, out), (CUlibrary, library))
OPTIONAL(cuKernelGetFunction, (CUfunction *, out), (CUkernel, kernel))
OPTIONAL(cuLinkAddData_v2, (CUlinkState, link), (CUjitInputType, type), (void *, image),
         (size_t, bytes), (const char *, name), (unsigned, count), JIT_OPTIONS)
OPTIONAL(cuLinkAddFile_v2, (CUlinkState, link), (CUjitInputType, type), (const char *, path),
         (unsigned, count), JIT_OPTIONS)
OPTIONAL(cuLinkComplete, (CUlinkState, link), (void **, image), (size_t *, bytes))
OPTIONAL(cuLinkDestroy, (CUlinkState, link))
OPTIONAL(cuFuncGetAttribute, (int *, out), (CUfunction_attribute, attribute),
         (CUfunction, function))
OPTIONAL(cuFuncSetAttribute, (CUfunction, function), (CUfunction_attribute, attribute),
         (int, value))
OPTIONAL(cuKernelSetAttribute, (CUfunction_attribute, attribute), (int, value), (CUkernel, kernel),
         (CUdevice, device))
OPTIONAL(cuKernelGetAttribute, (int *, out), (CUfunction_attribute, attribute), (CUkernel, kernel),
         (CUdevice, device))
OPTIONAL(cuFuncLoad, (CUfunction, function))
OPTIONAL(cuStreamCreate, (CUstream *, out), (unsigned, flags))
OPTIONAL(cuStreamCreateWithPriority, (CUstream *, out), (unsigned, flags), (int, priority))
