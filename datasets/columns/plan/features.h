/* Hugging Face's features: what its `datasets` library says of a file's columns, beyond their
 * types. */
#ifndef STOKER_DATASETS_COLUMNS_PLAN_FEATURES_H
#define STOKER_DATASETS_COLUMNS_PLAN_FEATURES_H

#include <jansson.h>

#include "datasets/columns/schema.h"

#define FEATURES_KEY "huggingface"

typedef enum node_meaning {
    MEANS_ITSELF,
    MEANS_IMAGE,
    MEANS_AUDIO,
    MEANS_VIDEO,
    MEANS_JSON
} node_meaning;

typedef struct node_feature {
    node_meaning meaning;
    int64_t rate;         /* to which a sound is resampled; or 0 */
    int64_t length;       /* of a list that always has the same; or 0 */
    int64_t tick;         /* of a duration, which Parquet stores as a plain integer; or 0 */
    const json_t *names;  /* of a ClassLabel: a list of one or more strings; else NULL */
    const char *mode;     /* of an image, as Pillow names it; or NULL */
    const json_t *tensor; /* of a list that is a flat one; else NULL */
} node_feature;

/* How a tensor's entries lie in its list. */
typedef struct tensor_axes {
    int count;
    int64_t size;
    int64_t stored[STOKER_MAX_DIMS]; /* the lengths, in the order of storage */
    int order[STOKER_MAX_DIMS];      /* for each of the tensor's own axes, which of those it is */
} tensor_axes;

/* The count is 0 for NULL, and for one that makes no sense. */
tensor_axes tensor_axes_of(const json_t *tensor);

/* Fills a zeroed entry for each node from the file's parsed FEATURES_KEY and from what
 * arrow_shapes_describe gave. Both may be NULL, and must outlive them. What does not agree with the
 * schema is passed over. */
void features_find(const column_schema *schema, const json_t *metadata, const json_t *shapes,
                   node_feature *features);

#endif
