/* Formats that are a header and then the samples. */
#include <ctype.h>

#include "base/sizes.h"
#include "transforms/audio/parts/extent.h"
#include "transforms/audio/parts/formats.h"

/* `mark_at` is as for find_next_header. */
static stoker_status take_samples(span file, size_t start, uint64_t size, size_t mark_at,
                                  found_part *out, stoker_error *err)
{
    bool unknown = size_is_unknown(file, start, size);
    TRY(check_stated_size(file, start, unknown ? 0 : size, err));
    out->end = unknown ? find_next_header(file, start, mark_at) : start + size;
    out->part.bytes =
        bytes_between(file, 0, unknown ? end_before_tags(file, start, out->end) : out->end);
    return STOKER_OK;
}

bool is_au(span file)
{
    return has_at(file, 0, ".snd") || has_at(file, 0, "dns.");
}

enum { START_AT = 4, SIZE_AT = 8, ENCODING_AT = 12, HEADER_SIZE = 24 };

bool au_looks_whole(const glimpse *g)
{
    byte_order order = has_at(g->head, 0, ".snd") ? BIG : LITTLE;
    return number_at(g->head, START_AT, 4, order) + number_at(g->head, SIZE_AT, 4, order) ==
           g->size;
}

stoker_status find_au_part(span file, found_part *out, stoker_error *err)
{
    byte_order order = has_at(file, 0, ".snd") ? BIG : LITTLE;
    size_t start = (size_t)max_i64((int64_t)number_at(file, START_AT, 4, order), HEADER_SIZE);
    size_t zeros_of_encoding = ENCODING_AT + (order == LITTLE);
    TRY(take_samples(file, start, number_at(file, SIZE_AT, 4, order), zeros_of_encoding, out, err));
    patch_number(&out->part, SIZE_AT, 4, order, UINT32_MAX); /* which means "all that follows" */
    return STOKER_OK;
}

bool is_sphere(span file)
{
    return has_at(file, 0, "NIST_1A");
}

/* The number after `key` in a SPHERE header, or 0. */
static uint64_t sphere_number(span header, const char *key)
{
    size_t at = find_text(header, 0, key) + strlen(key);
    while (byte_at(header, at) == ' ')
        at++;
    uint64_t number = 0;
    for (; isdigit((int)byte_at(header, at)); at++)
        number = number * 10 + (byte_at(header, at) - '0');
    return number;
}

static uint64_t sphere_size(span header)
{
    uint64_t width = sphere_number(header, "sample_n_bytes -i ");
    return sphere_number(header, "sample_count -i ") * sphere_number(header, "channel_count -i ") *
           (width ? width : sphere_number(header, "sample_n_bytes -s1 "));
}

bool sphere_looks_whole(const glimpse *g)
{
    uint64_t start = sphere_number(g->head, "NIST_1A\n");
    return start <= g->head.size &&
           start + sphere_size(bytes_between(g->head, 0, start)) == g->size;
}

stoker_status find_sphere_part(span file, found_part *out, stoker_error *err)
{
    enum { LEAST_HEADER = 1024, VERSION_AT = 4 };
    TRY(check_stated_size(file, LEAST_HEADER, 0, err));
    uint64_t start = sphere_number(bytes_between(file, 0, LEAST_HEADER), "NIST_1A\n");
    start = start < LEAST_HEADER ? LEAST_HEADER : start;
    TRY(check_stated_size(file, start, 0, err));
    span header = bytes_between(file, 0, start);
    if (find_text(header, 0, "embedded-") < header.size)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is compressed SPHERE, which libsndfile does not read; convert "
                    "it to FLAC or WAV");
    return take_samples(file, start, sphere_size(header), VERSION_AT, out, err);
}

bool is_rare_format(span file)
{
    /* VOC, IRCAM, AVR, PAF in both byte orders, PVF, WVE, XI and MAT5 */
    static const char *const magics[] = {"Creative Voice", "\x64\xa3",       "2BIT",
                                         " paf",           "fap ",           "PVF1\n",
                                         "ALawSoundF",     "Extended Instr", "MATLAB 5.0"};
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (has_at(file, 0, magics[i]))
            return true;
    return false;
}

/* libsndfile would take the headers of the later blocks for samples. */
static bool is_voc_in_blocks(span file)
{
    enum { FIRST_BLOCK_AT = 20, BLOCK_HEADER = 4, CONTINUATION = 2 };
    if (!has_at(file, 0, "Creative Voice"))
        return false;
    uint64_t at = number_at(file, FIRST_BLOCK_AT, 2, LITTLE);
    bool continued = false;
    for (; byte_at(file, at) != 0; at += BLOCK_HEADER + number_at(file, at + 1, 3, LITTLE))
        continued |= byte_at(file, at) == CONTINUATION;
    return continued && at <= file.size;
}

stoker_status find_rare_part(span file, found_part *out, stoker_error *err)
{
    enum { LIKENESS = 12 }; /* so many first bytes are the same in a file that was appended */
    TRY(check_stated_size(file, LIKENESS, 0, err));
    if (is_voc_in_blocks(file))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is VOC in several blocks, which libsndfile misreads; convert "
                    "it to FLAC or WAV");
    const uint8_t *next = memmem(file.data + LIKENESS, file.size - LIKENESS, file.data, LIKENESS);
    size_t end = end_before_tags(file, LIKENESS, next ? (size_t)(next - file.data) : file.size);
    *out = (found_part){{bytes_between(file, 0, end)}, PART_OPEN_ENDED, end};
    return STOKER_OK;
}
