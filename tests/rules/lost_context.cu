// A kernel's fault kills the context. The failures and leaks that follow are not reported.
#include "../../src/standin/declare.h"
#include "cases.h"

extern "C" __global__ void poke(int *target)
{
    *target = 1;
}

static int poke_body(void **arguments, cuwarden_standin_view *view)
{
    return view(*(void **)arguments[0]) ? 0 : cudaErrorIllegalAddress;
}

ERROR(kernel_given_a_wild_pointer, "kernel-fault", "cudaErrorIllegalAddress|context is lost")
{
    static const cuwarden_standin_kernel declaration = {"poke", 1, {{0, 8}}, poke_body};
    if (cuwarden_standin_declare_kernel)
        cuwarden_standin_declare_kernel(&declaration);
    Device d(KiB);
    Pinned h(KiB);
    poke<<<1, 1>>>(bug ? (int *)16 : (int *)d.p);
    AT(cudaMemcpy(h, d, KiB, D2H));
    Device later(KiB);
    DO(cuMemsetD8(later.address(), 0, KiB));
}
