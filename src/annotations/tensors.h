/* A framework's tensors, as pieces of its cache's segments. No lock may be held. */
#pragma once

#include "model/op.h"

struct cw_tensor {
    enum cw_call framework;
    enum cw_memory kind;
    uint64_t address, bytes;
    uint64_t rounded; /* what the cache set aside for it */
    uint64_t stream;  /* 0 if it is not known */
    int device;
};

/* The other functions may be called only while this holds. */
bool cw_tensors_are_followed(void);

void cw_tensor_made(const struct cw_tensor *tensor);
/* Before the cache can hand the address out again. */
void cw_tensor_dropped(enum cw_call framework, enum cw_memory kind, uint64_t address);
/* The cache has no room for it, and is about to raise its error. */
void cw_tensor_refused(const struct cw_tensor *tensor);
