/* Whose code a frame is: CUDA's, the system's, an interpreter's, a library's or the user's. */
#pragma once

#include "report/symbols.h"

enum cw_origin {
    CW_FROM_ELSEWHERE,
    CW_FROM_CUDA,        /* with cuwarden itself, the C library and start-up code: never shown */
    CW_FROM_BINDING,     /* passes a call from another language on to CUDA */
    CW_FROM_INTERPRETER, /* its script frames say more */
};

/* Needs no symbols. The path may be NULL. */
enum cw_origin cw_module_origin(const char *path);
bool cw_module_is_driver(const char *path);
/* False for CUDA, the system's libraries, cuwarden with what it loads, and the default owners. */
bool cw_module_is_programs(const char *path);
/* Also knows the parts of CUDA that are compiled into a program. `callee` may be NULL. */
enum cw_origin cw_frame_origin(const struct cw_frame *frame, const struct cw_frame *callee);

/* The library that the default list gives a frame to, or NULL. */
const char *cw_default_owner(const struct cw_frame *frame);
/* Whether it is the standard library of its language, the toolkit, or an installed package. */
bool cw_frame_is_third_party(const struct cw_frame *frame);

/* The same of a frame in a report, which also knows the libraries. */
bool cw_frame_json_is_foreign(const json_t *frame);

/* Whether Python wrote it from a class's fields, as for a dataclass. Its caller is a better site.
 */
bool cw_frame_is_generated(const struct cw_frame *frame);
/* The site of something in a report, or the generated frame that the site has called. Stored
 * fingerprints begin there. */
const json_t *cw_first_own_frame(const json_t *holder);

/* A demangled name without its return type, template arguments and parameters: a part of it. */
const char *cw_function_stem(const char *function, size_t *length);
/* The same without its namespaces and classes. */
const char *cw_function_bare_name(const char *function, size_t *length);
/* What stays of a name from one build to the next. An inlined static function is known only by its
 * bare name, and inlining changes between builds. So does the number of a lambda. */
const char *cw_function_lasting_name(const char *function, size_t *length);
