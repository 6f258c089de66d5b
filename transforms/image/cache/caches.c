#include "transforms/image/cache/caches.h"

#include <string.h>
#include <xxhash.h>

static store_key key_of(cache_visit *visit)
{
    if (!visit->has_key) {
        XXH128_hash_t hash = XXH3_128bits_withSeed(visit->file->bytes.data, visit->file->bytes.size,
                                                   visit->caches->seed);
        visit->key = (store_key){hash.low64, hash.high64};
        visit->has_key = true;
    }
    return visit->key;
}

cached_pixels *cache_pixels(cache_visit *visit)
{
    if (!visit->caches || !visit->caches->pixels)
        return NULL;
    const image_file *file = visit->file;
    store_key key = key_of(visit);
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

seek_point *cache_seek_table(cache_visit *visit)
{
    if (!visit->caches || !visit->caches->seek_tables || visit->file->seek_points == 0)
        return NULL;
    store_entry entry = store_get(visit->caches->seek_tables, key_of(visit),
                                  (size_t)visit->file->seek_points * sizeof(seek_point));
    tally_add(visit->tally, TALLY_SEEK_BYTES, entry.added);
    tally_add(visit->tally, TALLY_SEEK_HITS, entry.data && !entry.added);
    return entry.data;
}

pixel_shortcut *cache_shortcut(image_caches *caches, tally *t, const file_version *version,
                               unsigned flags)
{
    XXH128_hash_t path = XXH3_128bits_withSeed(version->path, strlen(version->path), caches->seed);
    uint64_t facts[] = {path.low64,    path.high64,          version->offset,
                        version->size, version->change_time, version->stamp,
                        flags};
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
