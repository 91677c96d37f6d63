/* The calling thread's Python frames, read without the GIL and without touching any object. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "model/stack.h"

enum {
    CW_PYTHON_FRAMES_MAX = 128
};

/* Good only while the thread stays inside the call in which it was taken. */
struct cw_python_stack {
    size_t count;
    struct {
        const char *code;
        int64_t offset; /* of the instruction */
    } frames[CW_PYTHON_FRAMES_MAX];
    /* For each frame, a word that also tells its code from any other that has had the address. */
    uint64_t digests[CW_PYTHON_FRAMES_MAX];
};

/* Set once an interpreter of a known version has been found. */
extern atomic_bool cw_python_found;

/* Looks for the interpreter in a module, or with NULL in the global scope. No lock may be held. */
void cw_python_search(const struct cw_module *module);
bool cw_is_python_module(const struct cw_module *module);

/* Takes the innermost `most` frames. */
void cw_python_walk(struct cw_python_stack *stack, size_t most);
/* Returns how many frames it wrote. Their texts last, and equal texts have one address. */
size_t cw_python_name(const struct cw_python_stack *stack, struct cw_script_frame *frames);
