/* The files that a path stands for, sorted into families by their names. */
#ifndef STOKER_DATASETS_SURVEY_CENSUS_H
#define STOKER_DATASETS_SURVEY_CENSUS_H

#include "datasets/survey/proposal.h"
#include "storage/paths/paths.h"

/* In the order in which they are tried. */
typedef enum file_family {
    FAMILY_COLUMNS,
    FAMILY_TAR,
    FAMILY_TFRECORD,
    FAMILY_TEXT_TABLE,
    FAMILY_IMAGES,
    FAMILY_VIDEOS,
    FAMILY_ARRAYS,
    FAMILY_TOKENS,
    FAMILY_SOUNDS,
    FAMILY_COUNT
} file_family;

typedef enum data_part { PART_UNNAMED, PART_TRAIN, PART_VALIDATION, PART_TEST } data_part;

typedef struct census {
    char given[PATH_MAX]; /* absolute */
    bool is_folder;
    /* Sorted. Of images, videos and sounds there are only a few from each of the first folders. */
    text_list files[FAMILY_COUNT];
    text_list documents; /* a few JSON and YAML files, which may describe the images; sorted */
} census;

/* `out` arrives zeroed; free it after a failure too. */
stoker_status census_take(const value *path, census *out, stoker_error *err);
void census_free(census *c);

/* What a word of the file's path below the given folder says. */
data_part census_part_of(const census *c, const char *file);
data_part part_named_by(span word);

/* Some of one family's files. They belong to the census. */
typedef struct file_choice {
    const census *census;
    const text_list *family;
    const char **paths;
    size_t count;
} file_choice;

/* Writes a YAML value that names just these files: a path, a pattern or a list. */
void propose_files(proposal *p, const file_choice *files);

#endif
