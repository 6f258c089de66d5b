#include "base/kind.h"

#include "base/sizes.h"

static const kind_facts kinds[] = {
    [STOKER_KIND_ARRAY] = {"numbers"},
    [STOKER_KIND_TEXT] = {"text", .is_bytes = true},
    [STOKER_KIND_BYTES] = {"plain bytes", .is_bytes = true},
    [STOKER_KIND_IMAGE] = {"pixels"},
    [STOKER_KIND_AUDIO] = {"sound", .has_one_length = true},
    [STOKER_KIND_ENCODED_IMAGE] = {"image files", .is_bytes = true, .is_encoded = true,
                                   .is_cached = true, .views_share_decoding = true},
    [STOKER_KIND_ENCODED_AUDIO] = {"sound files", .is_bytes = true, .is_encoded = true},
    [STOKER_KIND_VIDEO] = {"frames"},
    [STOKER_KIND_ENCODED_VIDEO] = {"video files", .is_bytes = true, .is_encoded = true},
    [STOKER_KIND_BOXES] = {"boxes", .lies_on_image = true},
    [STOKER_KIND_KEYPOINTS] = {"keypoints", .lies_on_image = true},
    [STOKER_KIND_MASKS] = {"masks of objects", .has_one_length = true, .lies_on_image = true},
    [STOKER_KIND_ENCODED_MASKS] = {"masks as run lengths", .is_bytes = true, .is_encoded = true,
                                   .lies_on_image = true},
};

const kind_facts *kind_of(const stoker_field *field)
{
    static const kind_facts unknown = {"an unknown kind of data"};
    return (size_t)field->kind < COUNT_OF(kinds) ? &kinds[field->kind] : &unknown;
}

stoker_field field_completed(stoker_field field)
{
    if (kind_of(&field)->is_bytes) {
        field.dtype = STOKER_UINT8;
        field.ndim = 1;
        field.shape[0] = STOKER_VARIABLE;
    }
    return field;
}
