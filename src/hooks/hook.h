/* How a hook is written. Its parameters are (type, name) pairs, and its body finds them in `a`.
 *
 *   CW_HOOK        fills in `step`; the call is then checked, forwarded and applied
 *   CW_HOOK_PAIR   the same, for a call and its Async form at once
 *   CW_CUSTOM_HOOK does the rest itself, with cw_forward or cw_perform, and returns the status
 *   CW_INNER_HOOK  the same, but it also runs inside another hooked call, and before CUDA starts
 *
 * The arguments' struct is laid out as CUPTI's is, so a CW_HOOK serves its callbacks too. Each
 * signature is checked against CUDA's headers, except in the _LOOSE forms: those are for entry
 * points that only some toolkits declare. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "process/pipeline.h"

typedef void cw_translation(struct cw_step *step, struct cw_op *op, const void *arguments);

struct cw_hook {
    cw_function *function;     /* first, since the preloaded library reads it */
    cw_translation *translate; /* NULL for a custom hook */
    bool optional;             /* it is of use only if a checker has replaced its call */
};

/* Names the steps after the outermost call, and takes them through the pipeline. */
int cw_perform(const struct cw_entry *entry, struct cw_step *steps, size_t count);
/* The same for a call that has been forwarded already. Returns `status`. */
int cw_account(const struct cw_entry *entry, struct cw_step *step, int status);
/* With the default stream spelt out. */
uint64_t cw_stream_of(const struct cw_entry *entry, const void *stream);

/* What the macros below are made of. */
void cw_name_step(struct cw_step *step, enum cw_call call, bool per_thread);
int cw_run_translated(struct cw_entry *entry, cw_translation *translate);
/* False if the call is only to be forwarded. */
bool cw_custom_begin(struct cw_entry *entry, bool inner);
int cw_custom_end(bool inner, int status);

/* clang-format off */
#define CW_PICK(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, name, ...) name
#define CW_EACH_1(f, s, p) f p
#define CW_EACH_2(f, s, p, ...) f p s() CW_EACH_1(f, s, __VA_ARGS__)
#define CW_EACH_3(f, s, p, ...) f p s() CW_EACH_2(f, s, __VA_ARGS__)
#define CW_EACH_4(f, s, p, ...) f p s() CW_EACH_3(f, s, __VA_ARGS__)
#define CW_EACH_5(f, s, p, ...) f p s() CW_EACH_4(f, s, __VA_ARGS__)
#define CW_EACH_6(f, s, p, ...) f p s() CW_EACH_5(f, s, __VA_ARGS__)
#define CW_EACH_7(f, s, p, ...) f p s() CW_EACH_6(f, s, __VA_ARGS__)
#define CW_EACH_8(f, s, p, ...) f p s() CW_EACH_7(f, s, __VA_ARGS__)
#define CW_EACH_9(f, s, p, ...) f p s() CW_EACH_8(f, s, __VA_ARGS__)
#define CW_EACH_10(f, s, p, ...) f p s() CW_EACH_9(f, s, __VA_ARGS__)
#define CW_EACH_11(f, s, p, ...) f p s() CW_EACH_10(f, s, __VA_ARGS__)
#define CW_EACH(f, separator, ...) \
    CW_PICK(__VA_ARGS__, CW_EACH_11, CW_EACH_10, CW_EACH_9, CW_EACH_8, CW_EACH_7, CW_EACH_6, \
            CW_EACH_5, CW_EACH_4, CW_EACH_3, CW_EACH_2, CW_EACH_1, )(f, separator, __VA_ARGS__)
#define CW_COMMA() ,
#define CW_SEMICOLON() ;
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CW_DECLARE(type, name) type name
#define CW_NAME(type, name) name
#define CW_MEMBER(type, name) a->name
#define CW_PARAMETERS(...) CW_EACH(CW_DECLARE, CW_COMMA, __VA_ARGS__)
#define CW_UNUSED __attribute__((unused))

#define CW_WRAPPER(id, run, ...) \
    static int forward##id(cw_function *real, const void *arguments) \
    { \
        const struct arguments##id *a = arguments; \
        return ((int (*)(CW_PARAMETERS(__VA_ARGS__)))real)(CW_EACH(CW_MEMBER, CW_COMMA, __VA_ARGS__)); \
    } \
    static int wrap##id(CW_PARAMETERS(__VA_ARGS__)) \
    { \
        struct arguments##id arguments = {CW_EACH(CW_NAME, CW_COMMA, __VA_ARGS__)}; \
        struct cw_entry entry = {.forward = forward##id, .arguments = &arguments}; \
        return run; \
    }

#define CW_TRANSLATED(id, ...) \
    struct arguments##id { CW_EACH(CW_DECLARE, CW_SEMICOLON, __VA_ARGS__); }; \
    static void body##id(struct cw_step *, struct cw_op *, const struct arguments##id *); \
    static void translate##id(struct cw_step *step, struct cw_op *op, const void *arguments) \
    { \
        body##id(step, op, arguments); \
    } \
    CW_WRAPPER(id, cw_run_translated(&entry, translate##id), __VA_ARGS__) \
    const struct cw_hook cw_hook##id = {(cw_function *)wrap##id, translate##id, false}; \
    static void body##id(CW_UNUSED struct cw_step *step, CW_UNUSED struct cw_op *op, \
                         CW_UNUSED const struct arguments##id *a)

#define CW_CUSTOM(id, inner, optional, ...) \
    struct arguments##id { CW_EACH(CW_DECLARE, CW_SEMICOLON, __VA_ARGS__); }; \
    static int body##id(struct cw_entry *, struct arguments##id *); \
    CW_WRAPPER(id, cw_custom_begin(&entry, inner) \
                   ? cw_custom_end(inner, body##id(&entry, &arguments)) \
                   : cw_forward(&entry), __VA_ARGS__) \
    const struct cw_hook cw_hook##id = {(cw_function *)wrap##id, NULL, optional}; \
    static int body##id(struct cw_entry *entry, CW_UNUSED struct arguments##id *a)

#define CW_MATCHES(symbol, ...) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), unsigned(CW_PARAMETERS(__VA_ARGS__))), \
                   #symbol " has other parameters in CUDA's headers");
/* NOLINTEND(bugprone-macro-parentheses) */

#define CW_HOOK(symbol, ...) CW_MATCHES(symbol, __VA_ARGS__) CW_TRANSLATED(_##symbol, __VA_ARGS__)
#define CW_CUSTOM_HOOK(symbol, ...) CW_MATCHES(symbol, __VA_ARGS__) CW_CUSTOM(_##symbol, false, false, __VA_ARGS__)
#define CW_INNER_HOOK(symbol, ...) CW_MATCHES(symbol, __VA_ARGS__) CW_CUSTOM(_##symbol, true, false, __VA_ARGS__)
#define CW_HOOK_LOOSE(symbol, ...) CW_TRANSLATED(_##symbol, __VA_ARGS__)
#define CW_CUSTOM_HOOK_LOOSE(symbol, ...) CW_CUSTOM(_##symbol, false, false, __VA_ARGS__)
#define CW_INNER_HOOK_LOOSE(symbol, ...) CW_CUSTOM(_##symbol, true, false, __VA_ARGS__)
/* clang-format on */

extern const struct cw_hook *const cw_hooks[CW_CALL_COUNT];

/* A call and its Async form, which has one more parameter: the stream. They share one body. */
/* clang-format off */
#define CW_HOOK_PAIR(symbol, async_symbol, ...) \
    CW_MATCHES(symbol, __VA_ARGS__) \
    CW_MATCHES(async_symbol, __VA_ARGS__, (CUstream, stream)) \
    CW_TRANSLATED(_##symbol, __VA_ARGS__); \
    CW_TRANSLATED(_##async_symbol, __VA_ARGS__, (CUstream, stream)) \
    { \
        struct arguments_##symbol shared = {CW_EACH(CW_MEMBER, CW_COMMA, __VA_ARGS__)}; \
        op->async = true; \
        op->stream = (uint64_t)a->stream; \
        body_##symbol(step, op, &shared); \
    } \
    static void body_##symbol(CW_UNUSED struct cw_step *step, struct cw_op *op, \
                              const struct arguments_##symbol *a)
/* clang-format on */
