/* A thread that is inside a C call has frames that nobody changes, and they keep their code alive.
 * CPython's functions for reading them need the GIL, so its structs are read instead. */
#include "stacks/python.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "annotations/texts.h"
#include "process/findings.h"
#include "process/process.h"

/* Offsets in the 64-bit builds that have a GIL. CPython keeps them within a minor version. */
static const struct layout {
    int minor;
    uint8_t thread_frame, through_cframe, cframe_frame;
    uint8_t back, code, owner, instruction;
    uint8_t index_scale, bytecode; /* the instruction is an index, or points into the bytecode */
    uint8_t file, name, first_line, lines, version;
    uint8_t ascii_text, other_text;
} layouts[] = {
    /* clang-format off */
    /*   thread    frame                   code                         str */
    { 9, 24, 0, 0, 24, 32,  0, 104, 1,   0, 104, 112, 40, 120,  0, 48, 72},
    {10, 24, 0, 0, 24, 32,  0,  96, 2,   0, 104, 112, 40, 120,  0, 48, 72},
    {11, 56, 1, 8, 48, 32,  0,  56, 0, 184, 112, 128, 72, 136,  0, 48, 72},
    {12, 56, 1, 0,  8,  0, 70,  56, 0, 192, 112, 128, 68, 136, 92, 40, 56},
    {13, 72, 0, 0,  8,  0, 70,  56, 0, 200, 112, 128, 68, 136, 92, 40, 56},
    {14, 72, 0, 0,  8,  0, 74,  56, 0, 208, 112, 128, 68, 136, 92, 40, 56},
    /* clang-format on */
};

/* The same in every version. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    BYTES_DATA = 32,
    TEXT_STATE = 32,
    TEXT_COMPACT = 1 << 5,
    TEXT_ASCII = 1 << 6,
    REFERENCE_TAGS = 3,
    FIRST_INTERNAL_OWNER = 3
};

atomic_bool cw_python_found;

static struct {
    struct layout at;
    const char *(*this_thread)(void);
    int (*is_finalizing)(void);
    int (*line_of)(const char *code, int offset);
    const char *code_type;
} python;

static const char *pointer_at(const char *object, size_t offset)
{
    return *(const char *const volatile *)(object + offset);
}

static int32_t number_at(const char *object, size_t offset)
{
    return *(const int32_t *)(object + offset);
}

struct text {
    const void *data;
    size_t length, width;
};

static struct text text_of(const char *string)
{
    int state = number_at(string, TEXT_STATE);
    struct text text = {string + (state & TEXT_ASCII ? python.at.ascii_text : python.at.other_text),
                        (size_t)pointer_at(string, OBJECT_SIZE), state >> 2 & 7};
    if (!(state & TEXT_COMPACT))
        text.data = pointer_at(string, python.at.other_text);
    text.length = text.data ? text.length : 0;
    return text;
}

/* Since 3.12 every code object that was compiled has a serial number; otherwise this is 0. */
static uint32_t serial_of(const char *code)
{
    return python.at.version ? (uint32_t)number_at(code, python.at.version) : 0;
}

/* For code with no serial number: a hash of all that its lines come from. */
static __attribute__((noinline)) uint64_t hash_of(const char *code)
{
    struct text file = text_of(pointer_at(code, python.at.file));
    struct text name = text_of(pointer_at(code, python.at.name));
    const char *lines = pointer_at(code, python.at.lines);
    uint64_t parts[] = {XXH3_64bits(file.data, file.length * file.width),
                        XXH3_64bits(name.data, name.length * name.width),
                        XXH3_64bits(lines + BYTES_DATA, (size_t)pointer_at(lines, OBJECT_SIZE)),
                        (uint64_t)number_at(code, python.at.first_line)};
    return XXH3_64bits(parts, sizeof parts);
}

/* Finalization frees a daemon thread's state under it, though never its frames. So a pointer read
 * from that state is followed only if finalization had not begun by then. */
static const char *follow(const char *state, size_t offset)
{
    const char *next = state ? pointer_at(state, offset) : NULL;
    atomic_thread_fence(memory_order_acquire);
    return python.is_finalizing() ? NULL : next;
}

static const char *innermost_frame(void)
{
    const char *thread = python.is_finalizing() ? NULL : python.this_thread();
    const char *frame = follow(thread, python.at.thread_frame);
    return python.at.through_cframe ? follow(frame, python.at.cframe_frame) : frame;
}

static int64_t offset_in(const char *frame, const char *code)
{
    if (python.at.index_scale)
        return (int64_t)number_at(frame, python.at.instruction) * python.at.index_scale;
    return pointer_at(frame, python.at.instruction) - (code + python.at.bytecode);
}

/* The interpreter puts frames of its own between the script's, with no code or with nameless code.
 */
static bool is_the_scripts(const char *frame, const char *code)
{
    if (python.at.owner && frame[python.at.owner] >= FIRST_INTERNAL_OWNER)
        return false;
    return code && pointer_at(code, OBJECT_TYPE) == python.code_type &&
           (serial_of(code) ||
            pointer_at(code, python.at.file) != pointer_at(code, python.at.name));
}

void cw_python_walk(struct cw_python_stack *stack, size_t most)
{
    size_t count = 0;
    for (const char *frame = innermost_frame(); frame && count < most;
         frame = pointer_at(frame, python.at.back)) {
        const char *code = pointer_at(frame, python.at.code);
        code -= (uintptr_t)code & REFERENCE_TAGS;
        if (!is_the_scripts(frame, code))
            continue;
        int64_t offset = offset_in(frame, code);
        uint64_t stamp = serial_of(code) ? serial_of(code) * XXH_PRIME64_1 : hash_of(code);
        stack->frames[count].code = code;
        stack->frames[count].offset = offset;
        stack->digests[count++] = stamp + (uint64_t)code + (uint64_t)offset;
    }
    stack->count = count;
}

static const char *kept(const char *string)
{
    struct text text = text_of(string);
    char utf8[PATH_MAX];
    cw_encode_utf8(utf8, sizeof utf8, text.data, text.length, text.width);
    const char *copy = cw_keep_text(utf8);
    return copy ? copy : "?";
}

size_t cw_python_name(const struct cw_python_stack *stack, struct cw_script_frame *frames)
{
    for (size_t i = 0; i < stack->count; i++) {
        const char *code = stack->frames[i].code;
        int line = python.line_of(code, (int)stack->frames[i].offset);
        frames[i] = (struct cw_script_frame){kept(pointer_at(code, python.at.name)),
                                             kept(pointer_at(code, python.at.file)),
                                             line > 0 ? (uint32_t)line : 0};
    }
    return stack->count;
}

static const struct layout *layout_for(const char *version)
{
    if (strncmp(version, "3.", 2) != 0 || strstr(version, "free-threading"))
        return NULL;
    long minor = strtol(version + 2, NULL, 10);
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor == minor)
            return &layouts[i];
    }
    return NULL;
}

static void adopt(void *library, const char *version)
{
    void *(*lookup)(void *, const char *) = cw_process.shim->lookup;
    const struct layout *layout = layout_for(version);
    python.this_thread = lookup(library, "PyGILState_GetThisThreadState");
    python.line_of = lookup(library, "PyCode_Addr2Line");
    python.code_type = lookup(library, "PyCode_Type");
    python.is_finalizing = lookup(library, "Py_IsFinalizing");
    if (!python.is_finalizing)
        python.is_finalizing = lookup(library, "_Py_IsFinalizing");
    if (layout && python.this_thread && python.line_of && python.code_type &&
        python.is_finalizing) {
        python.at = *layout;
        cw_python_found = true;
        return;
    }
    cw_note(false,
            "stacks have no Python frames: this is Python %.*s%s, and cuwarden reads those of "
            "CPython 3.%d to 3.%d with the GIL",
            (int)strcspn(version, " "), version,
            strstr(version, "free-threading") ? " with free threading" : "", layouts->minor,
            layouts[sizeof layouts / sizeof *layouts - 1].minor);
}

void cw_python_search(const struct cw_module *module)
{
    static atomic_bool claimed;
    if (claimed || !cw_process.options.python)
        return;
    /* The handle is never closed, since the interpreter's functions are kept. */
    void *library = module ? dlopen(module->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *(*version)(void) = cw_process.shim->lookup(library, "Py_GetVersion");
    if (version && !atomic_exchange(&claimed, true))
        adopt(library, version());
    dlerror();
}

bool cw_is_python_module(const struct cw_module *module)
{
    const char *name = module ? basename(module->path) : "";
    return !strncmp(name, "python3", strlen("python3")) ||
           !strncmp(name, "libpython3", strlen("libpython3"));
}
