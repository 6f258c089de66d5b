#include <string.h>

#include "base/sizes.h"
#include "datasets/arrays/shard_pairing.h"
#include "storage/paths/braces.h"
#include "test/support/dataset_rig.h"

static const struct {
    const char *files, *fields;
    const char *last; /* the last field's files afterwards */
    const char *warning;
} cases[] = {
    {"{x{1,2,10},y{01,02,10}}", "{x: 'x*', y: 'y*'}", "y01 y10 y02"},
    {"{x{1,2,10},y{01,02,10}}", "{y: 'y*', x: 'x*'}", "x1 x2 x10"},
    {"{x{1,2,10},y{1,2,10}}", "{x: 'x{1,2,10}', y: 'y*'}", "y1 y2 y10"},
    {"{x{1,2,10},y{1,2,10}}", "{x: 'x*', y: 'y{1,2,10}'}", "y1 y10 y2"},
    {"{x{1,2,10},y{1,2,10}}", "{x: 'x*', y: 'y*'}", "y1 y10 y2"},
    {"{x224_{10,20,100}-of-3,y{010,020,100}}", "{x: 'x*', y: 'y*'}", "y010 y100 y020"},
    {"{a,a_b}{.x,_y}", "{x: '*.x', y: '*_y'}", "a_y a_b_y"},
    {"{x{1,2,10}/d,y{01,02,10}/d}", "{x: 'x*/d', y: 'y*/d'}", "y01/d y10/d y02/d"},
    {"{w,x{01,02,10},y{1,2,10}}", "{w: w, x: 'x*', y: 'y*'}", "y1 y2 y10"},
    {"{x{0,1},y{1,2}}", "{x: 'x*', y: 'y*'}", "y1 y2"},
    {"{xa,xb,yc,yd}", "{x: [xa, xb], y: [yd, yc]}", "yd yc"},
    {"{w,x{1,2,10}}", "{w: w, x: 'x{10,1,2}'}", "x10 x1 x2"},
    {"{x,y}{1,2}", "{x: [x1, x2], y: [y2, y1]}", "y2 y1", "/y2 with "},
    {"{x{1,2,10},y{00,01,09}}", "{x: 'x*', y: 'y*'}", "y00 y01 y09", "/y09 with "},
    {"{x{0,1,3},y{0,1,2}}", "{x: 'x*', y: 'y*'}", "y0 y1 y2", "/y2 with "},
    {"{w,x{1,2,10}}", "{w: w, x: 'x*'}", "x1 x10 x2", "/x10 before "},
};

static void keep_message(void *log, const stoker_event *event)
{
    ck_assert(buffer_printf(log, "%s\n", event->message));
}

START_TEST(shards_pair_by_name_or_draw_a_warning)
{
    text_list names = {0};
    assert_ok(braces_expand(cases[_i].files, &names, &err));
    for (size_t i = 0; i < names.count; i++)
        write_text(names.items[i], "");
    value *config = parse_yaml(cases[_i].fields);
    file_list lists[3] = {0};
    field_shards fields[3];
    for (size_t i = 0; i < config->count; i++) {
        assert_ok(file_list_resolve(config->items[i], &lists[i], &err));
        fields[i] = (field_shards){config->items[i], &lists[i]};
    }
    buffer log = {0}, order = {0};
    stoker_hooks hooks = {sizeof hooks, .user = &log, .log = keep_message};
    assert_ok(shards_pair(fields, config->count, &hooks, &err));

    const file_list *last = &lists[config->count - 1];
    for (size_t i = 0; i < last->count; i++)
        ck_assert(buffer_printf(&order, "%s%s", i ? " " : "", last->files[i].name));
    ck_assert_str_eq((char *)order.data, cases[_i].last);
    ck_assert_int_eq(log.size > 0, cases[_i].warning != NULL);
    if (log.size > 0)
        assert_contains((char *)log.data, cases[_i].warning);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        file_list_free(&lists[i]);
    buffer_free(&log);
    buffer_free(&order);
    text_list_free(&names);
    value_free(config);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, shards_pair_by_name_or_draw_a_warning, 0, COUNT_OF(cases));
}
