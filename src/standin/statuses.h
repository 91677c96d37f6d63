// The statuses that the stand-in can return or that programs commonly name.
#pragma once

// X(driver's name after CUDA_ERROR_, runtime's name after cudaError, description)
#define CW_SHARED_STATUSES(X)                                                                      \
    X(INVALID_VALUE, InvalidValue, "invalid argument")                                             \
    X(OUT_OF_MEMORY, MemoryAllocation, "out of memory")                                            \
    X(NOT_INITIALIZED, InitializationError, "initialization error")                                \
    X(DEINITIALIZED, CudartUnloading, "driver shutting down")                                      \
    X(NO_DEVICE, NoDevice, "no CUDA-capable device is detected")                                   \
    X(INVALID_DEVICE, InvalidDevice, "invalid device ordinal")                                     \
    X(INVALID_IMAGE, InvalidKernelImage, "device kernel image is invalid")                         \
    X(INVALID_CONTEXT, DeviceUninitialized, "invalid device context")                              \
    X(MAP_FAILED, MapBufferObjectFailed, "mapping failed")                                         \
    X(ALREADY_MAPPED, AlreadyMapped, "resource already mapped")                                    \
    X(NO_BINARY_FOR_GPU, NoKernelImageForDevice, "no kernel image for the device")                 \
    X(UNSUPPORTED_LIMIT, UnsupportedLimit, "limit is not supported")                               \
    X(PEER_ACCESS_UNSUPPORTED, PeerAccessUnsupported, "peer access is not supported")              \
    X(FILE_NOT_FOUND, FileNotFound, "file not found")                                              \
    X(OPERATING_SYSTEM, OperatingSystem, "OS call failed")                                         \
    X(INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle")                            \
    X(ILLEGAL_STATE, IllegalState, "not possible in the present state")                            \
    X(NOT_FOUND, SymbolNotFound, "named symbol not found")                                         \
    X(NOT_READY, NotReady, "device not ready")                                                     \
    X(ILLEGAL_ADDRESS, IllegalAddress, "an illegal memory access was encountered")                 \
    X(LAUNCH_OUT_OF_RESOURCES, LaunchOutOfResources, "too many resources requested for launch")    \
    X(LAUNCH_TIMEOUT, LaunchTimeout, "the launch timed out")                                       \
    X(PEER_ACCESS_ALREADY_ENABLED, PeerAccessAlreadyEnabled, "peer access is already enabled")     \
    X(PEER_ACCESS_NOT_ENABLED, PeerAccessNotEnabled, "peer access has not been enabled")           \
    X(PRIMARY_CONTEXT_ACTIVE, SetOnActiveProcess, "the device is active in this process")          \
    X(CONTEXT_IS_DESTROYED, ContextIsDestroyed, "context is destroyed")                            \
    X(ASSERT, Assert, "device-side assert triggered")                                              \
    X(HOST_MEMORY_ALREADY_REGISTERED, HostMemoryAlreadyRegistered, "range is already registered")  \
    X(HOST_MEMORY_NOT_REGISTERED, HostMemoryNotRegistered, "range is not registered")              \
    X(ILLEGAL_INSTRUCTION, IllegalInstruction, "an illegal instruction was encountered")           \
    X(MISALIGNED_ADDRESS, MisalignedAddress, "misaligned address")                                 \
    X(LAUNCH_FAILED, LaunchFailure, "unspecified launch failure")                                  \
    X(NOT_PERMITTED, NotPermitted, "operation not permitted")                                      \
    X(NOT_SUPPORTED, NotSupported, "operation not supported")                                      \
    X(STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported, "not permitted during a capture")      \
    X(STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated, "an earlier error spoilt the capture") \
    X(STREAM_CAPTURE_MERGE, StreamCaptureMerge, "two captures would be merged")                    \
    X(STREAM_CAPTURE_UNMATCHED, StreamCaptureUnmatched, "the capture began in another stream")     \
    X(STREAM_CAPTURE_UNJOINED, StreamCaptureUnjoined, "the capture has unjoined work")             \
    X(STREAM_CAPTURE_ISOLATION, StreamCaptureIsolation, "a capture would wait for outside work")   \
    X(STREAM_CAPTURE_IMPLICIT, StreamCaptureImplicit, "the legacy stream would join a capture")    \
    X(CAPTURED_EVENT, CapturedEvent, "the event was last recorded in a capture")                   \
    X(STREAM_CAPTURE_WRONG_THREAD, StreamCaptureWrongThread, "another thread began the capture")   \
    X(GRAPH_EXEC_UPDATE_FAILURE, GraphExecUpdateFailure, "the graph could not be updated")         \
    X(UNKNOWN, Unknown, "unknown error")

// X(runtime's name after cudaError, description)
#define CW_RUNTIME_STATUSES(X)                                                            \
    X(InvalidConfiguration, "invalid configuration argument")                             \
    X(InvalidPitchValue, "invalid pitch argument")                                        \
    X(InvalidSymbol, "invalid device symbol")                                             \
    X(InvalidHostPointer, "invalid host pointer")                                         \
    X(InvalidDevicePointer, "invalid device pointer")                                     \
    X(InvalidChannelDescriptor, "invalid channel descriptor")                             \
    X(InvalidMemcpyDirection, "invalid copy direction for memcpy")                        \
    X(InsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version") \
    X(MissingConfiguration, "__global__ function call is not configured")                 \
    X(InvalidDeviceFunction, "invalid device function")
