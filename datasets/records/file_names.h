/* What a file's name says about it. */
#ifndef STOKER_DATASETS_RECORDS_FILE_NAMES_H
#define STOKER_DATASETS_RECORDS_FILE_NAMES_H

#include "base/text/text.h"

/* What follows the last `mark`, or all of a text that has none. */
span after_last(span text, char mark);

/* What follows the last dot of a path's last part; empty if there is no such dot. */
span file_extension(span path);

/* Formats that stoker cannot decode count too, so that their files fail by name and are not
 * dropped. */
bool is_image_extension(span extension);
bool is_audio_extension(span extension);
bool is_video_extension(span extension);

/* A file or folder that a file manager, an archiver or an editor leaves behind. */
bool is_litter(span name);

static inline bool is_hidden(span name)
{
    return text_starts_with(name, ".");
}

#endif
