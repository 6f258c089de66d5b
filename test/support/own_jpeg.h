/* For tests of our JPEG decoder. Only for use where own_jpeg_decoder is not NULL. */
#ifndef STOKER_TEST_OWN_JPEG_H
#define STOKER_TEST_OWN_JPEG_H

#include "test/support/images.h"
#include "test/support/jpeg_comparison.h"
#include "test/support/jpegs.h"
#include "transforms/image/codecs/jpeg/header.h"

static const char *const samplings[] = {"111111", "211111", "221111", "11", "22"};

/* How many rows of `part` we decode without libjpeg's help. Keeps them in `pixels`, if given. */
static inline int64_t own_rows_of(const image_file *file, region part, buffer *pixels)
{
    outcome o = {{keep_rows}};
    buffer scratch = {0};
    int64_t rows = own_jpeg_decode(file, part, &scratch, &o.sink);
    require(o.pixels.size == (size_t)(rows * part.width * RGB));
    require(!pixels || buffer_append(pixels, o.pixels.data, o.pixels.size));
    buffer_free(&scratch);
    buffer_free(&o.pixels);
    return rows;
}

/* With an empty seek table, for the caller to free. */
static inline image_file with_seek_table(buffer file)
{
    image_file image = {bytes_of(file)};
    assert_ok(own_jpeg_decoder()->read_header(&image, &err));
    image.seek_table = calloc((size_t)image.seek_points + 1, sizeof(seek_point));
    require(image.seek_table);
    return image;
}

/* Of the whole image. If that is all of them, it must be so again once the seek table is full. */
static inline int64_t own_rows(buffer file)
{
    jpeg_header header;
    if (!jpeg_header_read(&header, bytes_of(file)))
        return 0;
    image_file image = with_seek_table(file);
    region whole = {0, 0, header.size.width, header.size.height};
    int64_t rows = own_rows_of(&image, whole, NULL);
    require(rows < whole.height || own_rows_of(&image, whole, NULL) == rows);
    free(image.seek_table);
    return rows;
}

/* On the whole image and on some regions. The copy lets a sanitizer see reads past the end. */
static inline void check_reduced_agreement(buffer file, int halvings, int regions, const char *name)
{
    uint8_t *exact = malloc(file.size);
    require(exact);
    memcpy(exact, file.data, file.size);
    if (!decoders_agree(own_jpeg_decoder(), (span){exact, file.size}, halvings, regions, file.size))
        test_abort(__FILE__, __LINE__, "%s differs at 1/%d", name, 1 << halvings);
    free(exact);
}

static inline void check_agreement(buffer file, int regions, const char *name)
{
    check_reduced_agreement(file, 0, regions, name);
}

static inline void check_damaged_files(buffer (*make)(rng *, extent, const char *), int kind)
{
    enum { HEIGHT = 60 };
    rng random = {kind};
    int declined = 0, shared = 0, finished = 0;
    for (int i = 0; i < 400; i++) {
        buffer file = make(&random, (extent){i % 2 ? 45 : 75, HEIGHT}, samplings[kind]);
        damage_data(&file, &random);
        int64_t rows = own_rows(file);
        ++*(rows == 0 ? &declined : rows < HEIGHT ? &shared : &finished);
        check_agreement(file, 4, text("damage %d", i));
        buffer_free(&file);
    }
    ck_assert(declined > 20 && shared > 20 && finished > 20);
}

static inline void check_changed_bytes(buffer file, uint8_t *start, const uint8_t *end)
{
    for (uint8_t *at = start; at < end; at++) {
        uint8_t was = *at, changes[] = {0, 0xff, was + 1, was - 1, was ^ 0x10, was ^ 0x20};
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            *at = changes[i];
            check_agreement(file, 1, text("byte %d as %d", (int)(at - file.data), *at));
        }
        *at = was;
    }
}

/* Leaves markers and stuffed bytes as they are. */
static inline void spoil(uint8_t *at, const uint8_t *end)
{
    for (; at < end; at++)
        if (at[0] != 0xff && at[-1] != 0xff)
            *at = 0x55;
}

/* For an image of 200 by 200, whose top is spoilt behind the table's back. */
static inline void check_that_seeking_passes_over(buffer file, void (*spoil_top)(buffer))
{
    image_file image = with_seek_table(file);
    region part = {90, 100, 60, 70};
    buffer before = {0}, after = {0}, unaided = {0};
    ck_assert_int_eq(own_rows_of(&image, part, &before), part.height);
    spoil_top(file);
    ck_assert_int_eq(own_rows_of(&image, part, &after), part.height);
    ck_assert_mem_eq(before.data, after.data, before.size);
    own_rows_of(&(image_file){image.bytes}, part, &unaided);
    ck_assert(unaided.size < before.size || memcmp(before.data, unaided.data, before.size) != 0);
    free(image.seek_table);
    buffer *all[] = {&before, &after, &unaided};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
}

static inline int64_t count_points(const image_file *image)
{
    int64_t count = 0;
    for (int64_t i = 0; i < image->seek_points; i++)
        count += image->seek_table[i] != 0;
    return count;
}

#endif
