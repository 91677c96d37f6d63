// Symbols and kernels.
#include "graph.h"

__constant__ int table[100];
__device__ double state[8];
__managed__ int counter;

__global__ void idle()
{
}

ERROR(symbol_read_too_far, "out-of-bounds", "reads 8 bytes past the end of its source symbol|state")
{
    Stream s;
    AT(cudaMemcpyFromSymbolAsync(host, state, 16, bug ? 56 : 48, D2H, s));
}

ERROR(symbol_sized_in_the_wrong_type, "out-of-bounds", "400 bytes past|exactly 2 times|table")
{
    AT(cudaMemcpyToSymbol(table, host, 100 * (bug ? sizeof(double) : sizeof(int))));
}

ERROR(symbol_filled_through_its_address, "out-of-bounds", "1 byte past|symbol")
{
    void *address;
    DO(cudaGetSymbolAddress(&address, state));
    AT(cudaMemset(address, 0, bug ? 65 : 64));
}

ERROR(block_smaller_than_the_symbol, "out-of-bounds", "300 bytes past the end of its destination")
{
    Device d(bug ? 100 : 400);
    AT(cudaMemcpyFromSymbol(d, table, 400, 0, D2D));
}

ERROR(symbol_node_too_long, "out-of-bounds", "4 bytes past")
{
    Graph g;
    cudaGraphNode_t node;
    AT(cudaGraphAddMemcpyNodeToSymbol(&node, g.graph, nullptr, 0, table, host, 400, 4 * bug, H2D));
}

ERROR(symbol_named_by_a_string, "invalid-symbol", "not its name")
{
    AT(cudaMemcpyToSymbol(bug ? (const void *)"table" : (const void *)table, host, 400));
}

ERROR(host_variable_looked_up, "invalid-symbol", "no __device__")
{
    size_t bytes;
    AT(cudaGetSymbolSize(&bytes, bug ? (const void *)host : (const void *)table));
}

ERROR(negative_symbol_offset, "size-overflow", "-4")
{
    AT(cudaMemcpyToSymbol(table, host, 8, bug ? -4 : 4));
}

ERROR(symbol_said_to_be_on_the_host, "wrong-direction", "symbols are on the device")
{
    AT(cudaMemcpyFromSymbol(host, table, 400, 0, bug ? H2D : D2H));
}

ERROR(symbol_name_as_a_pointer, "wrong-direction", "cudaGetSymbolAddress")
{
    void *address;
    DO(cudaGetSymbolAddress(&address, state));
    AT(cudaMemcpy(bug ? (void *)state : address, host, 64, H2D));
}

ERROR(symbol_freed, "invalid-free", "symbol, which is not the program's to free")
{
    void *address;
    DO(cudaGetSymbolAddress(&address, state));
    AT(cudaFree(bug ? address : nullptr));
}

ERROR(symbol_written_by_two_streams, "stream-race", "cudaMemcpyToSymbolAsync")
{
    Pinned h(400);
    Stream a, b;
    DO(cudaMemcpyToSymbolAsync(table, h, 200, 0, H2D, a));
    AT(cudaMemcpyToSymbolAsync(table, h, 200, bug ? 196 : 200, H2D, b));
}

QUIET(managed_variable_on_either_side)
{
    Device d(4);
    DO(cudaMemcpy(d, &counter, 4, H2D));
    DO(cudaMemcpy(&counter, d, 4, D2D));
    DO(cudaMemset(&counter, 0, 4));
    DO(cudaMemcpyFromSymbol(host, counter, 4));
}

WARNING(kernels_could_order_the_two, "stream-race", "cannot be seen")
{
    Device d(KiB);
    Stream a, b;
    DO(cudaMemsetAsync(d, 0, KiB, a));
    idle<<<1, 1, 0, a>>>();
    if (!bug)
        order(a, b);
    idle<<<1, 1, 0, b>>>();
    AT(cudaMemsetAsync(d, 1, KiB, b));
}

ERROR(kernels_long_finished, "stream-race", "")
{
    Device d(KiB);
    Stream a, b;
    idle<<<1, 1, 0, a>>>();
    idle<<<1, 1, 0, b>>>();
    DO(cudaDeviceSynchronize());
    DO(cudaMemsetAsync(d, 0, KiB, a));
    AT(cudaMemsetAsync(d, 1, KiB, bug ? b : a));
}
