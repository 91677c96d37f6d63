/* A finding in words. Every sentence of every finding is in this folder. */
#pragma once

#include "model/finding.h"
#include "report/json.h"

/* Sets "message", "details", and where they are known "address", "block" and "kernel". `set_stack`
 * gives a detail its stack. */
void cw_word_finding(const struct cw_finding *finding, json_t *json,
                     void (*set_stack)(json_t *object, uint32_t stack, void *data), void *data);

/* The message alone, which needs no stacks. */
void cw_word_headline(const struct cw_finding *finding, char message[CW_TEXT_MAX]);
