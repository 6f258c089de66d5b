#include <sys/mman.h>
#include <sys/stat.h>

#include "base/sizes.h"
#include "ipc/segment.h"
#include "test/support/support.h"

/* The size is within the usual limit of locked memory. */
START_TEST(a_host_that_locks_its_memory_does_not_fill_a_large_segment)
{
    segment *s;
    struct stat memory;
    ck_assert_int_eq(mlockall(MCL_FUTURE), 0);
    assert_ok(segment_create(&s, "test", 2 * MIB, &err));
    munlockall();
    ck_assert_int_eq(fstat(s->fd, &memory), 0);
    ck_assert_int_eq(memory.st_blocks, 0);
    s->data[0] = 1;
    segment_release(s);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_host_that_locks_its_memory_does_not_fill_a_large_segment);
}
