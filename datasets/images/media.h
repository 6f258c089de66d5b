/* Which files a folder's samples are. `images` and `videos` differ in nothing else. */
#ifndef STOKER_DATASETS_IMAGES_MEDIA_H
#define STOKER_DATASETS_IMAGES_MEDIA_H

#include "base/config/options.h"
#include "datasets/records/file_names.h"

typedef struct folder_media {
    const char *noun;        /* "image": the field's name, and the word in messages */
    const char *plural;      /* and the dataset's type */
    const char *listing;     /* the label of the progress */
    const char *endings;     /* some, for messages */
    const char *undecodable; /* endings of samples that no decoder takes, as "a b"; or NULL */
    bool (*has_extension)(span extension);
    stoker_kind kind;
    const option *options;
} folder_media;

#define UNDECODABLE_IMAGES "avif heic heif jxl jp2"

static inline bool is_media_name(const folder_media *media, const char *name)
{
    return media->has_extension(file_extension(text_of(name)));
}

#endif
