/* Each test runs twice: indexed, and as a stream. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/io.h"
#include "test/support/array_fixtures.h"
#include "test/support/tar_fixtures.h"

#define PAIRS "fields: {text: txt, label: cls}"
#define SHARDS(rest) text("{type: tar, path: '*.tar', stream: %d, %s}", _i, rest)

enum { INDEXED, STREAMED };

static void put_file(buffer *tar, const char *name, const char *path)
{
    buffer content = {0};
    assert_ok(file_read_all(path, MIB, &content, &err));
    put_tar_member(tar, name, '0', content.data, content.size);
    buffer_free(&content);
}

/* An index refuses a bad shard at open; a stream fails where it gets to the damage. */
static void assert_bad_shard(int _i, const char *streamed, const char *message)
{
    if (_i == INDEXED)
        assert_refused(SHARDS(PAIRS), STOKER_ERROR_DATA, message);
    else
        assert_samples(SHARDS(PAIRS), streamed);
    assert_contains(err.message, message);
    assert_contains(err.message, "/a.tar: ");
}

START_TEST(members_need_not_be_adjacent_and_keys_may_repeat)
{
    write_tar("a.tar", "b.txt=B a.cls=1 c.txt=C a.txt=A c.cls=3 b.json={} b.cls=2 a.txt=Z a.cls=9");
    write_tar("b.tar", "a.txt=again a.cls=-4");
    assert_samples(SHARDS(PAIRS), "B|2 A|1 C|3 Z|9 again|-4");
}
END_TEST

START_TEST(litter_and_folders_are_no_samples)
{
    buffer tar = {0};
    put_tar_header(&tar, "./v1.0/", '5', 0);
    put_tar_header(&tar, "old.style/", '\0', 0);
    put_tar_header(&tar, "pipe.txt", '6', 0);
    put_tar_member(&tar, "pax_global_header", 'g', "11 a=bcdef\n", 11);
    put_tar_files(&tar, "README=x ./v1.0/._a.txt=x __MACOSX/a.txt=x .DS_Store=x v1.0/Thumbs.db=x "
                        "__meta__.json=x ./v1.0/a.TXT=A .cache/b.txt=B");
    finish_tar(&tar, "a.tar");
    assert_samples(SHARDS("fields: {key: __key__, text: txt}"), "./v1.0/a|A .cache/b|B");
}
END_TEST

START_TEST(kinds_follow_from_extensions_and_the_first_one_wins)
{
    write_tar("a.tar", "a.png=P a.jpg=J a.flac=F a.seg.png=S a.pth=X a.score=0.5 "
                       "b.png=P b.flac= b.seg.png=S b.pth=X b.score=2");
    dataset_rig rig;
    assert_ok(rig_open(&rig, SHARDS("exif: apply, fields: {image: 'jpg;png', sound: .flac, mask: "
                                    "seg.png, raw: pth, score: {from: score, as: float}}")));
    ck_assert_str_eq(rig_all(&rig), "J|F|S|X|0.5 P||S|X|2");
    ck_assert_int_eq(rig.fields[0].flags, STOKER_FIELD_APPLY_EXIF);
    ck_assert_int_eq(rig.fields[1].kind, STOKER_KIND_ENCODED_AUDIO);
    ck_assert_int_eq(rig.fields[2].kind, STOKER_KIND_ENCODED_IMAGE);
    ck_assert_int_eq(rig.fields[3].kind, STOKER_KIND_BYTES);
    rig_close(&rig);
}
END_TEST

START_TEST(a_missing_member_or_a_cut_key_is_one_bad_sample)
{
    write_tar("a.tar", "a.txt=A b.txt=B b.cls=2 c.txt=C c.cls=cat");
    assert_samples(SHARDS(PAIRS), "! B|2 !");
    assert_contains(err.message, "a.tar: sample 'a' has no member 'a.cls' for field 'label'");
    write_tar("a.tar", "cat.1.txt=A cat.1.cls=1 cat.2.txt=B cat.2.cls=2");
    assert_samples(SHARDS(PAIRS), "!");
    assert_contains(err.message, "'cat.1.txt', whose key is cut short");
    assert_samples(SHARDS(PAIRS ", key_ends: last_dot"), "A|1 B|2");
}
END_TEST

START_TEST(gzipped_members_are_unpacked)
{
    write_text("member", "12");
    gzip_in_place("member");
    buffer tar = {0};
    put_file(&tar, "a.txt.gz", "member");
    put_file(&tar, "a.cls.gz", "member");
    put_tar_files(&tar, "b.txt.gz=plain b.cls=1");
    finish_tar(&tar, "a.tar");
    assert_samples(SHARDS("fields: {text: txt.gz, label: cls}"), "12|12 !");
    assert_contains(err.message, "a.tar: b.txt (compressed): the compressed data is damaged");
}
END_TEST

START_TEST(an_array_field_learns_its_shape_or_is_given_one)
{
    buffer tar = {0};
    const int32_t numbers[] = {1, 2, 3, 4};
    write_npy_file("member", "<i4", "(1, 2)", numbers, 8);
    put_file(&tar, "a.npy", "member");
    write_npy_file("member", "<i4", "(2, 2)", numbers, 16);
    put_file(&tar, "b.npy", "member");
    finish_tar(&tar, "a.tar");
    dataset_rig rig;
    assert_ok(rig_open(&rig, SHARDS("fields: {x: npy}")));
    ck_assert_str_eq(format_shape(rig.fields[0].shape, rig.fields[0].ndim).text, "[*, 2]");
    ck_assert_str_eq(rig_all(&rig), "[1 2] [1 2 3 4]");
    rig_close(&rig);
    assert_samples(SHARDS("fields: {x: {from: npy, shape: [2, 2]}}"), "! [1 2 3 4]");
    assert_contains(err.message, "a.npy: the array's shape is [1, 2]");
    write_npy_file("member", "|O", "(1,)", numbers, 8);
    put_file(&tar, "a.npy", "member");
    finish_tar(&tar, "a.tar");
    ck_assert_int_lt(rig_open(&rig, SHARDS("fields: {x: npy}")), 0);
    assert_contains(err.message, "pickle");
}
END_TEST

START_TEST(sizes_in_base_256_and_in_pax_headers_are_read)
{
    buffer tar = {0};
    put_tar_files(&tar, "a.txt=hello");
    memcpy(tar.data + 124, (uint8_t[]){0x80, [11] = 4}, 12);
    seal_tar_header((char *)tar.data);
    put_tar_member(&tar, "pax", 'x', "10 size=2\n14 path=b.txt\n", 24);
    put_tar_files(&tar, "short=hello");
    finish_tar(&tar, "a.tar");
    assert_samples(SHARDS("fields: {key: __key__, text: txt}"), "a|hell b|he");
}
END_TEST

START_TEST(members_lie_past_4_gib_and_past_one_that_is_too_large)
{
    buffer tar = {0};
    put_tar_header(&tar, "a.txt", '0', 5 * GIB);
    write_file("a.tar", tar.data, tar.size);
    require(truncate("a.tar", 512 + 5 * GIB) == 0);
    tar.size = 0;
    put_tar_files(&tar, "b.txt=B");
    FILE *file = fopen("a.tar", "ab");
    require(file && fwrite(tar.data, tar.size, 1, file) == 1 && fclose(file) == 0);
    require(truncate("a.tar", 4096 + 5 * GIB) == 0);
    buffer_free(&tar);
    assert_samples(SHARDS("fields: {text: txt}"), "! B");
    assert_contains(err.message, "a.txt: larger than the limit of 1");
}
END_TEST

START_TEST(a_shard_cut_anywhere_is_an_error)
{
    for (int size = 2047; size >= 1024; size -= 93) {
        write_tar("a.tar", "a.txt=A a.cls=1 b.txt=B b.cls=2");
        require(truncate("a.tar", 1024 + size) == 0);
        assert_bad_shard(_i, "A|1 !", "truncated");
    }
    require(truncate("a.tar", 2048) == 0);
    assert_bad_shard(_i, "A|1 !", "no end marker after member 'a.cls'");
}
END_TEST

START_TEST(damage_is_named_with_its_place)
{
    buffer tar = {0};
    put_tar_files(&tar, "a.txt=A a.cls=1 b.txt=B b.cls=2");
    tar.data[2048] ^= 1;
    finish_tar(&tar, "a.tar");
    assert_bad_shard(_i, "A|1 !", "damaged at byte 2048");
    put_tar_files(&tar, "a.txt=A a.cls=1 b.txt=B b.cls=2");
    memset(tar.data + 2048, 0, 512); /* which must not pass for the end */
    finish_tar(&tar, "a.tar");
    assert_bad_shard(_i, "A|1 !", "damaged at byte 2560");
    put_tar_header(&tar, "pax", 'x', GIB);
    finish_tar(&tar, "a.tar");
    assert_bad_shard(_i, "!", "limit of 1 MiB");
    put_tar_member(&tar, "pax", 'x', "99 path=x\n", 10);
    finish_tar(&tar, "a.tar");
    assert_bad_shard(_i, "!", "pax header is malformed");
    write_tar("a.tar", "a.txt=A a.cls=1");
    require(truncate("a.tar", GIB) == 0);
    assert_bad_shard(_i, "A|1 !", "16 MiB of zeros");
    write_text("a.tar", "");
    assert_bad_shard(_i, "!", "it is empty");
    write_text("a.tar", "BZh...");
    assert_bad_shard(_i, "!", "bzip2");
}
END_TEST

START_TEST(ten_thousand_shards_need_few_descriptors)
{
    write_numbered_tar("0.tar", 7, 1);
    for (int i = 1; i < 10000; i++)
        require(link("0.tar", text("%d.tar", i)) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    dataset_rig rig;
    assert_ok(rig_open(&rig, SHARDS("fields: {label: cls}")));
    ck_assert_int_eq(_i == INDEXED ? rig.dataset.length : rig.dataset.max_lanes, 10000);
    rig_all(&rig);
    ck_assert_int_eq(err.status, STOKER_OK);
    rig_close(&rig);
}
END_TEST

START_TEST(a_shard_that_changes_is_an_error_now_and_is_read_anew_later)
{
    write_tar("a.tar", "a.txt=A a.cls=1");
    write_tar("b.tar", "b.txt=B b.cls=2");
    dataset_rig rig;
    assert_ok(rig_open(&rig, SHARDS(PAIRS)));
    ck_assert_str_eq(rig_all(&rig), "A|1 B|2");
    let_file_times_advance();
    write_tar("a.tar", "c.cls=3 c.txt=C");
    require(unlink("b.tar") == 0);
    ck_assert_str_eq(rig_all(&rig), "! !");
    assert_contains(err.message, "a.tar has changed");
    rig_close(&rig);
    write_tar("b.tar", "b.txt=B b.cls=2");
    assert_samples(SHARDS(PAIRS), "C|3 B|2");
}
END_TEST

START_TEST(wrong_fields_are_config_errors)
{
    write_tar("a.tar", "a.txt=A");
    assert_refused(SHARDS("fields: {x: 'jpg;txt'}"), STOKER_ERROR_CONFIG, "different kinds");
    assert_refused(SHARDS("fields: {x: ';'}"), STOKER_ERROR_CONFIG, "fields.x: expected an ext");
    assert_refused(SHARDS("fields: [jpg]"), STOKER_ERROR_CONFIG, "expected a map");
    assert_refused(SHARDS("fields: {x: {form: txt}}"), STOKER_ERROR_CONFIG, "mean 'from'");
    assert_refused(SHARDS("fields: {x: {from: txt, shape: 3}}"), STOKER_ERROR_CONFIG, "only an");
    assert_refused(SHARDS("fields: {x: npy}"), STOKER_ERROR_CONFIG, "found no array");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, members_need_not_be_adjacent_and_keys_may_repeat, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, litter_and_folders_are_no_samples, INDEXED, STREAMED + 1);
    tcase_add_loop_test(tests, kinds_follow_from_extensions_and_the_first_one_wins, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, a_missing_member_or_a_cut_key_is_one_bad_sample, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, gzipped_members_are_unpacked, INDEXED, STREAMED + 1);
    tcase_add_loop_test(tests, an_array_field_learns_its_shape_or_is_given_one, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, sizes_in_base_256_and_in_pax_headers_are_read, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, members_lie_past_4_gib_and_past_one_that_is_too_large, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, a_shard_cut_anywhere_is_an_error, INDEXED, STREAMED + 1);
    tcase_add_loop_test(tests, damage_is_named_with_its_place, INDEXED, STREAMED + 1);
    tcase_add_loop_test(tests, ten_thousand_shards_need_few_descriptors, INDEXED, STREAMED + 1);
    tcase_add_loop_test(tests, a_shard_that_changes_is_an_error_now_and_is_read_anew_later, INDEXED,
                        STREAMED + 1);
    tcase_add_loop_test(tests, wrong_fields_are_config_errors, INDEXED, STREAMED + 1);
}
