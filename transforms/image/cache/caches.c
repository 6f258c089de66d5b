#include "transforms/image/cache/caches.h"

#include <string.h>
#include <xxhash.h>

#include "transforms/image/cache/table_file.h"

typedef struct cached_table {
    _Atomic int64_t kept; /* how many of the points are on disk, plus 1; 0 until that is known */
    seek_point points[];
} cached_table;

static store_key key_of(const store *s, const image_file *file)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(file->bytes.data, file->bytes.size, s->seed);
    return (store_key){hash.low64, hash.high64};
}

cached_pixels *cache_pixels(cache_visit *visit)
{
    if (!visit->caches || !visit->caches->pixels)
        return NULL;
    const image_file *file = visit->file;
    store_key key = key_of(visit->caches->pixels, file);
    /* Two fields may read the same bytes in different ways. */
    key.high ^= (uint64_t)(file->halvings << 8 | file->orientation << 1 | file->allow_truncated);
    if (file->has_background)
        key.high ^= ((uint64_t)unpack_integer(file->background, RGB, true) + 1) << 32;
    size_t size = (size_t)(file->size.width * file->size.height * RGB);
    store_entry entry =
        store_get(visit->caches->pixels, key, sizeof(cached_pixels) + size + ROW_SLACK);
    tally_add(visit->tally, TALLY_PIXEL_BYTES, entry.added);
    return entry.data;
}

static int64_t count_known(const cache_visit *visit)
{
    int64_t known = 0;
    for (int64_t i = 0; i < visit->file->seek_points; i++)
        known += atomic_load_explicit(&visit->table->points[i], memory_order_relaxed) != 0;
    return known;
}

/* Returns whether the disk had any of it. */
static bool load_table(const cache_visit *visit)
{
    cached_table *table = visit->table;
    int64_t loaded = table_file_load(visit->caches->disk, visit->table_key, table->points,
                                     visit->file->seek_points);
    if (loaded >= 0)
        raise_atomically(&table->kept, loaded + 1);
    return loaded > 0;
}

seek_point *cache_seek_table(cache_visit *visit)
{
    const store *tables = visit->caches ? visit->caches->seek_tables : NULL;
    if (!tables || visit->file->seek_points == 0)
        return NULL;
    visit->table_key = key_of(tables, visit->file);
    size_t size = sizeof(cached_table) + (size_t)visit->file->seek_points * sizeof(seek_point);
    store_entry entry = store_get(tables, visit->table_key, size);
    tally_add(visit->tally, TALLY_SEEK_BYTES, entry.added);
    if (!(visit->table = entry.data))
        return NULL;
    bool is_loaded = visit->caches->disk && visit->table->kept == 0 && load_table(visit);
    tally_add(visit->tally, TALLY_SEEK_HITS, is_loaded || !entry.added);
    return visit->table->points;
}

void cache_keep_seek_table(const cache_visit *visit)
{
    cached_table *table = visit->table;
    if (!table || !visit->caches->disk || table->kept == 0)
        return;
    int64_t known = count_known(visit);
    if (known + 1 > table->kept && table_file_save(visit->caches->disk, visit->table_key,
                                                   table->points, visit->file->seek_points))
        raise_atomically(&table->kept, known + 1);
}

pixel_shortcut *cache_shortcut(image_caches *caches, tally *t, const file_version *version,
                               unsigned flags)
{
    XXH128_hash_t path =
        XXH3_128bits_withSeed(version->path, strlen(version->path), caches->pixels->seed);
    uint64_t facts[] = {path.low64,           path.high64,    version->offset, version->size,
                        version->change_time, version->stamp, flags,           caches->outlook};
    XXH128_hash_t hash = XXH3_128bits(facts, sizeof facts);
    store_entry entry =
        store_get(caches->pixels, (store_key){hash.low64, hash.high64}, sizeof(pixel_shortcut));
    tally_add(t, TALLY_PIXEL_BYTES, entry.added);
    return entry.data;
}

void shortcut_set(pixel_shortcut *shortcut, const image_caches *caches, picture pixels)
{
    shortcut->width = pixels.width;
    shortcut->height = pixels.height;
    shortcut->offset = (uint64_t)(pixels.data - caches->pixels->data);
}

picture shortcut_follow(const pixel_shortcut *shortcut, const image_caches *caches)
{
    return (picture){caches->pixels->data + shortcut->offset, shortcut->width, shortcut->height,
                     shortcut->width * RGB, RGB};
}
