// What nvcc's start-up code registers: kernels and variables, by their addresses on the host.
// The driver hears of a binary only when something in it is first used.
#include <pthread.h>
#include <uthash.h>
#include <utlist.h>

#include "standin/runtime/runtime.h"

struct binary {
    void *handle; // nvcc's code is given the address of this
    struct cw_image image;
    CUlibrary _Atomic library;
    struct symbol *symbols;
};

struct symbol {
    const void *host;
    struct binary *binary;
    struct cw_image_variable variable; // only the name, for a kernel
    bool is_kernel;
    CUkernel _Atomic kernel;
    struct symbol *next, *next_unplaced;
    UT_hash_handle hh;
};

// Never held across a call to the driver, where hooks may run.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct symbol *symbols, *_Atomic unplaced;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void *zeroed(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        fputs("cuwarden: the stand-in ran out of memory while registering device code\n", stderr);
        abort();
    }
    return memory;
}

EXPORT void **__cudaRegisterFatBinary(UNUSED void *code)
{
    struct binary *binary = zeroed(sizeof *binary);
    binary->image = (struct cw_image){.magic = CW_IMAGE_MAGIC};
    return &binary->handle;
}

EXPORT void __cudaRegisterFatBinaryEnd(UNUSED void **handle)
{
}

EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    struct binary *binary = (struct binary *)handle;
    take_lock();
    struct symbol *waiting = unplaced;
    for (struct symbol *symbol = binary->symbols; symbol && symbols; symbol = symbol->next) {
        HASH_DEL(symbols, symbol);
        if (waiting)
            LL_DELETE2(waiting, symbol, next_unplaced);
    }
    unplaced = waiting;
    drop_lock();
    // If the driver has shut down, it keeps the library, and so the image must stay.
    if (binary->library && DRIVER(cuLibraryUnload)(binary->library))
        return;
    while (binary->symbols) {
        struct symbol *symbol = binary->symbols;
        binary->symbols = symbol->next;
        free(symbol);
    }
    free(binary);
}

static void add(void **handle, const void *host, struct cw_image_variable variable, bool is_kernel)
{
    struct binary *binary = (struct binary *)handle;
    struct symbol *symbol = zeroed(sizeof *symbol);
    *symbol = (struct symbol){
        .host = host, .binary = binary, .variable = variable, .is_kernel = is_kernel};
    take_lock();
    LL_PREPEND(binary->symbols, symbol);
    HASH_ADD_PTR(symbols, host, symbol);
    if (!is_kernel)
        LL_PREPEND(binary->image.variables, &symbol->variable);
    if (variable.managed)
        LL_PREPEND2(unplaced, symbol, next_unplaced);
    drop_lock();
}

EXPORT void __cudaRegisterFunction(void **handle, const char *host, UNUSED char *device,
                                   const char *name)
{
    add(handle, host, (struct cw_image_variable){.name = name}, true);
}

EXPORT void __cudaRegisterVar(void **handle, char *host, UNUSED char *device, const char *name,
                              UNUSED int external, size_t size)
{
    add(handle, host, (struct cw_image_variable){.name = name, .size = size}, false);
}

EXPORT void __cudaRegisterManagedVar(void **handle, void **host, UNUSED char *device,
                                     const char *name, UNUSED int external, size_t size)
{
    add(handle, host, (struct cw_image_variable){.name = name, .size = size, .managed = true},
        false);
}

// These describe things that only device code uses.
EXPORT void __cudaRegisterHostVar(void)
{
}

EXPORT void __cudaRegisterUnifiedTable(void)
{
}

EXPORT char __cudaInitModule(UNUSED void **handle)
{
    return (char)!cw_begin(NEEDS_CONTEXT, false);
}

static int library_of(struct binary *binary, CUlibrary *library)
{
    CUlibrary loaded = binary->library;
    if (!loaded) {
        TRY(DRIVER(cuLibraryLoadData)(library, &binary->image, NULL, NULL, 0, NULL, NULL, 0));
        if (atomic_compare_exchange_strong(&binary->library, &loaded, *library))
            return cudaSuccess;
        DRIVER(cuLibraryUnload)(*library); // another thread was first
    }
    *library = loaded;
    return cudaSuccess;
}

static struct symbol *find(const void *host)
{
    struct symbol *symbol;
    take_lock();
    HASH_FIND_PTR(symbols, &host, symbol);
    drop_lock();
    return symbol;
}

int cw_place_managed_variables(void)
{
    for (struct symbol *symbol = unplaced; symbol; symbol = unplaced) {
        CUlibrary library;
        CUdeviceptr address;
        TRY(library_of(symbol->binary, &library));
        TRY(DRIVER(cuLibraryGetManaged)(&address, NULL, library, symbol->variable.name));
        take_lock();
        if (symbol == unplaced) {
            // From now on the program names the variable by its memory.
            *(void **)symbol->host = (void *)address;
            HASH_DEL(symbols, symbol);
            symbol->host = (void *)address;
            HASH_ADD_PTR(symbols, host, symbol);
            unplaced = symbol->next_unplaced;
        }
        drop_lock();
    }
    return cudaSuccess;
}

int cw_find_symbol(const void *host, CUdeviceptr *address, size_t *size)
{
    CUlibrary library;
    const struct symbol *symbol = find(host);
    REQUIRE_OR(symbol && !symbol->is_kernel, cudaErrorInvalidSymbol);
    TRY(library_of(symbol->binary, &library));
    return DRIVER(cuLibraryGetGlobal)(address, size, library, symbol->variable.name);
}

int cw_find_symbol_range(const void *symbol, size_t offset, size_t size, char **address)
{
    CUdeviceptr base;
    size_t whole;
    TRY(cw_find_symbol(symbol, &base, &whole));
    REQUIRE(offset <= whole && size <= whole - offset);
    *address = (char *)base + offset;
    return cudaSuccess;
}

int cw_find_kernel(const void *function, CUkernel *kernel)
{
    CUlibrary library;
    REQUIRE(kernel);
    REQUIRE_OR(function, cudaErrorInvalidDeviceFunction);
    struct symbol *symbol = find(function);
    // What is not registered may be a kernel's own handle, which the driver will judge.
    *kernel = symbol ? symbol->kernel : (CUkernel)function;
    if (*kernel)
        return cudaSuccess;
    REQUIRE_OR(symbol->is_kernel, cudaErrorInvalidDeviceFunction);
    TRY(library_of(symbol->binary, &library));
    TRY(DRIVER(cuLibraryGetKernel)(kernel, library, symbol->variable.name));
    symbol->kernel = *kernel;
    return cudaSuccess;
}

const void *cw_host_function_of(CUkernel kernel)
{
    const void *host = kernel;
    take_lock();
    for (const struct symbol *symbol = symbols; symbol; symbol = symbol->hh.next)
        if (symbol->kernel == kernel)
            host = symbol->host;
    drop_lock();
    return host;
}
