/* A fuzzer's bytes as choices and numbers. Past the end they are all 0. */
#pragma once

#include <stdint.h>

struct input {
    const uint8_t *at, *end;
};

static inline uint8_t take_byte(struct input *input)
{
    return input->at < input->end ? *input->at++ : 0;
}

/* Mostly small, so that events name each other's blocks, stacks and numbers. */
static inline uint64_t take_number(struct input *input)
{
    uint8_t first = take_byte(input);
    if (first < 192)
        return first;
    return ((uint64_t)take_byte(input) << (first - 192)) - (take_byte(input) & 1);
}

#define TAKE_ONE(input, list) ((list)[take_byte(input) % (sizeof(list) / sizeof *(list))])
