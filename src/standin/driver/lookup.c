// cuGetProcAddress: from a plain name, a CUDA version and a flag to one of the named exports.
#include "standin/driver/driver.h"

extern struct cw_export __start_cw_exports[] __attribute__((visibility("hidden")));
extern struct cw_export __stop_cw_exports[] __attribute__((visibility("hidden")));

// When the later versions of a function arrived. Those not listed came with CUDA 3.2.
static const struct {
    int version;
    const char *names;
} arrivals[] = {
    {10010, " cuStreamBeginCapture_v2 "},
    {11000, " cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxReset_v2 cuGraphInstantiate_v2"
            " cuDevicePrimaryCtxSetFlags_v2 cuIpcOpenMemHandle_v2 "},
    {11030, " cuStreamGetCaptureInfo_v2 "},
    {11040, " cuCtxCreate_v3 cuDeviceGetUuid_v2 "},
    {11070, " cuStreamBatchMemOp_v2 cuStreamWaitValue32_v2 cuStreamWaitValue64_v2"
            " cuStreamWriteValue32_v2 cuStreamWriteValue64_v2 "},
    {12000, " cuGetProcAddress_v2 cuGraphAddKernelNode_v2 cuGraphExecKernelNodeSetParams_v2"
            " cuGraphExecUpdate_v2 cuGraphKernelNodeGetParams_v2 cuGraphKernelNodeSetParams_v2 "},
    {12020, " cuMemAdvise_v2 cuMemPrefetchAsync_v2 "},
    {12030, " cuGraphAddDependencies_v2 cuGraphAddNode_v2 cuGraphGetEdges_v2"
            " cuGraphNodeGetDependencies_v2 cuGraphNodeGetDependentNodes_v2"
            " cuGraphRemoveDependencies_v2 cuStreamGetCaptureInfo_v3"
            " cuStreamUpdateCaptureDependencies_v2 "},
    {12050, " cuCtxCreate_v4 cuStreamGetCtx_v2 "},
    {12080, " cuEventElapsedTime_v2 "},
    {13000, " cuCtxGetDevice_v2 cuCtxSynchronize_v2 cuMemcpy3DBatchAsync_v2"
            " cuMemcpyBatchAsync_v2 "},
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct cw_export *)a)->name, ((const struct cw_export *)b)->name);
}

static size_t export_count(void)
{
    return ((uintptr_t)__stop_cw_exports - (uintptr_t)__start_cw_exports) /
           sizeof(struct cw_export);
}

static void sort_exports(void)
{
    qsort(__start_cw_exports, export_count(), sizeof(struct cw_export), by_name);
}

static const struct cw_export *find(const char *name, const char *suffix)
{
    char whole[128];
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    struct cw_export key = {.name = whole};
    return bsearch(&key, __start_cw_exports, export_count(), sizeof key, by_name);
}

static int arrival(const char *name)
{
    char word[128];
    snprintf(word, sizeof word, " %s ", name);
    for (size_t i = 0; i < COUNT(arrivals); i++)
        if (strstr(arrivals[i].names, word))
            return arrivals[i].version;
    return 3020;
}

static const struct cw_export *newest(const char *name, int version)
{
    static const char *const suffixes[] = {"_v4", "_v3", "_v2"};
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        const struct cw_export *found = find(name, suffixes[i]);
        if (found && arrival(found->name) <= version)
            return found;
    }
    return strchr(name, '_') ? NULL : find(name, "");
}

ENTRY(cuGetProcAddress_v2, const char *name, void **function, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *outcome)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(name && function && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    REQUIRE(version <= CW_DRIVER_VERSION);
    pthread_once(&once, sort_exports);
    const struct cw_export *found = newest(name, version), *twin;
    if (found && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
        twin = find(found->name, "_ptds");
        twin = twin ? twin : find(found->name, "_ptsz");
        found = twin ? twin : found;
    }
    *function = found ? (void *)found->function : NULL;
    PUT(outcome, found ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

OLD_ENTRY(cuGetProcAddress, const char *name, void **function, int version, cuuint64_t flags)
{
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

// Only NVIDIA's own code asks for these private tables, and it cannot start without them.
ENTRY(cuGetExportTable, const void **table, const CUuuid *id)
{
    static atomic_bool said;
    (void)id;
    if (!atomic_exchange(&said, true))
        fputs(
            "cuwarden: the stand-in (--no-gpu) cannot serve a statically linked CUDA runtime: "
            "relink with `-cudart shared`. Libraries that embed one, such as cuBLAS, need a GPU\n",
            stderr);
    PUT(table, NULL);
    return CUDA_ERROR_NOT_SUPPORTED;
}
