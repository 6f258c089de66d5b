/* PNG against libspng: every kind, filter and region, and damage. */
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "test/support/images.h"
#include "transforms/image/codecs/png/filters.h"

/* The second of two bands of noise, so that a row lies above it. */
static png_band unfiltered_noise(band_unfilterer *unfilter, uint8_t *room, uint64_t seed)
{
    enum { STRIDE = 601 };
    static uint8_t filtered[BAND_ROWS * STRIDE];
    rng random = {seed};
    png_band rows = png_band_new(room, 1 + (int64_t)rng_below(&random, STRIDE - 1), 1 + seed % 8);
    uint64_t range = seed % 3 ? 256 : 3; /* small steps make ties */
    for (int turn = 0; turn < 2; turn++) {
        for (int i = 0; i < BAND_ROWS * STRIDE; i++)
            filtered[i] = (uint8_t)(i % STRIDE ? rng_below(&random, range) - 1
                                               : rng_below(&random, FILTER_COUNT));
        png_band_load(&rows, filtered, STRIDE,
                      turn ? 1 + (int)rng_below(&random, BAND_ROWS) : BAND_ROWS);
        unfilter(&rows);
    }
    return rows;
}

START_TEST(the_fast_filters_give_the_plain_ones_bytes)
{
    uint8_t *rooms[] = {malloc(png_band_room(600)), malloc(png_band_room(600))};
    for (uint64_t seed = 0; seed < 96; seed++) {
        png_band plain = unfiltered_noise(unfilter_band_plain, rooms[0], seed);
        png_band fast = unfiltered_noise(avx2_band_unfilterer(), rooms[1], seed);
        for (int y = 0; y < plain.count; y++)
            require(memcmp(plain.rows + y * plain.stride, fast.rows + y * fast.stride,
                           (size_t)plain.size) == 0);
    }
    free(rooms[0]);
    free(rooms[1]);
}
END_TEST

#ifdef HAVE_SPNG

#include "test/support/png_comparison.h"

static const struct spng_ihdr kinds[] = {{0, 0, 8, 2},  {0, 0, 8, 3}, {0, 0, 1, 0},  {0, 0, 2, 0},
                                         {0, 0, 4, 0},  {0, 0, 8, 0}, {0, 0, 16, 0}, {0, 0, 1, 3},
                                         {0, 0, 2, 3},  {0, 0, 4, 3}, {0, 0, 16, 2}, {0, 0, 8, 4},
                                         {0, 0, 16, 4}, {0, 0, 8, 6}, {0, 0, 16, 6}};
enum { PHOTOGRAPH, PALETTE }; /* among the kinds */

typedef struct png_recipe {
    int kind;
    extent size;
    bool is_interlaced;
    int level;         /* of compression */
    size_t chunk_size; /* 0 for one chunk */
    int extra_bytes;   /* after the last row; negative to leave some out */
    uint64_t seed;
} png_recipe;

static void add_chunk(buffer *file, const char *type, const void *content, size_t size)
{
    uint8_t length[4];
    put_big_endian(length, (uint32_t)size);
    require(buffer_append(file, length, 4) && buffer_append(file, type, 4) &&
            buffer_append(file, content, size) && buffer_append(file, "crc.", 4));
}

/* Any bytes are some image's. These are few, so that they compress and meet the transparent
 * colour, and any of them would pass for a filter. */
static buffer packed_rows(png_recipe r)
{
    const struct spng_ihdr *kind = &kinds[r.kind];
    png_layout layout =
        png_layout_of(r.size, png_channel_count(kind) * kind->bit_depth, r.is_interlaced);
    size_t size = (size_t)(layout.stream_size + r.extra_bytes);
    uint8_t *rows = malloc(size);
    rng random = {r.seed};
    for (size_t i = 0; i < size; i++)
        rows[i] = rng_below(&random, 2) ? 0 : (uint8_t)rng_below(&random, FILTER_COUNT);
    buffer packed = {0};
    uLongf packed_size = compressBound(size);
    require(buffer_reserve(&packed, packed_size) &&
            compress2(packed.data, &packed_size, rows, size, r.level) == Z_OK);
    packed.size = packed_size;
    free(rows);
    return packed;
}

static buffer make_png(png_recipe r)
{
    const struct spng_ihdr *kind = &kinds[r.kind];
    buffer file = {0}, colours = {0}, packed = packed_rows(r);
    uint8_t header[13] = {[8] = kind->bit_depth, kind->color_type, 0, 0, r.is_interlaced};
    put_big_endian(header, (uint32_t)r.size.width);
    put_big_endian(header + 4, (uint32_t)r.size.height);
    require(buffer_append(&file, "\x89PNG\r\n\x1a\n", 8));
    add_chunk(&file, "IHDR", header, sizeof header);
    if (kind->color_type == SPNG_COLOR_TYPE_INDEXED) {
        size_t count = (1U << kind->bit_depth) - 1;
        add_chunk(&file, "PLTE", noise_picture(&colours, (extent){256, 1}, RGB, 1).data,
                  count * RGB);
        add_chunk(&file, "tRNS", colours.data + 9, (count + 1) / 2);
    } else if (png_channel_count(kind) % 2 && r.seed % 4) {
        add_chunk(&file, "tRNS", "\0\1\0\0\0\0", 2 * (size_t)png_channel_count(kind));
    }
    for (size_t at = 0, most = r.chunk_size ? r.chunk_size : packed.size; at < packed.size;
         at += most)
        add_chunk(&file, "IDAT", packed.data + at, (size_t)min_i64(most, packed.size - at));
    add_chunk(&file, "IEND", "", 0);
    mend_crcs(file.data, file.size);
    buffer_free(&colours);
    buffer_free(&packed);
    return file;
}

static png_verdicts compare(buffer file, png_recipe r, png_use use)
{
    png_verdicts v = compare_with_libspng((span){file.data, file.size}, r.size, use, 5, r.seed);
    require(v.is_same);
    return v;
}

START_TEST(any_region_of_any_kind_is_libspngs)
{
    rng random = {_i};
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t most = seed < 4 ? 9 : 80;
        extent size = {1 + (int64_t)rng_below(&random, most),
                       1 + (int64_t)rng_below(&random, most)};
        /* Bytes after the last row leave the file to libspng's rows. */
        png_recipe r = {_i, size, seed % 2, seed % 5 != 0, seed % 3 * 50, seed >= 10, seed};
        setenv("STOKER_SIMD", seed / 2 == 3 ? "off" : "", 1);
        buffer file = make_png(r);
        for (png_use use = 0; use < PNG_USES; use++) {
            png_verdicts v = compare(file, r, use);
            bool is_allowed = use != PNG_MASK || png_channel_count(&kinds[_i]) == 1;
            require(v.is_decoded == is_allowed && (v.theirs == SPNG_OK) == is_allowed);
        }
        buffer_free(&file);
    }
}
END_TEST

static span pixel_chunk(buffer file)
{
    png_chunk chunk;
    require(png_chunk_find((span){file.data, file.size}, "IDAT", &chunk));
    return chunk.content;
}

/* libspng alone takes some of these for sound files, and gives wrong pixels. */
START_TEST(any_flipped_bit_in_the_last_chunk_is_an_error)
{
    png_recipe r = {PALETTE, {24, 20}, .level = 6};
    buffer file = make_png(r);
    span content = pixel_chunk(file);
    for (size_t bit = 0; bit < 8 * (content.size + 4); bit += 3) {
        ((uint8_t *)content.data)[bit / 8] ^= 1 << bit % 8;
        png_verdicts v = compare(file, r, _i ? PNG_MASK : PNG_PLAIN);
        require(!v.is_decoded && strstr(v.ours.message, "cannot decode the PNG file"));
        ((uint8_t *)content.data)[bit / 8] ^= 1 << bit % 8;
    }
    buffer_free(&file);
}
END_TEST

/* As a faulty writer, or a tool that mends CRCs, would leave it. */
START_TEST(damage_under_right_crcs_is_an_error_whatever_the_region)
{
    png_recipe r = {PHOTOGRAPH, {20, 40}, .extra_bytes = _i == 0 ? -1 : 0};
    buffer file = make_png(r);
    span content = pixel_chunk(file);
    uint8_t *rows = (uint8_t *)content.data + 7, *last = rows + 39 * 61;
    if (_i == 1)
        rows[5] ^= 1;
    if (_i == 2) {
        *last = FILTER_COUNT;
        put_big_endian(last + 61, (uint32_t)adler32(1, rows, 40 * 61));
    }
    mend_crcs(file.data, file.size);
    png_verdicts v = compare(file, r, PNG_PLAIN);
    require(!v.is_decoded && strstr(v.ours.message, spng_strerror(v.theirs)));
    buffer_free(&file);
}
END_TEST

#ifdef HAVE_DEFLATE

static stoker_status status_of(buffer file, region part, seek_point *table)
{
    outcome o = decode_png_part((span){file.data, file.size}, PNG_PLAIN, part, table);
    buffer_free(&o.pixels);
    return o.status;
}

/* The cache would give other bytes another table. Here they show how far it read. */
START_TEST(a_file_that_was_found_sound_is_inflated_only_down_to_the_region)
{
    buffer file = make_png((png_recipe){PHOTOGRAPH, {60, 60}, .level = 6});
    region top = {0, 0, 60, 30}, bottom = {0, 59, 1, 1};
    seek_point table[PNG_CHECKPOINTS] = {0};
    assert_ok(status_of(file, top, table));
    span content = pixel_chunk(file);
    memset((uint8_t *)content.data + content.size * 3 / 4, 0x55, 50);
    mend_crcs(file.data, file.size);
    require(status_of(file, top, table) == STOKER_OK);
    require(status_of(file, bottom, table) == STOKER_ERROR_DATA);
    require(status_of(file, top, NULL) == STOKER_ERROR_DATA);
    buffer_free(&file);
}
END_TEST

#endif
#endif

void add_tests(TCase *tests)
{
    if (avx2_band_unfilterer())
        tcase_add_test(tests, the_fast_filters_give_the_plain_ones_bytes);
#ifdef HAVE_SPNG
    tcase_add_loop_test(tests, any_region_of_any_kind_is_libspngs, 0, COUNT_OF(kinds));
    tcase_add_loop_test(tests, any_flipped_bit_in_the_last_chunk_is_an_error, 0, 2);
    tcase_add_loop_test(tests, damage_under_right_crcs_is_an_error_whatever_the_region, 0, 3);
#ifdef HAVE_DEFLATE
    tcase_add_test(tests, a_file_that_was_found_sound_is_inflated_only_down_to_the_region);
#endif
#endif
}
