/* The device cache reports each tensor's address and rounded size. The exact size, and everything
 * about the pinned cache, come from wrapping c10::Allocator::allocate. */
#include "annotations/pytorch.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "annotations/tensors.h"
#include "process/findings.h"
#include "process/process.h"
#include "stacks/modules.h"
#include "stacks/stacks.h"

enum {
    NEWEST_MINOR = 14, /* of PyTorch 2, whose layout is confirmed from 2.1 on */
    TORCH_CUDA = 1,
    DEVICES_MAX = 128,
    /* In a vtable: two words come before the slots, and the destructor takes two of those. */
    VTABLE_HEAD = 2,
    ALLOCATE_SLOT = 2,
    SLOTS_MAX = 256,
    WORKSPACE_FRAMES = 16
};

/* The start of a c10::DataPtr, which is returned through a hidden first argument. */
struct data_ptr {
    void *data;
    void (*deleter)(void *context);
    void *context;
};

typedef struct data_ptr *allocate_function(struct data_ptr *result, void *allocator, size_t bytes);

/* A c10::cuda::CUDAStream. */
struct torch_stream {
    int8_t type, device;
    int64_t id;
};

static struct {
    allocate_function *allocate, *allocate_pinned;
    _Atomic(void (*)(void *)) delete_pinned;
    struct torch_stream (*current_stream)(int8_t device);
    uint64_t (*handle_of)(const struct torch_stream *stream);
} torch;

/* Each is changed under the lock of that device's cache. */
static struct count {
    int64_t live;
    _Atomic int64_t most;
} counts[DEVICES_MAX];
static atomic_bool has_reported;

static struct data_ptr *allocate(struct data_ptr *result, void *allocator, size_t bytes)
{
    cw_thread.requested_bytes = bytes;
    result = torch.allocate(result, allocator, bytes);
    cw_thread.requested_bytes = 0;
    return result;
}

/* A pinned tensor's deleter is given the cache's own record, and not the address. */
struct pinned {
    void *context;
    uint64_t address;
    UT_hash_handle hh;
};

static struct pinned *pinned_tensors; /* under the model's lock */

static void delete_pinned(void *context)
{
    struct pinned *pinned = NULL;
    if (cw_tensors_are_followed()) {
        cw_lock();
        HASH_FIND_PTR(pinned_tensors, &context, pinned);
        if (pinned)
            HASH_DEL(pinned_tensors, pinned);
        cw_unlock();
    }
    if (pinned)
        cw_tensor_dropped(CW_CALL_PyTorch, CW_MEMORY_PINNED_TENSOR, pinned->address);
    free(pinned);
    torch.delete_pinned(context);
}

/* Unlike the device cache, the pinned one never looks at a tensor's deleter. */
static struct data_ptr *allocate_pinned(struct data_ptr *result, void *allocator, size_t bytes)
{
    result = torch.allocate_pinned(result, allocator, bytes);
    if (!bytes || !result->context || !cw_tensors_are_followed())
        return result;
    if (!torch.delete_pinned)
        torch.delete_pinned = result->deleter;
    struct pinned *pinned = result->deleter == torch.delete_pinned ? malloc(sizeof *pinned) : NULL;
    if (!pinned)
        return result;
    *pinned = (struct pinned){.context = result->context, .address = (uint64_t)result->data};
    result->deleter = delete_pinned;
    cw_lock();
    HASH_ADD_PTR(pinned_tensors, context, pinned);
    cw_unlock();
    cw_tensor_made(&(struct cw_tensor){CW_CALL_PyTorch, CW_MEMORY_PINNED_TENSOR,
                                       (uint64_t)result->data, bytes, bytes, 0, CW_NO_DEVICE});
    return result;
}

/* Gives the object a copy of its vtable, so that no page's protection need change. Returns false,
 * having changed nothing, unless the name of its class has `name` in it. */
static bool wrap(void *object, const char *name, allocate_function *wrapper,
                 allocate_function **real)
{
    void **slots = object ? *(void ***)object : NULL;
    const char *const *type_info = slots ? slots[-1] : NULL;
    if (!type_info || !strstr(type_info[1], name))
        return false;
    size_t count = 0;
    /* Its length is written nowhere, so whatever could be a slot is copied. */
    while (count < SLOTS_MAX && (!slots[count] || cw_module_at((uint64_t)slots[count])))
        count++;
    size_t size = (VTABLE_HEAD + count) * sizeof *slots;
    void **copy = count > ALLOCATE_SLOT ? malloc(size) : NULL;
    if (!copy)
        return false;
    memcpy(copy, slots - VTABLE_HEAD, size);
    *real = (allocate_function *)slots[ALLOCATE_SLOT];
    copy[VTABLE_HEAD + ALLOCATE_SLOT] = (void *)wrapper;
    atomic_store((_Atomic(void **) *)object, copy + VTABLE_HEAD);
    return true;
}

static void *find(const char *library, const char *symbol)
{
    /* The handle is never closed, since the library's functions are kept. */
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? cw_process.shim->lookup(handle, symbol) : NULL;
}

/* Releases before 2.7 do not tell their number, and all have the layout. */
static bool is_confirmed(void)
{
    uint64_t (*version)(void) = find("libtorch_cpu.so", "aoti_torch_abi_version");
    unsigned major = version ? version() >> 56 : 0, minor = version ? version() >> 48 & 0xff : 0;
    if (major < 2 || (major == 2 && minor <= NEWEST_MINOR))
        return true;
    cw_note(false,
            "PyTorch %u.%u is newer than cuwarden knows, so tensors have their rounded sizes and "
            "no stream, and pinned ones are not followed",
            major, minor);
    return false;
}

static void *pinned_allocator(void)
{
    void *(*by_type)(int8_t) =
        find("libtorch_cpu.so", "_ZN2at16getHostAllocatorEN3c1010DeviceTypeE");
    void *(*older)(void) = find("libtorch_cuda.so", "_ZN2at4cuda23getCachingHostAllocatorEv");
    return by_type ? by_type(TORCH_CUDA) : older ? older() : NULL;
}

static void adopt(void *allocator)
{
    static const char library[] = "libc10_cuda.so";
    torch.current_stream = find(library, "_ZN3c104cuda20getCurrentCUDAStreamEa");
    torch.handle_of = find(library, "_ZNK3c104cuda10CUDAStream6streamEv");
    if (!torch.current_stream || !torch.handle_of ||
        !wrap(allocator, "NativeCachingAllocator", allocate, &torch.allocate))
        cw_note(false, "PyTorch does not use the cache that cuwarden knows, so tensors are seen "
                       "only as that allocator reports them or takes them from CUDA");
    void *pinned = pinned_allocator();
    if (pinned && !wrap(pinned, "HostAllocator", allocate_pinned, &torch.allocate_pinned))
        cw_note(false, "PyTorch's pinned cache is not the one that cuwarden knows, so pinned "
                       "tensors are not followed");
}

static void search(bool is_there)
{
    static atomic_bool claimed;
    if (!cw_process.options.tensors)
        return;
    /* A program that is linked with the library has its own copy of the variable. */
    static const char variable[] = "_ZN3c104cuda20CUDACachingAllocator9allocatorE";
    void **allocator = cw_process.shim->lookup(RTLD_DEFAULT, variable);
    if (!allocator)
        allocator = find("libc10_cuda.so", variable);
    if ((is_there || (allocator && *allocator)) && !atomic_exchange(&claimed, true) &&
        is_confirmed())
        adopt(allocator ? *allocator : NULL);
    dlerror();
}

void cw_pytorch_search(void)
{
    search(false);
}

/* What does not come through `allocate`, such as a library's scratch memory, has no known stream.
 */
static struct cw_tensor take_request(uint64_t address, uint64_t rounded, int device)
{
    struct cw_tensor tensor = {CW_CALL_PyTorch, CW_MEMORY_TENSOR, address, rounded, rounded, 0,
                               device};
    if (cw_thread.requested_bytes && cw_thread.requested_bytes <= rounded) {
        struct torch_stream stream = torch.current_stream((int8_t)device);
        uint64_t handle = torch.handle_of(&stream);
        tensor.stream = handle ? handle : CW_STREAM_LEGACY;
        tensor.bytes = cw_thread.requested_bytes;
    }
    cw_thread.requested_bytes = 0;
    return tensor;
}

void cw_pytorch_used(uint64_t address, int64_t bytes, int device)
{
    struct count *count = &counts[(unsigned)device % DEVICES_MAX];
    count->live += bytes < 0 ? -1 : 1;
    if (count->live > count->most)
        count->most = count->live;
    if (!has_reported && cw_process.watching && !cw_is_reentered()) {
        int saved_errno = errno;
        has_reported = true;
        search(true); /* it may have been loaded after CUDA started */
        errno = saved_errno;
    }
    if (!bytes || !cw_tensors_are_followed())
        return;
    if (bytes < 0) {
        cw_tensor_dropped(CW_CALL_PyTorch, CW_MEMORY_TENSOR, address);
    } else {
        struct cw_tensor tensor = take_request(address, (uint64_t)bytes, device);
        cw_tensor_made(&tensor);
    }
}

void cw_pytorch_refused(uint64_t bytes, int device)
{
    if (!cw_tensors_are_followed())
        return;
    struct cw_tensor tensor = take_request(0, bytes, device);
    cw_tensor_refused(&tensor);
}

uint64_t cw_pytorch_most_tensors(void)
{
    uint64_t sum = 0;
    for (int device = 0; device < DEVICES_MAX; device++)
        sum += (uint64_t)counts[device].most;
    return sum;
}

bool cw_pytorch_keeps(uint32_t id)
{
    const struct cw_stack *stack = cw_stack_get(id);
    for (size_t i = 0; stack && i < stack->native_count && i < WORKSPACE_FRAMES; i++) {
        Dl_info info;
        if (dladdr((void *)(stack->native[i].address - 1), &info) && info.dli_sname &&
            !strncmp(info.dli_sname, "_ZN2at4cuda", strlen("_ZN2at4cuda")) &&
            (strstr(info.dli_sname, "BlasHandle") || strstr(info.dli_sname, "Workspace")))
            return true;
    }
    return false;
}
