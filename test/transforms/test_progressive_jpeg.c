/* Our JPEG decoder against libjpeg, on progressive files. */
#include "test/support/own_jpeg.h"
#include "transforms/image/codecs/jpeg/huffman.h"

#if defined HAVE_JPEG && defined __x86_64__

static jpeg_recipe usual_scans(const char *sampling, int quality)
{
    return (jpeg_recipe){sampling, quality, .progressive = true};
}

static buffer random_progressive(rng *random, extent size, const char *sampling)
{
    int quality = (int)min_i64(1 + (int64_t)rng_below(random, 120), 100);
    jpeg_recipe recipe = usual_scans(sampling, quality);
    recipe.script_seed = rng_below(random, 4) ? rng_bits(random) : 0;
    return patchwork_jpeg(size, recipe, rng_bits(random));
}

static jpeg_header header_of(buffer file)
{
    jpeg_header header;
    require(jpeg_header_read(&header, bytes_of(file)));
    return header;
}

static uint8_t *data_of(const partial_scan *scan)
{
    return (uint8_t *)scan->data.data;
}

START_TEST(we_decode_any_series_of_scans_to_the_same_pixels)
{
    rng random = {_i};
    for (int64_t width = 5; width <= 160; width++) {
        extent size = {width, 1 + (int64_t)rng_below(&random, 70)};
        buffer file = random_progressive(&random, size, samplings[_i]);
        ck_assert_int_eq(own_rows(file), size.height);
        check_agreement(file, 8, text("width %d", (int)width));
        buffer_free(&file);
    }
}
END_TEST

/* Its first end codes are for as many blocks as one can be. */
START_TEST(an_end_code_may_reach_over_many_rows)
{
    buffer memory = {0};
    picture p = noise_picture(&memory, (extent){2048, 1100}, 1, 1);
    memset(p.data, 99, (size_t)(p.stride * 1090));
    buffer file = encode_jpeg(p, usual_scans("11", 90));
    ck_assert_int_eq(own_rows(file), p.height);
    check_agreement(file, 4, "a flat image");
    buffer_free(&file);
    buffer_free(&memory);
}
END_TEST

START_TEST(a_file_that_lacks_its_last_scans_is_left_to_libjpeg)
{
    buffer file = patchwork_jpeg((extent){50, 40}, usual_scans(samplings[_i], 80), 1);
    jpeg_header header = header_of(file);
    for (int i = header.partial_scan_count - 2; i >= 0; i--) {
        const partial_scan *scan = &header.partial_scans[i];
        file.size = (size_t)(data_of(scan) - file.data) + scan->data.size;
        file.data[file.size - 1] = 0xd9;
        ck_assert_int_eq(own_rows(file), 0);
        check_agreement(file, 4, text("%d scans", i + 1));
    }
    buffer_free(&file);
}
END_TEST

START_TEST(any_change_to_any_byte_has_the_same_effect)
{
    buffer file = patchwork_jpeg((extent){18, 9}, usual_scans(samplings[_i], 40), 3);
    check_changed_bytes(file, find_marker(file, 0xc2), file.data + file.size);
    buffer_free(&file);
}
END_TEST

START_TEST(damaged_data_has_the_same_effect)
{
    check_damaged_files(random_progressive, _i);
}
END_TEST

/* libjpeg takes a component's steps from where its first scan is. */
START_TEST(other_segments_between_scans_are_left_to_libjpeg)
{
    buffer file = patchwork_jpeg((extent){20, 20}, usual_scans("111111", 90), 1);
    jpeg_header header = header_of(file);
    uint8_t steps[5 + BLOCK_VALUES] = {0xff, QUANTISATION, 0, sizeof steps - 2, 1};
    memset(steps + 5, 3, BLOCK_VALUES);
    const partial_scan *first = &header.partial_scans[0];
    buffer odd = with_insertion(file, data_of(first) + first->data.size - 2, steps, sizeof steps);
    ck_assert_int_eq(own_rows(odd), 0);
    check_agreement(odd, 1, "late steps");
    buffer_free(&odd);
    buffer_free(&file);
}
END_TEST

/* A worker may be killed between any two. */
START_TEST(a_seek_table_is_sound_whichever_points_it_has)
{
    rng random = {_i};
    extent size = {200, 120};
    buffer file = random_progressive(&random, size, samplings[_i]);
    image_file image = with_seek_table(file);
    for (int trial = 0; trial < 40; trial++) {
        own_rows_of(&image, (region){0, 0, size.width, size.height}, NULL);
        ck_assert_int_eq(count_points(&image), image.seek_points);
        for (int64_t i = 0; i < image.seek_points; i++)
            if (rng_below(&random, 4) == 0)
                image.seek_table[i] = 0;
        region part = random_region(&random, size);
        buffer aided = {0}, unaided = {0};
        ck_assert_int_eq(own_rows_of(&image, part, &aided), part.height);
        ck_assert_int_eq(own_rows_of(&(image_file){image.bytes}, part, &unaided), part.height);
        ck_assert_mem_eq(aided.data, unaided.data, aided.size);
        buffer_free(&aided);
        buffer_free(&unaided);
    }
    free(image.seek_table);
    buffer_free(&file);
}
END_TEST

static void spoil_starts_of_bands(buffer file)
{
    jpeg_header header = header_of(file);
    for (int i = 0; i < header.partial_scan_count; i++) {
        const partial_scan *scan = &header.partial_scans[i];
        uint8_t *start = data_of(scan);
        if (scan->first > 0)
            spoil(start, start + scan->data.size / 8);
    }
}

START_TEST(with_a_seek_table_the_bands_above_a_region_are_not_decoded)
{
    buffer file = patchwork_jpeg((extent){200, 200}, usual_scans(samplings[_i], 90), 1);
    check_that_seeking_passes_over(file, spoil_starts_of_bands);
    buffer_free(&file);
}
END_TEST

/* In so many, a DC below the region could outgrow 32 bits, which is an error to libjpeg. */
START_TEST(a_file_of_over_a_million_blocks_is_left_to_libjpeg)
{
    buffer file = patchwork_jpeg((extent){8, 8}, usual_scans("11", 90), 1);
    uint8_t *size = find_marker(file, 0xc2) + 5;
    jpeg_header header;
    memcpy(size, (uint8_t[]){32, 0, 32, 0}, 4); /* 8192 by 8192 */
    ck_assert(jpeg_header_read(&header, bytes_of(file)));
    size[1]++;
    ck_assert(!jpeg_header_read(&header, bytes_of(file)));
    buffer_free(&file);
}
END_TEST

START_TEST(so_is_one_with_a_code_for_dcs_of_12_bits)
{
    uint8_t bytes[MAX_CODE_BITS + 1] = {1, [MAX_CODE_BITS] = MAX_VALUE_BITS};
    token_table table;
    ck_assert(token_table_build(&table, (const huffman_spec *)bytes, CODE_PARTIAL_DC));
    bytes[MAX_CODE_BITS]++;
    ck_assert(!token_table_build(&table, (const huffman_spec *)bytes, CODE_PARTIAL_DC));
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    (void)tests;
#if defined HAVE_JPEG && defined __x86_64__
    if (!own_jpeg_decoder())
        return;
    int kinds = COUNT_OF(samplings);
    tcase_add_loop_test(tests, we_decode_any_series_of_scans_to_the_same_pixels, 0, kinds);
    tcase_add_test(tests, an_end_code_may_reach_over_many_rows);
    tcase_add_loop_test(tests, a_file_that_lacks_its_last_scans_is_left_to_libjpeg, 0, kinds);
    tcase_add_loop_test(tests, any_change_to_any_byte_has_the_same_effect, 2, 4);
    tcase_add_loop_test(tests, damaged_data_has_the_same_effect, 0, kinds);
    tcase_add_test(tests, other_segments_between_scans_are_left_to_libjpeg);
    tcase_add_loop_test(tests, a_seek_table_is_sound_whichever_points_it_has, 0, kinds);
    tcase_add_loop_test(tests, with_a_seek_table_the_bands_above_a_region_are_not_decoded, 0,
                        kinds);
    tcase_add_test(tests, a_file_of_over_a_million_blocks_is_left_to_libjpeg);
    tcase_add_test(tests, so_is_one_with_a_code_for_dcs_of_12_bits);
#endif
}
