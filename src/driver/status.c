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
    STATUS(ECCUncorrectable, CONTEXT_LOST, NULL),
    STATUS(PeerAccessUnsupported, REFUSED, NULL),
    STATUS(NvlinkUncorrectable, CONTEXT_LOST, NULL),
    STATUS(OperatingSystem, REFUSED, NULL),
    STATUS(InvalidResourceHandle, BAD_ARGUMENT,
           "A stream or other handle is destroyed, uninitialised, or of another device."),
    STATUS(IllegalState, REFUSED, NULL),
    STATUS(SymbolNotFound, BAD_ARGUMENT, NULL),
    STATUS(NotReady, REFUSED, NULL),
    STATUS(IllegalAddress, CONTEXT_LOST, NULL),
    STATUS(LaunchTimeout, CONTEXT_LOST, NULL),
    STATUS(PeerAccessNotEnabled, REFUSED, NULL),
    STATUS(ContextIsDestroyed, BAD_ARGUMENT,
           "A stream, array or context that the call needs was destroyed, perhaps by a reset."),
    STATUS(Assert, CONTEXT_LOST, NULL),
    STATUS(HostMemoryAlreadyRegistered, BAD_ARGUMENT, "Part of the range is pinned already."),
    STATUS(HostMemoryNotRegistered, BAD_ARGUMENT, NULL),
    STATUS(HardwareStackError, CONTEXT_LOST, NULL),
    STATUS(IllegalInstruction, CONTEXT_LOST, NULL),
    STATUS(MisalignedAddress, CONTEXT_LOST, NULL),
    STATUS(InvalidAddressSpace, CONTEXT_LOST, NULL),
    STATUS(InvalidPc, CONTEXT_LOST, NULL),
    STATUS(LaunchFailure, CONTEXT_LOST, NULL),
    STATUS(NotPermitted, REFUSED, "CUDA calls are not allowed inside a stream's host callback."),
    STATUS(NotSupported, REFUSED,
           "This device, or this kind of memory, does not support the call."),
    STATUS(StreamCaptureUnsupported, REFUSED, CAPTURE_HINT),
    STATUS(StreamCaptureInvalidated, REFUSED, "An earlier error has spoilt this stream's capture."),
    STATUS(StreamCaptureImplicit, REFUSED, CAPTURE_HINT),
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
