/* Ogg. A part is one link of a chain: the first pages of its streams, and then their other pages.
 */
#include "transforms/audio/parts/crc.h"
#include "transforms/audio/parts/formats.h"

enum {
    FLAGS_AT = 5,
    POSITION_AT = 6,
    SERIAL_AT = 14,
    SUM_AT = 22,
    SEGMENTS_AT = 26,
    TABLE_AT = 27
};
enum { FIRST_PAGE = 2, LAST_PAGE = 4 };

typedef struct page {
    span bytes;
    size_t body;
    unsigned flags;
    uint64_t serial;
} page;

typedef struct chain_link {
    int streams, sounds;
    uint64_t serial;  /* of the sound */
    page first, last; /* the sound's pages that have a position; zeroed if there are none */
    bool is_ended, is_in_packet;
} chain_link;

bool is_ogg(span file)
{
    return has_at(file, 0, "OggS");
}

/* False if the page is not whole. */
static bool read_page(span file, size_t at, page *out)
{
    size_t body = TABLE_AT + byte_at(file, at + SEGMENTS_AT), size = body;
    if (!fits(file, at, body))
        return false;
    for (size_t i = TABLE_AT; i < body; i++)
        size += file.data[at + i];
    *out = (page){{file.data + at, size},
                  body,
                  file.data[at + FLAGS_AT],
                  number_at(file, at + SERIAL_AT, 4, LITTLE)};
    return fits(file, at, size);
}

static void add_stream(chain_link *l, const page *p)
{
    l->streams++;
    if (has_at(p->bytes, p->body, "\x01vorbis") || has_at(p->bytes, p->body, "OpusHead") ||
        has_at(p->bytes, p->body, "\177FLAC") || has_at(p->bytes, p->body, "Speex")) {
        l->sounds++;
        l->serial = p->serial;
        l->is_ended = p->flags & LAST_PAGE;
    }
}

static stoker_status add_page(chain_link *l, const page *p, stoker_error *err)
{
    if (p->serial != l->serial && l->streams > 1)
        return STOKER_OK;
    if (p->serial != l->serial || (l->is_ended && p->bytes.size > p->body))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is damaged: it has Ogg pages outside of their stream");
    l->is_ended |= p->flags & LAST_PAGE;
    if (p->body > TABLE_AT)
        l->is_in_packet = p->bytes.data[p->body - 1] == 255;
    if ((int64_t)number_at(p->bytes, POSITION_AT, 8, LITTLE) > 0) {
        l->first = l->first.body ? l->first : *p;
        l->last = *p;
    }
    return STOKER_OK;
}

/* What a page's checksum should be, if it began with `header`. */
static uint32_t sum_of(const page *p, const uint8_t *header)
{
    static const uint8_t blank[4];
    crc_table table;
    crc_table_fill(&table, 0x04c11db7);
    uint32_t sum = crc_add(&table, 0, (span){header, SUM_AT});
    sum = crc_add(&table, sum, (span){blank, sizeof blank});
    return crc_add(&table, sum, bytes_between(p->bytes, SEGMENTS_AT, p->bytes.size));
}

static bool is_intact(const page *p)
{
    return sum_of(p, p->bytes.data) == number_at(p->bytes, SUM_AT, 4, LITTLE);
}

/* The decoder drops damaged pages. That shows as a lack of frames, except for these two, from which
 * it takes the length. */
static bool has_intact_ends(const chain_link *l)
{
    return is_intact(&l->first) &&
           (l->last.bytes.data == l->first.bytes.data || is_intact(&l->last));
}

static void mark_end(const page *last, sound_part *part)
{
    uint8_t *header = part->patch.bytes;
    part->patch.at = (size_t)(last->bytes.data - part->bytes.data);
    part->patch.size = SEGMENTS_AT;
    memcpy(header, last->bytes.data, SUM_AT);
    header[FLAGS_AT] |= LAST_PAGE;
    write_number(header + SUM_AT, 4, LITTLE, sum_of(last, header));
}

static stoker_status check_link(const chain_link *l, stoker_error *err)
{
    if (l->sounds > 1)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file has %d tracks of sound side by side; make it one", l->sounds);
    /* A recorder that is stopped writes no end mark, but does write whole packets. */
    if (!l->is_ended && (l->is_in_packet || !l->last.body))
        return FAIL_TRUNCATED(err, "its Ogg stream breaks off");
    if (l->last.body && !has_intact_ends(l))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file is truncated or damaged: an Ogg page fails its checksum");
    return STOKER_OK;
}

stoker_status find_ogg_part(span file, found_part *out, stoker_error *err)
{
    chain_link l = {0};
    page p;
    size_t at = 0;
    for (bool opening = true; has_at(file, at, "OggS"); at += p.bytes.size) {
        if (!read_page(file, at, &p))
            return FAIL_TRUNCATED(err, "it ends within an Ogg page");
        if (p.flags & FIRST_PAGE && !opening)
            break;
        opening = p.flags & FIRST_PAGE;
        if (opening)
            add_stream(&l, &p);
        else if (l.sounds > 0)
            TRY(add_page(&l, &p, err));
    }
    out->end = at;
    out->frame_size = TABLE_AT;
    out->part.bytes = bytes_between(file, 0, at);
    if (!l.is_ended && l.last.body)
        mark_end(&l.last, &out->part);
    return l.sounds > 0 ? check_link(&l, err) : STOKER_OK;
}

/* The first whole page from `at` on that has a position. Gives the offset after it, or 0. */
static size_t find_page(span piece, size_t at, page *p)
{
    for (; (at = find_text(piece, at, "OggS")) < piece.size; at++)
        if (read_page(piece, at, p) && (int64_t)number_at(p->bytes, POSITION_AT, 8, LITTLE) > 0 &&
            is_intact(p))
            return at + p->bytes.size;
    return 0;
}

static bool find_last_page(span tail, page *last)
{
    size_t at = 0;
    while ((at = find_page(tail, at, last)) > 0 && at < tail.size)
        continue;
    return at > 0;
}

bool ogg_looks_whole(const glimpse *g)
{
    page first, second, last;
    return read_page(g->head, 0, &first) && read_page(g->head, first.bytes.size, &second) &&
           second.serial == first.serial && find_last_page(g->tail, &last) &&
           last.serial == first.serial && last.flags & LAST_PAGE;
}

double ogg_share_before(const glimpse *g, span piece)
{
    page p, last;
    if (!find_page(piece, 0, &p) || !find_last_page(g->tail, &last) || p.serial != last.serial)
        return -1;
    return (double)number_at(p.bytes, POSITION_AT, 8, LITTLE) /
           (double)number_at(last.bytes, POSITION_AT, 8, LITTLE);
}
