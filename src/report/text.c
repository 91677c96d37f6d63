#include "report/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/memory.h"
#include "report/origins.h"
#include "report/patterns.h"
#include "report/words.h"

enum {
    STACK_LINES = 10,
    FUNCTION_WIDTH = 100,
    LIBRARIES_SHOWN = 6
};

bool cw_wants_colour(int descriptor)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && strcmp(terminal, "dumb") != 0 &&
           isatty(descriptor);
}

static void print_part(FILE *out, const char *text, size_t length)
{
    const unsigned char *at = (const unsigned char *)text, *end = at + length;
    for (; at < end; at++) {
        bool high_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        at += high_control;
        if (high_control || *at < ' ' || *at == 0x7f)
            fprintf(out, "\\x%02x", *at);
        else
            fputc(*at, out);
    }
}

void cw_print_plain(FILE *out, const char *text)
{
    print_part(out, text, strlen(text));
}

const char *cw_path_below(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;
    return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1
                                                                           : path;
}

void cw_print_label(const struct cw_text *text, const char *label)
{
    const char *colour = !strcmp(label, "error") ? "31" : !strcmp(label, "note") ? "36" : "33";
    if (text->colour)
        fprintf(text->out, "cuwarden: \033[1;%sm%s:\033[0m ", colour, label);
    else
        fprintf(text->out, "cuwarden: %s: ", label);
}

void cw_print_note(const struct cw_text *text, const char *note, bool is_gap)
{
    cw_print_label(text, is_gap ? "incomplete" : "note");
    cw_print_plain(text->out, note);
    fputc('\n', text->out);
}

/* A long C++ name loses its template arguments and parameters. */
static void print_function(FILE *out, const char *function)
{
    size_t length;
    const char *stem = cw_function_stem(function, &length);
    if (strlen(function) <= FUNCTION_WIDTH || !stem[length]) {
        cw_print_plain(out, function);
        return;
    }
    while (length) {
        size_t plain = strcspn(stem, "<"), taken = plain = plain < length ? plain : length;
        print_part(out, stem, plain);
        for (int depth = 0; taken < length && (depth || taken == plain); taken++)
            depth += (stem[taken] == '<') - (stem[taken] == '>');
        fputs(taken > plain ? "<...>" : "", out);
        stem += taken;
        length -= taken;
    }
    fputs("(...)", out);
}

void cw_print_frame(const struct cw_text *text, const json_t *frame)
{
    const char *function = cw_text_at(frame, "function"), *file = cw_text_at(frame, "file");
    const char *module = cw_text_at(frame, "module");
    print_function(text->out, function);
    if (*function && (*file || *module))
        fputc(' ', text->out);
    if (*file) {
        cw_print_plain(text->out, cw_path_below(file, text->base));
        fprintf(text->out, ":%" PRIu64, cw_number_at(frame, "line"));
    } else if (*module) {
        cw_print_plain(text->out, cw_file_name(module));
        fprintf(text->out, "+0x%" PRIx64, cw_number_at(frame, "offset"));
    } else if (!*function) {
        fputs("(unknown code)", text->out);
    }
}

static bool is_on_device(const json_t *stack, size_t index)
{
    return cw_flag_at(json_array_get(stack, index), "device");
}

static size_t foreign_run(const json_t *stack, size_t first)
{
    size_t end = first;
    while (end < json_array_size(stack) && cw_frame_json_is_foreign(json_array_get(stack, end)) &&
           is_on_device(stack, end) == is_on_device(stack, first))
        end++;
    return end - first;
}

/* Other people's frames are folded, except the innermost, and left off the outer end. */
void cw_print_stack(const struct cw_text *text, const json_t *stack, const json_t *site)
{
    bool fold = !cw_frame_json_is_foreign(site);
    size_t count = json_array_size(stack);
    for (size_t i = 0, lines = 0; i < count; lines++) {
        bool launches = i && is_on_device(stack, i - 1) && !is_on_device(stack, i);
        size_t foreign = i && fold ? foreign_run(stack, i) : 0;
        if (i + foreign == count)
            break;
        fputs(launches ? "    launched\n    at " : i ? "       " : "    at ", text->out);
        if (foreign > 1) {
            fprintf(text->out, "... %s\n", CW_COUNT(foreign, "library frame"));
            i += foreign;
        } else if (lines >= STACK_LINES && i + 1 < count) {
            fprintf(text->out, "... %s\n", CW_COUNT(count - i, "more frame"));
            break;
        } else {
            cw_print_frame(text, json_array_get(stack, i++));
            fputc('\n', text->out);
        }
    }
}

static void print_line(FILE *out, const char *start, const char *rest)
{
    fputs(start, out);
    cw_print_plain(out, rest);
    fputc('\n', out);
}

void cw_print_finding(const struct cw_text *text, const json_t *finding)
{
    cw_print_label(text, cw_text_is(finding, "severity", "error") ? "error" : "warning");
    cw_print_plain(text->out, cw_text_at(finding, "rule"));
    print_line(text->out, ": ", cw_text_at(finding, "message"));
    cw_print_stack(text, json_object_get(finding, "stack"), json_object_get(finding, "site"));
    if (*cw_text_at(finding, "range"))
        print_line(text->out, "  In the range: ", cw_text_at(finding, "range"));
    CW_EACH (detail, json_object_get(finding, "details")) {
        print_line(text->out, "  ", cw_text_at(detail, "text"));
        cw_print_stack(text, json_object_get(detail, "stack"), json_object_get(detail, "site"));
    }
}

void cw_print_finding_end(const struct cw_text *text, const json_t *finding)
{
    const json_t *status = json_object_get(finding, "status");
    fputs("  ", text->out);
    if (cw_number_at(status, "code")) {
        fputs("CUDA returned ", text->out);
        cw_print_plain(text->out, cw_text_at(status, "name"));
        fputs(".  ", text->out);
    } else if (status) {
        fputs("CUDA accepted the call.  ", text->out);
    }
    print_line(text->out, "More: cuwarden explain ", cw_text_at(finding, "rule"));
}

void cw_print_counts(const struct cw_text *text, const json_t *summary)
{
    uint64_t errors = cw_number_at(summary, "errors"), warnings = cw_number_at(summary, "warnings");
    if (text->colour)
        fprintf(text->out, "\033[1;%sm", errors ? "31" : warnings ? "33" : "32");
    fprintf(text->out, "%s, %s%s in %s", CW_COUNT(errors, "error"), CW_COUNT(warnings, "warning"),
            text->colour ? "\033[0m" : "", CW_COUNT(cw_number_at(summary, "calls"), "call"));
    if (cw_number_at(summary, "processes") > 1)
        fprintf(text->out, " from %s processes", CW_NUMBER(cw_number_at(summary, "processes")));
    if (cw_number_at(summary, "suppressed"))
        fprintf(text->out, "; %s suppressed", CW_NUMBER(cw_number_at(summary, "suppressed")));
    if (cw_number_at(summary, "baselined"))
        fprintf(text->out, "; %s in the baseline", CW_NUMBER(cw_number_at(summary, "baselined")));
}

static void print_peak(FILE *out, const json_t *summary)
{
    fprintf(out, "  Peak:       %s on the device",
            CW_SIZE(cw_number_at(summary, "peak_device_bytes")));
    if (cw_number_at(summary, "peak_tensor_bytes"))
        fprintf(out, " (%s in tensors)", CW_SIZE(cw_number_at(summary, "peak_tensor_bytes")));
    if (cw_number_at(summary, "peak_managed_bytes"))
        fprintf(out, ", %s managed", CW_SIZE(cw_number_at(summary, "peak_managed_bytes")));
    if (cw_number_at(summary, "peak_pinned_bytes"))
        fprintf(out, ", %s pinned", CW_SIZE(cw_number_at(summary, "peak_pinned_bytes")));
    fputs(cw_number_at(summary, "processes") > 1 ? " (the highest of any one process)\n" : "\n",
          out);
}

static void print_transfers(FILE *out, const json_t *summary)
{
    uint64_t copies = 0, in_caches = cw_number_at(summary, "copies_in_caches");
    for (int direction = 0; direction < CW_DIRECTION_COUNT; direction++) {
        const char *id = cw_direction_id(direction);
        const json_t *tally = json_object_get(json_object_get(summary, "transfers"), id);
        if (!cw_number_at(tally, "count"))
            continue;
        fprintf(out, "  %-12s%s ",
                copies ? "" : "Transfers:", CW_SIZE(cw_number_at(tally, "bytes")));
        for (; *id; id++)
            fputc(*id == '_' ? ' ' : *id, out);
        fprintf(out, " in %s\n", CW_COUNT(cw_number_at(tally, "count"), "copy"));
        copies += cw_number_at(tally, "count");
    }
    if (in_caches && copies)
        fprintf(out,
                "  In caches:  %s of %s (%u%%), checked only against a library's whole segment\n",
                CW_NUMBER(in_caches), CW_COUNT(copies, "copy"),
                in_caches >= copies ? 100 : (unsigned)(100 * (double)in_caches / (double)copies));
}

static void print_coverage(FILE *out, const json_t *summary)
{
    uint64_t checked = cw_number_at(summary, "kernels_checked"),
             all = checked + cw_number_at(summary, "kernels_unchecked");
    if (all)
        fprintf(out, "  Kernels:    %s of %s %s (%u%%) had their accesses checked\n",
                CW_NUMBER(checked), CW_NUMBER(all), all == 1 ? "launch" : "launches",
                (unsigned)(100 * (double)checked / (double)all));
}

void cw_print_totals(const struct cw_text *text, const json_t *summary)
{
    if (cw_number_at(summary, "leaked_blocks"))
        fprintf(text->out, "  Leaked:     %s in %s\n",
                CW_SIZE(cw_number_at(summary, "leaked_bytes")),
                CW_COUNT(cw_number_at(summary, "leaked_blocks"), "block"));
    print_peak(text->out, summary);
    print_transfers(text->out, summary);
    print_coverage(text->out, summary);
    const json_t *libraries = json_object_get(summary, "libraries");
    CW_EACH (library, libraries) {
        if (library_index == LIBRARIES_SHOWN) {
            fputs(", ...", text->out);
            break;
        }
        fputs(library_index ? ", " : "  Still held: ", text->out);
        fprintf(text->out, "%s by ", CW_SIZE(cw_number_at(library, "bytes")));
        cw_print_plain(text->out, cw_text_at(library, "name"));
    }
    if (json_array_size(libraries))
        fputs(" (libraries' own, not leaks)\n", text->out);
}
