/* All ranks of a job, in one process. */
#ifndef STOKER_TEST_JOBS_H
#define STOKER_TEST_JOBS_H

#include "test/support/documents.h"

enum { MOST_RANKS = 8 };

typedef struct test_job {
    int ranks;
    stoker_loader *loaders[MOST_RANKS];
} test_job;

/* The data is `t`, or `d`, or with neither what the options say. These are as for try_open. */
test_job job_open(toy *t, documents *d, int ranks, const char *options);
void job_close(test_job *j);

/* The state of one rank, or with ALL_RANKS the list of all. The caller frees it. */
enum { ALL_RANKS = -1 };
char *job_save(test_job *j, int rank);

/* Frees the state. */
void job_load(test_job *j, char *state);

#endif
