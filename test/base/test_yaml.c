/* Aliases, and the limits on them. test/loader/test_config.c has the rest of the syntax. */
#include <string.h>

#include "base/config/yaml_reader.h"
#include "test/support/support.h"

/* Reads `head`, with 100,000 letters for its %s, and then so many times `item`. */
static stoker_status read_repeated(const char *head, const char *item, int times)
{
    static char letters[100001];
    buffer yaml = {0};
    memset(letters, 'a', sizeof letters - 1);
    const char *gap = strstr(head, "%s");
    require(buffer_printf(&yaml, "%.*s%s%s", (int)(gap - head), head, letters, gap + 2));
    while (times-- > 0)
        require(buffer_printf(&yaml, "%s", item));
    value *root;
    stoker_status status = yaml_read(yaml.data, yaml.size, (value_origin){"a.yaml"}, &root, &err);
    value_free(root);
    buffer_free(&yaml);
    return status;
}

START_TEST(aliases_repeat_only_so_much_text)
{
    static const char *const cases[][2] = {{"- &a %s\n", "- *a\n"},
                                           {"- &a [[%s]]\n", "- [*a]\n"},
                                           {"- &a {? %s : 1}\n", "- {<<: *a}\n"}};
    assert_ok(read_repeated(cases[_i][0], cases[_i][1], 300));
    assert_fails(read_repeated(cases[_i][0], cases[_i][1], 100000), STOKER_ERROR_CONFIG,
                 "a.yaml:336: anchors and aliases repeat more text than the limit of 32");
}
END_TEST

START_TEST(the_latest_anchor_counts_and_a_map_overrides_what_it_merges)
{
    value *root = parse_yaml("[&a {x: 1}, &a {x: 2, y: 3}, {<<: [*a, {y: 0, z: 4}], x: 5}]");
    const value *merged = root->items[2];
    ck_assert_int_eq(merged->count, 3);
    ck_assert_str_eq(value_get(merged, "x")->text, "5");
    ck_assert_str_eq(value_get(merged, "y")->text, "3");
    ck_assert_str_eq(value_get(merged, "z")->text, "4");
    ck_assert_ptr_eq(value_get(merged, "y")->directory, root->directory);
    value_free(root);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, aliases_repeat_only_so_much_text, 0, 3);
    tcase_add_test(tests, the_latest_anchor_counts_and_a_map_overrides_what_it_merges);
}
