#include "datasets/records/image_options.h"

#include "base/error.h"

enum { CHANNELS = 3, WHITE = 255 };

static stoker_status read_level(const value *v, int64_t *level, stoker_error *err)
{
    static const option row = {.type = OPTION_INT, .words = "white|black", .max = WHITE};
    TRY(option_read(&row, v, level, err));
    if (*level < 0)
        *level = *level == OPTION_FIRST_WORD ? WHITE : 0;
    return STOKER_OK;
}

stoker_status image_field_flags(image_options options, unsigned *flags, stoker_error *err)
{
    *flags = (options.apply_exif ? STOKER_FIELD_APPLY_EXIF : 0) |
             (options.allow_truncated ? STOKER_FIELD_ALLOW_TRUNCATED : 0);
    if (!options.background)
        return STOKER_OK;
    size_t count = value_list_count(options.background);
    if (count != 1 && count != CHANNELS)
        return FAIL_AT(options.background, err,
                       "expected white, black, a grey level or [red, green, blue]");
    int64_t levels[CHANNELS];
    for (size_t c = 0; c < CHANNELS; c++)
        TRY(read_level(value_list_at(options.background, c % count), &levels[c], err));
    *flags |= (unsigned)STOKER_FIELD_BACKGROUND(levels[0], levels[1], levels[2]);
    return STOKER_OK;
}
