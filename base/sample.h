/* The sample that a dataset fills, and the cells that hold its fields' values. */
#ifndef STOKER_BASE_SAMPLE_H
#define STOKER_BASE_SAMPLE_H

#include "base/buffer.h"
#include "base/kind.h"

/* Some bytes of a file, in a form that changes whenever they do. */
typedef struct file_version {
    const char *path;
    int64_t offset, size, change_time;
    uint64_t stamp;
} file_version;

/* The one reader of a cell, if it may remember a file and so do without its bytes. */
typedef struct cache_lookup {
    /* True if it does. In any case it may leave itself a `*note`. */
    bool (*is_cached)(void *user, const file_version *version, void **note);
    void *user;
} cache_lookup;

/* What a dataset knows of the picture on which boxes or keypoints were drawn. Zeroed, they are in
 * pixels of the image as its file stores it, before any EXIF turn. */
typedef struct annotated_frame {
    /* Its size, or 0. An image that has this size only once it is turned was annotated upright. One
     * that has it neither way is a bad sample. */
    int32_t width, height;
    bool is_upright;   /* they were drawn after the EXIF turn */
    bool in_fractions; /* of the width and the height, and not in pixels */
} annotated_frame;

/* Where one value goes. A fixed-shape one goes straight to `data`, which is normally its row of
 * the batch. A ragged one goes to the end of `store`. */
typedef struct cell {
    const stoker_field *field;
    void *data;
    size_t bytes;
    int64_t shape[STOKER_MAX_DIMS];
    buffer *store;              /* NULL for a fixed shape */
    size_t start;               /* of the value in `store` */
    cache_lookup reader;        /* optional */
    void *note;                 /* the reader's, about this value */
    annotated_frame frame;      /* of boxes or keypoints; the dataset may set it for each value */
    struct file_source *source; /* in place of the bytes, if the dataset left the file unread */
    size_t enough;    /* unless 0: of a file, only so many first bytes are wanted; more are fine */
    bool is_measured; /* only its size counts, so a random step gives the largest */
} cell;

/* `field` must outlive the cell, and so must `store`, which only a ragged field uses. */
void cell_init(cell *c, const stoker_field *field, buffer *store);

/* Starts a new, empty value of a ragged cell, after all that its store holds. */
void cell_begin(cell *c);

/* Makes `c->data` room for a value of this shape, which must agree with the field's fixed axes. */
stoker_status cell_reserve(cell *c, const int64_t *shape, stoker_error *err);

/* How much of a file of this size the cell should get. */
static inline int64_t cell_wanted_bytes(const cell *c, int64_t size)
{
    return c->enough > 0 && (int64_t)c->enough < size ? (int64_t)c->enough : size;
}

struct stoker_sample {
    cell *cells; /* one for each of the dataset's fields */
    int cell_count;
    int64_t epoch;
    uint64_t seed;
    const stoker_worker_info *worker;
    bool is_filtered;     /* by the step for whole samples, so the later values were not made */
    char origin[512];     /* empty unless the dataset set it */
    stoker_error failure; /* why a reserve failed; its status is STOKER_OK if none did */
};

#endif
