/* Batches that a forked child of the caller has too. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/sizes.h"
#include "test/support/toy.h"

static const toy kinds[] = {{400}, {400, .text_scale = 9000}};

START_TEST(a_child_keeps_the_batch_that_its_parent_releases)
{
    toy t = kinds[_i / 2];
    atomic_bool *go = shared_memory(sizeof *go);
    stoker_loader *loader = open_toy(&t, text("batch_size=4 prefetch=2 workers=%d", _i % 2 * 2));
    stoker_batch *batch = next_batch(loader);
    uint64_t digest = batch_digest(batch);
    pid_t child = fork();
    if (child == 0) {
        await(*go);
        _exit(batch_digest(batch) != digest);
    }
    stoker_batch_release(batch);
    digest_next(loader, 50);
    stoker_close(loader);
    *go = true;
    int status;
    require(waitpid(child, &status, 0) == child);
    ck_assert_int_eq(status, 0);
}
END_TEST

START_TEST(forking_at_every_step_does_not_use_up_the_memory_limit)
{
    toy t = {4000};
    stoker_loader *loader = open_toy(&t, "batch_size=1000 workers=1 memory_limit=160KiB");
    stoker_batch *kept = next_batch(loader);
    for (int step = 0; step < 30; step++) {
        stoker_batch *batch = next_batch(loader);
        check_toy_batch(batch, &t);
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        require(waitpid(child, NULL, 0) == child);
        stoker_batch_release(batch);
    }
    check_toy_batch(kept, &t);
    stoker_batch_release(kept);
    stoker_close(loader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_child_keeps_the_batch_that_its_parent_releases, 0,
                        2 * COUNT_OF(kinds));
    tcase_add_test(tests, forking_at_every_step_does_not_use_up_the_memory_limit);
}
