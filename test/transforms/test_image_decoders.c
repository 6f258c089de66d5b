#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "test/support/images.h"
#include "test/support/jpeg_comparison.h"
#include "test/support/jpegs.h"
#include "transforms/image/codecs/image_input.h"

static stoker_status decode_once(const void *data, size_t size, unsigned flags, const char *steps)
{
    runner r;
    assert_ok(runner_open(&r, encoded_field(flags), steps));
    stoker_status status = runner_run(&r, data, size, NULL, 0);
    runner_close(&r);
    return status;
}

#define BYTES(literal) literal, sizeof(literal) - 1

static const struct {
    const char *data;
    size_t size;
    const char *message;
} refused[] = {
    {BYTES(""), "file is empty"},
    {BYTES("x"), "is not a JPEG, PNG, WebP, BMP, GIF, TIFF or Netpbm image"},
    {BYTES("%PDF-1.4"), "is a PDF document, not a JPEG"},
    {BYTES("P1 is a road"), "Netpbm file's header is damaged"},
    {BYTES("P6 99999999999999999999 1 255 "), "past the limit"},
    {BYTES("P5 1 1 0 x"), "from 1 to 65535"},
    {BYTES("P5 1 1 255#\nx"), "a comment where its pixels begin"},
    {BYTES("P2 2 1 9 9 10"), "numbers up to its greatest value"},
    {BYTES("\0\0\0\34ftypavif"), "AVIF"},
    {BYTES("\xef\xbb\xbf\n <!DOCTYPE HTML>"), "an HTML page"},
    {BYTES("version https://git-lfs.github.com/spec/v1"), "Git LFS pointer"},
    {BYTES("BM"), "truncated before its first pixel"},
    {BYTES("BMW is a make of car, and this is text"), "header is of an unknown kind"},
    {BYTES("BM\0\0\0\0\0\0\0\0\0\0\0\0\14\0\0\0\xff\xff\xff\xff\1\0\30\0"),
     "65535x65535 is past the limit of 268435456 pixels"},
    {BYTES("BM\0\0\0\0\0\0\0\0\0\0\0\0\14\0\0\0\0\0\1\0\1\0\30\0"), "empty (0x1)"},
    {BYTES("BM\0\0\0\0\0\0\0\0\0\0\0\0\14\0\0\0\1\0\1\0\1\0\7\0"), "7 bits a pixel"},
#ifdef HAVE_SPNG
    {BYTES("\x89PNG\r\n\x1a\n\0\0\0\15IHDR\xff\xff\xff\xff\xff\xff\xff\xff\10\2\0\0\0crc."),
     "past the limit"},
#endif
#ifdef HAVE_JPEG
    {BYTES("\xff\xd8\xff\xc1\0\13\14\0\1\0\1\1\1\x11\0\xff\xda\0\10\1\1\0\0\x3f\0\xff\xd9"),
     "12-bit JPEG"},
#endif
};

START_TEST(what_cannot_be_decoded_is_named)
{
    assert_fails(decode_once(refused[_i].data, refused[_i].size, 0, "[]"), STOKER_ERROR_DATA,
                 refused[_i].message);
}
END_TEST

START_TEST(a_build_without_a_library_names_it)
{
    const struct {
        const image_decoder *decoder;
        const char *start;
        size_t size;
        const char *library;
    } formats[] = {{&jpeg_decoder, BYTES("\xff\xd8\xff"), "libjpeg-turbo"},
                   {&png_decoder, BYTES("\x89PNG\r\n\x1a\n"), "libspng"},
                   {&webp_decoder, BYTES("RIFF....WEBP"), "libwebp"},
                   {&gif_decoder, BYTES("GIF89a"), "giflib"},
                   {&tiff_decoder, BYTES("MM\0*"), "libtiff"}};
    stoker_status status = decode_once(formats[_i].start, formats[_i].size, 0, "[]");
    if (formats[_i].decoder->decode)
        assert_fails(status, STOKER_ERROR_DATA, "truncated");
    else
        assert_fails(status, STOKER_ERROR_UNSUPPORTED, formats[_i].library);
}
END_TEST

#ifdef HAVE_JPEG

typedef struct comparer {
    row_sink sink;
    picture expected; /* the rows still to come */
    bool same;
} comparer;

static void compare_rows(row_sink *self, picture rows)
{
    comparer *c = (comparer *)self;
    require(rows.width == c->expected.width && rows.height <= c->expected.height);
    for (int64_t y = 0; y < rows.height; y++)
        c->same &= !memcmp(picture_at(rows, 0, y), picture_at(c->expected, 0, y), rows.width * RGB);
    c->expected.data += rows.height * c->expected.stride;
    c->expected.height -= rows.height;
}

static void check_regions(span file, unsigned flags, int count, const char *name)
{
    runner r;
    assert_ok(runner_open(&r, encoded_field(flags), "[]"));
    assert_ok(runner_run(&r, file.data, file.size, NULL, 0));
    picture whole = {r.out.data, r.out.shape[1], r.out.shape[0], r.out.shape[1] * RGB, RGB};
    image_input original;
    assert_ok(image_input_from_file(&original, file, flags, NULL, &err));
    input_scratch scratch = {0};
    rng random = {file.size};
    for (int i = 0; i < count; i++) {
        region part = random_region(&random, original.size);
        comparer c = {{compare_rows}, picture_part(whole, part), true};
        assert_ok(image_input_read(&original, part, &scratch, &c.sink, &err));
        if (!c.same || c.expected.height != 0)
            test_abort(__FILE__, __LINE__, "%s: %dx%d at %d,%d differs", name, (int)part.width,
                       (int)part.height, (int)part.left, (int)part.top);
    }
    buffer_free(&scratch.decoded);
    buffer_free(&scratch.unturned);
    runner_close(&r);
}

typedef enum coding { BASELINE, PROGRESSIVE, RESTARTS, ARITHMETIC, OWN_TABLES } coding;

static const char *const samplings[] = {"111111", "211111", "221111", "121111",  "411111",
                                        "421111", "221212", "222111", "311111",  "141111",
                                        "112222", "11",     "22",     "22111122"};

static buffer make_jpeg(const char *sampling, coding how, extent size)
{
    buffer memory = {0};
    jpeg_recipe recipe = {sampling,
                          .quality = 75,
                          .progressive = how == PROGRESSIVE,
                          .arithmetic = how == ARITHMETIC,
                          .own_tables = how == OWN_TABLES,
                          .restart_interval = how == RESTARTS ? 3 : 0};
    buffer file = encode_jpeg(noise_picture(&memory, size, (int)strlen(sampling) / 2, 5), recipe);
    buffer_free(&memory);
    return file;
}

START_TEST(a_jpeg_region_equals_that_part_of_the_whole)
{
    static const extent sizes[] = {{83, 70}, {65, 49}, {64, 64}, {5, 3}};
    for (coding how = BASELINE; how < OWN_TABLES; how++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            buffer file = make_jpeg(samplings[_i], how, sizes[i]);
            const char *name = text("sampling %s, coding %d, size %zu", samplings[_i], how, i);
            check_regions((span){file.data, file.size}, 0, 60, name);
            if (i == 0)
                check_regions((span){file.data, file.size / 3}, STOKER_FIELD_ALLOW_TRUNCATED, 60,
                              text("truncated, %s", name));
            buffer_free(&file);
        }
    }
}
END_TEST

START_TEST(a_region_of_a_real_file_equals_that_part_of_the_whole)
{
    glob_t found;
    ck_assert_int_eq(glob(real_data("images/{*,*/bmp/g}/*.*"), GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        buffer file = {0};
        assert_ok(file_read_all(found.gl_pathv[i], 16 * MIB, &file, &err));
        if (!strstr(found.gl_pathv[i], "monkey12") &&
            decode_once(file.data, file.size, 0, "[]") != STOKER_ERROR_UNSUPPORTED)
            check_regions((span){file.data, file.size}, STOKER_FIELD_APPLY_EXIF, 12,
                          found.gl_pathv[i]);
        buffer_free(&file);
    }
    globfree(&found);
}
END_TEST

START_TEST(a_jpeg_cut_anywhere_fails_whatever_the_crop_unless_allowed)
{
    /* With this much padding, the crop nearly always misses the image. */
    static const char *const crops[] = {"[center_crop: 1]",
                                        "[random_crop: {size: 1, padding: 9999}]"};
    buffer file = make_jpeg("221111", (coding)_i, (extent){16, 64});
    for (size_t size = 3; size < file.size; size++) {
        require(decode_once(file.data, size, 0, crops[size % 2]) == STOKER_ERROR_DATA);
        if (strstr(err.message, "set allow_truncated: true"))
            assert_ok(decode_once(file.data, size, STOKER_FIELD_ALLOW_TRUNCATED, "[]"));
        else
            require(strstr(err.message, "truncated before its first pixel"));
    }
    buffer_free(&file);
}
END_TEST

START_TEST(stray_bytes_are_accepted_and_a_thumbnail_hides_no_cut)
{
    buffer file = make_jpeg("111111", BASELINE, (extent){16, 64});
    buffer odd[] = {
        with_insertion(file, file.data + file.size, BYTES("a trailer\0\0\xff")),
        with_insertion(file, file.data + file.size - 2, BYTES("before the end marker")),
        with_insertion(file, find_marker(file, START_OF_SCAN), BYTES("between segments")),
        with_insertion(file, file.data + 2, BYTES("\xff\xe1\0\6\xff\xd8\xff\xd9")),
    };
    for (size_t i = 0; i < COUNT_OF(odd); i++) {
        assert_ok(decode_once(odd[i].data, odd[i].size, 0, "[]"));
        assert_fails(decode_once(odd[i].data, odd[i].size - 60, 0, "[center_crop: 1]"),
                     STOKER_ERROR_DATA, "set allow_truncated: true");
        buffer_free(&odd[i]);
    }
    buffer_free(&file);
}
END_TEST

/* Frames of motion JPEG leave out the standard Huffman tables. */
START_TEST(a_jpeg_without_tables_does_not_inherit_the_last_ones)
{
    buffer plain = make_jpeg("111111", BASELINE, (extent){16, 16});
    buffer other = make_jpeg("111111", OWN_TABLES, (extent){40, 40});
    runner expected, r;
    assert_ok(runner_open(&expected, encoded_field(0), "[]"));
    assert_ok(runner_run(&expected, plain.data, plain.size, NULL, 0));
    uint8_t *tables = find_marker(plain, HUFFMAN_TABLE), *scan = find_marker(plain, START_OF_SCAN);
    memmove(tables, scan, plain.size - (size_t)(scan - plain.data));

    assert_ok(runner_open(&r, encoded_field(0), "[]"));
    assert_ok(runner_run(&r, other.data, other.size, NULL, 0));
    assert_ok(runner_run(&r, plain.data, plain.size - (size_t)(scan - tables), NULL, 0));
    ck_assert_mem_eq(r.out.data, expected.out.data, expected.out.bytes);
    runner_close(&expected);
    runner_close(&r);
    buffer_free(&plain);
    buffer_free(&other);
}
END_TEST

START_TEST(endless_scans_are_refused)
{
    buffer file = make_jpeg("11", PROGRESSIVE, (extent){16, 16});
    file.size -= 2;
    for (int i = 0; i < 600; i++)
        require(buffer_append(&file, BYTES("\xff\xda\0\10\1\1\0\1\x3f\0")));
    require(buffer_append(&file, BYTES("\xff\xd9")));
    assert_fails(decode_once(file.data, file.size, 0, "[]"), STOKER_ERROR_DATA,
                 "limit of 500 scans");
    buffer_free(&file);
}
END_TEST

#endif

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, what_cannot_be_decoded_is_named, 0, COUNT_OF(refused));
    tcase_add_loop_test(tests, a_build_without_a_library_names_it, 0, 5);
#ifdef HAVE_JPEG
    tcase_add_loop_test(tests, a_jpeg_region_equals_that_part_of_the_whole, 0, COUNT_OF(samplings));
    if (have_real_data())
        tcase_add_test(tests, a_region_of_a_real_file_equals_that_part_of_the_whole);
    tcase_add_loop_test(tests, a_jpeg_cut_anywhere_fails_whatever_the_crop_unless_allowed, BASELINE,
                        OWN_TABLES);
    tcase_add_test(tests, stray_bytes_are_accepted_and_a_thumbnail_hides_no_cut);
    tcase_add_test(tests, a_jpeg_without_tables_does_not_inherit_the_last_ones);
    tcase_add_test(tests, endless_scans_are_refused);
#endif
}
