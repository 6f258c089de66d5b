/* Files that are large enough for a survey to find their rows. */
#include "test/support/own_jpeg.h"

#if defined HAVE_JPEG && defined __x86_64__

#include "transforms/image/codecs/jpeg/entropy.h"
#include "transforms/image/codecs/jpeg/survey/survey.h"
#include "transforms/image/resize/kernels.h"

static bool has_wide_kernels;

static int rounds(int usual)
{
    const char *factor = getenv("STOKER_TEST_SEEDS");
    return usual * (factor ? (int)strtol(factor, NULL, 10) : 1);
}

static buffer unbroken_jpeg(rng *random, extent size, const char *sampling)
{
    int quality = rng_below(random, 3) ? 60 + (int)rng_below(random, 40) : 100;
    jpeg_recipe recipe = {sampling, quality, .own_tables = rng_below(random, 2)};
    return patchwork_jpeg(size, recipe, rng_below(random, 1000));
}

/* Returns how many MCUs a survey had marks for, of all but the last. */
static int64_t check_cursors(const jpeg_header *header, const leg_kernel *legs)
{
    survey *s = malloc(sizeof *s + jpeg_scan_size(header));
    require(s);
    const jpeg_scan *scan = jpeg_scan_open(s + 1, header, unstuff_avx2);
    seek_table table = seek_table_over(NULL, header);
    scan_cursor found = {0}, due = {0};
    int64_t last = header->mcus.width * header->mcus.height - 1, marked = 0;
    require(scan && survey_begin(s, legs, scan, &table, &found, last));
    while (due.mcu < last) {
        require(entropy_skip(scan, &due, 1));
        survey_towards(s, &found, due.mcu);
        require(memcmp(&found, &due, sizeof due) == 0);
        marked += s->trail < legs->scouts && s->scouts.trails[s->trail].marks[s->mark] == due.bit;
    }
    free(s);
    return marked;
}

START_TEST(a_survey_finds_every_mcu_and_most_by_their_marks)
{
    rng random = {_i};
    for (int i = 0; i < rounds(3); i++) {
        buffer file = unbroken_jpeg(&random, (extent){500, 400}, samplings[_i]);
        jpeg_header header;
        require(jpeg_header_read(&header, bytes_of(file)));
        int64_t half = header.mcus.width * header.mcus.height / 2;
        ck_assert_int_gt(check_cursors(&header, &legs_avx2), half);
        if (has_wide_kernels)
            ck_assert_int_gt(check_cursors(&header, &legs_avx512), half);
        buffer_free(&file);
    }
}
END_TEST

static int64_t legs_walked;

static void walk_blindly(party *p, const hop_machine *machine, const uint8_t *data)
{
    legs_avx2.walk(p, machine, data);
    for (int i = 0; i < legs_avx2.scouts; i++)
        p->logs[i][0] |= HOP_IS_BLIND;
    legs_walked++;
}

/* As in a sound file whose codes are too long for their lookups. */
START_TEST(scouts_that_find_nothing_are_not_sent_the_same_way_again)
{
    buffer file = unbroken_jpeg(&(rng){0}, (extent){300, 200}, "111111");
    jpeg_header header;
    require(jpeg_header_read(&header, bytes_of(file)));
    check_cursors(&header, &(leg_kernel){legs_avx2.scouts, walk_blindly});
    ck_assert_int_lt(legs_walked * LEG_HOPS * legs_avx2.scouts, (int64_t)file.size * 8);
    buffer_free(&file);
}
END_TEST

START_TEST(sound_and_damaged_files_give_libjpegs_pixels)
{
    rng random = {_i};
    for (int i = 0; i < rounds(16); i++) {
        setenv("STOKER_SIMD", i / 4 % 2 ? "avx2" : "", 1);
        extent size = {150 + (int64_t)rng_below(&random, 90), 170};
        buffer file = unbroken_jpeg(&random, size, samplings[_i]);
        if (i % 3 == 0)
            ck_assert_int_eq(own_rows(file), size.height);
        else
            damage_data(&file, &random);
        check_reduced_agreement(file, i % 2 * JPEG_HALVINGS, 3, text("file %d", i));
        buffer_free(&file);
    }
}
END_TEST

/* Blocks of a few bits fill the trails early, and a scout in a flat area never falls into step. */
START_TEST(flat_areas_beside_noise_are_surveyed)
{
    buffer memory = {0};
    picture p = noise_picture(&memory, (extent){700, 900}, (int)strlen(samplings[_i]) / 2, _i);
    memset(picture_at(p, 0, 40), 90, (size_t)p.stride * 820);
    buffer file = encode_jpeg(p, (jpeg_recipe){samplings[_i], 95, .own_tables = true});
    ck_assert_int_eq(own_rows(file), p.height);
    check_reduced_agreement(file, JPEG_HALVINGS, 2, "a flat file");
    buffer_free(&file);
    buffer_free(&memory);
}
END_TEST

START_TEST(a_survey_fills_the_seek_table_as_plain_decoding_does)
{
    buffer file = unbroken_jpeg(&(rng){_i}, (extent){300, 300}, samplings[_i]);
    image_file surveyed = with_seek_table(file), plain = with_seek_table(file);
    own_rows_of(&surveyed, (region){290, 299, 10, 1}, NULL);
    for (int64_t y = 0; y < 300; y += BLOCK_SIDE) /* too little at a time for a survey */
        own_rows_of(&plain, (region){290, y, 10, 1}, NULL);
    ck_assert_int_eq(count_points(&surveyed), surveyed.seek_points - 1);
    ck_assert_mem_eq(surveyed.seek_table, plain.seek_table, plain.seek_points * sizeof(seek_point));
    free(surveyed.seek_table);
    free(plain.seek_table);
    buffer_free(&file);
}
END_TEST

START_TEST(both_kernels_remove_the_same_stuffing)
{
    rng random = {1};
    for (int i = 0; i < 2000; i++) {
        uint8_t data[300], out[2][sizeof data];
        size_t size = rng_below(&random, sizeof data);
        for (size_t at = 0; at < size; at++)
            data[at] = at > 0 && data[at - 1] == 0xff ? rng_below(&random, 40) == 0
                       : rng_below(&random, 5)        ? (uint8_t)rng_below(&random, 3)
                                                      : 0xff;
        span rests[2] = {{data, size}, {data, size}};
        uint8_t *ends[2] = {out[0], out[1]};
        int marker = unstuff_avx2(&rests[0], &ends[0]);
        require(unstuff_avx512(&rests[1], &ends[1]) == marker);
        require(marker < 0 ||
                (rests[0].data == rests[1].data && ends[0] - out[0] == ends[1] - out[1] &&
                 memcmp(out[0], out[1], (size_t)(ends[0] - out[0])) == 0));
    }
}
END_TEST

#endif

void add_tests(TCase *tests)
{
#if defined HAVE_JPEG && defined __x86_64__
    if (!own_jpeg_decoder())
        return;
    int kinds = COUNT_OF(samplings) - 1;
    tcase_add_loop_test(tests, a_survey_finds_every_mcu_and_most_by_their_marks, 0, kinds);
    tcase_add_test(tests, scouts_that_find_nothing_are_not_sent_the_same_way_again);
    tcase_add_loop_test(tests, sound_and_damaged_files_give_libjpegs_pixels, 0, kinds);
    tcase_add_loop_test(tests, flat_areas_beside_noise_are_surveyed, 0, kinds);
    tcase_add_loop_test(tests, a_survey_fills_the_seek_table_as_plain_decoding_does, 0, kinds);
    has_wide_kernels = avx512_kernels() != NULL;
    if (has_wide_kernels)
        tcase_add_test(tests, both_kernels_remove_the_same_stuffing);
#else
    (void)tests;
#endif
}
