/* The unfinished output of `stoker tokenize`, in the folder PREFIX.partial. Each lane of the
 * dataset has a file of tokens and one of lengths there. A checkpoint says how much of each counts.
 */
#ifndef STOKER_CLI_TOKENIZE_SPOOL_H
#define STOKER_CLI_TOKENIZE_SPOOL_H

#include <limits.h>
#include <stdio.h>
#include <stoker.h>

enum { MAX_LANES = 256 };

/* It is saved as it is, with the loader's state after it. */
typedef struct checkpoint {
    char version[16];
    int64_t lanes, dtype;
    uint64_t first_batch; /* a digest, which tells another field or other steps */
    int64_t bad_samples;
    struct {
        int64_t documents, tokens;
    } written[MAX_LANES];
} checkpoint;

typedef struct spool {
    char prefix[PATH_MAX], name[PATH_MAX + 16];
    int folder; /* open and locked */
    checkpoint now;
    char *state; /* of the run that was cut short; or NULL */
    size_t state_size;
    struct {
        FILE *tokens, *lengths;
    } files[MAX_LANES];
} spool;

/* Fills `now` and `state` if there is a checkpoint. Close it after a failure too. */
stoker_status spool_open(spool *s, const char *prefix, stoker_error *err);
void spool_close(spool *s);

/* Opens the lanes' files, without what was written after the checkpoint. */
stoker_status spool_begin(spool *s, stoker_error *err);

/* `tokens` are of the checkpoint's dtype. */
stoker_status spool_add(spool *s, int lane, const void *tokens, int32_t count, stoker_error *err);
stoker_status spool_save(spool *s, stoker_loader *loader, stoker_error *err);

/* For the files in the folder. */
stoker_status spool_fail(const spool *s, stoker_error *err); /* by errno */
FILE *spool_file(const spool *s, const char *name, int flags);
bool file_settle(FILE *file); /* so that it survives the loss of power */

/* ---- megatron_writer.c ---- */

/* Whether only megatron_publish is left to do. */
bool megatron_is_joined(const spool *s);

/* Joins the lanes and writes the index, still in the folder. */
stoker_status megatron_join(spool *s, stoker_error *err);

/* Gives both files their names, and removes the folder. */
stoker_status megatron_publish(spool *s, stoker_error *err);

#endif
