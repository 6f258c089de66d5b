#include <string.h>

#include "storage/streams/decompressor.h"
#include "test/support/support.h"

enum { FIRST_SIZE = 26, BOTH_SIZE = 51 };

/* "hello " and "world" from Python's gzip.compress, and then padding. */
static uint8_t members[BOTH_SIZE + 4] = {
    0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x03, 0xcb, 0x48, 0xcd,
    0xc9, 0xc9, 0x57, 0x00, 0x00, 0xf6, 0xf9, 0x81, 0xed, 0x06, 0x00, 0x00, 0x00,
    0x1f, 0x8b, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x03, 0x2b, 0xcf, 0x2f,
    0xca, 0x49, 0x01, 0x00, 0x43, 0x11, 0x77, 0x3a, 0x05, 0x00, 0x00, 0x00};

static stoker_status unpack(size_t size, size_t limit)
{
    buffer out = {0};
    decompressor *reader;
    assert_ok(decompressor_new(&reader, GZIP_OR_ZSTD, &err));
    decompressor_start(reader, (span){members, size}, NULL, NULL);
    stoker_status status = decompress_to_end(reader, limit, &out, &err);
    decompressor_free(reader);
    if (status == STOKER_OK)
        ck_assert_str_eq((char *)out.data, size == FIRST_SIZE ? "hello " : "hello world");
    buffer_free(&out);
    return status;
}

START_TEST(members_are_joined_within_a_limit)
{
    assert_ok(unpack(BOTH_SIZE, 11));
    assert_ok(unpack(sizeof members, SIZE_MAX));
    assert_fails(unpack(BOTH_SIZE, 10), STOKER_ERROR_DATA, "limit of 10 bytes");
}
END_TEST

START_TEST(truncation_and_damage_are_errors)
{
    for (size_t size = 0; size < BOTH_SIZE; size++)
        if (size != FIRST_SIZE)
            assert_fails(unpack(size, 100), STOKER_ERROR_DATA, "truncated");
    memset(members + BOTH_SIZE, '!', 4);
    assert_fails(unpack(sizeof members, 100), STOKER_ERROR_DATA, "damaged");
    members[BOTH_SIZE - 8] ^= 1;
    assert_fails(unpack(BOTH_SIZE, 100), STOKER_ERROR_DATA, "data check");
}
END_TEST

/* Gives a byte at a time. */
static stoker_status trickle(void *user, void *data, size_t size, size_t *got, stoker_error *why)
{
    (void)why;
    *got = size > 0 && span_read(user, data, 1);
    return STOKER_OK;
}

START_TEST(a_stream_goes_on_after_its_head_and_can_be_restarted)
{
    decompressor *reader;
    assert_ok(decompressor_new(&reader, GZIP_OR_ZSTD, &err));
    for (size_t head = 0; head < 3; head++) {
        char content[32] = "";
        size_t got;
        span rest = {members + head, sizeof members - head};
        decompressor_start(reader, (span){members, head}, trickle, &rest);
        assert_ok(decompress(reader, content, 8, &got, &err));
        ck_assert_uint_eq(got, 8);
        assert_ok(decompress(reader, content + 8, 8, &got, &err));
        ck_assert_uint_eq(got, 3);
        ck_assert_str_eq(content, "hello world");
    }
    decompressor_free(reader);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, members_are_joined_within_a_limit);
    tcase_add_test(tests, truncation_and_damage_are_errors);
    tcase_add_test(tests, a_stream_goes_on_after_its_head_and_can_be_restarted);
}
