#include <stdlib.h>

#include "transforms/audio/parts/formats.h"
#include "transforms/audio/segments/sound_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static stoker_status read_within(file_source *self, int64_t offset, void *data, size_t size,
                                 stoker_error *err)
{
    if (offset < 0 || size > (size_t)self->size || offset > self->size - (int64_t)size)
        abort();
    return source_of_bytes((span){0}).read(self, offset, data, size, err);
}

static void cut(const mpeg_map *map, file_source *source, int64_t start)
{
    buffer file = {0};
    stoker_error err;
    for (int64_t first = 0, origin = 0; first < 1000000; first = 4 * first + 999)
        if (mpeg_map_cut(map, source, start, first, 2000, &file, &origin, &err) == STOKER_OK &&
            origin > first)
            abort();
    buffer_free(&file);
}

/* The input stands for every piece, since real ones are far longer than the fuzzer's inputs. */
static void glimpse_at(span file, file_source *source)
{
    glimpse g = {file, file, file.size};
    mpeg_map map;
    if (is_chunked(file))
        chunked_looks_whole(&g);
    if (is_au(file))
        au_looks_whole(&g);
    if (is_sphere(file))
        sphere_looks_whole(&g);
    if (is_flac(file) && flac_looks_whole(&g))
        flac_share_before(&g, file);
    if (is_ogg(file) && ogg_looks_whole(&g))
        ogg_share_before(&g, file);
    if (mpeg_map_guess(&g, &map))
        cut(&map, source, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    file_source source = source_of_bytes((span){data, size});
    source.read = read_within;
    glimpse_at((span){data, size}, &source);
    sound_maps maps = {0};
    buffer room = {0};
    const sound_map *map;
    stoker_error err;
    if (sound_maps_find(&maps, &source, &room, &map, &err) == STOKER_OK && map->how == BY_MPEG_MAP)
        cut(&map->mpeg, &source, map->start);
    sound_maps_free(&maps);
    buffer_free(&room);
    return 0;
}
