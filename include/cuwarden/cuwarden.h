/* Scopes: name a stretch of a program, and assert what it does with CUDA's memory.
 *
 *     cuwarden_scope scope = cuwarden_begin("step", CUWARDEN_NO_ALLOCATIONS);
 *     step();
 *     int broken = cuwarden_end(scope);
 *
 * For C99 and C++11. There is nothing to link (but -ldl before glibc 2.34), and without cuwarden
 * every function does nothing and returns 0. SPDX-License-Identifier: Apache-2.0 */
#ifndef CUWARDEN_CUWARDEN_H
#define CUWARDEN_CUWARDEN_H

#include <stdint.h>

#ifdef __linux__
#include <dlfcn.h>
#include <string.h>
#endif

/* Later versions only add. */
#define CUWARDEN_API_VERSION 1

/* Every block that begins in the scope is freed by its end. Libraries' own memory is left out. */
#define CUWARDEN_NO_LEAKS 1U
/* Nothing is copied, in any direction. Fills are not copies. */
#define CUWARDEN_NO_COPIES 2U
/* No memory is allocated, by the program or by a library. */
#define CUWARDEN_NO_ALLOCATIONS 4U
/* The scope covers only the thread that begins it, and not the whole process. */
#define CUWARDEN_THIS_THREAD 8U

/* 0 is no scope. */
typedef uint64_t cuwarden_scope;

/* Not for use outside this file. */
static inline int cuwarden_find_(const char *name, void *function)
{
#ifdef __linux__
    /* Nothing here is a cast or a null pointer, which C and C++ would want spelt differently. */
    static void *default_scope;
    void *found = dlsym(default_scope, name);
    memcpy(function, &found, sizeof found);
    if (found)
        return 1;
    dlerror();
#else
    (void)name;
    (void)function;
#endif
    return 0;
}

/* `flags` are any of the above, or 0 for a name alone. Returns 0 if cuwarden is not there. */
static inline cuwarden_scope cuwarden_begin(const char *name, unsigned flags)
{
    cuwarden_scope (*begin)(const char *, unsigned);
    return cuwarden_find_("cuwarden_v1_begin", &begin) ? begin(name, flags) : 0;
}

/* From now on the scope is to earn a finding of this rule, such as "double-free". Those that it
 * earns are not reported, and it is a violation if it earns none. */
static inline void cuwarden_expect(cuwarden_scope scope, const char *rule)
{
    void (*expect)(cuwarden_scope, const char *);
    if (scope && cuwarden_find_("cuwarden_v1_expect", &expect))
        expect(scope, rule);
}

/* Reports each assertion that does not hold as a scope-violation, and returns how many do not.
 * Any thread may end a scope, and scopes may nest or overlap. */
static inline int cuwarden_end(cuwarden_scope scope)
{
    int (*end)(cuwarden_scope);
    return scope && cuwarden_find_("cuwarden_v1_end", &end) ? end(scope) : 0;
}

#ifdef __cplusplus
namespace cuwarden
{

/* A scope that ends with the object, if it has not been ended before. */
class scope
{
  public:
    explicit scope(const char *name, unsigned flags = 0) : handle_(cuwarden_begin(name, flags))
    {
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    ~scope()
    {
        end();
    }

    void expect(const char *rule) const
    {
        cuwarden_expect(handle_, rule);
    }
    int end()
    {
        cuwarden_scope handle = handle_;
        handle_ = 0;
        return cuwarden_end(handle);
    }

  private:
    cuwarden_scope handle_;
};

} /* namespace cuwarden */
#endif

#endif
