/* The arithmetic of regions, against an oracle that visits every byte. */
#include <string.h>

#include "tests/model/feed.h"

enum {
    ROUNDS = 100000,
    BASE = 1 << 20,
    ARENA = 2048
};

struct picture {
    bool covered[ARENA];
    uint64_t first, end;
};

static struct cw_extent random_extent(void)
{
    return (struct cw_extent){1 + below(8), 1 + below(4), 1 + below(3)};
}

/* Unless it is `valid`, its rows and slices may run into each other. */
static struct cw_region random_region(struct cw_extent extent, bool valid)
{
    struct cw_region region = {CW_ON_DEVICE, BASE + below(64), below(4), below(3), below(2), 0, 0};
    region.pitch = (valid ? region.x + extent.width : 0) + below(12);
    region.slice_rows = (valid ? region.y + extent.height : 0) + below(4);
    return region;
}

static struct picture paint(const struct cw_region *region, struct cw_extent extent)
{
    struct picture picture = {.first = UINT64_MAX};
    for (uint64_t z = region->z; z < region->z + extent.depth; z++) {
        for (uint64_t y = region->y; y < region->y + extent.height; y++) {
            for (uint64_t x = region->x; x < region->x + extent.width; x++) {
                uint64_t at = region->address + (z * region->slice_rows + y) * region->pitch + x;
                picture.covered[at - BASE] = true;
                picture.first = at < picture.first ? at : picture.first;
                picture.end = at >= picture.end ? at + 1 : picture.end;
            }
        }
    }
    return picture;
}

static bool share_a_byte(const struct picture *a, const struct picture *b)
{
    for (uint64_t at = a->first; at < a->end; at++) {
        if (a->covered[at - BASE] && b->covered[at - BASE])
            return true;
    }
    return false;
}

static void spans_end_and_overlap_where_their_bytes_do(void **state)
{
    (void)state;
    unsigned overlaps = 0, interleavings = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct cw_span spans[2];
        struct picture pictures[2];
        struct cw_region regions[2];
        for (int i = 0; i < 2; i++) {
            struct cw_extent extent = random_extent();
            regions[i] = random_region(extent, round % 2);
            if (i && round % 3 == 0) {
                regions[1].pitch = regions[0].pitch;
                regions[1].slice_rows = regions[0].slice_rows;
            }
            pictures[i] = paint(&regions[i], extent);
            assert_true(cw_region_span(&regions[i], extent, &spans[i]));
            assert_int_equal(spans[i].first, pictures[i].first);
            assert_int_equal(spans[i].end, pictures[i].end);
        }
        bool shared = share_a_byte(&pictures[0], &pictures[1]);
        assert_int_equal(cw_spans_overlap(&spans[0], &spans[1]), shared);
        assert_int_equal(cw_spans_overlap(&spans[1], &spans[0]), shared);
        overlaps += shared;
        interleavings += !shared && spans[0].first < spans[1].end && spans[1].first < spans[0].end;
    }
    assert_true(overlaps > ROUNDS / 10 && interleavings > ROUNDS / 20);
}

static uint64_t of_any_magnitude(void)
{
    return (below(1U << 31) << 33 | below(1U << 31)) >> below(64) >> below(2) * 32;
}

/* Sticks at 2^64 once it gets there. */
static unsigned __int128 capped(unsigned __int128 number)
{
    return number >> 64 ? (unsigned __int128)1 << 64 : number;
}

static void a_span_is_refused_exactly_if_it_wraps(void **state)
{
    (void)state;
    unsigned wrapped = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t n[9];
        for (int i = 0; i < 9; i++)
            n[i] = 1 + of_any_magnitude() / 4;
        struct cw_region region = {CW_ON_DEVICE, n[0], n[1], n[2], n[3], n[4], n[5]};
        struct cw_extent extent = {n[6], n[7], n[8]};
        unsigned __int128 pitch = region.pitch, slice = capped(pitch * region.slice_rows);
        unsigned __int128 end = capped(slice * (region.z + extent.depth - 1)) +
                                capped(pitch * (region.y + extent.height - 1)) + region.address +
                                region.x + extent.width;
        struct cw_span span;
        bool fits = cw_region_span(&region, extent, &span);
        assert_int_equal(fits, end <= UINT64_MAX);
        assert_true(!fits || span.end == end);
        wrapped += !fits;
    }
    assert_in_range(wrapped, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void a_copy_is_judged_as_its_bytes_say(void **state)
{
    struct feed *feed = *state;
    unsigned outside = 0, overlapping = 0, clean = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t bytes = 64 + below(400);
        struct cw_op copy = {.kind = CW_OP_COPY,
                             .move = {.shaped = true, .extent = random_extent()}};
        copy.move.to.region = random_region(copy.move.extent, true);
        copy.move.from.region =
            round % 50 ? random_region(copy.move.extent, true) : copy.move.to.region;
        struct picture to = paint(&copy.move.to.region, copy.move.extent);
        struct picture from = paint(&copy.move.from.region, copy.move.extent);
        feed_op(feed, allocation(CW_MEMORY_DEVICE, BASE, bytes), CW_NO_LANE);
        unsigned found = feed_op(feed, copy, CW_NO_LANE);
        if (to.end > BASE + bytes || from.end > BASE + bytes) {
            assert_true(found == 1 && feed->finding.rule == CW_RULE_OUT_OF_BOUNDS);
            outside++;
        } else if (memcmp(to.covered, from.covered, ARENA) != 0 && share_a_byte(&to, &from)) {
            assert_true(found == 1 && feed->finding.rule == CW_RULE_OVERLAPPING_COPY);
            overlapping++;
        } else {
            assert_int_equal(found, 0);
            clean++;
        }
    }
    assert_true(outside > ROUNDS / 10 && overlapping > ROUNDS / 10 && clean > ROUNDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_end_and_overlap_where_their_bytes_do),
        cmocka_unit_test(a_span_is_refused_exactly_if_it_wraps),
        FED_TEST(a_copy_is_judged_as_its_bytes_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
