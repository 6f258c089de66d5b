#include "transforms/image/image_opener.h"

enum { MAY_REDUCE = 16, KNOWS_ORIENTATION = 32 }; /* no field has these flags */

static bool is_encoded(const image_opener *o)
{
    return o->field->kind == STOKER_KIND_ENCODED_IMAGE;
}

static bool has_cached_pixels(void *user, const file_version *version, void **note)
{
    const image_opener *o = user;
    unsigned flags = o->field->flags | (o->wants_orientation ? KNOWS_ORIENTATION : 0) |
                     (o->decoding.may_reduce ? MAY_REDUCE : 0);
    pixel_shortcut *shortcut = *note =
        cache_shortcut(o->decoding.caches, o->decoding.tally, version, flags);
    if (!shortcut || !shortcut->offset)
        return false;
    tally_add(o->decoding.tally, TALLY_IMAGES, 1);
    tally_add(o->decoding.tally, TALLY_PIXEL_HITS, 1);
    return true;
}

cache_lookup opener_cache_lookup(image_opener *o)
{
    bool keeps_pixels = is_encoded(o) && o->decoding.caches && o->decoding.caches->pixels;
    return (cache_lookup){keeps_pixels ? has_cached_pixels : NULL, o};
}

static stoker_status open_file(const image_opener *o, const cell *input, image_input *opened,
                               stoker_error *err)
{
    pixel_shortcut *shortcut = input->note;
    if (input->bytes == 0 && shortcut && shortcut->offset) {
        *opened = image_input_from_picture(shortcut_follow(shortcut, o->decoding.caches));
        return STOKER_OK;
    }
    TRY(image_input_from_file(opened, (span){input->data, input->bytes}, o->field->flags,
                              &o->decoding, err));
    /* Another crop may want a scale that is not cached, and then needs the file. */
    if (!o->decoding.may_reduce || opened->file.most_halvings == 0)
        opened->shortcut = shortcut;
    return STOKER_OK;
}

stoker_status opener_open(const image_opener *o, const cell *input, image_input *opened,
                          stoker_error *err)
{
    if (is_encoded(o))
        return open_file(o, input, opened, err);
    int64_t height = input->shape[0], width = input->shape[1];
    TRY(extent_check((extent){width, height}, err));
    *opened = image_input_from_picture(
        (picture){input->data, width, height, width * o->channels, o->channels});
    opened->lacks_slack = true;
    return STOKER_OK;
}

int opener_orientation(const image_opener *o, const cell *input, const image_input *opened)
{
    pixel_shortcut *shortcut = input->note;
    if (!o->wants_orientation || !is_encoded(o))
        return 0;
    if (!opened->decoder)
        return shortcut->orientation;
    image_file file = opened->file;
    file.apply_exif = true;
    if (!opened->file.apply_exif &&
        opened->decoder->read_header(&file, &(stoker_error){0}) != STOKER_OK)
        file.orientation = 0;
    if (shortcut)
        shortcut->orientation = file.orientation;
    return file.orientation;
}
