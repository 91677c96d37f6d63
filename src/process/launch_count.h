/* Launches that no checker follows up. One thread's launches into one stream, with nothing else in
 * between, are one point in its order. So after the first of such a series they are only counted,
 * with no lock. */
#pragma once

#include "model/order.h"

/* With the model's lock, under which the thread has just applied a launch. */
void cw_launch_series_begin(struct cw_stream_key stream, struct cw_moment moment);
/* Whoever calls cw_lock ends the series, and gives the model its count. */
void cw_launch_series_end(void);
/* Brings the model's count up to date, and leaves the series open. */
void cw_launch_series_count(void);

/* With no lock held. As cw_count_launch, for a launch that the checkers have seen beforehand. */
bool cw_count_listed_launch(const struct cw_op *op);
