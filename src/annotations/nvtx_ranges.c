/* NVTX's ranges. The handle of a domain or of a registered string is the kept text itself. */
#include "annotations/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "annotations/ranges.h"
#include "annotations/texts.h"

struct name {
    char text[CW_RANGE_NAME_MAX];
};

static const char *narrow(const char *text)
{
    return text ? text : "";
}

static const char *from_wide(struct name *name, const wchar_t *text)
{
    cw_encode_utf8(name->text, sizeof name->text, text, text ? wcsnlen(text, sizeof *name) : 0,
                   sizeof *text);
    return name->text;
}

static const char *message_of(struct name *name, const nvtxEventAttributes_t *event)
{
    switch (event ? event->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return narrow(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return from_wide(name, event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return narrow((const char *)event->message.registered);
    default:
        return "";
    }
}

static const char *name_of(struct name *name, nvtxDomainHandle_t domain,
                           const nvtxEventAttributes_t *event)
{
    if (!domain)
        return message_of(name, event);
    struct name wide;
    const char *message = message_of(&wide, event);
    char *end = mempcpy(name->text, domain, strnlen((const char *)domain, sizeof *name / 2));
    *end++ = ':';
    size_t room = (size_t)(name->text + sizeof name->text - end) - 1;
    *(char *)mempcpy(end, message, strnlen(message, room)) = '\0';
    return name->text;
}

static int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    struct name name;
    return cw_range_push(domain, name_of(&name, domain, event));
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return push_in(NULL, event);
}

static int push_narrow(const char *text)
{
    return cw_range_push(NULL, narrow(text));
}

static int push_wide(const wchar_t *text)
{
    struct name name;
    return cw_range_push(NULL, from_wide(&name, text));
}

static int pop_in(nvtxDomainHandle_t domain)
{
    return cw_range_pop(domain);
}

static int pop(void)
{
    return cw_range_pop(NULL);
}

static nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    struct name name;
    return cw_range_start(name_of(&name, domain, event));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return start_in(NULL, event);
}

static nvtxRangeId_t start_narrow(const char *text)
{
    return cw_range_start(narrow(text));
}

static nvtxRangeId_t start_wide(const wchar_t *text)
{
    struct name name;
    return cw_range_start(from_wide(&name, text));
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t handle)
{
    (void)domain;
    cw_range_end(handle);
}

/* Some programs register a new string for every range, so there is a limit. */
static const char *keep(const char *text)
{
    enum {
        KEPT_BYTES_MAX = 16 << 20
    };
    struct name name;
    snprintf(name.text, sizeof name.text, "%s", narrow(text));
    const char *kept = cw_keep_text_within(name.text, KEPT_BYTES_MAX);
    return kept ? kept : "(other ranges)";
}

static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return (nvtxStringHandle_t)keep(text);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    struct name name;
    return register_narrow(domain, from_wide(&name, text));
}

/* If JAX or TensorFlow gets its domain, it sends its annotations there and not to its profiler. */
static nvtxDomainHandle_t domain_narrow(const char *text)
{
    return strcmp(narrow(text), "TSL") != 0 ? (nvtxDomainHandle_t)keep(text) : NULL;
}

static nvtxDomainHandle_t domain_wide(const wchar_t *text)
{
    struct name name;
    return domain_narrow(from_wide(&name, text));
}

static void plug(const NvtxExportTableCallbacks *callbacks, NvtxCallbackModule module, unsigned id,
                 NvtxFunctionPointer function)
{
    NvtxFunctionTable table;
    unsigned count;
    if (callbacks->GetModuleFunctionTable(module, &table, &count) && id < count && table[id])
        *table[id] = function;
}

/* The compound literal checks the function against NVTX's own type for it. */
#define PLUG(module, call, function)                                      \
    plug(callbacks, NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##call, \
         (NvtxFunctionPointer)(nvtx##call##_impl_fntype){function})

int cw_nvtx_attach(const void *(*export_table)(unsigned id))
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!cw_process.options.nvtx || !callbacks)
        return 0;
    PLUG(CORE, RangePushEx, push_event);
    PLUG(CORE, RangePushA, push_narrow);
    PLUG(CORE, RangePushW, push_wide);
    PLUG(CORE, RangePop, pop);
    PLUG(CORE, RangeStartEx, start_event);
    PLUG(CORE, RangeStartA, start_narrow);
    PLUG(CORE, RangeStartW, start_wide);
    PLUG(CORE, RangeEnd, cw_range_end);
    PLUG(CORE2, DomainRangePushEx, push_in);
    PLUG(CORE2, DomainRangePop, pop_in);
    PLUG(CORE2, DomainRangeStartEx, start_in);
    PLUG(CORE2, DomainRangeEnd, end_in);
    PLUG(CORE2, DomainRegisterStringA, register_narrow);
    PLUG(CORE2, DomainRegisterStringW, register_wide);
    PLUG(CORE2, DomainCreateA, domain_narrow);
    PLUG(CORE2, DomainCreateW, domain_wide);
    return 1;
}
