#include "report/origins.h"

#include <stdlib.h>
#include <string.h>

#include "tests/unit.h"

#define SITE "/venv/lib/python3.12/site-packages/"
#define PYTHON "/venv/bin/python3.12"
#define DRIVER "/usr/lib/libcuda.so.580.1"

static int symbols_wanted;

static const struct cw_debuginfo *count_requests(void)
{
    symbols_wanted++;
    return cuwarden_debuginfo();
}

struct example {
    const char *owner, *script, *modules[6];
};

static void check_owner(const struct example *example)
{
    struct cw_module modules[6];
    struct cw_native_frame native[6];
    struct cw_script_frame script[] = {{"inner", example->script, 7},
                                       {"<module>", "/home/train.py", 9}};
    struct cw_stack stack = {0, example->script ? 2 : 0, native, .script = script};
    for (size_t i = 0; example->modules[i]; i = ++stack.native_count) {
        modules[i] = (struct cw_module){.id = i + 1, .path = example->modules[i], .build_id = ""};
        native[i] = (struct cw_native_frame){&modules[i], 100};
    }
    char error[64];
    struct cw_symbols *symbols = cw_symbols_open(
        &(struct cw_symbols_config){.debuginfo = count_requests}, error, sizeof error);
    symbols_wanted = 0;
    const char *owner = cw_symbols_owner(symbols, &stack);
    assert_string_equal(owner ? owner : "user", example->owner);
    assert_int_equal(symbols_wanted, 0);

    struct cw_frames *frames = cw_symbols_frames(symbols, &stack);
    assert_string_equal(frames->owner ? frames->owner : "user", example->owner);
    if (example->script && owner)
        assert_true(frames->site->script && !strncmp(frames->site->file, "/home/", 6));
    free(frames);
    cw_symbols_close(symbols);
}

static void the_innermost_frame_outside_cuda_decides_the_owner(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"user", NULL, {DRIVER, "/opt/libcudart.so.13", "/home/app"}},
        {"user", NULL, {DRIVER, "/opt/libtorch/examples/app"}},
        {"user", NULL, {"/home/python_bench"}},
        {"cuBLAS", NULL, {DRIVER, "/lib/libc.so.6", "/opt/libcublasLt.so.13", "/home/app"}},
        {"NCCL",
         "/home/a.py",
         {SITE "nvidia/nccl/lib/libnccl.so.2", SITE "torch/lib/libtorch_cuda.so", PYTHON}},
        {"PyTorch",
         SITE "torch/nn/linear.py",
         {SITE "nvidia/cu13/lib/libcudart.so.13", SITE "torch/lib/libc10_cuda.so", PYTHON}},
        {"user",
         SITE "torch/_ops.py",
         {"/home/.cache/torch_extensions/ops.so", SITE "torch/lib/libtorch_cpu.so", PYTHON}},
        {"CuPy",
         "/home/a.py",
         {SITE "cupy_backends/cuda/api/runtime.cpython-312.so",
          SITE "cupy/cuda/memory.cpython-312.so", PYTHON}},
        {"user", "/home/a.py", {SITE "cupy_backends/cuda/api/runtime.cpython-312.so", PYTHON}},
        {"Numba",
         SITE "numba/cuda/cudadrv/driver.py",
         {"/lib/libffi.so.8", "/lib/_ctypes.cpython-312.so", PYTHON}},
        {"Numba",
         SITE "numba_cuda/numba/cuda/driver.py",
         {SITE "cuda/bindings/driver.cpython-312.so", PYTHON}},
        {"user",
         "/home/a.py",
         {"/lib/libffi.so.8", "/lib/_ctypes.cpython-312.so", "/lib/libpython3.12.so.1.0"}},
        {"Python", NULL, {"/lib/libffi.so.8", "/lib/_ctypes.cpython-312.so", PYTHON}},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++)
        check_owner(&examples[i]);
}

static enum cw_origin origin_of(const char *function, const char *file, const char *callee)
{
    return cw_frame_origin(&(struct cw_frame){.function = function, .file = file, .module = "/app"},
                           &(struct cw_frame){.function = callee});
}

static void cudas_parts_of_a_program_are_told_from_the_users(void **state)
{
    (void)state;
    assert_int_equal(origin_of("cudaMalloc", NULL, NULL), CW_FROM_CUDA);
    assert_int_equal(origin_of("cudaMemcpy_ptds", NULL, NULL), CW_FROM_CUDA);
    assert_int_equal(origin_of("libcudart_static_da0dce49", NULL, NULL), CW_FROM_CUDA);
    assert_int_equal(origin_of("cudaError cudaMalloc<float>(float**, unsigned long)", NULL, NULL),
                     CW_FROM_CUDA);
    assert_int_equal(
        origin_of("ns::scale(float*)", "a.cu", "__device_stub__ZN2ns5scaleEPf(float*)"),
        CW_FROM_CUDA);

    assert_int_equal(origin_of("cudaMallocChecked(void**)", NULL, NULL), CW_FROM_ELSEWHERE);
    assert_int_equal(origin_of("main", "a.cu", "__device_stub__Z6main_kPf(float*)"),
                     CW_FROM_ELSEWHERE);
    assert_int_equal(origin_of("_start_job", NULL, NULL), CW_FROM_ELSEWHERE);
}

static void a_stem_has_no_return_type_or_arguments(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"Image::Image(int, int)", "Image::Image"},
        {"std::vector<int, A<int> > ns::make<B<int> >(int)", "ns::make"},
        {"Pool<unsigned int>::take()", "Pool<unsigned int>::take"},
        {"(anonymous namespace)::load(char const*)", "(anonymous namespace)::load"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        size_t length;
        const char *stem = cw_function_stem(cases[i][0], &length);
        assert_int_equal(length, strlen(cases[i][1]));
        assert_memory_equal(stem, cases[i][1], length);
    }
}

static void another_build_is_told_from_a_missing_file(void **state)
{
    (void)state;
    bool changed;
    assert_null(cuwarden_debuginfo()->open("/proc/self/exe", "0123abcd", &changed));
    assert_true(changed);
    assert_null(cuwarden_debuginfo()->open("/no/such/file", "0123abcd", &changed));
    assert_false(changed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_frame_outside_cuda_decides_the_owner),
        cmocka_unit_test(cudas_parts_of_a_program_are_told_from_the_users),
        cmocka_unit_test(a_stem_has_no_return_type_or_arguments),
        cmocka_unit_test(another_build_is_told_from_a_missing_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
