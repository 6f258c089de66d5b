/* The tables in a folder: one that Hugging Face's `save_to_disk` wrote, one that is laid out as its
 * hub's repositories are, or any other. */
#ifndef STOKER_DATASETS_TABLE_TABLE_FOLDER_H
#define STOKER_DATASETS_TABLE_TABLE_FOLDER_H

#include "base/log.h"
#include "storage/paths/braces.h"
#include "storage/paths/shard_list.h"

/* What there was to choose from, as far as the choosing went. */
typedef struct folder_offer {
    text_list configs, splits;
} folder_offer;

/* Which part of a folder is wanted; each is a config's text, or NULL. */
typedef struct folder_choice {
    const value *split, *config;
    folder_offer *offer; /* is added to, after a failure too; or NULL */
} folder_choice;

/* As shard_list_of_files, but a path may be a folder too. `hooks`, unless NULL, get a note of the
 * splits that were not chosen. */
stoker_status table_files_resolve(const value *path, folder_choice choice,
                                  const stoker_hooks *hooks, shard_list *out, stoker_error *err);

/* Whether a name ends as that of a table does, packed or not. */
bool is_table_name(const char *name);

/* Such as "train-00000-of-01024", which is most likely TFRecord. */
bool is_bare_shard_name(const char *name);

/* ---- Between its parts ---- */

/* Each of `names` lies below `path`. */
typedef struct table_folder {
    char path[PATH_MAX];
    folder_choice choice;
    const stoker_hooks *hooks;
    text_list names;
} table_folder;

/* Reads a small file of the folder; `out` stays empty if there is none. */
stoker_status folder_read_file(const table_folder *f, const char *name, buffer *out,
                               stoker_error *err);

/* Chooses among the folder's splits: the one that is asked for, or else "train" or the only one. */
stoker_status folder_choose_split(const table_folder *f, const text_list *splits, size_t *chosen,
                                  stoker_error *err);

/* Keeps only the names of the chosen config and split, in their order: by what the folder's
 * README.md says, or else by the words in the names. */
stoker_status hub_layout_choose(table_folder *f, stoker_error *err);

#endif
