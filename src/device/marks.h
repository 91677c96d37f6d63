/* A mark is a word that a stream writes behind a launch. After a fault, the marks show how far each
 * stream had come. Call these with no lock held.
 *
 * That write holds a stream up for as long as a small kernel does, while a twin can write a word
 * for nothing as it starts. So a twin's own mark may be left to whatever comes next in its stream.
 * One mark at a time is postponed in this way. */
#pragma once

#include "device/contexts.h"

/* Puts a mark behind an op that CUDA has just taken: a launch, a callback, or a wait for something
 * outside. */
void cw_marks_put(const struct cw_op *op);
/* The same, but postponed if it can be. `carried` is the mark that this launch writes, or 0. */
void cw_marks_postpone(const struct cw_op *op, uint32_t carried);

/* The mark that the next work in this stream must write first, or 0. */
uint32_t cw_mark_due(uint64_t stream);
/* Before work that will not: has the stream write it. */
void cw_marks_write_due(uint64_t stream);
/* Sets the postponed mark if its launch has ended, for a caller who is about to look at marks. */
void cw_marks_poll(void);

/* Whether no marked op can be holding the device up; with CW_NO_DEVICE, any device. */
bool cw_device_is_free(int device);
