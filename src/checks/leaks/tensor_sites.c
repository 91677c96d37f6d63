#include "checks/leaks/tensor_sites.h"

#include <string.h>

#include "process/process.h"
#include "report/origins.h"
#include "stacks/stacks.h"

static bool is_foreign(const struct cw_script_frame *frame)
{
    struct cw_frame known = {.function = frame->function, .file = frame->file, .script = true};
    return cw_frame_is_third_party(&known) || cw_frame_is_generated(&known);
}

static bool is_module_call(const struct cw_script_frame *frame)
{
    return strstr(frame->file, "torch/nn/modules/module.py") &&
           strstr(frame->function, "_call_impl");
}

/* Building, moving and loading a model make many tensors at one place, once. */
static bool sets_up(const struct cw_script_frame *frame)
{
    return strstr(frame->function, "from_pretrained") || strstr(frame->file, "/safetensors/") ||
           strstr(frame->file, "torch/serialization.py") ||
           (strstr(frame->file, "torch/nn/") &&
            (strstr(frame->function, "__init__") || strstr(frame->function, "__deepcopy__"))) ||
           (strstr(frame->file, "torch/nn/modules/") && strstr(frame->function, "_apply"));
}

bool cw_stack_manages_graphs(uint32_t id)
{
    const struct cw_stack *stack = cw_stack_get(id);
    for (size_t i = 0; stack && i < stack->script_count; i++) {
        if (strstr(stack->script[i].file, "torch/_inductor/cudagraph_trees.py"))
            return true;
    }
    return false;
}

void cw_tensor_site_learn(struct cw_site *site)
{
    const struct cw_stack *stack = cw_stack_get(site->holding.stack);
    size_t count = stack ? stack->script_count : 0, line = count, call = count;
    bool in_model = false, setting_up = false;
    for (size_t i = 0; i < count; i++) {
        const struct cw_script_frame *frame = &stack->script[i];
        setting_up |= sets_up(frame);
        if (is_module_call(frame)) {
            in_model = true;
        } else if (!is_foreign(frame)) {
            line = line < count ? line : i;
            call = in_model ? i : call;
            in_model = false;
        }
    }
    uint32_t line_id = line < count ? cw_stack_of_script(stack->script + line, 1) : 0;
    uint32_t call_id = call < count ? cw_stack_of_script(stack->script + call, count - call) : 0;
    bool in_graph_pool = cw_stack_manages_graphs(site->holding.stack);
    cw_lock();
    site->line = line_id;
    site->model_call = call_id;
    site->sets_up = setting_up;
    site->in_graph_pool = in_graph_pool;
    cw_unlock();
}
