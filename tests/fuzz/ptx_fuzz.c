/* Any bytes as an image: PTX text, a fatbin or a cubin. The seeds' kernel is named k. */
#include <stdlib.h>
#include <string.h>

#include "ptx/ptx.h"

static void check(const struct cw_ptx_twin *twin)
{
    if (!strstr(twin->text, "cuwarden_twin") || !twin->parameter_count)
        abort();
    for (uint32_t i = 0; i < twin->pointer_count; i++) {
        struct cw_ptx_pointer pointer = twin->pointers[i];
        if (pointer.argument + 1 >= twin->parameter_count ||
            pointer.offset + 8 > twin->parameters[pointer.argument].bytes)
            abort();
    }
    for (const struct cw_ptx_site *site = twin->sites; site < twin->sites + twin->site_count;
         site++)
        if (!site->frame_count || !site->frames[site->frame_count - 1].function ||
            (site->origin == CW_FROM_POINTER && site->index >= twin->pointer_count) ||
            (site->origin == CW_FROM_VARIABLE && site->index >= twin->variable_count))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A wrapper holds addresses in the program's own memory, which CUDA has already followed. */
    if (size >= 4 && !memcmp(data, "\xb1\x43\x62\x46", 4))
        return 0;
    struct cw_ptx_failure failure;
    struct cw_ptx_image image = {data, size};
    struct cw_ptx_request request = {.kernel = "k", .finds_poison = true};
    struct cw_ptx_module *module = cuwarden_ptx.open(&image, 1, 90, &failure);
    struct cw_ptx_twin *twin = module ? cuwarden_ptx.make_twin(module, &request, &failure) : NULL;
    cuwarden_ptx.close(module);
    if (!twin == (failure.problem == CW_PTX_OK) || !twin == !*failure.detail)
        abort(); /* there is a reason exactly when there is no twin */
    if (twin)
        check(twin);
    cuwarden_ptx.free_twin(twin);
    return 0;
}
