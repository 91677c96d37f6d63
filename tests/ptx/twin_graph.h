// The least that a host must do to run twins: swaps each kernel of a graph for its twin.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <map>
#include <vector>

extern "C" {
#include "ptx/ptx.h"
#include "ptx/twin_abi.h"
}

#define REQUIRE(call) require_zero((int)(call), #call)

inline void require_zero(int status, const char *call)
{
    if (!status)
        return;
    fprintf(stderr, "%s: status %d\n", call, status);
    exit(1);
}

struct TwinGraph {
    struct Launch {
        cw_ptx_twin *twin;
        CUdeviceptr records;
    };

    cw_ptx_module *module;
    std::map<uint64_t, uint64_t> blocks; // from an address to its bytes
    std::vector<Launch> launches;
    cw_miss_report *reports;
    cw_ptx_request request = {nullptr, 0, true, CUDA_VERSION};
    cw_twin_parameter &shared = *new cw_twin_parameter{0, 0, 0, 0, 0, 0, 0, 1, 64 << 16 | 64};

    TwinGraph(const void *image, unsigned target, std::map<uint64_t, uint64_t> live) : blocks(live)
    {
        cw_ptx_failure failure;
        cw_ptx_image whole = {image, cuwarden_ptx.image_size(image)};
        module = cuwarden_ptx.open(&whole, 1, target, &failure);
        require_zero(!module, failure.detail);
        REQUIRE(cuMemHostAlloc((void **)&reports, CW_MISS_REPORTS * sizeof *reports,
                               CU_MEMHOSTALLOC_DEVICEMAP));
        memset(reports, 0, CW_MISS_REPORTS * sizeof *reports);
        std::vector<cw_bounds> table = {{blocks.size(), 0}};
        for (auto [begin, bytes] : blocks)
            table.push_back({begin, bytes});
        shared.reports = (uint64_t)reports;
        shared.report_count = zeroed(sizeof(uint32_t));
        shared.table = zeroed(table.size() * sizeof table[0]);
        REQUIRE(cuMemcpyHtoD(shared.table, table.data(), table.size() * sizeof table[0]));
    }

    static CUdeviceptr zeroed(size_t bytes)
    {
        CUdeviceptr block;
        REQUIRE(cuMemAlloc(&block, bytes + 1));
        REQUIRE(cuMemsetD8(block, 0, bytes));
        return block;
    }

    cw_bounds bounds_of(uint64_t address) const
    {
        auto after = blocks.upper_bound(address);
        if (after == blocks.begin() || address - (--after)->first >= after->second)
            return {0, 0};
        return {after->first, after->second};
    }

    static CUfunction load(const cw_ptx_twin *twin, CUfunction original)
    {
        CUmodule own, theirs;
        CUfunction function;
        REQUIRE(cuModuleLoadData(&own, twin->text));
        REQUIRE(cuModuleGetFunction(&function, own, CW_TWIN_NAME));
        REQUIRE(cuFuncGetModule(&theirs, original));
        for (uint32_t i = 0; i < twin->variable_count; i++) {
            CUdeviceptr list, address;
            REQUIRE(cuModuleGetGlobal(&list, nullptr, own, CW_TWIN_VARIABLES));
            REQUIRE(cuModuleGetGlobal(&address, nullptr, theirs, twin->variables[i].symbol));
            cw_bounds bounds = {address, twin->variables[i].bytes};
            REQUIRE(cuMemcpyHtoD(list + i * sizeof bounds, &bounds, sizeof bounds));
        }
        return function;
    }

    void swap(CUgraphNode node)
    {
        CUDA_KERNEL_NODE_PARAMS launch;
        cw_ptx_failure failure;
        REQUIRE(cuGraphKernelNodeGetParams(node, &launch));
        if (!launch.func)
            REQUIRE(cuKernelGetFunction(&launch.func, launch.kern));
        REQUIRE(cuFuncGetName(&request.kernel, launch.func));
        cw_ptx_twin *twin = cuwarden_ptx.make_twin(module, &request, &failure);
        require_zero(!twin, failure.detail);
        shared.launch = launches.size();
        unsigned grid = launch.gridDimX * launch.gridDimY * launch.gridDimZ;
        shared.unsampled_blocks = grid > 2 ? grid - 2 : 0;
        shared.records = zeroed(twin->site_count * sizeof(cw_site_record));
        launches.push_back({twin, shared.records});

        std::vector<char> own((char *)&shared, (char *)(&shared + 1));
        for (uint32_t i = 0; i < twin->pointer_count; i++) {
            uint64_t address;
            const cw_ptx_pointer &pointer = twin->pointers[i];
            memcpy(&address, (char *)launch.kernelParams[pointer.argument] + pointer.offset, 8);
            cw_bounds bounds = bounds_of(address);
            own.insert(own.end(), (char *)&bounds, (char *)(&bounds + 1));
        }
        // The driver frees the node's old arguments before it reads the new ones.
        std::vector<std::vector<char>> values;
        for (uint32_t i = 0; i + 1 < twin->parameter_count; i++) {
            char *value = (char *)launch.kernelParams[i];
            values.emplace_back(value, value + twin->parameters[i].bytes);
        }
        values.push_back(own);
        std::vector<void *> arguments;
        for (auto &value : values)
            arguments.push_back(value.data());
        launch.func = load(twin, launch.func);
        launch.kern = nullptr;
        launch.kernelParams = arguments.data();
        REQUIRE(cuFuncSetAttribute(launch.func, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   launch.sharedMemBytes));
        REQUIRE(cuGraphKernelNodeSetParams(node, &launch));
    }

    void swap_all(CUgraph graph)
    {
        size_t count;
        REQUIRE(cuGraphGetNodes(graph, nullptr, &count));
        std::vector<CUgraphNode> nodes(count);
        REQUIRE(cuGraphGetNodes(graph, nodes.data(), &count));
        for (CUgraphNode node : nodes) {
            CUgraphNodeType type;
            REQUIRE(cuGraphNodeGetType(node, &type));
            if (type == CU_GRAPH_NODE_TYPE_KERNEL)
                swap(node);
        }
        REQUIRE(cuCtxSynchronize());
    }
};
