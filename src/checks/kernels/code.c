#include "checks/kernels/code.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/findings.h"
#include "process/process.h"
#include "report/spare_stack.h"
#include "report/symbols.h"

enum {
    IMAGE_MAX = 1 << 30
};

static const struct cw_ptx_library *_Atomic ptx;

bool cw_code_can_be_read(void)
{
    static atomic_bool tried;
    if (!tried) {
        void *library = cw_open_beside("libcuwarden-ptx.so");
        ptx = library ? cw_process.shim->lookup(library, "cuwarden_ptx") : NULL;
        dlerror();
        tried = true;
        if (!ptx)
            cw_note(true, "kernels are not checked: libcuwarden-ptx.so could not be loaded");
    }
    return ptx;
}

void cw_code_drop(struct cw_code *code)
{
    if (!code || --code->references)
        return;
    if (code->ptx)
        ptx->close(code->ptx);
    for (size_t i = 0; i < code->count; i++)
        free(code->copies[i]);
    free(code->copies);
    free(code->images);
    free(code);
}

/* Takes over `copy`, which may be NULL. */
static void add_image(struct cw_code *code, const void *bytes, size_t size, void *copy)
{
    void *images =
        code && bytes ? reallocarray(code->images, code->count + 1, sizeof *code->images) : NULL;
    if (images)
        code->images = images;
    void **copies = images ? reallocarray(code->copies, code->count + 1, sizeof *copies) : NULL;
    if (!copies) {
        free(copy);
        return;
    }
    code->copies = copies;
    code->copies[code->count] = copy;
    code->images[code->count++] = (struct cw_ptx_image){bytes, size};
}

/* A copy ends with a NUL, which PTX needs and may lack. */
void cw_code_add_copy(struct cw_code *code, const void *bytes, size_t size)
{
    char *copy = size <= IMAGE_MAX ? calloc(size + 1, 1) : NULL;
    add_image(code, copy ? memcpy(copy, bytes, size) : NULL, size + 1, copy);
}

void cw_code_add_file(struct cw_code *code, const char *path)
{
    struct stat facts;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t size =
        file >= 0 && !fstat(file, &facts) && facts.st_size <= IMAGE_MAX ? (size_t)facts.st_size : 0;
    char *copy = size ? calloc(size + 1, 1) : NULL;
    add_image(code, copy && read(file, copy, size) == (ssize_t)size ? copy : NULL, size + 1, copy);
    if (file >= 0)
        close(file);
}

void cw_code_add_lasting(struct cw_code *code, const void *bytes, size_t size)
{
    add_image(code, bytes, size, NULL);
}

size_t cw_image_size(const void *image)
{
    return ptx->image_size(image);
}

static bool is_among(const char *library, const char *const *names)
{
    while (library && *names && strcmp(library, *names) != 0)
        names++;
    return library && *names;
}

bool cw_library_communicates(const char *library)
{
    return is_among(library, (const char *[]){"NCCL", "NVSHMEM", NULL});
}

bool cw_library_is_vendors(const char *library)
{
    return cw_library_communicates(library) ||
           is_among(library, (const char *[]){"cuBLAS", "cuDNN", "cuFFT", "cuSPARSE", "cuSOLVER",
                                              "cuRAND", "cuTENSOR", "cuDSS", "NPP", "nvJPEG",
                                              "TensorRT", "NVIDIA libraries", NULL});
}

void cw_code_release(struct cw_code *code)
{
    cw_acquire(CW_LOCK_PTX);
    cw_code_drop(code);
    cw_release(CW_LOCK_PTX);
}

struct making {
    struct cw_code *code;
    unsigned target;
    const struct cw_ptx_request *request;
    struct cw_ptx_failure *failure;
    const struct cw_ptx_twin *twin;
};

static void make(void *data)
{
    struct making *making = data;
    struct cw_code *code = making->code;
    if (code->target != making->target) {
        if (code->ptx)
            ptx->close(code->ptx);
        code->target = making->target;
        code->failure = (struct cw_ptx_failure){.problem = CW_PTX_ABSENT};
        code->ptx =
            code->count ? ptx->open(code->images, code->count, code->target, &code->failure) : NULL;
    }
    *making->failure = code->failure;
    if (code->ptx)
        making->twin = ptx->make_twin(code->ptx, making->request, making->failure);
}

const struct cw_ptx_twin *cw_code_make_twin(struct cw_code *code, unsigned target,
                                            const struct cw_ptx_request *request,
                                            struct cw_ptx_failure *failure)
{
    struct making making = {code, target, request, failure, NULL};
    *failure = (struct cw_ptx_failure){.problem = CW_PTX_TOO_LARGE};
    cw_acquire(CW_LOCK_PTX);
    cw_on_spare_stack(make, &making);
    cw_release(CW_LOCK_PTX);
    return making.twin;
}

void cw_code_free_twin(const struct cw_ptx_twin *twin)
{
    ptx->free_twin((struct cw_ptx_twin *)twin);
}
