// Blocks that are live at the exit: with `ok` the program's globals still lead to them.
#include <dlfcn.h>

#include <cub/util_allocator.cuh>
#include <map>
#include <vector>

#include "scenario.h"

char *workspace;
thread_local char *scratch;

SCENARIO(in_a_global)
{
    workspace = device(100);
    if (bug)
        workspace = nullptr;
}

SCENARIO(by_an_inner_pointer)
{
    workspace = device(4096) + (bug ? 1 << 30 : 256);
}

SCENARIO(in_a_thread_local)
{
    scratch = device(100);
    if (bug)
        scratch = nullptr;
}

std::map<int, std::vector<char *>> *table;

SCENARIO(through_heap_objects)
{
    table = new std::map<int, std::vector<char *>>;
    (*table)[1].push_back(device(100));
    if (bug)
        table = nullptr;
}

char **holder;

SCENARIO(through_a_heap_object_that_was_freed)
{
    holder = (char **)calloc(16, sizeof *holder);
    holder[8] = device(100);
    if (bug)
        free(holder);
}

void *library;

// The loader's records are made of freed memory that still holds the address.
SCENARIO(beside_a_library_handle)
{
    workspace = device(100);
    for (size_t words = 3; words < 200; words++)
        for (auto &freed : std::vector<std::vector<char *>>(8))
            freed.assign(words, workspace);
    EXPECT(library = dlopen("libresolv.so.2", RTLD_NOW));
    if (bug)
        workspace = nullptr;
}

void *dangling[40][4];
char *blocks[8];

// cuwarden makes its own tables of the freed objects, whatever size they need.
SCENARIO(beside_dangling_pointers)
{
    OK(cudaFree(device(100)));
    for (size_t words = 1; words < 40; words++) {
        for (void *&object : dangling[words])
            object = calloc(words, sizeof object);
        for (void *object : dangling[words])
            free(object);
    }
    for (char *&block : blocks)
        block = device(100);
    if (bug)
        memset(blocks, 0, sizeof blocks);
}

SCENARIO(by_cub)
{
    auto *allocator = new cub::CachingDeviceAllocator;
    void *block;
    OK(allocator->DeviceAllocate(&block, 100));
    OK(allocator->DeviceFree(block));
}
