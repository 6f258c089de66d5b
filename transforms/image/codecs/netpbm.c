/* PBM, PGM and PPM files, raw and plain. libnetpbm reads only from a FILE, and ends the process on
 * an error. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "transforms/image/codecs/decoder.h"

typedef struct netpbm {
    bool is_plain, is_bitmap; /* its values are written out in decimal; they are 1 for black */
    int channels;
    int64_t most; /* the value of white */
    extent size;
    span data;
} netpbm;

enum { NO_MORE = -1, NOT_A_NUMBER = -2 };

static bool is_space(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void skip_gap(span *text)
{
    for (bool in_comment = false; text->size > 0; span_skip(text, 1)) {
        uint8_t c = text->data[0];
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
        if (!in_comment && !is_space(c))
            return;
    }
}

static int64_t take_number(span *text, int most_digits)
{
    skip_gap(text);
    if (text->size == 0)
        return NO_MORE;
    int64_t number = isdigit(text->data[0]) ? 0 : NOT_A_NUMBER;
    for (int i = 0; i < most_digits && text->size > 0 && isdigit(text->data[0]); i++) {
        number = min_i64(10 * number + text->data[0] - '0', INT32_MAX);
        span_skip(text, 1);
    }
    return number;
}

static size_t row_bytes(const netpbm *n)
{
    return n->is_bitmap ? divide_up(n->size.width, 8)
                        : n->size.width * n->channels * (n->most > UINT8_MAX ? 2 : 1);
}

static stoker_status parse_header(span bytes, netpbm *n, stoker_error *err)
{
    int type = bytes.data[1] - '1';
    *n = (netpbm){type < 3, type % 3 == 0, type % 3 == 2 ? RGB : 1, 1, .data = bytes};
    span_skip(&n->data, 2);
    int64_t *numbers[] = {&n->size.width, &n->size.height, &n->most};
    for (int i = 0; i < (n->is_bitmap ? 2 : 3); i++) {
        *numbers[i] = take_number(&n->data, INT32_MAX);
        if (n->data.size == 0)
            return FAIL_SHORT_HEADER(err, "Netpbm");
        if (*numbers[i] < 0 || !(is_space(n->data.data[0]) || n->data.data[0] == '#'))
            return FAIL(err, STOKER_ERROR_DATA, "the Netpbm file's header is damaged");
    }
    if (n->most < 1 || n->most > UINT16_MAX)
        return FAIL(err, STOKER_ERROR_DATA, "a Netpbm file's greatest value is from 1 to 65535");
    TRY(extent_check(n->size, err));
    if (n->is_plain)
        return STOKER_OK;
    if (n->data.data[0] == '#')
        return FAIL(err, STOKER_ERROR_DATA, "the Netpbm file has a comment where its pixels begin");
    /* One byte ends the header, but programs on Windows write two, which would shift all colours.
     */
    bool has_two =
        n->data.size == row_bytes(n) * n->size.height + 2 && memcmp(n->data.data, "\r\n", 2) == 0;
    span_skip(&n->data, has_two ? 2 : 1);
    return STOKER_OK;
}

static stoker_status read_netpbm_header(image_file *file, stoker_error *err)
{
    netpbm n;
    TRY(parse_header(file->bytes, &n, err));
    file->size = n.size;
    return STOKER_OK;
}

static void put_value(const netpbm *n, int64_t value, int64_t entry, uint8_t *row)
{
    uint8_t level = n->is_bitmap
                        ? (value ? 0 : UINT8_MAX)
                        : (uint8_t)lrint(fmin((double)value / (double)n->most, 1) * UINT8_MAX);
    if (n->channels == RGB)
        row[entry] = level;
    else
        memset(row + entry * RGB, level, RGB);
}

/* These two give the number of the row's values that are there, or NOT_A_NUMBER. */
static int64_t read_plain_row(netpbm *n, uint8_t *row)
{
    int64_t entry = 0;
    for (; entry < n->size.width * n->channels; entry++) {
        int64_t value = take_number(&n->data, n->is_bitmap ? 1 : INT32_MAX);
        if (value < 0 || value > n->most)
            return value == NO_MORE ? entry : NOT_A_NUMBER;
        put_value(n, value, entry, row);
    }
    return entry;
}

static int64_t read_raw_row(netpbm *n, uint8_t *row)
{
    size_t size = row_bytes(n) < n->data.size ? row_bytes(n) : n->data.size;
    const uint8_t *from = span_skip(&n->data, size);
    int width = n->most > UINT8_MAX ? 2 : 1;
    int64_t count =
        n->is_bitmap ? min_i64(8 * (int64_t)size, n->size.width) : (int64_t)size / width;
    if (row && n->channels == RGB && n->most == UINT8_MAX)
        memcpy(row, from, size);
    else
        for (int64_t i = 0; row && i < count; i++)
            put_value(n,
                      n->is_bitmap ? from[i / 8] >> (7 - i % 8) & 1u
                                   : unpack_integer(from + i * width, width, true),
                      i, row);
    return count;
}

static stoker_status decode_netpbm(const image_file *file, region part, buffer *scratch,
                                   row_sink *sink, stoker_error *err)
{
    netpbm n;
    picture row;
    TRY(parse_header(file->bytes, &n, err));
    TRY(picture_in(scratch, (extent){n.size.width, 1}, RGB, &row, err));
    for (int64_t y = 0; y < n.size.height; y++) {
        bool is_wanted = y >= part.top && y < part.top + part.height;
        int64_t count = n.is_plain ? read_plain_row(&n, row.data)
                                   : read_raw_row(&n, is_wanted ? row.data : NULL);
        if (count == NOT_A_NUMBER)
            return FAIL(
                err, STOKER_ERROR_DATA,
                "the Netpbm file holds something else than numbers up to its greatest value");
        if (count == 0 && y == 0)
            return FAIL_SHORT_HEADER(err, "Netpbm");
        if (count < n.size.width * n.channels && !file->allow_truncated)
            return FAIL_TRUNCATED(err, "Netpbm");
        if (!is_wanted)
            continue;
        int64_t done = count * RGB / n.channels;
        memset(row.data + done, 0, (size_t)(n.size.width * RGB - done));
        sink->take(sink, picture_part(row, (region){part.left, 0, part.width, 1}));
    }
    return STOKER_OK;
}

const image_decoder netpbm_decoder = {read_netpbm_header, decode_netpbm};
