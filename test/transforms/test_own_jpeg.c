/* Our JPEG decoder against libjpeg, on headers and baseline files. */
#include <glob.h>

#include "base/system/io.h"
#include "test/support/images.h"
#include "test/support/own_jpeg.h"
#include "transforms/image/codecs/jpeg/pixels/idct.h"
#include "transforms/image/codecs/jpeg/seek_table.h"
#include "transforms/image/resize/kernels.h"

START_TEST(the_plain_kernels_come_with_libjpeg_alone)
{
    setenv("STOKER_SIMD", "off", 1);
    ck_assert_ptr_null(own_jpeg_decoder());
}
END_TEST

#if defined HAVE_JPEG && defined __x86_64__

static const image_decoder *own;

static void check_at_both_widths(buffer file, int regions, const char *name)
{
    setenv("STOKER_SIMD", "avx2", 1);
    require((own_jpeg_decoder() == own) == !avx512_kernels());
    check_agreement(file, regions, name);
    unsetenv("STOKER_SIMD");
    check_agreement(file, regions, name);
}

START_TEST(we_decode_the_common_kinds_to_the_same_pixels)
{
    rng random = {_i};
    for (int64_t width = 1; width <= 160; width++) {
        extent size = {width, 1 + (int64_t)rng_below(&random, 70)};
        buffer file = random_jpeg(&random, size, samplings[_i]);
        bool too_narrow = width < 5 && (_i == 1 || _i == 2);
        ck_assert_int_eq(own_rows(file), too_narrow ? 0 : size.height);
        check_at_both_widths(file, 6, text("width %d", (int)width));
        buffer_free(&file);
    }
}
END_TEST

/* Rows of very unlike cost, so that some strands get far ahead of others. */
START_TEST(tall_images_come_out_in_order)
{
    buffer memory = {0};
    picture p = noise_picture(&memory, (extent){130, 700}, (int)strlen(samplings[_i]) / 2, _i);
    for (int64_t y = 0; y < p.height; y++)
        if (y % 192 >= 16)
            memset(picture_at(p, 0, y), (int)y, (size_t)p.stride);
    for (unsigned interval = 0; interval < 40; interval += 9) {
        buffer file =
            encode_jpeg(p, (jpeg_recipe){samplings[_i], 98, .restart_interval = interval});
        ck_assert_int_eq(own_rows(file), p.height);
        check_agreement(file, 6, text("interval %u", interval));
        buffer_free(&file);
    }
    buffer_free(&memory);
}
END_TEST

START_TEST(we_decode_real_photographs_to_the_same_pixels)
{
    glob_t found;
    ck_assert_int_eq(glob(real_data("photos/*/*"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        buffer file = {0};
        assert_ok(file_read_all(found.gl_pathv[i], 16 * MIB, &file, &err));
        image_file image = {bytes_of(file)};
        assert_ok(jpeg_decoder.read_header(&image, &err));
        ck_assert_msg(own_rows(file) == image.size.height, "%s", found.gl_pathv[i]);
        check_agreement(file, 2, found.gl_pathv[i]);
        buffer_free(&file);
    }
    globfree(&found);
}
END_TEST

static const jpeg_recipe other_kinds[] = {
    {"121111", 90}, {"411111", 90},   {"222111", 90},
    {"112222", 90}, {"11111111", 90}, {"111111", 90, .progressive = true, .restart_interval = 3},
};

START_TEST(other_kinds_are_left_to_libjpeg)
{
    buffer file = patchwork_jpeg((extent){50, 40}, other_kinds[_i], 1);
    ck_assert_int_eq(own_rows(file), 0);
    check_agreement(file, 4, "another kind");
    buffer_free(&file);
}
END_TEST

START_TEST(any_change_to_a_header_has_the_same_effect)
{
    jpeg_recipe recipe = {samplings[_i], 80, .own_tables = true, .restart_interval = 2};
    buffer file = patchwork_jpeg((extent){20, 18}, recipe, 3);
    check_changed_bytes(file, file.data, find_marker(file, START_OF_SCAN) + 14);
    buffer_free(&file);
}
END_TEST

START_TEST(damaged_data_has_the_same_effect)
{
    check_damaged_files(random_jpeg, _i);
}
END_TEST

/* libjpeg's transforms overflow on these, each in a way of its own. */
START_TEST(values_that_no_picture_has_are_left_to_libjpeg)
{
    for (int step = 2; step < 256; step++) {
        buffer file = patchwork_jpeg((extent){64, 32}, (jpeg_recipe){"11", 100}, step);
        memset(find_marker(file, QUANTISATION) + 5, step, BLOCK_VALUES);
        require(step < 16 || own_rows(file) < 32);
        check_at_both_widths(file, 2, text("step %d", step));
        buffer_free(&file);
    }
}
END_TEST

START_TEST(a_product_that_wraps_to_a_small_value_is_noticed)
{
    enum { BLOCKS = 3 };
    idct_kernel *idct = _i && avx512_kernels() ? idct_avx512 : idct_avx2;
    uint8_t steps[BLOCK_VALUES], samples[BLOCKS * BLOCK_VALUES];
    memset(steps, 128, sizeof steps);
    quantiser q;
    quantiser_init(&q, steps, INT16_MAX);
    for (int k = 0; k < BLOCKS * BLOCK_VALUES; k++) {
        dct_block blocks[BLOCKS] = {0};
        block_run run = {blocks, BLOCKS, {1, 2}, samples, BLOCKS * BLOCK_SIDE};
        int16_t *coefficient = &blocks[k % BLOCKS].values[k / BLOCKS];
        *coefficient = 1;
        require(idct(&run, &q));
        *coefficient = 513;
        require(!idct(&run, &q));
    }
}
END_TEST

START_TEST(rgb_files_are_not_taken_for_ycbcr)
{
    static const char adobe[] = "\xff\xee\0\16Adobe\0\144\0\0\0\0\0";
    buffer file = patchwork_jpeg((extent){16, 16}, (jpeg_recipe){"111111", 90}, 1);
    file.data[6] = 'X'; /* no longer JFIF, which would settle it */
    ck_assert_int_eq(own_rows(file), 16);
    buffer marked = with_insertion(file, file.data + 2, adobe, sizeof adobe - 1);
    check_agreement(marked, 0, "Adobe's marker");
    for (int c = 0; c < RGB; c++)
        find_marker(file, START_OF_FRAME)[10 + 3 * c] =
            find_marker(file, START_OF_SCAN)[5 + 2 * c] = "RGB"[c];
    check_agreement(file, 0, "components named R, G and B");
    buffer_free(&marked);
    buffer_free(&file);
}
END_TEST

START_TEST(headers_that_libjpeg_refuses_are_refused)
{
    buffer file = patchwork_jpeg((extent){8, 8}, (jpeg_recipe){"11", 1}, 1);
    uint8_t *frame = find_marker(file, START_OF_FRAME), *scan = find_marker(file, START_OF_SCAN);
    buffer odd[] = {with_insertion(file, scan, frame, 2 + frame[3]), file};
    memcpy(frame + 7, (uint8_t[]){65501 >> 8, 65501 & 255}, 2); /* the width */
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        image_input original;
        ck_assert_int_eq(
            image_input_from_file(&original, bytes_of(odd[i]), 0, &(decode_options){own}, &err),
            image_input_from_file(&original, bytes_of(odd[i]), 0, NULL, &err));
        ck_assert_int_eq(decode_with((decode_options){own}, bytes_of(odd[i]), 0, 0).status,
                         STOKER_ERROR_DATA);
        buffer_free(&odd[i]);
    }
}
END_TEST

START_TEST(a_table_with_a_code_of_all_ones_is_refused)
{
    uint8_t bytes[MAX_CODE_BITS + 3] = {1, 1}; /* the codes 0 and 10 */
    const huffman_spec *spec = (const huffman_spec *)bytes;
    huffman_tables tables;
    ck_assert(huffman_build(&tables, &(jpeg_component){.dc = spec, .ac = spec}));
    bytes[1]++;
    ck_assert(!huffman_build(&tables, &(jpeg_component){.dc = spec, .ac = spec}));
}
END_TEST

START_TEST(a_later_segment_does_not_undo_the_orientation)
{
    static const char segments[] =
        "\xff\xe1\0\36Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6\0\0"
        "\xff\xe1\0\5XMP";
    buffer file = patchwork_jpeg((extent){16, 8}, (jpeg_recipe){"11", 90}, 1);
    buffer turned = with_insertion(file, file.data + 2, segments, sizeof segments - 1);
    image_input original;
    assert_ok(image_input_from_file(&original, bytes_of(turned), STOKER_FIELD_APPLY_EXIF,
                                    &(decode_options){own}, &err));
    ck_assert_int_eq(original.size.width, 8);
    buffer_free(&turned);
    buffer_free(&file);
}
END_TEST

START_TEST(a_dc_that_outgrows_16_bits_above_the_region_is_noticed)
{
    static const uint8_t plus_2047[] = {0xff, 0, 0x7f, 0xfa}; /* a block, by the standard tables */
    enum { BLOCKS = 32 };                                     /* their sum wraps to -32 */
    buffer file = patchwork_jpeg((extent){8, 8 * BLOCKS}, (jpeg_recipe){"11", 100}, 1);
    file.size = (size_t)(find_marker(file, START_OF_SCAN) - file.data) + 10;
    for (int i = 0; i < BLOCKS; i++)
        require(buffer_append(&file, plus_2047, sizeof plus_2047));
    require(buffer_append(&file, "\xff\xd9", 2));
    region last_row = {0, 8 * BLOCKS - 1, 8, 1};
    ck_assert_int_eq(own_rows_of(&(image_file){bytes_of(file)}, last_row, NULL), 0);
    buffer_free(&file);
}
END_TEST

START_TEST(a_seek_table_grows_as_far_as_decoding_has_gone)
{
    buffer file = patchwork_jpeg((extent){128, 80}, (jpeg_recipe){"111111", 90}, 1);
    image_file image = with_seek_table(file);
    ck_assert_int_eq(image.seek_points, 2 * 10);
    own_rows_of(&image, (region){70, 20, 4, 4}, NULL); /* MCU 9 of row 2 */
    ck_assert_int_eq(count_points(&image), 2 * 2 + 1);
    own_rows_of(&image, (region){0, 0, 4, 4}, NULL);
    ck_assert_int_eq(count_points(&image), 2 * 2 + 1);
    own_rows_of(&image, (region){70, 8, 4, 72}, NULL);
    ck_assert_int_eq(count_points(&image), 2 * 9 + 1);
    free(image.seek_table);
    buffer_free(&file);
}
END_TEST

static void spoil_start(buffer file)
{
    spoil(find_marker(file, START_OF_SCAN) + 14, file.data + file.size / 4);
}

START_TEST(with_a_seek_table_what_lies_above_a_region_is_not_decoded)
{
    buffer file = patchwork_jpeg((extent){200, 200}, (jpeg_recipe){samplings[_i], 90}, 1);
    check_that_seeking_passes_over(file, spoil_start);
    buffer_free(&file);
}
END_TEST

START_TEST(a_cursor_that_does_not_fit_a_point_is_not_recorded)
{
    const scan_cursor fitting[] = {{8, 1, {-1024, 1023, -1}}, {8, INT32_MAX, {1023, 0, -1024}}};
    const scan_cursor others[] = {
        {8, 1, {1024}}, {8, 1, {0, -1025}}, {8, 1, {0, 0, 1024}}, {8, 1ULL << 31}, {9, 1}, {16, 1}};
    const jpeg_scan *scan =
        &(jpeg_scan){.interval_starts = (uint64_t[]){0}, .restart_interval = 99};
    seek_point points[3] = {0};
    seek_table table = {points, 2, 3};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        seek_table_record(&table, &others[i]);
    ck_assert(!points[0] && !points[1] && !points[2]);
    for (size_t i = 0; i < COUNT_OF(fitting); i++, points[1] = 0) {
        scan_cursor found = {0};
        seek_table_record(&table, &fitting[i]);
        seek_towards(&table, scan, &found, 15);
        ck_assert_mem_eq(&found, &fitting[i], sizeof found);
    }
}
END_TEST

static int libjpeg_uses;

/* The linker sends calls of jpeg_mem_src here. */
void real_mem_src(void *jpeg, const void *data, unsigned long size) __asm__("__real_jpeg_mem_src");
void count_mem_src(void *jpeg, const void *data, unsigned long size) __asm__("__wrap_jpeg_mem_src");

void count_mem_src(void *jpeg, const void *data, unsigned long size)
{
    libjpeg_uses++;
    real_mem_src(jpeg, data, size);
}

START_TEST(a_loader_calls_libjpeg_for_a_common_file_only_if_told_to)
{
    buffer file = patchwork_jpeg((extent){40, 30}, (jpeg_recipe){"221111", 90}, 1);
    write_file("images/a.jpg", file.data, file.size);
    write_text("c.yaml",
               text("{dataset: {type: images, path: images}, workers: 0, cache_dir: off%s}",
                    _i ? ", jpeg_decoder: libjpeg" : ""));
    stoker_config *config;
    stoker_loader *loader;
    stoker_batch *batch;
    assert_ok(stoker_config_load(&config, "c.yaml", &err));
    assert_ok(stoker_open(&loader, config, &err));
    assert_ok(stoker_next(loader, &batch, &err));
    ck_assert_int_eq(libjpeg_uses > 0, _i);
    stoker_batch_release(batch);
    stoker_close(loader);
    stoker_config_free(config);
    buffer_free(&file);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
#if defined HAVE_JPEG && defined __x86_64__
    own = own_jpeg_decoder();
    if (own) {
        int kinds = COUNT_OF(samplings);
        tcase_add_loop_test(tests, we_decode_the_common_kinds_to_the_same_pixels, 0, kinds);
        tcase_add_loop_test(tests, tall_images_come_out_in_order, 0, kinds);
        if (have_real_data())
            tcase_add_test(tests, we_decode_real_photographs_to_the_same_pixels);
        tcase_add_loop_test(tests, other_kinds_are_left_to_libjpeg, 0, COUNT_OF(other_kinds));
        tcase_add_loop_test(tests, any_change_to_a_header_has_the_same_effect, 0, kinds);
        tcase_add_loop_test(tests, damaged_data_has_the_same_effect, 0, kinds);
        tcase_add_test(tests, values_that_no_picture_has_are_left_to_libjpeg);
        tcase_add_loop_test(tests, a_product_that_wraps_to_a_small_value_is_noticed, 0, 2);
        tcase_add_test(tests, rgb_files_are_not_taken_for_ycbcr);
        tcase_add_test(tests, headers_that_libjpeg_refuses_are_refused);
        tcase_add_test(tests, a_table_with_a_code_of_all_ones_is_refused);
        tcase_add_test(tests, a_later_segment_does_not_undo_the_orientation);
        tcase_add_test(tests, a_dc_that_outgrows_16_bits_above_the_region_is_noticed);
        tcase_add_test(tests, a_seek_table_grows_as_far_as_decoding_has_gone);
        tcase_add_loop_test(tests, with_a_seek_table_what_lies_above_a_region_is_not_decoded, 0,
                            kinds);
        tcase_add_test(tests, a_cursor_that_does_not_fit_a_point_is_not_recorded);
        tcase_add_loop_test(tests, a_loader_calls_libjpeg_for_a_common_file_only_if_told_to, 0, 2);
    }
#endif
    tcase_add_test(tests, the_plain_kernels_come_with_libjpeg_alone);
}
