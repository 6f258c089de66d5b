/* The sentence that ends a report: what limits a pipeline, and which option to change. */
#ifndef STOKER_LOADER_VERDICT_H
#define STOKER_LOADER_VERDICT_H

#include "stoker.h"

typedef struct circumstances {
    int workers, lanes;
    int cpus; /* this rank's share */
    bool staging;
    bool decodes_images, has_pixel_cache, has_seek_cache;
    bool found_pixels_full; /* at open, by other loaders' doing */
    bool reads_ahead;
    double retry_share;       /* of the requests to remote stores */
    double cpu_seconds;       /* of the workers */
    double reducible_seconds; /* of their work, on JPEGs that `reduced_decoding` would shrink */
} circumstances;

void verdict_write(const stoker_report *r, const circumstances *c, char *text, size_t capacity);

#endif
