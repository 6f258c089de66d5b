#include "transforms/audio/segments/sound_map.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "transforms/audio/parts/formats.h"

enum { SLOTS = 1 << 16, PIECE_BYTES = 64 << 10, LEAST_TO_GLIMPSE = 2 * SOURCE_HEAD_BYTES };
#define MOST_MARK_BYTES (64 * MIB)
#define MOST_READ_WHOLE GIB

typedef struct format {
    bool (*starts)(span head);
    bool (*looks_whole)(const glimpse *g);
    double (*share_before)(const glimpse *g, span piece); /* optional */
} format;

static const format formats[] = {
    {is_chunked, chunked_looks_whole},
    {is_flac, flac_looks_whole, flac_share_before},
    {is_ogg, ogg_looks_whole, ogg_share_before},
    {is_au, au_looks_whole},
    {is_sphere, sphere_looks_whole},
};

stoker_status source_read_all(file_source *source, buffer *room, span *file, stoker_error *err)
{
    *file = (span){source->bytes, (size_t)source->size};
    if (source->bytes)
        return STOKER_OK;
    if (source->size > MOST_READ_WHOLE)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the sound file must be read whole to find a segment, and is larger than the "
                    "limit of %s; convert it to FLAC",
                    format_bytes(MOST_READ_WHOLE).text);
    if (!buffer_reserve(room, file->size))
        return FAIL_MEMORY(err);
    file->data = room->data;
    return source->read(source, 0, room->data, file->size, err);
}

/* ---- From a few pieces ---- */

static stoker_status read_piece(file_source *source, int64_t at, int64_t size, uint8_t *room,
                                span *piece, stoker_error *err)
{
    *piece = (span){room, (size_t)min_i64(size, source->size - at)};
    return source->read(source, at, room, piece->size, err);
}

/* A cover picture can make it longer than any piece. */
static int64_t stated_tag_size(span head)
{
    enum { FLAGS_AT = 5, SIZE_AT = 6, HEADER_SIZE = 10, HAS_FOOTER = 16 };
    int64_t size = 0;
    for (size_t at = SIZE_AT; at < HEADER_SIZE; at++)
        size = size << 7 | (byte_at(head, at) & 0x7f);
    int64_t ends = byte_at(head, FLAGS_AT) & HAS_FOOTER ? 2 : 1;
    return has_at(head, 0, "ID3") ? size + ends * HEADER_SIZE : 0;
}

/* In a file of k like parts, the share of the sound would be the fraction of k times that of the
 * bytes, which for these places is far off in at least one unless k is above 30. */
static stoker_status runs_evenly(file_source *source, int64_t start, const format *f,
                                 const glimpse *g, uint8_t *room, bool *yes, stoker_error *err)
{
    static const double places[] = {0.29, 0.74};
    const double tolerance = 0.1;
    *yes = true;
    for (size_t i = 0; *yes && f->share_before && i < COUNT_OF(places); i++) {
        span piece;
        TRY(read_piece(source, start + (int64_t)(places[i] * (double)g->size), PIECE_BYTES, room,
                       &piece, err));
        *yes = fabs(f->share_before(g, piece) - places[i]) < tolerance;
    }
    return STOKER_OK;
}

/* Leaves the map zeroed if the pieces do not settle it. */
static stoker_status glimpse_at(file_source *source, buffer *room, sound_map *map,
                                stoker_error *err)
{
    if (!buffer_reserve(room, SOURCE_HEAD_BYTES + 2 * PIECE_BYTES))
        return FAIL_MEMORY(err);
    glimpse g;
    TRY(read_piece(source, 0, SOURCE_HEAD_BYTES, room->data, &g.head, err));
    int64_t start = stated_tag_size(g.head);
    if (source->size - start < LEAST_TO_GLIMPSE)
        return STOKER_OK;
    if (start > 0)
        TRY(read_piece(source, start, SOURCE_HEAD_BYTES, room->data, &g.head, err));
    uint8_t *rest = room->data + SOURCE_HEAD_BYTES;
    TRY(read_piece(source, source->size - PIECE_BYTES, PIECE_BYTES, rest, &g.tail, err));
    g.size = (uint64_t)(source->size - start);
    bool is_whole = false;
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (f->starts(g.head) && f->looks_whole(&g))
            TRY(runs_evenly(source, start, f, &g, rest + PIECE_BYTES, &is_whole, err));
    mpeg_map mpeg;
    if (is_whole)
        *map = (sound_map){0, BY_SEEKING, start, {.bytes.size = g.size}};
    else if (mpeg_map_guess(&g, &mpeg))
        *map = (sound_map){0, BY_MPEG_MAP, start, .mpeg = mpeg};
    return STOKER_OK;
}

/* ---- From all of it ---- */

typedef struct census {
    span file;
    int count;
    sound_part part;
    bool lies_in_file;
} census;

static stoker_status count_part(void *user, const sound_part *part, size_t *reached,
                                stoker_error *err)
{
    (void)err;
    census *c = user;
    c->count++;
    c->part = *part;
    c->lies_in_file = (uintptr_t)part->bytes.data - (uintptr_t)c->file.data < c->file.size;
    *reached = part->bytes.size;
    return STOKER_OK;
}

static bool has_known_end(span part)
{
    for (const format *f = formats; f < formats + COUNT_OF(formats); f++)
        if (f->starts(part))
            return true;
    return false;
}

static stoker_status survey(span file, sound_map *map, stoker_error *err)
{
    census c = {file};
    stoker_status status = sound_parts_read(file, count_part, &c, err);
    if (status != STOKER_OK || c.count != 1 || !c.lies_in_file)
        return status == STOKER_ERROR_DATA ? STOKER_OK : status;
    map->start = c.part.bytes.data - file.data;
    map->part = c.part;
    map->part.bytes.data = NULL;
    if (has_known_end(c.part.bytes))
        map->how = BY_SEEKING;
    else if (is_mpeg(c.part.bytes) && mpeg_map_make(c.part.bytes, &map->mpeg))
        map->how = BY_MPEG_MAP;
    return STOKER_OK;
}

/* ---- Keeping them ---- */

static stoker_status make_map(file_source *source, buffer *room, sound_map *map, stoker_error *err)
{
    if (source->size >= LEAST_TO_GLIMPSE)
        TRY(glimpse_at(source, room, map, err));
    if (map->how != BY_DECODING_ALL)
        return STOKER_OK;
    span file;
    TRY(source_read_all(source, room, &file, err));
    return survey(file, map, err);
}

static void forget(sound_maps *maps, sound_map *map)
{
    maps->mark_bytes -= map->mpeg.marks.capacity;
    buffer_free(&map->mpeg.marks);
    *map = (sound_map){0};
}

stoker_status sound_maps_find(sound_maps *maps, file_source *source, buffer *room,
                              const sound_map **found, stoker_error *err)
{
    if (maps->mark_bytes > MOST_MARK_BYTES)
        sound_maps_free(maps);
    if (source->stamp && !maps->slots && !(maps->slots = calloc(SLOTS, sizeof *maps->slots)))
        return FAIL_MEMORY(err);
    sound_map *map = source->stamp ? &maps->slots[source->stamp % SLOTS] : &maps->unstamped;
    *found = map;
    if (source->stamp && map->stamp == source->stamp)
        return STOKER_OK;
    forget(maps, map);
    stoker_status status = make_map(source, room, map, err);
    maps->mark_bytes += map->mpeg.marks.capacity;
    map->stamp = status == STOKER_OK ? source->stamp : 0;
    return status;
}

void sound_maps_free(sound_maps *maps)
{
    for (size_t i = 0; maps->slots && maps->mark_bytes > 0 && i < SLOTS; i++)
        if (maps->slots[i].mpeg.marks.data)
            forget(maps, &maps->slots[i]);
    buffer_free(&maps->unstamped.mpeg.marks);
    free(maps->slots);
    *maps = (sound_maps){0};
}
