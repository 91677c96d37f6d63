// Device queries. Every device has the limits of an H100.
#include "standin/driver/driver.h"

#define A(name) [CU_DEVICE_ATTRIBUTE_##name]
#define MAX(name) [CU_DEVICE_ATTRIBUTE_MAXIMUM_##name]
// clang-format off
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    A(COMPUTE_CAPABILITY_MAJOR) = 9, A(MULTIPROCESSOR_COUNT) = 132, A(WARP_SIZE) = 32,
    A(CLOCK_RATE) = 1980000, A(MEMORY_CLOCK_RATE) = 2619000, A(GLOBAL_MEMORY_BUS_WIDTH) = 5120,
    A(MAX_THREADS_PER_BLOCK) = 1024, A(MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
    A(MAX_BLOCK_DIM_X) = 1024, A(MAX_BLOCK_DIM_Y) = 1024, A(MAX_BLOCK_DIM_Z) = 64,
    A(MAX_GRID_DIM_X) = INT32_MAX, A(MAX_GRID_DIM_Y) = 65535, A(MAX_GRID_DIM_Z) = 65535,
    A(MAX_BLOCKS_PER_MULTIPROCESSOR) = 32, A(TOTAL_CONSTANT_MEMORY) = 65536,
    A(MAX_SHARED_MEMORY_PER_BLOCK) = 49152, A(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = 232448,
    A(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 233472, A(RESERVED_SHARED_MEMORY_PER_BLOCK) = 1024,
    A(MAX_REGISTERS_PER_BLOCK) = 65536, A(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    A(L2_CACHE_SIZE) = 52428800, A(MAX_PERSISTING_L2_CACHE_SIZE) = 32768000,
    A(MAX_ACCESS_POLICY_WINDOW_SIZE) = 134217728, A(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
    A(ASYNC_ENGINE_COUNT) = 3, A(MEM_SYNC_DOMAIN_COUNT) = 4, A(NUMA_ID) = -1,

    A(MAX_PITCH) = CW_MAX_PITCH, A(TEXTURE_ALIGNMENT) = 512, A(TEXTURE_PITCH_ALIGNMENT) = 32,
    A(SURFACE_ALIGNMENT) = 512,
    MAX(TEXTURE1D_WIDTH) = 131072, MAX(TEXTURE2D_WIDTH) = 131072, MAX(TEXTURE2D_HEIGHT) = 65536,
    MAX(TEXTURE3D_WIDTH) = 16384, MAX(TEXTURE3D_HEIGHT) = 16384, MAX(TEXTURE3D_DEPTH) = 16384,
    MAX(TEXTURE3D_WIDTH_ALTERNATE) = 8192, MAX(TEXTURE3D_HEIGHT_ALTERNATE) = 8192,
    MAX(TEXTURE3D_DEPTH_ALTERNATE) = 32768,
    MAX(TEXTURE1D_LAYERED_WIDTH) = 32768, MAX(TEXTURE1D_LAYERED_LAYERS) = 2048,
    MAX(TEXTURE2D_LAYERED_WIDTH) = 32768, MAX(TEXTURE2D_LAYERED_HEIGHT) = 32768,
    MAX(TEXTURE2D_LAYERED_LAYERS) = 2048,
    MAX(TEXTURE2D_GATHER_WIDTH) = 32768, MAX(TEXTURE2D_GATHER_HEIGHT) = 32768,
    MAX(TEXTURECUBEMAP_WIDTH) = 32768, MAX(TEXTURECUBEMAP_LAYERED_WIDTH) = 32768,
    MAX(TEXTURECUBEMAP_LAYERED_LAYERS) = 2046,
    MAX(TEXTURE1D_LINEAR_WIDTH) = 268435456, MAX(TEXTURE2D_LINEAR_WIDTH) = 131072,
    MAX(TEXTURE2D_LINEAR_HEIGHT) = 65000, MAX(TEXTURE2D_LINEAR_PITCH) = 2097120,
    MAX(TEXTURE1D_MIPMAPPED_WIDTH) = 32768, MAX(TEXTURE2D_MIPMAPPED_WIDTH) = 32768,
    MAX(TEXTURE2D_MIPMAPPED_HEIGHT) = 32768,
    MAX(SURFACE1D_WIDTH) = 32768, MAX(SURFACE2D_WIDTH) = 131072, MAX(SURFACE2D_HEIGHT) = 65536,
    MAX(SURFACE3D_WIDTH) = 16384, MAX(SURFACE3D_HEIGHT) = 16384, MAX(SURFACE3D_DEPTH) = 16384,
    MAX(SURFACE1D_LAYERED_WIDTH) = 32768, MAX(SURFACE1D_LAYERED_LAYERS) = 2048,
    MAX(SURFACE2D_LAYERED_WIDTH) = 32768, MAX(SURFACE2D_LAYERED_HEIGHT) = 32768,
    MAX(SURFACE2D_LAYERED_LAYERS) = 2048, MAX(SURFACECUBEMAP_WIDTH) = 32768,
    MAX(SURFACECUBEMAP_LAYERED_WIDTH) = 32768, MAX(SURFACECUBEMAP_LAYERED_LAYERS) = 2046,

    A(GPU_OVERLAP) = 1, A(CAN_MAP_HOST_MEMORY) = 1, A(CONCURRENT_KERNELS) = 1, A(ECC_ENABLED) = 1,
    A(UNIFIED_ADDRESSING) = 1, A(CAN_TEX2D_GATHER) = 1, A(STREAM_PRIORITIES_SUPPORTED) = 1,
    A(GLOBAL_L1_CACHE_SUPPORTED) = 1, A(LOCAL_L1_CACHE_SUPPORTED) = 1, A(MANAGED_MEMORY) = 1,
    A(CONCURRENT_MANAGED_ACCESS) = 1, A(COMPUTE_PREEMPTION_SUPPORTED) = 1,
    A(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1, A(COOPERATIVE_LAUNCH) = 1,
    A(HOST_REGISTER_SUPPORTED) = 1, A(READ_ONLY_HOST_REGISTER_SUPPORTED) = 1,
    A(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1, A(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = 1,
    A(MEMORY_POOLS_SUPPORTED) = 1, A(CLUSTER_LAUNCH) = 1, A(CAN_USE_64_BIT_STREAM_MEM_OPS) = 1,
    A(MEMPOOL_SUPPORTED_HANDLE_TYPES) = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    A(CAN_USE_STREAM_WAIT_VALUE_NOR) = 1, A(IPC_EVENT_SUPPORTED) = 1,
    A(HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1, A(HOST_NUMA_MEMORY_POOLS_SUPPORTED) = 1,
    A(HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1, A(HOST_MEMORY_POOLS_SUPPORTED) = 1,
};
// clang-format on

int cw_attribute(CUdevice_attribute attribute)
{
    return attributes[attribute];
}

int cw_check_location(CUmemLocation location)
{
    REQUIRE(location.type >= CU_MEM_LOCATION_TYPE_DEVICE &&
            location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        REQUIRE_DEVICE(location.id);
    return CUDA_SUCCESS;
}

// What these calls read never changes after cuInit, so they take no lock.
static int check(CUdevice device)
{
    TRY(cw_driver_status());
    REQUIRE_DEVICE(device);
    return CUDA_SUCCESS;
}

ENTRY(cuDeviceGetCount, int *count)
{
    TRY(cw_driver_status());
    return ANSWER(count, cw_device_count);
}

ENTRY(cuDeviceGet, CUdevice *device, int ordinal)
{
    TRY(check(ordinal));
    return ANSWER(device, ordinal);
}

ENTRY(cuDeviceGetAttribute, int *value, CUdevice_attribute attribute, CUdevice device)
{
    TRY(check(device));
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    bool is_bus = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID;
    return ANSWER(value, is_bus ? device + 1 : attributes[attribute]);
}

ENTRY(cuDeviceComputeCapability, int *major, int *minor, CUdevice device)
{
    TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

ENTRY(cuDeviceGetName, char *name, int length, CUdevice device)
{
    TRY(check(device));
    REQUIRE(name && length > 0);
    snprintf(name, length, "cuwarden stand-in");
    return CUDA_SUCCESS;
}

ENTRY(cuDeviceGetUuid_v2, CUuuid *uuid, CUdevice device)
{
    TRY(check(device));
    CUuuid answer = {"cuwarden"};
    answer.bytes[15] = (char)device;
    return ANSWER(uuid, answer);
}

OLD_ENTRY(cuDeviceGetUuid, CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid_v2(uuid, device);
}

ENTRY(cuDeviceTotalMem_v2, size_t *bytes, CUdevice device)
{
    TRY(check(device));
    return ANSWER(bytes, cw_device_memory);
}

ENTRY(cuDeviceGetPCIBusId, char *id, int length, CUdevice device)
{
    TRY(check(device));
    REQUIRE(id && length > 0);
    snprintf(id, length, "0000:%02X:00.0", device + 1);
    return CUDA_SUCCESS;
}

ENTRY(cuDeviceGetByPCIBusId, CUdevice *device, const char *id)
{
    REQUIRE(id && strchr(id, ':'));
    const char *after_domain = strchr(id, ':') + 1;
    const char *bus = strchr(after_domain, ':') ? after_domain : id;
    return cuDeviceGet(device, (int)(strtoul(bus, NULL, 16) & 0xffff) - 1);
}

ENTRY(cuDeviceCanAccessPeer, int *can, CUdevice device, CUdevice peer)
{
    TRY(check(device));
    TRY(check(peer));
    return ANSWER(can, device != peer);
}

ENTRY(cuDeviceGetP2PAttribute, int *value, CUdevice_P2PAttribute attribute, CUdevice from,
      CUdevice to)
{
    TRY(check(from));
    TRY(check(to));
    REQUIRE_OR(from != to, CUDA_ERROR_INVALID_DEVICE);
    return ANSWER(value, attribute != CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK);
}
