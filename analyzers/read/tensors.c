#include "analyzers/read/tensors.h"

bool cw_next_tensor_change(struct cw_tensor_changes *changes)
{
    const struct cw_trace_event *all = changes->all;
    const struct cw_event_lists *lists = all->lists;
    struct cw_trace_event *change = &changes->change;
    size_t i = changes->taken++;
    if (!lists || i >= lists->ages.count || i >= lists->times.count || i >= lists->stacks.count)
        return false;
    uint64_t age = lists->ages.values[i];
    change->type = age ? CW_ON_FREE : CW_ON_ALLOC;
    change->block = all->block + changes->begun - age;
    change->start = all->start + (uint32_t)lists->times.values[i];
    change->stack = lists->stacks.values[i];
    change->address = change->bytes = 0;
    if (age)
        return true;
    if (changes->begun >= lists->sizes.count || changes->begun >= all->frame_count)
        return false;
    change->address = all->addresses[changes->begun];
    uint64_t bytes = lists->sizes.values[changes->begun++];
    change->bytes = bytes < CW_EVENT_VALUE_MAX ? bytes : CW_EVENT_VALUE_MAX;
    return true;
}
