/* What `stoker tokenize` reads, and the loader that gives it in the dataset's order. */
#ifndef STOKER_CLI_TOKENIZE_JOB_H
#define STOKER_CLI_TOKENIZE_JOB_H

#include <stoker.h>

enum { JOB_BATCH = 64 };

typedef struct job {
    int rank, world_size;
    bool is_stream;
    char field[256];
    stoker_dtype dtype; /* of the output */

    stoker_loader *loader;
    int64_t first, end; /* this rank's places in the order, unless it is a stream */
} job;

/* Opens the config once to find all above the loader. `field` and `dtype` may be NULL. */
stoker_status job_survey(job *j, stoker_config *config, const char *field, const char *dtype,
                         stoker_error *err);

/* A stream comes in lanes that follow one another in the dataset. `*lanes` is how many to have, or
 * 0 for one on each core; and afterwards how many there are. */
stoker_status job_open(job *j, stoker_config *config, int64_t *lanes, stoker_error *err);

#endif
