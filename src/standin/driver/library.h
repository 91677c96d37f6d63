// Device code. A module is a library, and a function a kernel: each pair shares its handles.
#pragma once

#include "standin/declare.h"
#include "standin/driver/driver.h"

struct CUkern_st {
    struct cw_object object;
    CUlibrary library;
    char *name;
    int attributes[CU_FUNC_ATTRIBUTE_MAX];
    UT_hash_handle hh;
};

// What is known of a kernel: no parameters and no body, unless it was declared.
const struct cuwarden_standin_kernel *cw_declaration(CUkernel kernel);
