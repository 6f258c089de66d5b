#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/images.h"
#include "transforms/image/recipe.h"

enum { DRAWS = 20000 };

static const struct {
    const char *steps, *message;
} mistakes[] = {
    {"resize: 3", "expected a list of steps"},
    {"- random_flip\n- resiz: 3",
     "test.yaml:2: 1: unknown image step 'resiz'; did you mean 'resize'"},
    {"[normalise]", "did you mean 'normalize'"},
    {"[resize]", "'size' is missing"},
    {"[resize: {sise: 3}]", "did you mean 'size'"},
    {"- resize:\n  size: 3", "'resize' and 'size' are in one step"},
    {"[[resize]]", "expected a step"},
    {"[resize: 0]", "from 1 to 1048576"},
    {"[resize: [1, 2, 3]]", "[height, width]"},
    {"[resize: [100000, 100000]]", "past the limit"},
    {"[resize: {size: [2, 2], max_size: 9}]", "max_size needs a size of one number"},
    {"[resize: {size: 9, max_size: 9}]", "greater than size"},
    {"[random_flip: {p: 2}]", "from 0 to 1"},
    {"[random_crop: {size: 2, padding: [1, 2, 3]}]", "a list of 2 or 4"},
    {"[random_crop: {size: 2, fill: 256}]", "from 0 to 255"},
    {"[center_crop: 8, random_crop: 9]", "set pad_if_needed: true"},
    {"[random_resized_crop: {size: 2, scale: [1, 0.5]}]", "smaller number goes first"},
    {"[random_resized_crop: {size: 2, ratio: 1}]", "[least, most]"},
    {"[normalize: {mean: 0, std: 1}, resize: 3]", "move it before normalize"},
    {"[output: float32, random_flip]", "move it before output"},
    {"[output: float32, output: float16]", "more than one output"},
    {"[normalize: {mean: [0, 0], std: 1}]", "one number, or three"},
    {"[normalize: {mean: 0, std: 0}]", "std: expected a number from"},
    {"[normalize: {mean: 123.7, std: 58.4}]", "divide mean and std by 255"},
    {"[normalize: {mean: 0, std: 1}, output: uint8]", "use float32, or remove normalize"},
    {"[output: int64]", "not as int64"},
    {"[output: {layout: nchw}]", "one of hwc, chw"},
    {"[normalize: {mean: 0, std: 1}, color_jitter: {hue: 0.1}]",
     "color_jitter works on 8-bit pixels; move it before normalize"},
    {"[output: float16, trivial_augment]", "move it before output"},
    {"[output: float32, random_erasing, normalize: {mean: 0, std: 1}]", "move it after normalize"},
    {"[random_erasing: {value: 0.5}]", "move random_erasing after normalize"},
    {"[random_erasing: {value: noise}]", "`random`"},
    {"[random_erasing: {scale: [0.5, 2]}]", "from 0 to 1"},
    {"[grayscale, normalize: {mean: [0, 0, 0], std: 1}]", "as the image has one channel"},
    {"[grayscale: 2]", "must be 1 or 3"},
    {"[resize: {size: 2, interpolation: hamming}]", "bilinear, bicubic, nearest"},
    {"[rotate: {angle: 2, interpolation: lanczos}]", "bilinear, bicubic, nearest"},
    {"[one_of: invert]", "expected a list of choices"},
    {"[one_of: [invert, invret]]", "did you mean 'invert'"},
    {"[one_of: [invert, [output: float32]]]", "move it after one_of"},
    {"[one_of: [invert, grayscale]]", "channels would depend on the draw"},
    {"[one_of: {choices: [invert], weights: [1, 2]}]", "each of the 1 choices"},
    {"[one_of: {choices: [invert], weights: [0]}]", "above 0"},
    {"[aug_mix: 11]", "10"},
    {"[AutoAugment]", "auto_augment"},
    {"[random_resize: {min_size: 4, max_size: 4}]", "greater than min_size"},
    {"[color_jitter: {hue: 0.6}]", "from 0 to 0.5"},
    {"[color_jitter: {contrast: [-1, 1]}]", "from 0 to 1000"},
    {"[solarize: 0.5]", "multiply the threshold by 255"},
    {"[random_solarize: 128]", "did you mean 'solarize'"},
    {"[trivial_augment_wide]", "did you mean 'trivial_augment'"},
    {"[random_horizontal_flip]", "write `random_flip`"},
    {"[ToTensor]", "end the list with `output"},
    {"[cutmix: 1]", "move it to `batch_transforms`"},
    {"[color_jitter: 0.4]", "as in {brightness: ..., contrast: ...}"},
    {"[rand_augment: 9]", "as in {num_ops: ..., magnitude: ...}"},
    {"[pad: {padding: 1, fill: [0.485, 0.456, 0.406]}]", "multiply by 255"},
    {"[posterize: 9]", "from 0 to 8"},
    {"[gaussian_blur: 4]", "an odd number"},
    {"[gaussian_blur: {kernel_size: 3, sigma: 0}]", "from 0.001"},
    {"[rand_augment: {magnitude: 31}]", "less than num_magnitude_bins"},
    {"[random_affine: {degrees: 0, translate: 0.1}]", "share of the width"},
    {"[random_affine: {degrees: 0, shear: 90}]", "from 0 to 80"},
    {"[random_affine: {degrees: 0, shear: [0, 0, 9, 1]}]", "smaller number goes first"},
};

START_TEST(a_mistake_says_what_to_change)
{
    runner r;
    assert_fails(runner_open(&r, encoded_field(0), mistakes[_i].steps), STOKER_ERROR_CONFIG,
                 mistakes[_i].message);
}
END_TEST

static void assert_output(stoker_field field, const char *steps, const char *expected)
{
    runner r;
    assert_ok(runner_open(&r, field, steps));
    const stoker_field *out = pipeline_output(r.pipeline);
    const char *got =
        text("%s %s", stoker_dtype_name(out->dtype), format_shape(out->shape, out->ndim).text);
    ck_assert_str_eq(got, expected);
    ck_assert_int_eq(out->kind, STOKER_KIND_IMAGE);
    runner_close(&r);
}

START_TEST(the_output_field_is_known_at_open)
{
    stoker_field file = encoded_field(0);
    assert_output(file, "[]", "uint8 [*, *, 3]");
    assert_output(file, "[resize: 8, output: {layout: chw}]", "uint8 [3, *, *]");
    assert_output(file, "[resize: 8, center_crop: [4, 6], normalize: {mean: 0, std: 1}]",
                  "float32 [4, 6, 3]");
    assert_output(pixel_field(10, 25, RGB), "[resize: 4]", "uint8 [4, 10, 3]");
    assert_output(pixel_field(10, 25, RGB), "[pad: [1, 2], grayscale]", "uint8 [14, 27, 1]");
    assert_output(file, "[pad: 1]", "uint8 [*, *, 3]");

    stoker_field digits = {.name = "x", .dtype = STOKER_UINT8, .ndim = 2, .shape = {28, 20}};
    assert_output(digits, "[output: bfloat16]", "bfloat16 [28, 20]");
    assert_output(digits, "[output: {layout: chw}]", "uint8 [1, 28, 20]");
    assert_output(digits, "[grayscale: 3]", "uint8 [28, 20, 3]");
}
END_TEST

START_TEST(pixels_of_any_size_are_measured_and_checked_one_by_one)
{
    static const uint8_t pixels[6 * 9 * RGB];
    runner r;
    assert_ok(runner_open(&r, pixel_field(STOKER_VARIABLE, STOKER_VARIABLE, RGB), "[resize: 4]"));
    int64_t shape[STOKER_MAX_DIMS];
    assert_ok(pipeline_measure(r.pipeline, &(cell){.shape = {6, 9, RGB}}, shape, &err));
    ck_assert(shape[0] == 4 && shape[1] == 6 && shape[2] == RGB);
    assert_ok(runner_run(&r, pixels, sizeof pixels, (int64_t[]){9, 6, RGB}, 0));
    ck_assert(r.out.shape[0] == 6 && r.out.shape[1] == 4 && r.out.bytes == 6 * 4 * RGB);
    assert_fails(runner_run(&r, pixels, 0, (int64_t[]){0, 6, RGB}, 0), STOKER_ERROR_DATA, "empty");
    runner_close(&r);

    assert_ok(runner_open(&r, r.field, "[random_crop: 7]"));
    assert_fails(runner_run(&r, pixels, sizeof pixels, (int64_t[]){6, 9, RGB}, 0),
                 STOKER_ERROR_DATA, "height 6 and width 9 is too small");
    runner_close(&r);

    assert_ok(
        runner_open(&r, r.field, "[random_resize: {min_size: 4, max_size: 5}, random_crop: 5]"));
    assert_fails(runner_run(&r, pixels, sizeof pixels, (int64_t[]){6, 9, RGB}, 0),
                 STOKER_ERROR_DATA, "height 4 and width 6 is too small");
    runner_close(&r);
}
END_TEST

/* Applies steps that only note their geometry, so no pixels are needed. */
typedef struct chooser {
    image_recipe recipe;
    image_input original;
    workpiece work;
} chooser;

static void chooser_open(chooser *c, const char *steps, extent size)
{
    c->original = (image_input){.size = size, .channels = RGB};
    value *list = parse_yaml(steps);
    step_list items;
    assert_ok(step_list_read(list, &items, &err));
    assert_ok(recipe_read(&c->recipe, items, RGB, &size, &err));
    value_free(list);
    workpiece_init(&c->work);
}

static void choose(chooser *c, uint64_t seed)
{
    view_begin(&c->work.view, &c->original);
    assert_ok(recipe_apply(&c->recipe, &c->work, seed, &err));
}

/* The expected means are of 400,000 draws from torchvision 0.26's RandomResizedCrop. */
START_TEST(random_resized_crops_follow_torchvision)
{
    chooser c;
    chooser_open(&c, "[random_resized_crop: 224]", (extent){500, 375});
    double width = 0, height = 0, left = 0, top = 0;
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        choose(&c, seed);
        axis_map x = c.work.view.x, y = c.work.view.y;
        require(x.offset + x.length <= 500 && y.offset + y.length <= 375);
        width += (double)x.length / DRAWS;
        height += (double)y.length / DRAWS;
        left += (double)(x.offset + x.start) / DRAWS;
        top += (double)(y.offset + y.start) / DRAWS;
    }
    ck_assert_double_eq_tol(width, 282.1, 2.5);
    ck_assert_double_eq_tol(height, 270.3, 2.5);
    ck_assert_double_eq_tol(left, 109.1, 2.5);
    ck_assert_double_eq_tol(top, 52.2, 2.5);
    recipe_free(&c.recipe);
}
END_TEST

START_TEST(a_crop_that_never_fits_falls_back_to_the_middle)
{
    chooser c;
    chooser_open(&c, "[random_resized_crop: {size: 8, scale: [0.9, 1]}]", (extent){1000, 30});
    choose(&c, 0);
    ck_assert(c.work.view.x.offset == 480 && c.work.view.x.length == 40 &&
              c.work.view.y.length == 30);
    c.original.size = (extent){30, 1000};
    choose(&c, 0);
    ck_assert(c.work.view.y.offset == 480 && c.work.view.y.length == 40 &&
              c.work.view.x.length == 30);
    recipe_free(&c.recipe);
}
END_TEST

START_TEST(places_and_flips_are_uniform_and_independent)
{
    chooser c;
    chooser_open(&c, "[random_crop: 8, random_flip: 0.25, random_flip: {direction: vertical}]",
                 (extent){10, 9});
    int counts[3 * 2 * 2][2] = {0};
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        choose(&c, seed);
        counts[c.work.view.x.start * 4 + c.work.view.y.start * 2 + c.work.view.y.flipped]
              [c.work.view.x.flipped]++;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (int flipped = 0; flipped < 2; flipped++) {
            double expected = DRAWS / 12.0 * (flipped ? 0.25 : 0.75);
            ck_assert_double_eq_tol(counts[i][flipped], expected, 4 * sqrt(expected));
        }
    }
    recipe_free(&c.recipe);
}
END_TEST

START_TEST(the_memory_of_a_huge_image_is_given_back)
{
    buffer memory = {0};
    image_input original = image_input_from_picture(noise_picture(&memory, (extent){4, 4}, RGB, 0));
    image_view view;
    view_init(&view);
    for (int64_t side = 100; side <= 3000; side *= 30) {
        view_begin(&view, &original);
        assert_ok(view_crop(&view, (region){0, 0, side, side}, (uint8_t[RGB]){0}, &err));
        assert_ok(view_pixels(&view, &(picture){0}, &err));
        view_end(&view);
        ck_assert_int_eq(view.canvases[0].capacity > 0, side == 100);
    }
    view_free(&view);
    buffer_free(&memory);
}
END_TEST

START_TEST(the_reference_lists_the_steps_and_their_options)
{
    buffer out = {0};
    ck_assert(pipeline_describe_steps(&out) && pipeline_describe_build(&out));
    const char *wanted[] = {"### `random_resized_crop`", "| `pad_if_needed` | `false` |",
                            "### `output`", "BMP", "image kernels: "};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ck_assert_ptr_nonnull(strstr((const char *)out.data, wanted[i]));
    buffer_free(&out);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_mistake_says_what_to_change, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, the_output_field_is_known_at_open);
    tcase_add_test(tests, pixels_of_any_size_are_measured_and_checked_one_by_one);
    tcase_add_test(tests, random_resized_crops_follow_torchvision);
    tcase_add_test(tests, a_crop_that_never_fits_falls_back_to_the_middle);
    tcase_add_test(tests, places_and_flips_are_uniform_and_independent);
    tcase_add_test(tests, the_memory_of_a_huge_image_is_given_back);
    tcase_add_test(tests, the_reference_lists_the_steps_and_their_options);
}
