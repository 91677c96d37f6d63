// Tensors in old memory, with a played twin and a likeness of PyTorch's cache.
#include "played.h"

#include <dlfcn.h>

struct Tensor {
    int *data;
    static void *function(const char *name)
    {
        static void *c10 = dlopen(getenv("LIKE_C10"), RTLD_NOW),
                    *cache = dlopen(getenv("LIKE_C10_CUDA"), RTLD_NOW);
        EXPECT(c10 && cache);
        return dlsym(cache, name);
    }
    Tensor() : data(((int *(*)(size_t, bool))function("make_tensor"))(4 * THREADS, false))
    {
    }
    Tensor(const Tensor &) = delete;
    ~Tensor()
    {
        ((void (*)(void *))function("drop_tensor"))(data);
    }
};

// The kernel adds to its argument, and the next tensor gets memory that has been written.
static void prepare()
{
    replace_the_store("red.global.add.u32 [%rd7], 1");
    finds_poison = true;
    Tensor earlier;
    OK(cudaMemset(earlier.data, 5, 4 * THREADS));
}

SCENARIO(sum_in_an_old_tensor)
{
    prepare();
    Tensor sum;
    launch_without_ptx(bug ? 0 : (long)sum.data);
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_without_a_fill)
{
    prepare();
    Tensor sum;
    if (!bug)
        OK(cudaMemsetAsync(sum.data, 0, 4 * THREADS));
    poke(sum.data, 0, 1);
}

// A kernel can write a tensor whose address it finds in an upload.
SCENARIO(old_tensor_in_a_table)
{
    prepare();
    Array<int *> table(1);
    Tensor sum;
    if (!bug)
        OK(cudaMemcpy(table, &sum.data, sizeof sum.data, H2D));
    launch_without_ptx((long)table.data);
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_with_a_value)
{
    prepare();
    Tensor sum;
    if (!bug)
        OK(cuStreamWriteValue32(nullptr, (CUdeviceptr)sum.data, 0, 0));
    active_threads = 1;
    poke(sum.data, 0, 1);
}

// The first launch gets the tensor where its twin has no pointer.
SCENARIO(old_tensor_passed_on)
{
    prepare();
    Tensor sum;
    active_threads = 0;
    poke(nullptr, bug ? 0 : (long)sum.data, 1);
    OK(cudaDeviceSynchronize());
    active_threads = THREADS;
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_beside_a_graph)
{
    prepare();
    Array<int> other(1);
    Stream stream;
    Graph graph(stream, [&] { OK(cudaMemsetAsync(other, 0, 4, stream)); });
    Tensor sum;
    if (!bug)
        graph.run(stream);
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_for_a_network_card)
{
    prepare();
    Tensor sum;
    unsigned on = !bug;
    OK(cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, (CUdeviceptr)sum.data));
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_of_another_process)
{
    prepare();
    Tensor sum;
    cudaIpcMemHandle_t handle;
    if (!bug)
        OK(cudaIpcGetMemHandle(&handle, sum.data));
    poke(sum.data, 0, 1);
}

SCENARIO(old_tensor_as_a_placeholder)
{
    prepare();
    Tensor sum;
    active_threads = bug ? THREADS : 0;
    poke(sum.data, 0, 1);
}

// The pattern shows in the first round, and the later ones add nothing to that.
SCENARIO(new_tensor_then_old_ones)
{
    replace_the_store("red.global.add.u32 [%rd7], 1");
    finds_poison = true;
    for (int round = 0; round < 3; round++) {
        Tensor sum;
        if (!bug)
            OK(cudaMemset(sum.data, 0, 4 * THREADS));
        poke(sum.data, 0, 1);
    }
}
