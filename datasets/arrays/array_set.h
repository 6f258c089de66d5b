/* An open `arrays` dataset, for the file that finds its columns. */
#ifndef STOKER_DATASETS_ARRAYS_ARRAY_SET_H
#define STOKER_DATASETS_ARRAYS_ARRAY_SET_H

#include "datasets/arrays/array_column.h"
#include "datasets/arrays/array_input.h"

enum { MAX_FIELDS = 256 };

/* The files that one value of the config names. */
typedef struct file_group {
    file_list list;
    mapped_file *files;
} file_group;

typedef struct arrays {
    file_group groups[MAX_FIELDS];
    size_t group_count, file_count;
    array_column columns[MAX_FIELDS];
    stoker_field fields[MAX_FIELDS];
    int column_count;
    array_memory memory;
    bool any_unbacked, any_remote;
    open_files own_files, *open_files; /* for remote ones: the first, or a mix's; else NULL */
    int64_t trust;
    uint64_t fingerprint; /* of the files as listed, whichever way they are then paired */
} arrays;

typedef enum member_choice {
    TAKE_THE_ONLY_MEMBER, /* the files are one field's */
    TAKE_CHOSEN_MEMBERS,
    TAKE_ALL_MEMBERS
} member_choice;

/* Maps the listed files of a group, which `path` names, and adds their arrays as columns. `chosen`
 * is the `fields` for TAKE_CHOSEN_MEMBERS, and else NULL. */
stoker_status array_group_scan(arrays *a, file_group *group, const value *path,
                               member_choice choice, const value *chosen, const stoker_hooks *hooks,
                               stoker_error *err);

#endif
