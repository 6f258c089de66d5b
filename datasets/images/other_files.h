/* Keeping account of a folder's files that are no samples, or that cannot be decoded, so that none
 * goes unmentioned. */
#ifndef STOKER_DATASETS_IMAGES_OTHER_FILES_H
#define STOKER_DATASETS_IMAGES_OTHER_FILES_H

#include <limits.h>

#include "datasets/images/folder_listing.h"
#include "datasets/records/index/text_set.h"

/* Some files, counted by their endings. */
typedef struct ending_tally {
    text_set endings; /* each with its count */
    int64_t count;
    char example[PATH_MAX];
} ending_tally;

typedef struct caption_tally {
    int64_t found, missing;
    char example[PATH_MAX]; /* an image that has none */
} caption_tally;

/* Set `choice`, and zero the rest. */
typedef struct other_files {
    const folder_choice *choice;
    ending_tally passed_over, undecodable;
    caption_tally captions;
    text_set at_hand; /* the other files of the folder in hand, each with its place in `entries` */
    buffer entries;   /* of other_entry */
    buffer listed;    /* a listed_caption for each sample, if captions are wanted */
} other_files;

/* For each folder, whose indexed name is `prefix`: call the first, the second for each of its
 * samples, and then the third. They are false when memory runs out. */
bool other_files_begin(other_files *o, const folder_listing *listing);
bool other_files_meet_sample(other_files *o, const char *prefix, const char *name);
bool other_files_end(other_files *o, const char *prefix);

/* Adds the warnings to the index. Fails if captions are needed, and there are none at all. */
stoker_status other_files_report(const other_files *o, index_builder *builder, stoker_error *err);

/* For the error of a folder without samples: appends what it holds instead. */
void other_files_explain(const other_files *o, stoker_error *err);

void other_files_free(other_files *o);

#endif
