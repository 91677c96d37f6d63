// Kernels that a test declares.
#include "standin/declare.h"
#include "tests/standin/expect.h"

// poke(char *target, int value)
static int poke(void **arguments, cuwarden_standin_view *view)
{
    char *target = view(*(void **)arguments[0]);
    if (!target)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    *target = (char)*(int *)arguments[1];
    return 0;
}

static CUfunction function_named(const char *name)
{
    CUmodule module;
    CUfunction function;
    OK(cudaFree(NULL));
    OK(cuModuleLoadData(&module, "any code"));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

static CUresult launch(const char *name, void *target, int value, CUstream stream)
{
    return cuLaunchKernel(function_named(name), 1, 1, 1, 1, 1, 1, 0, stream,
                          (void *[]){&target, &value}, NULL);
}

static int byte_at(const void *address)
{
    char byte;
    OK(cudaMemcpy(&byte, address, 1, cudaMemcpyDeviceToHost));
    return byte;
}

static void only_a_declared_kernel_has_parameters_and_runs(void **state)
{
    (void)state;
    size_t offset, size;
    void *block;
    OK(cuFuncGetParamInfo(function_named("poke"), 1, &offset, &size));
    assert_int_equal(offset, 8);
    assert_int_equal(size, 4);
    assert_int_equal(cuFuncGetParamInfo(function_named("poke"), 2, &offset, &size), 1);
    assert_int_equal(cuFuncGetParamInfo(function_named("other"), 0, &offset, &size), 1);
    OK(cudaMalloc(&block, 1));
    OK(launch("poke", block, 5, NULL));
    OK(launch("other", block, 6, NULL));
    assert_int_equal(byte_at(block), 5);
}

static void a_graph_keeps_the_arguments(void **state)
{
    (void)state;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    void *block;
    OK(cudaMalloc(&block, 1));
    OK(cudaMemset(block, 0, 1));
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(launch("poke", block, 7, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphDestroy(graph));
    assert_int_equal(byte_at(block), 0);
    OK(cudaGraphLaunch(exec, stream));
    assert_int_equal(byte_at(block), 7);
}

static void a_fault_lasts_until_the_reset(void **state)
{
    (void)state;
    char *block;
    OK(cudaMalloc((void **)&block, 1));
    OK(launch("poke", block + 1, 1, NULL)); // a small overrun goes unnoticed, as on a GPU
    OK(cudaDeviceSynchronize());
    OK(launch("poke", NULL, 1, NULL));
    assert_int_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
    assert_int_equal(cudaFree(block), cudaErrorIllegalAddress);
    OK(cudaDeviceReset());
    OK(cudaDeviceSynchronize());
}

static int declare(void **state)
{
    (void)state;
    return cuwarden_standin_declare_kernel(
        &(struct cuwarden_standin_kernel){"poke", 2, {{0, 8}, {8, 4}}, poke});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_declared_kernel_has_parameters_and_runs),
        cmocka_unit_test(a_graph_keeps_the_arguments),
        cmocka_unit_test(a_fault_lasts_until_the_reset),
    };
    return cmocka_run_group_tests(tests, declare, NULL);
}
