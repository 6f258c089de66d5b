/* A disk's error must not move or drop the samples around the one that it strikes. */
#include <errno.h>

#include "test/faults/intercept.h"
#include "test/support/documents.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"

static int reads_to_pass, reads_to_fail;

static bool fails_in_turn(off_t offset, size_t size)
{
    (void)offset, (void)size;
    return reads_to_pass-- <= 0 && reads_to_fail-- > 0;
}

static void fail_reads(int after, int count)
{
    reads_to_pass = after;
    reads_to_fail = count;
    disk_fails = fails_in_turn;
}

static stoker_loader *open_stream(void)
{
    return open_toy(NULL, "dataset={type:~tar,~path:~'{0..3}.tar',~fields:~{n:~cls},~stream:~true,"
                          "~shuffle_buffer:~6} lanes=1 batch_size=2 shuffle=true on_error=replace "
                          "max_errors=100 cache_dir=off workers=0");
}

static void write_shards(void)
{
    for (int i = 0; i < 4; i++)
        write_numbered_tar(text("%d.tar", i), 4 * i, 4);
}

START_TEST(a_stream_reads_again_after_a_passing_error)
{
    write_shards();
    stoker_loader *usual = open_stream(), *struck = open_stream();
    uint64_t right = digest_next(usual, 8);
    fail_reads(_i, 2);
    ck_assert(digest_next(struck, 8) == right);
    ck_assert_int_le(reads_to_fail, 0);
    ck_assert_int_eq(stoker_get_stats(struck)->replaced_samples, 0);
    stoker_close(usual);
    stoker_close(struck);
}
END_TEST

START_TEST(a_lasting_error_fails_its_batch_and_costs_a_stream_no_other)
{
    write_shards();
    stoker_loader *usual = open_stream(), *struck = open_stream();
    assert_ok(skip_batch(usual));
    fail_reads(1, 1000);
    assert_fails(skip_batch(struck), STOKER_ERROR_SYSTEM, "Input/output error");
    disk_fails = NULL;
    ck_assert(digest_next(struck, 7) == digest_next(usual, 7));
    ck_assert_int_eq(stoker_get_stats(struck)->replaced_samples, 0);
    stoker_close(usual);
    stoker_close(struck);
}
END_TEST

static stoker_status fail_one_document(int64_t index, stoker_error *error)
{
    if (index != 20 || reads_to_fail-- <= 0)
        return STOKER_OK;
    stoker_fail(error, STOKER_ERROR_IO, "cannot read it");
    error->system_errno = EIO;
    return STOKER_ERROR_IO;
}

START_TEST(no_packed_row_changes_before_the_error_is_told)
{
    const char *options = "pack={length:~16,window:~25} batch_size=2 epoch_steps=12 job_lanes=1 "
                          "workers=0";
    documents d = {60, 12, 1, .hides_sizes = true, .trap = fail_one_document};
    stoker_loader *usual = open_documents(&d, options), *struck = open_documents(&d, options);
    uint64_t right = digest_next(usual, 8);
    reads_to_fail = 1;
    assert_fails(skip_batch(struck), STOKER_ERROR_SYSTEM, "cannot read it");
    ck_assert(digest_next(struck, 8) == right);
    stoker_close(usual);
    stoker_close(struck);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_stream_reads_again_after_a_passing_error, 0, 3);
    tcase_add_test(tests, a_lasting_error_fails_its_batch_and_costs_a_stream_no_other);
    tcase_add_test(tests, no_packed_row_changes_before_the_error_is_told);
}
