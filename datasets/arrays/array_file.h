/* Finding the arrays in a file of any format, which is told by its content: .npy and IDX (plain or
 * gzipped), .npz and safetensors. */
#ifndef STOKER_DATASETS_ARRAYS_ARRAY_FILE_H
#define STOKER_DATASETS_ARRAYS_ARRAY_FILE_H

#include "datasets/arrays/array_input.h"
#include "datasets/arrays/array_view.h"

/* The name of the one array in a .npy or IDX file. */
#define ARRAY_FILE_ONLY_NAME "data"

/* np.save can be called twice on one file, and np.load then gives the first array too. */
#define SURPLUS_WARNING "has more data after its array, which is not read"

typedef struct array_sink {
    void *user;
    array_memory *memory;
    progress *progress; /* asked about an interruption while decompressing */
    /* An array that is not wanted is neither parsed nor decompressed. */
    bool (*wants)(void *user, const char *name);
    /* The view points into the file or `memory`. `name` lasts for the call. */
    stoker_status (*take)(void *user, const char *name, const array_view *view, stoker_error *err);
    void (*warn)(void *user, const char *text);
} array_sink;

/* Offers each array in the file's order. `bytes` are the mapping's, which is not touched, or are in
 * memory if `file` is NULL. Callers add the file's name to an error. */
stoker_status array_file_scan(const mapped_file *file, span bytes, const array_sink *sink,
                              stoker_error *err);

/* The same for a file that must be a plain .npy. `*surplus` counts the bytes after the array. */
stoker_status array_file_view_npy(const mapped_file *file, array_view *view, size_t *surplus,
                                  stoker_error *err);

/* For archive formats: hands over a member if `parsed` is STOKER_OK, and names it in any error. */
stoker_status array_sink_offer(const array_sink *sink, const char *name, stoker_status parsed,
                               const array_view *view, stoker_error *err);
void array_sink_note_surplus(const array_sink *sink, const array_input *in, size_t surplus);

/* Each reads a whole 1-D .npy file: of integers, or of bools, integers, float32 or float64. The
 * caller frees `*values`. Errors name the file. */
stoker_status array_file_read_int64s(const char *path, int64_t **values, int64_t *count,
                                     stoker_error *err);
stoker_status array_file_read_doubles(const char *path, double **values, int64_t *count,
                                      stoker_error *err);

#endif
