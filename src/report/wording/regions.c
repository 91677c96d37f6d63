/* Sizes, pitches and bounds. */
#include "report/wording/phrases.h"

static const char *const dimension_names[] = {"width", "height", "depth"};

static void add_own_pitch(struct cw_wording *w)
{
    if (w->block->pitch)
        cw_detail(w, 0, "The block's own pitch is %s.", CW_BYTES(w->block->pitch));
}

CW_WORDING(absurd_size)
{
    cw_headline(w, "%s is given a %s of %s", w->call,
                m->dimension < 0 ? "size" : dimension_names[m->dimension], CW_SIGNED(m->size));
    cw_detail(w, 0,
              "As a size_t that is %s. Look for an int that overflowed, or a subtraction that went "
              "below zero, and do the arithmetic in size_t.",
              CW_NUMBER(m->size));
}

CW_WORDING(uncountable_extent)
{
    cw_headline(w, "%s is given %s, which is more than 64 bits can count", w->call,
                CW_EXTENT(m->extent));
}

CW_WORDING(negative_offset)
{
    cw_headline(w, "the %s offset%s of %s is %s", w->side,
                (const char *[]){"", " x", " y", " z"}[m->dimension + 1], w->call,
                CW_SIGNED(m->offset));
    add_own_pitch(w);
}

CW_WORDING(wrapping_region)
{
    cw_headline(w, "the %s of %s runs past the highest address there is", w->side, w->call);
    cw_detail(w, 0, "It has %s, and starts at 0x%" PRIx64 ".", CW_EXTENT(m->extent),
              w->finding->address);
    add_own_pitch(w);
}

CW_WORDING(array_too_large)
{
    cw_headline(w, "%s asks for a %s of %s, and the device allows such an array %s", w->call,
                dimension_names[m->dimension], CW_NUMBER(m->sizes[m->dimension]),
                CW_NUMBER(m->limit));
    cw_detail(w, 0,
              "The extent is %" PRIu64 " x %" PRIu64 " x %" PRIu64
              ". An array's width counts elements, not bytes.",
              m->sizes[0], m->sizes[1], m->sizes[2]);
}

CW_WORDING(short_slices)
{
    cw_headline(w, "the %s slices of %s are said to have %s, and it needs %s in each", w->side,
                w->call, CW_COUNT(m->rows, "row"), CW_NUMBER(m->needed));
    cw_detail(w, 0,
              "A pitched pointer's ysize (srcHeight or dstHeight in the driver's calls) is the "
              "number of rows from one slice to the next.");
    add_own_pitch(w);
}

CW_WORDING(split_element)
{
    cw_headline(w, "%s takes %s from byte %s of a row, which splits an element of its %s array",
                w->call, CW_BYTES(m->width), CW_NUMBER(m->x), w->side);
}

CW_WORDING(pitch_out_of_range)
{
    cw_headline(w, "the %s pitch of %s is %s, outside CUDA's range of 1 to %s", w->side, w->call,
                CW_SIGNED(m->pitch), CW_NUMBER(m->limit));
    add_own_pitch(w);
}

CW_WORDING(pitch_below_width)
{
    cw_headline(w, "the %s pitch of %s is %s, less than the width of %s", w->side, w->call,
                CW_BYTES(m->pitch), CW_BYTES(m->width));
    cw_detail(w, 0, "A pitch is the distance from one row to the next, in bytes, not elements.");
    add_own_pitch(w);
}

CW_WORDING(rows_beyond_pitch)
{
    cw_headline(w, "the %s rows of %s, %s from byte %s on, do not fit their pitch of %s", w->side,
                w->call, CW_BYTES(m->width), CW_NUMBER(m->x), CW_NUMBER(m->pitch));
    add_own_pitch(w);
}

CW_WORDING(padding_ignored)
{
    cw_headline(w, "%s treats its %s as %s with no padding, but they are %s apart", w->call,
                w->side, CW_EXTENT(m->extent), CW_BYTES(w->block->pitch));
    cw_detail(w, 0, "Use the 2D or 3D form of the call, with the block's pitch.");
}

CW_WORDING(other_pitch)
{
    cw_headline(w, "%s steps through its %s with a pitch of %s, but the block's is %s", w->call,
                w->side, CW_BYTES(m->pitch), CW_NUMBER(w->block->pitch));
    cw_detail(w, 0,
              "Every row but the first is in the wrong place. Pass the pitch that the allocation "
              "returned%s.",
              m->pitch == w->block->extent.width ? ", not the width" : "");
}

CW_WORDING(other_slice_rows)
{
    cw_headline(w, "%s takes the slices of its %s to be %s apart, but the block's are %s", w->call,
                w->side, CW_COUNT(m->rows, "row"), CW_NUMBER(w->block->extent.height));
    cw_detail(w, 0,
              "Every slice but the first is in the wrong place. A pitched pointer's ysize is the "
              "height of the allocation, not of the part that is copied.");
}

CW_WORDING(partial_rows)
{
    uint64_t row = w->block->extent.width;
    cw_headline(w, "%s covers every row of a block, but only %s of the %s in each", w->call,
                CW_NUMBER(m->width), CW_BYTES(row));
    cw_detail(w, 0,
              "No %s ever reached the rest. The width counts bytes: for elements of %s, multiply "
              "it by their size.",
              m->by_copies ? "copy" : "fill", CW_BYTES(row / m->width));
}

static void explain_rows(struct cw_wording *w, const struct cw_span *span, const char *what,
                         uint64_t room)
{
    struct cw_extent extent = span->extent;
    bool slices = extent.depth > 1;
    uint64_t length = extent.width + (slices ? (extent.height - 1) * span->pitch : 0);
    uint64_t step = cw_at_least_one(slices ? span->slice_pitch : span->pitch);
    uint64_t fitting = room < length ? 0 : (room - length) / step + 1;
    uint64_t offset = span->first - w->block->address;
    cw_detail(w, 0, "The %s has %s, %s apart. %s%s%s holds %s.", what, CW_EXTENT(extent),
              CW_BYTES(step), offset ? "From offset " : "The block",
              offset ? CW_NUMBER(offset) : "", offset ? " on, the block" : "",
              CW_COUNT(fitting, slices ? "such slice" : "such row"));
}

static void explain_length(struct cw_wording *w, const struct cw_span *span, const char *what,
                           uint64_t room)
{
    uint64_t width = span->extent.width, offset = span->first - w->block->address;
    cw_detail(w, 0, "The %s is %s long and starts at offset %s, which leaves %s.", what,
              CW_BYTES(width), CW_NUMBER(offset), CW_NUMBER(room));
    uint64_t ratio = room && width % room == 0 ? width / room : 0;
    if (!offset && (ratio == 2 || ratio == 4 || ratio == 8 || ratio == 16))
        cw_detail(w, 0,
                  "That is exactly %" PRIu64
                  " times the %s: one of the two sizes may lack a sizeof, or have one too many.",
                  ratio, w->noun);
}

CW_WORDING(overrun)
{
    const struct cw_span *span = &m->span;
    bool use = w->finding->side == CW_AS_RANGE;
    cw_headline(w, "%s %s %s past the end of its %s%s", w->call,
                use ? "reaches" : cw_verb(w->finding->side == CW_AS_DESTINATION),
                CW_BYTES(span->end - m->end), use ? w->noun : w->side,
                w->block->kind == CW_MEMORY_SYMBOL && !use ? " symbol" : "");
    const char *what = use ? "range" : m->fills ? "fill" : "copy";
    uint64_t room = m->end > span->first ? m->end - span->first : 0;
    if (span->extent.height > 1 || span->extent.depth > 1)
        explain_rows(w, span, what, room);
    else
        explain_length(w, span, what, room);
    if (w->block->kind == CW_MEMORY_REGISTERED)
        cw_detail(
            w, 0,
            "CUDA takes only copies that lie within one registered range, or outside all of them.");
    cw_detail_block(w, m->symbol, w->block);
}

CW_WORDING(array_overrun)
{
    static const struct {
        const char *name, *unit;
    } edges[] = {[CW_LAST_BYTE] = {"end", "byte"},
                 [CW_RIGHT_EDGE] = {"right edge", "byte"},
                 [CW_BOTTOM_ROW] = {"bottom", "row"},
                 [CW_LAST_SLICE] = {"end", "slice"}};
    cw_headline(w, "%s %s %s past the %s of its %s array", w->call,
                cw_verb(w->finding->side == CW_AS_DESTINATION),
                CW_COUNT(m->amount, edges[m->edge].unit), edges[m->edge].name, w->side);
    struct cw_extent size = {w->block->extent.width, cw_at_least_one(w->block->extent.height),
                             w->block->extent.depth};
    cw_detail(w, 0, "The copy has %s, from byte %s of row %s of slice %s. The array has %s.",
              CW_EXTENT(m->extent), CW_NUMBER(m->origin.x), CW_NUMBER(m->origin.y),
              CW_NUMBER(m->origin.z), CW_EXTENT(size));
    if (m->elements)
        cw_detail(w, 0,
                  "With an array, a width or an x counts elements, not bytes: the call asks for %s "
                  "from element %s on.",
                  CW_COUNT(m->elements, "element"), CW_NUMBER(m->first_element));
}

CW_WORDING(starts_outside)
{
    uint64_t address = w->finding->address, start = w->block->address;
    if (address < start) {
        cw_headline(w, "the %s of %s starts %s before %s", w->side, w->call,
                    CW_BYTES(start - address), CW_A(w->noun));
        return;
    }
    uint64_t gap = address - start - w->block->bytes;
    cw_headline(w, "the %s of %s starts %s%s the end of %s", w->side, w->call,
                gap ? CW_BYTES(gap) : "at", gap ? " past" : "", CW_A(w->noun));
    cw_detail(w, 0,
              "That is offset %s. An offset added to a typed pointer counts elements, not bytes.",
              CW_NUMBER(address - start));
}

CW_WORDING(overlap)
{
    cw_headline(w, "the source and the destination of %s overlap", w->call);
    cw_detail(w, 0,
              "The copy has %s, and its destination starts %s %s its source. CUDA copies in no "
              "fixed order, so go through a second buffer.",
              CW_EXTENT(m->extent), CW_BYTES(m->shift), m->forward ? "after" : "before");
}

CW_WORDING(wide_fill_value)
{
    uint32_t low = (uint32_t)m->value & 0xff;
    cw_headline(w, "%s is given the value %" PRId32 ", and uses only its lowest byte, 0x%02" PRIx32,
                w->call, m->value, low);
    if (m->empty)
        cw_detail(w, 0, "The size is 0, so the two may be swapped.");
    else
        cw_detail(w, 0,
                  "Every byte gets that, so each int will read %" PRId32
                  ". To fill with a 32-bit value use cuMemsetD32, or a kernel.",
                  (int32_t)(low * 0x01010101U));
}
