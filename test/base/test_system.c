#include <string.h>

#include "base/system/clock.h"
#include "base/system/cold_copy.h"
#include "base/system/sleeps.h"
#include "test/support/support.h"

START_TEST(a_cold_copy_is_exact_at_any_alignment)
{
    enum { MOST = 300000, MARGIN = 80 };
    static uint8_t from[MOST + MARGIN], to[MOST + MARGIN], expected[MOST + MARGIN];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (uint8_t)(1 + i % 251);
    for (size_t shift = 0; shift < MARGIN; shift += 3) {
        size_t size = _i ? MOST - 2 * shift : shift;
        memset(to, 0, sizeof to);
        memset(expected, 0, sizeof expected);
        memcpy(expected + shift, from + shift / 2, size);
        cold_copy(to + shift, from + shift / 2, size);
        require(memcmp(to, expected, sizeof to) == 0);
    }
}

START_TEST(sleeps_count_until_they_are_forgotten)
{
    int64_t before = thread_sleep_count();
    for (int i = 0; i < 10; i++)
        poll_for(NULL, 0, MILLISECOND);
    int64_t after = thread_sleep_count();
    thread_forget_sleeps(before);
    require(before < after && thread_sleep_count() < after);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_cold_copy_is_exact_at_any_alignment, 0, 2);
    tcase_add_test(tests, sleeps_count_until_they_are_forgotten);
}
