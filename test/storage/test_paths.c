#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"
#include "storage/paths/braces.h"
#include "storage/paths/paths.h"
#include "test/support/support.h"

START_TEST(braces_expand_as_in_bash)
{
    static const char *const cases[][2] = {
        {"a{08..11}b", "a08b a09b a10b a11b "},  {"{9..10}", "9 10 "},
        {"{10..008}", "010 009 008 "},           {"{0..10..4}", "0 4 8 "},
        {"{a,b{1..2},}x", "ax b1x b2x x "},      {"{a,b}{1,2}", "a1 a2 b1 b2 "},
        {"{a}{}{1..}{1..2", "{a}{}{1..}{1..2 "}, {"{x{1,2}}", "{x1} {x2} "},
        {"{{1..2}..3}", "{1..3} {2..3} "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_list list = {0};
        assert_ok(braces_expand(cases[i][0], &list, &err));
        const char *joined = "";
        for (size_t j = 0; j < list.count; j++)
            joined = text("%s%s ", joined, list.items[j]);
        ck_assert_str_eq(joined, cases[i][1]);
        text_list_free(&list);
    }
}
END_TEST

START_TEST(braces_are_bounded)
{
    text_list list = {0};
    assert_fails(braces_expand("{0..999999999999}", &list, &err), STOKER_ERROR_CONFIG, "limit");
    text_list_free(&list);
    char deep[200] = "";
    memset(deep, '{', 199);
    assert_fails(braces_expand(deep, &list, &err), STOKER_ERROR_CONFIG, "at most 64");
}
END_TEST

static uint64_t fingerprint;
static const char *names;

static stoker_status resolve(const char *yaml)
{
    value *config = parse_yaml(yaml);
    file_list list;
    stoker_status status = file_list_resolve(config, &list, &err);
    names = "";
    for (size_t i = 0; i < list.count; i++)
        names = text("%s%s ", names, list.files[i].name);
    fingerprint = file_list_fingerprint(&list, 0);
    file_list_free(&list);
    value_free(config);
    return status;
}

START_TEST(globs_are_sorted_and_a_real_name_wins)
{
    require(mkdir("run[1]{a,b}*", 0777) == 0 && chdir("run[1]{a,b}*") == 0);
    static const char *const files[] = {"d/b.x",        "d/B.x",    "d/a.x", "d/._a.x",
                                        "d/folder.x/c", "e/[ab].x", "e/a.x", "e/{a,b}.x"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(files[i], "1");
    assert_ok(resolve("d/*.x"));
    ck_assert_str_eq(names, "B.x a.x b.x ");
    assert_ok(resolve("['e/[ab].x', 'e/{a,b}.x', 'd/{b,[a]}.x']"));
    ck_assert_str_eq(names, "e/[ab].x e/{a,b}.x d/b.x d/a.x ");
    require(chdir("..") == 0);
}
END_TEST

START_TEST(wildcards_reach_into_folders)
{
    static const char *const files[] = {"d/x", "d/a/x", "d/a/b/x", "d/a/y", "d/.hidden/x"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(files[i], "1");
    require(symlink(".", "d/loop") == 0);
    assert_ok(resolve("d/**/x"));
    ck_assert_str_eq(names, "a/b/x a/x x ");
    assert_ok(resolve("d/a/**"));
    ck_assert_str_eq(names, "b/x x y ");
    char here[PATH_MAX];
    assert_ok(resolve(text("%s/?/*/x", getcwd(here, sizeof here))));
    ck_assert_str_eq(names, "a/x loop/x ");
}
END_TEST

START_TEST(what_is_no_file_is_a_located_error)
{
    write_text("d/0.x", "1");
    require(mkfifo("fifo", 0666) == 0);
    assert_fails(resolve("- d/0.x\n- d/{0..1}.x"), STOKER_ERROR_CONFIG, "test.yaml:2");
    ck_assert(strstr(err.message, "d/1.x: No such file"));
    assert_fails(resolve("d/*.y"), STOKER_ERROR_CONFIG, "no file matches");
    assert_fails(resolve("d/**/**/0.x"), STOKER_ERROR_CONFIG, "only one **");
    require(symlink("gone", "d/1.x") == 0);
    assert_fails(resolve("d/*.x"), STOKER_ERROR_CONFIG, "d/1.x: No such file");
    assert_fails(resolve("d"), STOKER_ERROR_CONFIG, "is a folder");
    assert_fails(resolve("fifo"), STOKER_ERROR_CONFIG, "not a regular file");
    assert_fails(resolve("[]"), STOKER_ERROR_CONFIG, "at least one path");
    assert_fails(resolve("{a, b}"), STOKER_ERROR_CONFIG, "needs quotes");
}
END_TEST

START_TEST(a_fingerprint_survives_a_move_but_not_a_change)
{
    write_text("here/a", "1");
    write_text("here/b", "22");
    assert_ok(resolve("here/*"));
    uint64_t original = fingerprint;
    require(rename("here", "there") == 0);
    assert_ok(resolve("there/*"));
    ck_assert(fingerprint == original);
    assert_ok(resolve("there/{b,a}"));
    ck_assert(fingerprint != original);
    write_text("there/b", "2");
    assert_ok(resolve("there/*"));
    ck_assert(fingerprint != original);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, braces_expand_as_in_bash);
    tcase_add_test(tests, braces_are_bounded);
    tcase_add_test(tests, globs_are_sorted_and_a_real_name_wins);
    tcase_add_test(tests, wildcards_reach_into_folders);
    tcase_add_test(tests, what_is_no_file_is_a_located_error);
    tcase_add_test(tests, a_fingerprint_survives_a_move_but_not_a_change);
}
