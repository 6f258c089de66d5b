/* Captions in text files that lie beside the images, and are named after them. */
#ifndef STOKER_DATASETS_IMAGES_CAPTIONS_H
#define STOKER_DATASETS_IMAGES_CAPTIONS_H

#include "base/config/options.h"
#include "storage/paths/braces.h"

/* A zeroed one asks for no captions. */
typedef struct captions {
    text_list endings;    /* without their dots, the preferred first */
    const char *fallback; /* for an image that has no such file; or NULL */
    const value *encoding;
    int lines;
} captions;

/* What a listing showed of an image's caption, which spares a remote store all looks. */
typedef struct listed_caption {
    uint64_t version;
    uint32_t size;
    int32_t spelling; /* or one of these two: */
} listed_caption;

enum { CAPTION_ABSENT = -1, CAPTION_UNLISTED = -2 };

extern const option caption_options[];

/* Reads a text or a list of texts such as "txt" or ".txt". Free the list after a failure too. */
stoker_status endings_read(const value *v, text_list *endings, stoker_error *err);

/* `v` may be NULL. Free `endings` after a failure too. */
stoker_status captions_read(captions *c, const value *v, stoker_error *err);

/* An image's caption is in the first of these files that exists. `image` is its name or its path.
 */
int captions_count_spellings(const captions *c);
void captions_spell(const captions *c, int spelling, const char *image, char *out, size_t capacity);

/* Errors name the caption's file. */
stoker_status captions_fill(const captions *c, const char *image, listed_caption listed,
                            stoker_sample *sample, int field, stoker_error *err);
void captions_read_ahead(const captions *c, const char *image, listed_caption listed);

#endif
