/* Short names for places in the code, such as "upload(Image&) io.cu:41". A file is named by as
 * much of its path as tells it from all the others that have been met. */
#pragma once

#include <jansson.h>

/* Meets the frame's file, so that the labels made from now on differ from its. */
void cw_labels_meet(const json_t *frame);

/* From a frame in a report. The caller frees it. */
char *cw_frame_label(const json_t *frame);

/* The same, interned, and equal for one place and no other whatever files are met later. */
const char *cw_site_label(json_t *frame);

/* Brings the sites' labels in an answer up to date: each "where", and the lists "sites" and
 * "names". The first of two files named util.cu got its label before the second was met. */
void cw_labels_settle(json_t *answer);
