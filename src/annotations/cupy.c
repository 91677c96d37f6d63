/* CuPy's pools call the memory hooks of the current thread. They ask for those through two C
 * functions of the module memory_hook, which Cython passes on in capsules. Under --tensors the
 * capsules get functions that add cuwarden's hook, on every thread. All of this has the GIL. */
#include "annotations/cupy.h"

#include <dlfcn.h>
#include <string.h>

#include "annotations/tensors.h"
#include "process/process.h"

/* These are of Python's stable ABI, so no one version's headers are needed. */
typedef struct object object;

struct method {
    const char *name;
    object *(*call)(object *self, object *arguments, object *keywords);
    int flags;
    const char *doc;
};

enum {
    WITH_KEYWORDS = 3
};

#define PYTHON_FUNCTIONS(X)                                          \
    X(object *, PyImport_ImportModule, (const char *))               \
    X(object *, PyObject_GetAttrString, (object *, const char *))    \
    X(object *, PyModule_New, (const char *))                        \
    X(int, PyModule_AddFunctions, (object *, struct method *))       \
    X(object *, PyDict_New, (void))                                  \
    X(object *, PyDict_GetItemString, (object *, const char *))      \
    X(int, PyDict_SetItemString, (object *, const char *, object *)) \
    X(int, PyDict_Update, (object *, object *))                      \
    X(const char *, PyCapsule_GetName, (object *))                   \
    X(void *, PyCapsule_GetPointer, (object *, const char *))        \
    X(int, PyCapsule_SetPointer, (object *, void *))                 \
    X(uint64_t, PyLong_AsUnsignedLongLongMask, (object *))           \
    X(object *, Py_BuildValue, (const char *, ...))                  \
    X(void, Py_IncRef, (object *))                                   \
    X(void, Py_DecRef, (object *))                                   \
    X(void, PyErr_Clear, (void))

static struct {
#define CW_FUNCTION(result, name, parameters) \
    result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    PYTHON_FUNCTIONS(CW_FUNCTION)
#undef CW_FUNCTION
} python;

static struct {
    int (*has_hooks)(int skip_dispatch);
    object *(*hooks)(int skip_dispatch);
    uint64_t (*current_stream)(void);
    object *own_hooks; /* a dict of one */
} cupy;

static uint64_t number(object *keywords, const char *name)
{
    object *value = keywords ? python.PyDict_GetItemString(keywords, name) : NULL;
    return value ? python.PyLong_AsUnsignedLongLongMask(value) : 0;
}

static object *ignore(object *self, object *arguments, object *keywords)
{
    (void)self, (void)arguments, (void)keywords;
    return python.Py_BuildValue("");
}

static object *after_malloc(object *self, object *arguments, object *keywords)
{
    uint64_t bytes = number(keywords, "size");
    if (bytes && cw_tensors_are_followed()) {
        uint64_t stream = cupy.current_stream();
        struct cw_tensor tensor = {.framework = CW_CALL_CuPy,
                                   .kind = CW_MEMORY_TENSOR,
                                   .address = number(keywords, "mem_ptr"),
                                   .bytes = bytes,
                                   .rounded = number(keywords, "mem_size"),
                                   .stream = stream ? stream : CW_STREAM_LEGACY,
                                   .device = (int)number(keywords, "device_id")};
        (tensor.address ? cw_tensor_made : cw_tensor_refused)(&tensor);
    }
    return ignore(self, arguments, keywords);
}

static object *before_free(object *self, object *arguments, object *keywords)
{
    if (cw_tensors_are_followed())
        cw_tensor_dropped(CW_CALL_CuPy, CW_MEMORY_TENSOR, number(keywords, "mem_ptr"));
    return ignore(self, arguments, keywords);
}

static int has_hooks(int skip_dispatch)
{
    (void)skip_dispatch;
    return 1;
}

static object *all_hooks(int skip_dispatch)
{
    int has_others = cupy.has_hooks(skip_dispatch);
    if (!has_others) {
        python.Py_IncRef(cupy.own_hooks);
        return cupy.own_hooks;
    }
    object *others = has_others > 0 ? cupy.hooks(skip_dispatch) : NULL;
    object *all = others ? python.PyDict_New() : NULL;
    if (all && (python.PyDict_Update(all, cupy.own_hooks) || python.PyDict_Update(all, others))) {
        python.Py_DecRef(all);
        all = NULL;
    }
    python.Py_DecRef(others);
    return all;
}

/* A capsule's name is its function's C type. NULL unless that is `type`. */
static object *capsule_of(const char *module_name, const char *function, const char *type)
{
    object *module = python.PyImport_ImportModule(module_name);
    object *table = module ? python.PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    object *capsule = table ? python.PyDict_GetItemString(table, function) : NULL;
    const char *name = capsule ? python.PyCapsule_GetName(capsule) : NULL;
    python.PyErr_Clear();
    python.Py_DecRef(table);
    python.Py_DecRef(module);
    return name && !strcmp(name, type) ? capsule : NULL;
}

static void *function_in(object *capsule)
{
    return python.PyCapsule_GetPointer(capsule, python.PyCapsule_GetName(capsule));
}

static bool make_own_hooks(void)
{
    static struct method methods[] = {{"alloc_preprocess", ignore, WITH_KEYWORDS, NULL},
                                      {"alloc_postprocess", ignore, WITH_KEYWORDS, NULL},
                                      {"malloc_preprocess", ignore, WITH_KEYWORDS, NULL},
                                      {"malloc_postprocess", after_malloc, WITH_KEYWORDS, NULL},
                                      {"free_preprocess", before_free, WITH_KEYWORDS, NULL},
                                      {"free_postprocess", ignore, WITH_KEYWORDS, NULL},
                                      {0}};
    object *hook = python.PyModule_New("cuwarden");
    bool made = hook && !python.PyModule_AddFunctions(hook, methods) &&
                (cupy.own_hooks = python.PyDict_New()) &&
                !python.PyDict_SetItemString(cupy.own_hooks, "cuwarden", hook);
    python.PyErr_Clear();
    python.Py_DecRef(hook);
    return made;
}

static bool find_python(void)
{
    bool found = true;
#define CW_FUNCTION(result, name, parameters) \
    found &= (python.name = cw_process.shim->lookup(RTLD_DEFAULT, #name)) != NULL;
    PYTHON_FUNCTIONS(CW_FUNCTION)
#undef CW_FUNCTION
    dlerror();
    return found;
}

/* If this fails, the caches' checker says at the end that CuPy's arrays were not seen. */
void cw_cupy_loads(void)
{
    static const char hooks_module[] = "cupy.cuda.memory_hook";
    if (!cw_process.options.tensors || cupy.own_hooks || !find_python())
        return;
    object *asks = capsule_of(hooks_module, "_has_memory_hooks", "int (int __pyx_skip_dispatch)");
    object *gets =
        capsule_of(hooks_module, "get_memory_hooks", "PyObject *(int __pyx_skip_dispatch)");
    object *stream =
        capsule_of("cupy_backends.cuda.stream", "get_current_stream_ptr", "intptr_t (void)");
    if (!asks || !gets || !stream || !make_own_hooks())
        return;
    cupy.has_hooks = function_in(asks);
    cupy.hooks = function_in(gets);
    cupy.current_stream = function_in(stream);
    python.PyCapsule_SetPointer(asks, (void *)has_hooks);
    python.PyCapsule_SetPointer(gets, (void *)all_hooks);
}
