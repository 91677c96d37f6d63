/* An ordered set of 64-bit keys. A search visits one node for each hexadecimal digit in which keys
 * differ, so a million blocks cost few more cache misses than a thousand. NULL is the empty set.
 *
 * The set holds pointers to the keys, which stay in their owners' structs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cw_radix_tree;

/* The key must not be in the set. False if memory ran out. */
bool cw_radix_insert(struct cw_radix_tree **tree, uint64_t *key);
/* The key must be in the set. */
void cw_radix_remove(struct cw_radix_tree **tree, uint64_t value);
/* NULL if there is none. */
uint64_t *cw_radix_at_or_below(const struct cw_radix_tree *tree, uint64_t value);
uint64_t *cw_radix_at_or_above(const struct cw_radix_tree *tree, uint64_t value);
