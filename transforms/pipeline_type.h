/* What each kind of field implements to stand behind pipeline.h. */
#ifndef STOKER_TRANSFORMS_PIPELINE_TYPE_H
#define STOKER_TRANSFORMS_PIPELINE_TYPE_H

#include "transforms/pipeline.h"

typedef struct pipeline_type pipeline_type;

/* The first member of each type's own struct. */
struct pipeline {
    const pipeline_type *type;
    pipeline_options options;
    stoker_field input;
    stoker_field output;
    uint64_t fingerprint; /* these three as in pipeline.h */
    int64_t vocab_size;
    unsigned sized_by;
    bool cannot_measure; /* although its type can */
};

struct pipeline_type {
    size_t size; /* of its own struct */
    /* The first type that takes a field gets it. A field without steps is only offered if it is
     * encoded. */
    bool (*takes)(const stoker_field *input);
    /* The struct arrives zeroed, with `output` a copy of `input`. `steps` does not outlive the
     * call. */
    stoker_status (*open)(pipeline *p, step_list steps, stoker_error *err);
    stoker_status (*run)(pipeline *p, const cell *input, uint64_t seed, cell *output,
                         stoker_error *err);

    /* These are optional. */
    void (*close)(pipeline *p); /* runs after a failed `open` too, and frees all but the struct */
    step_table *steps;          /* for the reference, and for step_is_random */
    cache_lookup (*cache_lookup)(pipeline *p);
    stoker_status (*measure)(pipeline *p, const cell *input, int64_t *shape, stoker_error *err);
    stoker_status (*settle)(pipeline *p, size_terms terms, const int64_t *input, int64_t *output,
                            stoker_error *err);
    int64_t (*next_change)(const pipeline *p, int64_t epoch);
    const struct geometry *(*record_geometry)(pipeline *p);
    ending_use (*ending)(const pipeline *p, pixel_ending *ending);
    void (*leave_ending)(pipeline *p, bool leaves);
    bool (*describe_build)(buffer *out);
};

/* For a pipeline that holds another. It makes one even if there are no steps. */
stoker_status pipeline_new_of_type(pipeline **out, const pipeline_type *type,
                                   const stoker_field *input, step_list steps,
                                   pipeline_options options, stoker_error *err);

extern const pipeline_type image_pipeline_type;
extern const pipeline_type array_pipeline_type;
extern const pipeline_type audio_pipeline_type;
extern const pipeline_type text_pipeline_type;
extern const pipeline_type video_pipeline_type;
extern const pipeline_type mask_pipeline_type; /* for a field that follows an image */

#endif
