#include "report/origins.h"

#include <stdio.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <stdatomic.h>
#include <xxhash.h>

#include "model/calls.h"
#include "report/patterns.h"

enum {
    ANSWERS_KEPT = 2048
};

/* Each list is of patterns, separated by spaces. */
static const char cuda_modules[] =
    "^libcuda.so ^libcudart.so ^libcudart-*.so ^libcupti.so ^libcupti-*.so ^libcuwarden*.so "
    "^libc.so ^libpthread.so ^libdl.so ^ld-linux ^libasan.so ^libtsan.so "
    "^libstdc++.so ^libgomp*.so";
static const char driver_modules[] = "^libcuda.so ^libnvidia-*.so";
static const char tool_modules[] = "^liblttng-ust ^liburcu ^libunwind ^libdw ^libelf";
static const char cuda_files[] = "/nvtx3/nvtxDetail/ /cuda_runtime.h$ /cuda_runtime_api.h$ "
                                 "/include/crt/ .cudafe1.stub.c$ /cuwarden/cuwarden.h$";
static const char cuda_functions[] =
    "libcudart_static_ __cuda cudart:: __device_stub_ __wrapper__device_stub_ cudaLaunchKernel "
    "cudaLaunchCooperativeKernel __libc_ __sti____cudaRegisterAll";
static const char binding_modules[] =
    "^libffi*.so ^_ctypes.*so ^_cffi_backend. /cuda/bindings/ /cuda/_cuda/ /cuda/_lib/ "
    "-packages/cuda/c*.so /cupy_backends/cuda/api/ /cupy_backends/cuda/_softlink";
static const char third_party_files[] =
    "^/usr/include/ ^/usr/lib/ ^/lib/ /include/c++/ /include/cccl/ /include/thrust/ /include/cub/ "
    "/include/cuda/ -linux/include/ /cuda/include/ /bin/../include/ "
    "-packages/ /lib/python3 /lib64/python3 ^<frozen /torchinductor_ "
    "^<eval_with_key>";
static const char generated_files[] = "^<string>$ ^<attrs";
static const char third_party_functions[] = "std:: __gnu_cxx:: thrust:: cub:: cuda::";

static const struct {
    const char *name, *paths, *functions;
} owners[] = {
#define CW_OWNER(name, paths, functions) {name, paths, functions},
#include "report/owners.def"
};

static bool any_of(const char *list, bool (*matches)(const char *, const char *), const char *text)
{
    while (text && *list) {
        char pattern[80];
        size_t length = strcspn(list, " ");
        *(char *)mempcpy(pattern, list, length < sizeof pattern ? length : sizeof pattern - 1) =
            '\0';
        if (matches(pattern, text))
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

static bool begins(const char *start, const char *text)
{
    return !strncmp(text, start, strlen(start));
}

/* A * in `start` stands for an inline namespace, such as the one that has CUB's version. */
static bool begins_like(const char *start, const char *text)
{
    size_t length = strcspn(start, "*");
    if (strncmp(text, start, length) != 0)
        return false;
    const char *rest = start + length + (start[length] == '*'),
               *inner = strstr(text + length, "::");
    return begins(rest, text + length) || (inner && begins(rest, inner + 2));
}

/* The same few paths come with every frame of every stack, so answers are kept. Each is one word:
 * a hash of the question, with the answer in its lowest bit. */
static bool path_in(const char *list, const char *path)
{
    static _Atomic uint64_t answers[ANSWERS_KEPT];
    if (!path)
        return false;
    uint64_t question = XXH3_64bits_withSeed(path, strlen(path), (uintptr_t)list);
    _Atomic uint64_t *slot = &answers[question % ANSWERS_KEPT];
    uint64_t answer = atomic_load_explicit(slot, memory_order_relaxed);
    if ((answer | 1) != (question | 1)) {
        answer = (question & ~UINT64_C(1)) | any_of(list, cw_pattern_matches_path, path);
        atomic_store_explicit(slot, answer, memory_order_relaxed);
    }
    return answer & 1;
}

/* Most names are told from every pattern by their first letter. */
static bool function_in(const char *list, const char *function)
{
    size_t length;
    const char *stem = function && *list ? cw_function_stem(function, &length) : NULL;
    for (const char *start = list; stem && *start; start += *start == ' ') {
        if (*start == *stem || *start == '*')
            return any_of(start, begins_like, stem);
        start = strchrnul(start, ' ');
    }
    return false;
}

const char *cw_function_stem(const char *function, size_t *length)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = function, *end = NULL, *at = function;
    for (int depth = 0; *at; at++) {
        if (begins(anonymous, at)) {
            at += sizeof anonymous - 2;
        } else if (*at == '<') {
            end = depth++ ? end : at;
        } else if (*at == '>') {
            depth -= depth > 0;
        } else if (!depth && *at == '(') {
            break;
        } else if (!depth) {
            end = NULL;
            start = *at == ' ' && !begins("operator", start) ? at + 1 : start;
        }
    }
    *length = (size_t)((end ? end : at) - start);
    return start;
}

const char *cw_function_bare_name(const char *function, size_t *length)
{
    const char *stem = cw_function_stem(function, length), *colon = memrchr(stem, ':', *length);
    const char *name = colon ? colon + 1 : stem;
    *length -= (size_t)(name - stem);
    return name;
}

const char *cw_function_lasting_name(const char *function, size_t *length)
{
    static const char lambda[] = "operator()";
    *length = sizeof lambda - 1;
    return strstr(function, lambda) ? lambda : cw_function_bare_name(function, length);
}

static bool is_python(const char *name)
{
    if (begins("libpython", name))
        return true;
    return begins("python", name) && !name[6 + strspn(name + 6, "0123456789.dmt")];
}

enum cw_origin cw_module_origin(const char *path)
{
    if (!path)
        return CW_FROM_ELSEWHERE;
    if (path_in(cuda_modules, cw_file_name(path)))
        return CW_FROM_CUDA;
    if (is_python(cw_file_name(path)))
        return CW_FROM_INTERPRETER;
    return path_in(binding_modules, path) ? CW_FROM_BINDING : CW_FROM_ELSEWHERE;
}

bool cw_module_is_driver(const char *path)
{
    return path_in(driver_modules, path);
}

bool cw_module_is_programs(const char *path)
{
    return cw_module_origin(path) != CW_FROM_CUDA && !path_in(driver_modules, path) &&
           !path_in(tool_modules, path) && !cw_default_owner(&(struct cw_frame){.module = path});
}

static bool is_entry_point(const char *function)
{
    size_t length;
    const char *stem = cw_function_stem(function, &length);
    for (int call = CW_CALL_NONE + 1; begins("cuda", stem) && call < CW_CALL_COUNT; call++) {
        const char *name = cw_call_name(call);
        size_t known = strlen(name);
        if (begins(name, stem) &&
            (known == length || begins("_pt", stem + known) || begins("_v", stem + known)))
            return true;
    }
    return false;
}

/* nvcc gives each kernel a host function of the same name, which only calls the launch stub. */
static bool is_kernel_stand_in(const char *function, const char *callee)
{
    const char *stub = callee ? strstr(callee, "__device_stub_") : NULL;
    if (!stub)
        return false;
    size_t length;
    const char *name = cw_function_bare_name(function, &length);
    int size = (int)length;
    char mangled[256], wrapped[256];
    snprintf(mangled, sizeof mangled, "%d%.*s", size, size, name);
    snprintf(wrapped, sizeof wrapped, "__device_stub_%.*s<", size, name);
    return strstr(stub, mangled) || begins(wrapped, stub);
}

enum cw_origin cw_frame_origin(const struct cw_frame *frame, const struct cw_frame *callee)
{
    const char *function = frame->function;
    if (path_in(cuda_files, frame->file))
        return CW_FROM_CUDA;
    if (function && (!strcmp(function, "_start") || function_in(cuda_functions, function) ||
                     (!frame->file && is_entry_point(function)) ||
                     is_kernel_stand_in(function, callee ? callee->function : NULL)))
        return CW_FROM_CUDA;
    if (function && begins("_PyEval_", function))
        return CW_FROM_INTERPRETER;
    return cw_module_origin(frame->module);
}

const char *cw_default_owner(const struct cw_frame *frame)
{
    const char *path = frame->script ? frame->file : frame->module;
    for (size_t i = 0; i < sizeof owners / sizeof *owners; i++)
        if (path_in(owners[i].paths, path) ||
            (!frame->script && function_in(owners[i].functions, frame->function)))
            return owners[i].name;
    return NULL;
}

bool cw_frame_is_third_party(const struct cw_frame *frame)
{
    return path_in(third_party_files, frame->file) || path_in(third_party_files, frame->module) ||
           (!frame->script && function_in(third_party_functions, frame->function));
}

static struct cw_frame frame_of(const json_t *frame)
{
    return (struct cw_frame){.function = cw_text_at(frame, "function"),
                             .file = cw_text_at(frame, "file"),
                             .module = cw_text_at(frame, "module")};
}

bool cw_frame_json_is_foreign(const json_t *frame)
{
    struct cw_frame known = frame_of(frame);
    return json_object_get(frame, "library") || cw_frame_is_third_party(&known);
}

/* The file alone does not tell, since `python -c` and exec also give <string>. */
bool cw_frame_is_generated(const struct cw_frame *frame)
{
    return path_in(generated_files, frame->file) &&
           cw_pattern_matches("__init__$", frame->function);
}

const json_t *cw_first_own_frame(const json_t *holder)
{
    const json_t *site = json_object_get(holder, "site");
    CW_EACH (frame, json_object_get(holder, "stack")) {
        struct cw_frame known = frame_of(frame);
        if (json_equal(frame, site))
            break;
        if (cw_frame_is_generated(&known))
            return frame;
    }
    return site;
}
