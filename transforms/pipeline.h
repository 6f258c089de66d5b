/* What happens to one field of every sample between the dataset and the batch: decoding, and the
 * steps listed for it under `transforms`.
 *
 * A pipeline is made in the trainer and copied into workers by fork. It keeps its scratch memory
 * from sample to sample, so one thread at a time may use it. */
#ifndef STOKER_TRANSFORMS_PIPELINE_H
#define STOKER_TRANSFORMS_PIPELINE_H

#include "base/finish.h"
#include "base/sample.h"
#include "base/tally.h"
#include "transforms/step_list.h"

typedef struct pipeline pipeline;

/* Reads all of the file that a step names, or the one called `file` in the folder or the hub's
 * model that it names. `path` gets where that was, with a terminator. `err` is not NULL. */
typedef stoker_status step_file_reader(const value *name, const char *file, buffer *bytes,
                                       buffer *path, stoker_error *err);

/* How an image follows another. */
typedef struct second_image {
    int64_t scale;         /* its sides are so many times as long; 0 if what follows is no image */
    bool fits;             /* one of another size is resized to that first */
    int filter;            /* an `interpolation`, or SAME_FILTER */
    const pipeline *first; /* that it follows */
} second_image;

/* What a pipeline needs from the loader. Zeroed, they are the defaults. The pointers outlive it. */
typedef struct pipeline_options {
    bool only_libjpeg, reduced_decoding;
    struct image_caches *caches;
    tally *tally;
    const stoker_hooks *hooks;
    step_file_reader *read_file; /* needed for text */
    /* For a video's steps: the frame in hand, which stands for the input. */
    const struct image_input *frame;
    /* For what follows: the geometry of an image whose pipeline has always just run on the same
     * sample; and the value for what lies outside the image. */
    const struct geometry *follows;
    int64_t mask_fill;
    bool mask_goes_on; /* to another such pipeline, so it keeps its two axes */
    second_image second;
    const struct object_options *objects; /* for boxes and the like; needed only while opening */
    struct sample_context *context;
    /* The field's last pipeline before a user's step, which has always just run; or NULL. Decoded
     * sound has the rate that it had there. */
    const pipeline *after;
} pipeline_options;

/* Succeeds with a NULL `*out` if there is nothing to do. */
stoker_status pipeline_new(pipeline **out, const stoker_field *input, step_list steps,
                           pipeline_options options, stoker_error *err);
void pipeline_free(pipeline *p); /* NULL is fine */

/* The field that comes out, with the input's name, and STOKER_VARIABLE where sizes follow the data.
 */
const stoker_field *pipeline_output(const pipeline *p);

/* For a pipeline that tokenizes, and else 0: a hash of all that decides its ids, and a number above
 * all of them. */
uint64_t pipeline_fingerprint(const pipeline *p);
int64_t pipeline_vocab_size(const pipeline *p);

/* Calls cell_reserve on `output` and writes all of it. The same input and seed give the same bytes.
 * An error gives the cause; the caller adds the sample's name. */
stoker_status pipeline_run(pipeline *p, const cell *input, uint64_t seed, cell *output,
                           stoker_error *err);

/* What a step's size may rest on, if it is not a number. All rows of a batch have the same terms.
 */
typedef struct size_terms {
    int64_t epoch;
    int64_t bucket_height, bucket_width;
} size_terms;

enum { SIZED_BY_BUCKET = 1, SIZED_BY_EPOCH = 2 };

/* Which of them the pipeline's own steps ask for. Its output's sides are then STOKER_VARIABLE. */
unsigned pipeline_sized_by(const pipeline *p);

/* Sets the terms for the coming runs. Call it on all pipelines, in the order in which they run.
 * `input` and `output` are shapes; it replaces each STOKER_VARIABLE in `output` that now follows.
 */
stoker_status pipeline_settle(pipeline *p, size_terms terms, const int64_t *input, int64_t *output,
                              stoker_error *err);

/* The first epoch after this one in which a step has another size; INT64_MAX if there is none. */
int64_t pipeline_next_change(const pipeline *p, int64_t epoch);

/* For the cell that it alone reads. Zeroed if it remembers nothing. */
cache_lookup pipeline_cache_lookup(pipeline *p);

/* From now on, each run leaves its geometry where the result points. Before the first run it has
 * only the result's size, with STOKER_VARIABLE for a side that follows the data. NULL unless `p`
 * takes 8-bit images. */
const struct geometry *pipeline_record_geometry(pipeline *p);

typedef enum ending_use { NO_ENDING, ENDING_IS_LAST, ENDING_IS_FOLLOWED } ending_use;

/* Whether the pipeline turns 8-bit images into floats, and if so how. */
ending_use pipeline_ending(const pipeline *p, pixel_ending *ending);

/* Only under ENDING_IS_LAST. While the ending is left out, the output is uint8 with its channels
 * interleaved, although its shape stays as it was. */
void pipeline_leave_ending(pipeline *p, bool leaves);

/* Some pipelines can tell the shape that pipeline_run would give from a file's header alone. */
bool pipeline_can_measure(const pipeline *p);
stoker_status pipeline_measure(pipeline *p, const cell *input, int64_t *shape, stoker_error *err);

/* Whether an item of a list is a built-in step, for a field or for batches, that draws at random.
 */
bool step_is_random(const value *item);

/* Appends the reference of all transforms as Markdown, under "###" headings. */
bool pipeline_describe_steps(buffer *out);

/* Appends a line each on the formats built in and the kernels in use, for `stoker doctor`. */
bool pipeline_describe_build(buffer *out);

#endif
