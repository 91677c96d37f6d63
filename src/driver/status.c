/* CUDA's statuses. The runtime and the driver share their numbers, and differ in their names. */
#include <driver_types.h>
#include <stddef.h>

#include "driver/driver.h"
#include "driver/queries.h"

#define STATUS(name, outcome, hint)                            \
    {                                                          \
        cudaError##name, CW_##outcome, "cudaError" #name, hint \
    }
#define CAPTURE_HINT "A stream capture is under way, and this call is not allowed during one."

static const struct status {
    int number;
    enum cw_outcome outcome;
    const char *runtime_name, *hint;
} statuses[] = {
    STATUS(InvalidValue, BAD_ARGUMENT, NULL),
    STATUS(MemoryAllocation, OUT_OF_MEMORY, NULL),
    STATUS(InitializationError, REFUSED, NULL),
    STATUS(CudartUnloading, UNLOADING, NULL),
    STATUS(InvalidConfiguration, BAD_ARGUMENT, NULL),
    STATUS(InvalidPitchValue, BAD_ARGUMENT, NULL),
    STATUS(InvalidSymbol, BAD_ARGUMENT, NULL),
    STATUS(InvalidHostPointer, BAD_ARGUMENT, NULL),
    STATUS(InvalidDevicePointer, BAD_ARGUMENT, NULL),
    STATUS(InvalidChannelDescriptor, BAD_ARGUMENT,
           "An array has 1, 2 or 4 channels of the same size: 8, 16 or 32 bits."),
    STATUS(InvalidMemcpyDirection, BAD_ARGUMENT, NULL),
    STATUS(InsufficientDriver, REFUSED, NULL),
    STATUS(DevicesUnavailable, REFUSED, NULL),
    STATUS(NoDevice, REFUSED, NULL),
    STATUS(InvalidDevice, REFUSED, "No device has that number."),
    STATUS(DeviceUninitialized, REFUSED, "The thread has no current context."),
    STATUS(MapBufferObjectFailed, REFUSED, NULL),
    STATUS(ArrayIsMapped, REFUSED, NULL),
    STATUS(AlreadyMapped, REFUSED, NULL),
    STATUS(NoKernelImageForDevice, REFUSED, "The program has no code for this device."),
    STATUS(NotMapped, REFUSED, NULL),
    STATUS(ECCUncorrectable, CONTEXT_LOST,
           "The hardware found an error in memory that it could not correct."),
    STATUS(PeerAccessUnsupported, REFUSED, NULL),
    STATUS(NvlinkUncorrectable, CONTEXT_LOST,
           "The hardware found an error on an NVLink that it could not correct."),
    STATUS(Contained, CONTEXT_LOST,
           "The GPU contained an exception, such as a bad access to peer memory."),
    STATUS(OperatingSystem, REFUSED, NULL),
    STATUS(InvalidResourceHandle, BAD_ARGUMENT,
           "A stream or other handle is destroyed, uninitialised, or of another device."),
    STATUS(IllegalState, REFUSED, NULL),
    STATUS(SymbolNotFound, BAD_ARGUMENT, NULL),
    STATUS(NotReady, REFUSED, NULL),
    STATUS(IllegalAddress, CONTEXT_LOST,
           "A kernel read or wrote an address that is no memory of the device."),
    STATUS(LaunchTimeout, CONTEXT_LOST,
           "A kernel ran for longer than the watchdog of a display device allows."),
    STATUS(PeerAccessNotEnabled, REFUSED, NULL),
    STATUS(ContextIsDestroyed, BAD_ARGUMENT,
           "A stream, array or context that the call needs was destroyed, perhaps by a reset."),
    STATUS(Assert, CONTEXT_LOST,
           "An assert in a kernel failed. CUDA has printed its text and line."),
    STATUS(HostMemoryAlreadyRegistered, BAD_ARGUMENT, "Part of the range is pinned already."),
    STATUS(HostMemoryNotRegistered, BAD_ARGUMENT, NULL),
    STATUS(HardwareStackError, CONTEXT_LOST,
           "A kernel overflowed or corrupted its stack: look for deep recursion or large local "
           "arrays."),
    STATUS(IllegalInstruction, CONTEXT_LOST,
           "A kernel ran an illegal instruction, often through a bad function pointer."),
    STATUS(MisalignedAddress, CONTEXT_LOST,
           "A kernel used an address that is not a multiple of the size of its load or store."),
    STATUS(InvalidAddressSpace, CONTEXT_LOST,
           "A kernel used an atomic or other instruction on memory of a space that it does not "
           "serve."),
    STATUS(InvalidPc, CONTEXT_LOST, "A kernel jumped to an address that is no code."),
    STATUS(LaunchFailure, CONTEXT_LOST, "A kernel trapped, or reached outside its shared memory."),
    STATUS(TensorMemoryLeak, CONTEXT_LOST, "A kernel ended without freeing its tensor memory."),
    STATUS(NotPermitted, REFUSED, "CUDA calls are not allowed inside a stream's host callback."),
    STATUS(NotSupported, REFUSED,
           "This device, or this kind of memory, does not support the call."),
    STATUS(MpsClientTerminated, CONTEXT_LOST, "The MPS server has ended this client."),
    STATUS(StreamCaptureUnsupported, REFUSED, CAPTURE_HINT),
    STATUS(StreamCaptureInvalidated, REFUSED, "An earlier error has spoilt this stream's capture."),
    STATUS(StreamCaptureImplicit, REFUSED, CAPTURE_HINT),
    STATUS(ExternalDevice, CONTEXT_LOST,
           "A device outside CUDA, which the GPU was waiting for, has failed."),
    STATUS(Unknown, REFUSED, NULL),
};

static const struct status *find(int number)
{
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
        if (statuses[i].number == number)
            return &statuses[i];
    }
    return NULL;
}

enum cw_outcome cw_classify(int status, const char **hint)
{
    if (!status)
        return CW_ACCEPTED;
    const struct status *known = find(status);
    *hint = known ? known->hint : NULL;
    return known ? known->outcome : CW_REFUSED;
}

const char *cw_status_name(int status, bool runtime)
{
    const struct status *known = runtime ? find(status) : NULL;
    const char *name = NULL;
    if (runtime && (known || !status))
        return known ? known->runtime_name : "cudaSuccess";
    if (cw_driver.cuGetErrorName)
        cw_driver.cuGetErrorName((CUresult)status, &name);
    return name ? name : "an error with no name";
}
