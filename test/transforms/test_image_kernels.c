#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "test/support/images.h"
#include "transforms/image/resize/kernels.h"

#ifdef __aarch64__
enum { ROUNDS = 20 }; /* it usually runs under qemu */
#else
enum { ROUNDS = 600 };
#endif

static void run_on(runner *r, picture p, const char *steps, uint64_t seed)
{
    assert_ok(runner_open(r, pixel_field(p.height, p.width, p.channels), steps));
    assert_ok(runner_run(r, p.data, (size_t)(p.stride * p.height), NULL, seed));
}

static int random_side(rng *random, uint64_t most)
{
    return 1 + (int)rng_below(random, rng_below(random, 4) ? most : 9);
}

static const char *random_steps(rng *random, int channels)
{
    static const char *const dtypes[] = {"uint8", "float32", "float16", "bfloat16"};
    const char *dtype = dtypes[rng_below(random, COUNT_OF(dtypes))];
    const char *normalize = channels == 1
                                ? "normalize: {mean: 0.13, std: 0.3},"
                                : "normalize: {mean: [0.4, 0.5, 0.6], std: [0.2, 0.3, 9]},";
    /* Now and then, one that is large and aligned enough to be written around the cache. */
    bool large = rng_below(random, 20) == 0;
    int height = large ? 224 : random_side(random, 70),
        width = large ? 240 : random_side(random, 70);
    const char *layout = rng_below(random, 2) ? "chw" : "hwc";
    const char *filter = rng_below(random, 5) ? "random" : "nearest";
    return text("[random_resized_crop: {size: [%d, %d], interpolation: %s}, random_flip,"
                " random_flip: {direction: vertical}, %s output: {dtype: %s, layout: %s}]",
                height, width, filter, dtype == dtypes[0] ? "" : normalize, dtype, layout);
}

/* With amounts up to the limits, and erasing at either place. */
static const char *random_augmentation(rng *random, int channels)
{
    (void)channels;
    static const char *const steps[] = {
        "trivial_augment: {interpolation: random}",
        "rand_augment: {num_ops: 4, magnitude_std: 9}",
        "timm_rand_augment: {magnitude: 50, magnitude_std: 50, magnitude_max: 100, prob: 1}",
        "color_jitter: {brightness: 0.3, contrast: 1, saturation: 3, hue: 0.5}",
        "color_jitter: {saturation: 999}, adjust_sharpness: 1000",
        "random_affine: {degrees: 180, scale: [0.5, 3], shear: 30, interpolation: random}",
        "random_affine: {degrees: 9, scale: [0.01, 0.02], shear: [79, 80, -80, -79]}",
        "shear: {x: 100, y: -100, interpolation: bicubic}, translate: {x: 1e6, y: 0.5, p: 0.5}",
        "gaussian_blur: {kernel_size: [255, 9], sigma: [0.001, 40]}",
        "random_crop: {size: 33, padding: 50, padding_mode: symmetric}",
        "grayscale, adjust_contrast: 2, grayscale: 3",
        "random_erasing: {value: random}",
    };
    return text("[%s, %s, output: {dtype: float16, layout: %s}, random_erasing: {value: random}]",
                steps[rng_below(random, COUNT_OF(steps))],
                steps[rng_below(random, COUNT_OF(steps))], rng_below(random, 2) ? "chw" : "hwc");
}

START_TEST(the_fast_kernels_give_the_plain_ones_bytes)
{
    const image_kernels *sets[] = {neon_kernels() ? neon_kernels() : avx2_kernels(),
                                   avx512_kernels()};
    rng random = {1};
    buffer memory = {0};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        int channels = round % 5 ? RGB : 1;
        extent size = {random_side(&random, 200), random_side(&random, 200)};
        picture p = noise_picture(&memory, size, channels, round);
        const char *steps = (_i ? random_augmentation : random_steps)(&random, channels);
        runner plain;
        setenv("STOKER_SIMD", "off", 1);
        require(best_kernels() == &plain_kernels);
        run_on(&plain, p, steps, round);
        for (size_t i = 0; i < COUNT_OF(sets) && sets[i]; i++) {
            runner fast;
            setenv("STOKER_SIMD", i == 0 ? "avx2" : "", 1);
            require(best_kernels() == sets[i]);
            run_on(&fast, p, steps, round);
            if (memcmp(fast.out.data, plain.out.data, plain.out.bytes) != 0)
                test_abort(__FILE__, __LINE__, "%s differs in round %d: %s", sets[i]->name,
                           (int)round, steps);
            runner_close(&fast);
        }
        runner_close(&plain);
    }
    buffer_free(&memory);
}
END_TEST

START_TEST(a_crop_that_is_not_resized_only_changes_its_layout)
{
    buffer memory = {0};
    for (int width = 1; width < 80; width++) {
        picture p = noise_picture(&memory, (extent){width + 4, 1 + width % 20}, RGB, width);
        runner r;
        run_on(&r, p, text("[center_crop: [%d, %d], output: {layout: chw}]", (int)p.height, width),
               0);
        const uint8_t *got = r.out.data;
        for (int c = 0; c < RGB; c++)
            for (int64_t y = 0; y < p.height; y++)
                for (int64_t x = 0; x < width; x++)
                    require(*got++ == picture_at(p, x + 2, y)[c]);
        runner_close(&r);
    }
    buffer_free(&memory);
}
END_TEST

static double triangle(int64_t pixel, int64_t output, int64_t from, int64_t to)
{
    double step = (double)from / (double)to;
    return fmax(0, 1 - fabs((double)pixel + 0.5 - ((double)output + 0.5) * step) / fmax(step, 1));
}

/* The filter by its definition, over every pixel and with no rounding. */
static double exact_level(picture p, extent to, int64_t x, int64_t y, int channel)
{
    double sum = 0, total = 0;
    for (int64_t row = 0; row < p.height; row++) {
        double down = triangle(row, y, p.height, to.height);
        for (int64_t column = 0; down > 0 && column < p.width; column++) {
            double weight = down * triangle(column, x, p.width, to.width);
            sum += weight * picture_at(p, column, row)[channel];
            total += weight;
        }
    }
    return sum / total;
}

static void check_resize(picture p, extent to, double tolerance)
{
    runner r;
    run_on(&r, p, text("[resize: [%d, %d]]", (int)to.height, (int)to.width), 0);
    const uint8_t *got = r.out.data;
    for (int64_t y = 0; y < to.height; y++)
        for (int64_t x = 0; x < to.width; x++)
            for (int c = 0; c < p.channels; c++)
                require(fabs(*got++ - exact_level(p, to, x, y, c)) <= tolerance);
    runner_close(&r);
}

START_TEST(a_resize_is_the_exact_filter_but_for_two_roundings)
{
    rng random = {2};
    buffer memory = {0};
    for (uint64_t round = 0; round < 150; round++) {
        extent from = {random_side(&random, 90), random_side(&random, 90)};
        extent to = {random_side(&random, 30), random_side(&random, 30)};
        check_resize(noise_picture(&memory, from, round % 4 ? RGB : 1, round), to, 1.1);
    }
    buffer_free(&memory);
}
END_TEST

START_TEST(more_taps_than_a_weight_has_steps_keep_the_brightness)
{
    buffer memory = {0};
    check_resize(noise_picture(&memory, (extent){60000, 2}, RGB, 1), (extent){2, 1}, 2);
    check_resize(noise_picture(&memory, (extent){2, 60000}, RGB, 1), (extent){1, 2}, 2);
    buffer_free(&memory);
}
END_TEST

START_TEST(black_and_white_are_exactly_zero_and_one)
{
    uint8_t levels[] = {0, 255};
    runner r;
    run_on(&r, (picture){levels, 2, 1, 2, 1}, "[output: float32]", 0);
    const float *values = r.out.data;
    ck_assert(values[0] == 0 && values[1] == 1);
    runner_close(&r);
}
END_TEST

void add_tests(TCase *tests)
{
    if (avx2_kernels() || neon_kernels())
        tcase_add_loop_test(tests, the_fast_kernels_give_the_plain_ones_bytes, 0, 2);
    tcase_add_test(tests, a_crop_that_is_not_resized_only_changes_its_layout);
    tcase_add_test(tests, a_resize_is_the_exact_filter_but_for_two_roundings);
    tcase_add_test(tests, more_taps_than_a_weight_has_steps_keep_the_brightness);
    tcase_add_test(tests, black_and_white_are_exactly_zero_and_one);
}
