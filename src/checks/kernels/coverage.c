#include "checks/kernels/coverage.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks/kernels/twins.h"
#include "process/findings.h"
#include "process/process.h"
#include "report/origins.h"
#include "report/words.h"

enum {
    NAMED = 4,
    NAME_WIDTH = 60
};

void cw_unchecked_set(struct cw_unchecked *unchecked, enum cw_why_unchecked why, const char *detail)
{
    unchecked->why = why;
    snprintf(unchecked->detail, sizeof unchecked->detail, "%.*s", (int)strcspn(detail, "\n"),
             detail);
}

/* Without its return type, template arguments and parameters. For free(). */
static char *short_name(const char *symbol, bool with_scopes)
{
    char *demangled = cw_demangle(symbol);
    size_t length = strlen(symbol);
    if (demangled)
        symbol = with_scopes ? cw_function_stem(demangled, &length)
                             : cw_function_bare_name(demangled, &length);
    char *name = strndup(symbol, length);
    if (name)
        name[strcspn(name, "<")] = '\0';
    free(demangled);
    return name;
}

static bool matches(const char *pattern, const char *symbol)
{
    bool found = !fnmatch(pattern, symbol, 0);
    for (int with_scopes = 0; !found && with_scopes < 2; with_scopes++) {
        char *name = short_name(symbol, with_scopes);
        found = name && !fnmatch(pattern, name, 0);
        free(name);
    }
    return found;
}

bool cw_is_chosen(const char *symbol)
{
    char *list = cw_process.options.kernel_filter ? strdup(cw_process.options.kernel_filter) : NULL,
         *rest = list;
    bool any_chosen = false, chosen = false, left_out = false;
    for (const char *pattern; (pattern = strsep(&rest, ", "));) {
        if (*pattern == '-') {
            left_out |= matches(pattern + 1, symbol);
        } else if (*pattern) {
            any_chosen = true;
            chosen |= matches(pattern, symbol);
        }
    }
    free(list);
    return !left_out && (chosen || !any_chosen);
}

struct account {
    uint64_t launches, kernels;
    const struct cw_twin *top[NAMED + 1]; /* the most launched first */
};

static void take(struct account *account, const struct cw_twin *twin)
{
    account->launches += twin->unchecked.launches;
    account->kernels++;
    int place = NAMED;
    for (; place && (!account->top[place - 1] ||
                     account->top[place - 1]->unchecked.launches < twin->unchecked.launches);
         place--)
        account->top[place] = account->top[place - 1];
    account->top[place] = twin;
}

static void tell(const struct account *account, enum cw_why_unchecked why)
{
    static const char *const reasons[] = {
        [CW_UNCHECKED_NO_PTX] = "there is no PTX of the code that ran. If you build it yourself, "
                                "compile with -lineinfo, or with -arch for this GPU",
        [CW_UNCHECKED_VENDOR] = "NVIDIA's libraries are left as they are",
        [CW_UNCHECKED_LEFT_OUT] = "--kernel-filter says so",
        [CW_UNCHECKED_UNREAD] = "the PTX has something that cuwarden cannot follow",
        [CW_UNCHECKED_VARIABLE] = "the driver does not tell where a variable is",
        [CW_UNCHECKED_TOO_LARGE] = "the code is too large",
        [CW_UNCHECKED_PARAMETERS] = "the parameters leave no room for the bounds",
        [CW_UNCHECKED_COMPILER] = "the checked form did not compile",
        [CW_UNCHECKED_BUSY] = "a checked form can be loaded only while no kernel runs. To load it "
                              "early, call cudaFuncGetAttributes",
        [CW_UNCHECKED_RESOURCES] = "the checked form needs more registers or memory than there "
                                   "are, or cannot take the kernel's place in that launch"};
    char names[NAMED * (NAME_WIDTH + 2) + 1] = "";
    for (int i = 0; i < NAMED && (uint64_t)i < account->kernels; i++) {
        char *name = short_name(account->top[i]->kernel->symbol, false);
        size_t used = strlen(names);
        if (name && !strstr(names, name))
            snprintf(names + used, sizeof names - used, "%s%.*s", used ? ", " : "", NAME_WIDTH,
                     name);
        free(name);
    }
    const char *detail = account->top[0]->unchecked.detail;
    cw_note(false, "%s (%s%s) ran unchecked, %s: %s%s%s%s", CW_COUNT(account->kernels, "kernel"),
            names, account->kernels > NAMED ? ", ..." : "", CW_COUNT(account->launches, "time"),
            reasons[why], *detail ? " (" : "", detail, *detail ? ")" : "");
}

void cw_coverage_finish(void)
{
    struct account accounts[CW_UNCHECKED_COUNT] = {0};
    cw_lock();
    for (const struct cw_twin *twin = cw_twins; twin; twin = twin->next) {
        if (twin->unchecked.launches)
            take(&accounts[twin->unchecked.why], twin);
    }
    cw_unlock();
    for (enum cw_why_unchecked why = 0; why < CW_UNCHECKED_COUNT; why++) {
        if (accounts[why].top[0])
            tell(&accounts[why], why);
    }
}
