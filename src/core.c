/* The core's one export, which gives the preloaded library its ways in. */
#include "annotations/cupy.h"
#include "annotations/nvtx.h"
#include "annotations/pytorch.h"
#include "annotations/scopes.h"
#include "hooks/hook.h"
#include "process/exit.h"
#include "process/lifecycle.h"
#include "recording/descriptors.h"
#include "stacks/stacks.h"

static void library_closed(void)
{
    if (cw_process_is_watched())
        cw_stacks_forget_unloaded();
}

const struct cw_core *cuwarden_attach(const struct cw_shim *shim)
{
    static const struct cw_core core = {.hooks = (cw_function *const *const *)cw_hooks,
                                        .owns_descriptor = cw_owns_descriptor,
                                        .list_descriptors = cw_list_descriptors,
                                        .library_closed = library_closed,
                                        .exit_called = cw_exit_called,
                                        .exited = cw_exit_completed,
                                        .exited_abruptly = cw_exit_abruptly,
                                        .scope_begin = cw_scope_begin,
                                        .scope_expect = cw_scope_expect,
                                        .scope_end = cw_scope_end,
                                        .nvtx_attach = cw_nvtx_attach,
                                        .nvtx_attach_extension = cw_nvtx_attach_extension,
                                        .torch_used = cw_pytorch_used,
                                        .torch_refused = cw_pytorch_refused,
                                        .backward_begins = cw_backward_begins,
                                        .backward_ends = cw_backward_ends,
                                        .backward_thread_starts = cw_backward_thread_starts,
                                        .cupy_loads = cw_cupy_loads};
    cw_process_attach(shim);
    return &core;
}
