/* What the tables of steps say, against what the steps do. */
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "test/support/images.h"
#include "transforms/image/recipe.h"

enum { SIDE = 24, SEEDS = 200 };

static bool is_called_random(const char *steps)
{
    value *list = parse_yaml(steps);
    bool random = step_is_random(list->items[0]);
    value_free(list);
    return random;
}

static bool varies_with_the_seed(const char *steps)
{
    uint8_t pixels[SIDE * SIDE * RGB], first[sizeof pixels];
    rng noise = {1};
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(50 + rng_below(&noise, 150));
    runner r;
    assert_ok(runner_open(&r, pixel_field(SIDE, SIDE, RGB), steps));
    ck_assert_uint_le(r.out.bytes, sizeof first);
    bool varies = false;
    for (uint64_t seed = 0; seed < SEEDS && !varies; seed++) {
        assert_ok(runner_run(&r, pixels, sizeof pixels, NULL, seed));
        if (seed == 0)
            memcpy(first, r.out.data, r.out.bytes);
        varies = memcmp(first, r.out.data, r.out.bytes) != 0;
    }
    runner_close(&r);
    return varies;
}

/* For the steps that cannot go without options, or do nothing then. */
static const char *options_for(const char *name)
{
    static const char *const known[][2] = {
        {"resize", "8"},
        {"random_resize", "{min_size: 9, max_size: 20}"},
        {"random_resized_crop", "8"},
        {"center_crop", "8"},
        {"random_crop", "8"},
        {"fit", "{size: [8, 16], crop: random}"},
        {"pad", "1"},
        {"letterbox", "8"},
        {"scale_jitter", "8"},
        {"one_of", "[invert, []]"},
        {"rotate", "30"},
        {"random_rotation", "30"},
        {"random_affine", "30"},
        {"color_jitter", "{hue: 0.3}"},
        {"gaussian_blur", "3"},
        {"posterize", "2"},
        {"solarize", "128"},
        {"solarize_add", "20"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i][0]) == 0)
            return known[i][1];
    return strncmp(name, "adjust_", 7) == 0 ? "0.4" : "{}";
}

static void assert_called_what_it_is(const char *steps)
{
    bool varies = varies_with_the_seed(steps);
    ck_assert_msg(is_called_random(steps) == varies, "%s %s", steps,
                  varies ? "varies, and is not called random" : "is called random");
}

START_TEST(an_image_step_is_called_random_if_its_result_varies)
{
    for (size_t i = 0; strcmp(image_steps(i)->name, "normalize") != 0; i++) {
        char steps[100];
        const char *name = image_steps(i)->name;
        snprintf(steps, sizeof steps, "[%s: %s, center_crop: 8]", name, options_for(name));
        if (strcmp(name, "iou_crop") == 0 || strcmp(name, "mosaic") == 0) /* they need a loader */
            ck_assert(is_called_random(steps));
        else
            assert_called_what_it_is(steps);
    }
    assert_called_what_it_is("[invert]");
    assert_called_what_it_is("[invert: 0.5]");
    assert_called_what_it_is("[invert: 1]");
    assert_called_what_it_is("[solarize: {threshold: 128, p: 0.2}]");
    assert_called_what_it_is("[solarize: {threshold: 128, p: 0}]");
    assert_called_what_it_is("[resize: {size: 8, interpolation: random}]");
}
END_TEST

START_TEST(sound_and_batch_steps_say_so_too)
{
    ck_assert(is_called_random("[fixed_length: {frames: 9, crop: random}]"));
    ck_assert(!is_called_random("[fixed_length: {frames: 9, crop: center}]"));
    ck_assert(!is_called_random("[mono: 0.5]"));
    ck_assert(is_called_random("[mixup]") && is_called_random("[cutmix: 1]"));
    ck_assert(is_called_random("[mixup_or_cutmix]"));
    ck_assert(!is_called_random("[strip_brand]") && !is_called_random("[[random_flip]]"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_image_step_is_called_random_if_its_result_varies);
    tcase_add_test(tests, sound_and_batch_steps_say_so_too);
}
