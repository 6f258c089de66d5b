/* JPEGs at 1/2, 1/4 and 1/8 scale: our decoder against libjpeg, and regions against the whole. */
#include "test/support/own_jpeg.h"
#include "transforms/image/codecs/jpeg/pixels/idct.h"

#ifdef HAVE_JPEG

static int rounds(int usual)
{
    const char *factor = getenv("STOKER_TEST_SEEDS");
    return usual * (factor ? (int)strtol(factor, NULL, 10) : 1);
}

static const jpeg_recipe rarer_kinds[] = {
    {"121111", 90},
    {"411111", 90},
    {"421111", 90},
    {"241111", 90},
    {"141111", 90},
    {"311111", 90},
    {"222111", 90},
    {"221212", 90},
    {"112222", 90},
    {"11111111", 90},
    {"22111122", 90},
    {"221111", 90, .arithmetic = true},
    {"221111", 90, .progressive = true, .restart_interval = 3},
};

/* The pixel cache decodes the whole image, and is compared with libjpeg's regions. */
START_TEST(a_region_of_a_rarer_kind_is_as_in_the_whole_image)
{
    rng random = {_i};
    for (int i = 0; i < rounds(12); i++) {
        extent size = {1 + (int64_t)rng_below(&random, 150), 1 + (int64_t)rng_below(&random, 100)};
        buffer file = patchwork_jpeg(size, rarer_kinds[_i], (uint64_t)i);
        check_reduced_agreement(file, 1 + i % JPEG_HALVINGS, 8, text("file %d", i));
        buffer_free(&file);
    }
}
END_TEST

#ifdef __x86_64__

static buffer baseline_or_progressive(rng *random, extent size, const char *sampling)
{
    jpeg_recipe recipe = {sampling, 30 + (int)rng_below(random, 71), .progressive = true};
    return rng_below(random, 3) ? random_jpeg(random, size, sampling)
                                : patchwork_jpeg(size, recipe, rng_below(random, 1000));
}

static bool we_decode_all_of(buffer file, extent size, int halvings)
{
    region whole = {0, 0, divide_up(size.width, 1 << halvings),
                    divide_up(size.height, 1 << halvings)};
    return own_rows_of(&(image_file){bytes_of(file), .halvings = halvings}, whole, NULL) ==
           whole.height;
}

START_TEST(we_decode_the_common_kinds_to_libjpegs_pixels)
{
    rng random = {_i};
    for (int i = 0; i < rounds(40); i++) {
        extent size = {1 + i % 40 * 5 + i / 40 % 5, 1 + (int64_t)rng_below(&random, 90)};
        buffer file = baseline_or_progressive(&random, size, samplings[_i]);
        for (int halvings = 1; halvings <= JPEG_HALVINGS; halvings++) {
            require(size.width <= 16 || we_decode_all_of(file, size, halvings));
            check_reduced_agreement(file, halvings, 4, text("file %d", i));
        }
        buffer_free(&file);
    }
}
END_TEST

START_TEST(damaged_data_has_the_same_effect)
{
    rng random = {_i};
    for (int i = 0; i < rounds(60); i++) {
        buffer file = baseline_or_progressive(&random, (extent){75, 60}, samplings[_i]);
        damage_data(&file, &random);
        check_reduced_agreement(file, 1 + i % JPEG_HALVINGS, 3, text("damage %d", i));
        buffer_free(&file);
    }
}
END_TEST

START_TEST(values_that_no_picture_has_are_left_to_libjpeg)
{
    extent size = {64, 32};
    for (int step = 2; step < 256; step += 1 + step / 16) {
        buffer file = patchwork_jpeg(size, (jpeg_recipe){"11", 100}, step);
        memset(find_marker(file, QUANTISATION) + 5, step, BLOCK_VALUES);
        require(step < 64 || !we_decode_all_of(file, size, _i));
        check_reduced_agreement(file, _i, 2, text("step %d", step));
        buffer_free(&file);
    }
}
END_TEST

#endif
#endif

START_TEST(a_mirrored_side_that_was_rounded_up_reaches_out_at_its_start)
{
    static const extent overhangs[] = {{0, 0}, {0, 0}, {3, 0}, {3, 6}, {0, 6},
                                       {0, 0}, {6, 0}, {6, 3}, {0, 3}};
    image_input input = {.file = {.size = {21, 10}, .orientation = _i}};
    extent overhang = image_input_reduce(&input, 3);
    ck_assert_mem_eq(&overhang, &overhangs[_i], sizeof overhang);
    ck_assert_int_eq(input.size.width, _i < 5 ? 3 : 2);
}
END_TEST

void add_tests(TCase *tests)
{
#ifdef HAVE_JPEG
    tcase_add_loop_test(tests, a_region_of_a_rarer_kind_is_as_in_the_whole_image, 0,
                        COUNT_OF(rarer_kinds));
#ifdef __x86_64__
    if (own_jpeg_decoder()) {
        int kinds = COUNT_OF(samplings);
        tcase_add_loop_test(tests, we_decode_the_common_kinds_to_libjpegs_pixels, 0, kinds);
        tcase_add_loop_test(tests, damaged_data_has_the_same_effect, 0, kinds);
        tcase_add_loop_test(tests, values_that_no_picture_has_are_left_to_libjpeg, 1,
                            JPEG_HALVINGS + 1);
    }
#endif
#endif
    tcase_add_loop_test(tests, a_mirrored_side_that_was_rounded_up_reaches_out_at_its_start, 0, 9);
}
