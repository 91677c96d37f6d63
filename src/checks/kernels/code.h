/* The images that a module was loaded from, and the PTX in them. */
#pragma once

#include "ptx/ptx.h"

struct cw_code {
    unsigned references;
    const char *library; /* that loaded it, if that is a known one */
    struct cw_ptx_image *images;
    void **copies; /* beside the images: what is to be freed */
    size_t count;
    struct cw_ptx_module *ptx;
    unsigned target;
    struct cw_ptx_failure failure;
};

/* It takes the loader's lock, so none of cuwarden's may be held. The rest need it to be true. */
bool cw_code_can_be_read(void);
size_t cw_image_size(const void *image);

/* With CW_LOCK_PTX held. `code` may be NULL. */
void cw_code_add_lasting(struct cw_code *code, const void *bytes, size_t size);
void cw_code_add_copy(struct cw_code *code, const void *bytes, size_t size);
void cw_code_add_file(struct cw_code *code, const char *path);
void cw_code_drop(struct cw_code *code);

/* With no lock held. */
void cw_code_release(struct cw_code *code);
/* `target` is the virtual architecture of the running kernel. Twins are never freed. */
const struct cw_ptx_twin *cw_code_make_twin(struct cw_code *code, unsigned target,
                                            const struct cw_ptx_request *request,
                                            struct cw_ptx_failure *failure);
void cw_code_free_twin(const struct cw_ptx_twin *twin);

/* One of NVIDIA's own, whose kernels are not the program's to fix. */
bool cw_library_is_vendors(const char *library);
/* Its kernels talk to other processes, and so order themselves. */
bool cw_library_communicates(const char *library);
