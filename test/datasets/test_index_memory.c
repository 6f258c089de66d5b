/* Fails each allocation in turn. That may cost an open or a sample, but must never give other data,
 * nor leave a wrong index for the next run. */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/tar_fixtures.h"

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *old, size_t size) __asm__("__real_realloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_realloc(void *old, size_t size) __asm__("__wrap_realloc");

static int countdown = -1;

static bool fails(void)
{
    if (!rig_in_dataset || countdown-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *failing_malloc(size_t size)
{
    return fails() ? NULL : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size)
{
    return fails() ? NULL : real_calloc(count, size);
}

void *failing_realloc(void *old, size_t size)
{
    return fails() ? NULL : real_realloc(old, size);
}

static const char *const cases[][2] = {
    {"{type: images, path: data}", "A|0 B|1"},
    {"{type: tar, path: a.tar, fields: {t: txt, n: {from: cls, classes: [x]}}}", "A|1 B|2"},
    {"{type: tar, path: 'pipe:gzip -c {a,a}.tar', fields: {t: txt, n: cls}}", "A|1 B|2 A|1 B|2"},
    {"{type: table, path: 't.*', fields: {c: {as: class}, a: {as: array}, f: {as: bytes}}}",
     "2|[1 2]|A 0|[3.5]|B 1|[4]|A"},
    {"{type: table, path: 't.*', stream: true, fields: {c: {as: class, classes: [a, b, z]}, a: "
     "{as: array}}}",
     "2|[1 2] 0|[3.5] 1|[4]"},
};

START_TEST(no_failed_allocation_gives_wrong_data)
{
    json_set_alloc_funcs(failing_malloc, free);
    write_text("data/a/1.jpg", "A");
    write_text("data/b/2.jpg", "B");
    write_text("data/b/nested/notes.txt", "");
    write_tar("a.tar", "a.txt=A b.txt=B a.x=x a.cls=1 b.cls=2");
    write_text("t.csv", "c;a;f\nz;[1 2];data/a/1.jpg\n");
    /* No string is over 13 bytes: jansson 2.14 itself crashes if it fails to make room for more. */
    write_text("t.jsonl", "{\"c\": \"a\", \"a\": [3.5], \"f\": "
                          "\"data/b/2.jpg\"}\n"
                          "{\"c\": \"b\", \"a\": [4], \"f\": \"data/a/1.jpg\", \"n\": NaN}\n");
    const char *yaml = cases[_i][0], *expected = cases[_i][1];
    int nth = 0;
    for (bool reached = true; reached; nth++) {
        rig_cache_dir = text("cache/%d", nth);
        countdown = nth;
        dataset_rig rig;
        if (rig_open(&rig, yaml) == STOKER_OK) {
            const char *got = rig_all(&rig);
            require(strcmp(got, expected) == 0 || err.status == STOKER_ERROR_MEMORY);
            rig_close(&rig);
        } else {
            ck_assert_int_eq(err.status, STOKER_ERROR_MEMORY);
        }
        reached = countdown < 0;
        countdown = -1;
        assert_samples(yaml, expected);
    }
    ck_assert_int_gt(nth, 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_failed_allocation_gives_wrong_data, 0, COUNT_OF(cases));
}
