#include <string.h>

#include "base/sizes.h"
#include "test/support/tar_fixtures.h"

#define MARK "\xef\xbb\xbf"

static const char *const ways[] = {"stream: false", "stream: true"};

static const char *shard(const char *fields, int way)
{
    return text("{type: tar, path: a.tar, fields: {%s}, %s}", fields, ways[way]);
}

START_TEST(a_byte_order_mark_is_no_part_of_a_text_or_a_number)
{
    write_tar("a.tar", "a.txt=" MARK "x" MARK " a.cls=" MARK "3 b.txt=" MARK " b.cls=4");
    assert_samples(shard("n: cls, text: txt, raw: {from: txt, as: bytes}", _i),
                   "3|x" MARK "|" MARK "x" MARK " 4||" MARK);
}
END_TEST

START_TEST(a_text_in_utf16_is_a_bad_sample)
{
    write_tar("a.tar", "a.txt=\xff\xfe\x2b\x73 b.txt=x");
    assert_samples(shard("text: txt", _i), "! x");
    assert_contains(err.message, "a.txt: the text is UTF-16");
}
END_TEST

START_TEST(half_a_character_is_replaced_in_json_only)
{
    write_tar("a.tar", "a.json=" MARK "\"\\ud83d\\ude00\\ud83d\" a.txt=\\ud83d b.json= b.txt=x");
    assert_samples(shard("meta: json, text: txt", _i), "\"\\ud83d\\ude00\\ufffd\"|\\ud83d |x");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_byte_order_mark_is_no_part_of_a_text_or_a_number, 0,
                        COUNT_OF(ways));
    tcase_add_loop_test(tests, a_text_in_utf16_is_a_bad_sample, 0, COUNT_OF(ways));
    tcase_add_loop_test(tests, half_a_character_is_replaced_in_json_only, 0, COUNT_OF(ways));
}
