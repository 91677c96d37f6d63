/* The marks of a mailbox, with a driver that only accepts or refuses their writes. */
#include "tests/unit.h"

#include "device/mailbox.h"

struct cw_driver cw_driver;
static struct cw_mailbox mailbox;
static struct cw_context context = {.mailbox = &mailbox};
static CUresult answer;

static CUresult write_value(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags)
{
    (void)stream, (void)word, (void)value, (void)flags;
    return answer;
}

/* Makes a mark, and returns how many words it passed over when the marks next came round to it. */
static uint32_t words_passed_over(CUresult status)
{
    answer = status;
    uint32_t first = cw_ticket() + 1, mark = cw_mailbox_mark(&context, NULL);
    assert_int_equal(mark, status ? 0 : first);
    for (int i = 1; i < CW_MARKS; i++)
        cw_ticket();
    answer = CUDA_SUCCESS;
    uint32_t later = cw_mailbox_mark(&context, NULL);
    assert_false(cw_mailbox_passed(&context, later));
    assert_true(!mark || !cw_mailbox_passed(&context, mark));
    return later - first - CW_MARKS;
}

static void a_mark_that_has_not_arrived_keeps_its_word(void **state)
{
    (void)state;
    assert_int_equal(words_passed_over(CUDA_SUCCESS), 1);
}

static void a_refused_mark_frees_its_word(void **state)
{
    (void)state;
    assert_int_equal(words_passed_over(CUDA_ERROR_INVALID_HANDLE), 0);
}

int main(void)
{
    cw_driver.cuStreamWriteValue32_v2 = write_value;
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_mark_that_has_not_arrived_keeps_its_word),
                                       cmocka_unit_test(a_refused_mark_frees_its_word)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
