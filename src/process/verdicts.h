/* The model's rules over a call's steps, and the findings that follow. Each is called and left with
 * the model's lock held, and lets go of it to ask the driver or to report. */
#pragma once

#include "process/pipeline.h"

void cw_judge_before(struct cw_step *step);
/* Once CUDA has answered, if that can change the verdict. */
void cw_judge_after(struct cw_step *step);
void cw_judge_all_after(struct cw_step *steps, size_t count);
