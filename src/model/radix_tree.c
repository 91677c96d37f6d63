#include "model/radix_tree.h"

#include <stdlib.h>

enum {
    CACHE_LINE = 64,
    DIGIT_BITS = 4,
    WAYS = 1 << DIGIT_BITS,
    LEAF = 1 /* the low bit of a pointer that is to a key, and not to a node */
};

/* A node has at least two children. Its keys agree in every digit above the one at `shift`. */
struct cw_radix_tree {
    /* A key with those digits. Inverted, or the search for leaks would take it for a pointer. */
    uint64_t inverted_sample;
    uint32_t shift;
    uint32_t used; /* a bit for each child */
    struct cw_radix_tree *children[WAYS];
};

static bool is_leaf(const struct cw_radix_tree *tree)
{
    return (uintptr_t)tree & LEAF;
}

static uint64_t *key_of(const struct cw_radix_tree *leaf)
{
    return (uint64_t *)((const char *)leaf - LEAF);
}

static uint64_t sample_of(const struct cw_radix_tree *tree)
{
    return is_leaf(tree) ? *key_of(tree) : ~tree->inverted_sample;
}

static unsigned digit(const struct cw_radix_tree *node, uint64_t value)
{
    return value >> node->shift & (WAYS - 1);
}

static bool is_node_for(const struct cw_radix_tree *tree, uint64_t value)
{
    return tree && !is_leaf(tree) && (~tree->inverted_sample ^ value) >> tree->shift < WAYS;
}

static void set_child(struct cw_radix_tree *node, uint64_t value, struct cw_radix_tree *child)
{
    node->children[digit(node, value)] = child;
    node->used |= 1U << digit(node, value);
}

bool cw_radix_insert(struct cw_radix_tree **tree, uint64_t *key)
{
    struct cw_radix_tree *leaf = (struct cw_radix_tree *)((char *)key + LEAF), *parent = NULL;
    while (is_node_for(*tree, *key)) {
        parent = *tree;
        tree = &parent->children[digit(parent, *key)];
    }
    if (!*tree) {
        *tree = leaf;
        if (parent)
            parent->used |= 1U << digit(parent, *key);
        return true;
    }
    struct cw_radix_tree *node = malloc(sizeof *node);
    if (!node)
        return false;
    uint64_t other = sample_of(*tree);
    unsigned highest_difference = 63 - (unsigned)__builtin_clzll(other ^ *key);
    *node = (struct cw_radix_tree){.inverted_sample = ~*key,
                                   .shift = highest_difference / DIGIT_BITS * DIGIT_BITS};
    set_child(node, other, *tree);
    set_child(node, *key, leaf);
    *tree = node;
    return true;
}

void cw_radix_remove(struct cw_radix_tree **tree, uint64_t value)
{
    if (is_leaf(*tree)) {
        *tree = NULL;
        return;
    }
    while (!is_leaf((*tree)->children[digit(*tree, value)]))
        tree = &(*tree)->children[digit(*tree, value)];
    struct cw_radix_tree *node = *tree;
    node->children[digit(node, value)] = NULL;
    node->used &= ~(1U << digit(node, value));
    if (node->used & (node->used - 1))
        return;
    *tree = node->children[__builtin_ctz(node->used)];
    free(node);
}

/* Of the children in `among`, the first when going up, and the last when going down. */
static const struct cw_radix_tree *nearest_child(const struct cw_radix_tree *node, unsigned among,
                                                 bool up)
{
    return node->children[up ? __builtin_ctz(among) : 31 - __builtin_clz(among)];
}

static inline uint64_t *nearest(const struct cw_radix_tree *tree, uint64_t value, bool up)
{
    /* The last node on the way with children on the wanted side of it, and those children. */
    const struct cw_radix_tree *fork = NULL;
    unsigned beside = 0;
    while (is_node_for(tree, value)) {
        unsigned way = digit(tree, value), others = tree->used & (up ? ~1U << way : ~(~0U << way));
        fork = others ? tree : fork;
        beside = others ? others : beside;
        tree = tree->children[way];
        /* A node, like a key's owner, spans three cache lines: have them arrive together. */
        __builtin_prefetch((const void *)((uintptr_t)tree + CACHE_LINE));
        __builtin_prefetch((const void *)((uintptr_t)tree + CACHE_LINE + CACHE_LINE));
    }
    /* All that is left lies on one side of the value. */
    if (!tree || (up ? sample_of(tree) < value : sample_of(tree) > value)) {
        if (!fork)
            return NULL;
        tree = nearest_child(fork, beside, up);
    }
    while (!is_leaf(tree))
        tree = nearest_child(tree, tree->used, up);
    return key_of(tree);
}

uint64_t *cw_radix_at_or_below(const struct cw_radix_tree *tree, uint64_t value)
{
    return nearest(tree, value, false);
}

uint64_t *cw_radix_at_or_above(const struct cw_radix_tree *tree, uint64_t value)
{
    return nearest(tree, value, true);
}
