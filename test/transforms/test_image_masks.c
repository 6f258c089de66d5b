#include <string.h>

#include "base/sizes.h"
#include "test/support/images.h"
#include "transforms/image/ops/geometry.h"

enum { HEIGHT = 3, WIDTH = 5 };

/* An image's pipeline, and a mask's that follows it. */
typedef struct pair {
    runner image;
    stoker_field field;
    pipeline *mask;
    cell out;
    int64_t ids[64];
} pair;

static stoker_field ids_of(stoker_dtype dtype)
{
    return (stoker_field){.name = "mask", .dtype = dtype, .ndim = 2, .shape = {HEIGHT, WIDTH}};
}

static stoker_status pair_open(pair *p, stoker_field field, const char *steps, int64_t fill)
{
    p->field = field;
    assert_ok(runner_open(&p->image, pixel_field(HEIGHT, WIDTH, RGB),
                          "[invert, random_flip: 1, pad: [1, 0, 0, 0], output: {layout: chw}]"));
    value *list = parse_yaml(steps);
    pipeline_options options = {.follows = pipeline_record_geometry(p->image.pipeline),
                                .mask_fill = fill};
    step_list items;
    assert_ok(step_list_read(list, &items, &err));
    stoker_status status = pipeline_new(&p->mask, &p->field, items, options, &err);
    value_free(list);
    return status;
}

static stoker_status pair_run(pair *p, void *data, size_t bytes, int64_t height)
{
    static const uint8_t pixels[HEIGHT * WIDTH * RGB];
    assert_ok(runner_run(&p->image, pixels, sizeof pixels, NULL, 0));
    cell_init(&p->out, pipeline_output(p->mask), NULL);
    p->out.data = p->ids;
    cell in = {.data = data, .bytes = bytes, .shape = {height, WIDTH}};
    return pipeline_run(p->mask, &in, 1, &p->out, &err);
}

static void pair_close(pair *p)
{
    pipeline_free(p->mask);
    runner_close(&p->image);
}

START_TEST(the_widest_ids_and_a_negative_fill_come_through)
{
    int32_t ids[HEIGHT][WIDTH] = {{-8388608, 8388607, -1, 256, 65536}};
    pair p;
    assert_ok(pair_open(&p, ids_of(STOKER_INT32), "[output: {dtype: int64, layout: chw}]", -100));
    const stoker_field *out = pipeline_output(p.mask);
    const short_text shape = format_shape(out->shape, out->ndim);
    ck_assert_str_eq(shape.text, "[1, 3, 6]");
    assert_ok(pair_run(&p, ids, sizeof ids, HEIGHT));
    const int64_t expected[] = {-100, 65536, 256, -1, 8388607, -8388608, -100, 0};
    ck_assert_mem_eq(p.ids, expected, sizeof expected);

    ids[2][2] = 8388608;
    assert_fails(pair_run(&p, ids, sizeof ids, HEIGHT), STOKER_ERROR_DATA, "holds 8388608");
    pair_close(&p);
}
END_TEST

START_TEST(an_id_that_does_not_fit_and_another_size_are_errors)
{
    int16_t ids[HEIGHT][WIDTH] = {{256}};
    stoker_field field = ids_of(STOKER_INT16);
    field.shape[0] = STOKER_VARIABLE;
    pair p;
    assert_ok(pair_open(&p, field, "[output: uint8]", 255));
    assert_fails(pair_run(&p, ids, sizeof ids, HEIGHT), STOKER_ERROR_DATA,
                 "holds 256, which does not fit uint8");
    assert_fails(pair_run(&p, ids, sizeof ids[0], 1), STOKER_ERROR_DATA,
                 "the mask is 5x1 and its image is 5x3");
    pair_close(&p);
}
END_TEST

START_TEST(a_geometry_has_the_moves_that_the_last_image_went_through)
{
    static const uint8_t pixels[HEIGHT * WIDTH * RGB];
    runner r;
    assert_ok(runner_open(&r, pixel_field(HEIGHT, WIDTH, RGB),
                          "[pad: {padding: [1, 2], padding_mode: edge}, random_flip: 0, invert, "
                          "random_flip: {p: 1, direction: vertical}, resize: [4, 6], "
                          "translate: {x: 1.5}, random_erasing: 1]"));
    const geometry *g = pipeline_record_geometry(r.pipeline);
    for (uint64_t seed = 0; seed < 2; seed++)
        assert_ok(runner_run(&r, pixels, sizeof pixels, NULL, seed));
    ck_assert(g->from.width == WIDTH && g->from.height == HEIGHT);
    ck_assert(g->to.width == 6 && g->to.height == 4);
    const pixel_move *m = (const pixel_move *)g->moves.data;
    ck_assert_uint_eq(g->moves.size, 4 * sizeof *m);
    region part = m[0].crop.part;
    ck_assert(m[0].type == MOVE_CROP && m[0].crop.padding == PAD_EDGE);
    ck_assert(part.left == -1 && part.top == -2 && part.width == 7 && part.height == 7);
    ck_assert(m[1].type == MOVE_FLIP && m[1].vertical);
    ck_assert(m[2].type == MOVE_RESIZE && m[2].size.width == 6 && m[2].size.height == 4);
    ck_assert(m[3].type == MOVE_WARP && m[3].map.x0 == -1.5);
    runner_close(&r);
}
END_TEST

static void assert_refused(stoker_field field, const char *steps, int64_t fill, const char *message)
{
    pair p;
    assert_fails(pair_open(&p, field, steps, fill), STOKER_ERROR_CONFIG, message);
    pair_close(&p);
}

START_TEST(a_mistake_says_what_to_change)
{
    stoker_field bytes = ids_of(STOKER_UINT8);
    assert_refused(bytes, "[resize: 3]", 0, "takes only output; remove resize");
    assert_refused(bytes, "[normalize: {mean: 0, std: 1}]", 0, "remove normalize");
    assert_refused(bytes, "[output: float32]", 0, "set dtype to uint8");
    assert_refused(bytes, "[]", -1, "give it the step 'output: int64'");
    assert_refused(bytes, "[]", 256, "from 0 to 255, and its fill is 256");
    assert_refused(ids_of(STOKER_FLOAT32), "[]", 0, "integers of shape [height, width]");
    assert_refused(pixel_field(HEIGHT, WIDTH, RGB), "[]", 0, "uint8 [3, 5, 3], so it cannot");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_widest_ids_and_a_negative_fill_come_through);
    tcase_add_test(tests, an_id_that_does_not_fit_and_another_size_are_errors);
    tcase_add_test(tests, a_geometry_has_the_moves_that_the_last_image_went_through);
    tcase_add_test(tests, a_mistake_says_what_to_change);
}
