/* Text that several formats embed. */
#include "report/formats/formats.h"

#include "report/origins.h"

static FILE *open_text(char **bytes, size_t *size)
{
    FILE *out = open_memstream(bytes, size);
    if (!out)
        g_error("out of memory");
    return out;
}

char *cw_finding_text(const struct cw_rendering *rendering, const json_t *finding)
{
    char *bytes;
    size_t size;
    struct cw_text text = {open_text(&bytes, &size), false, rendering->root};
    cw_print_merged_finding(&text, rendering->report, finding);
    fclose(text.out);
    return g_strchomp(bytes);
}

char *cw_frame_text(const json_t *frame, const char *base)
{
    char *bytes;
    size_t size;
    struct cw_text text = {open_text(&bytes, &size), false, base};
    cw_print_frame(&text, frame);
    fclose(text.out);
    return bytes;
}

char *cw_plain_text(const char *text)
{
    char *bytes;
    size_t size;
    FILE *out = open_text(&bytes, &size);
    cw_print_plain(out, text);
    fclose(out);
    return bytes;
}

const json_t *cw_frame_to_annotate(const json_t *finding, const char *root)
{
    const json_t *site = json_object_get(finding, "site");
    bool reached = false;
    CW_EACH (frame, json_object_get(finding, "stack")) {
        const char *file = cw_path_below(cw_text_at(frame, "file"), root);
        reached |= json_equal(frame, site);
        /* Python has names such as <string> for code that is in no file. */
        bool is_below = *file && *file != '/' && *file != '<';
        if (reached && is_below && (json_equal(frame, site) || !cw_frame_json_is_foreign(frame)))
            return frame;
    }
    return site;
}
