/* Brace expansion, as in a shell: "train-{0000..0099}.tar", "{0..100..10}" and "{a,b{1,2}}". */
#ifndef STOKER_STORAGE_PATHS_BRACES_H
#define STOKER_STORAGE_PATHS_BRACES_H

#include "stoker.h"

enum { BRACES_MAX_TEXTS = 1 << 20 };

/* A zeroed one is empty. */
typedef struct text_list {
    char **items;
    size_t count;
    size_t capacity;
    size_t bytes; /* of all texts */
} text_list;

/* Appends what `pattern` stands for. Braces with neither a comma nor a range are kept as they are.
 * A list that would pass BRACES_MAX_TEXTS is STOKER_ERROR_CONFIG, which the caller locates. Free
 * the list after a failure too. */
stoker_status braces_expand(const char *pattern, text_list *out, stoker_error *err);

/* Copies `text`, within the same limit. */
stoker_status text_list_append(text_list *list, const char *text, stoker_error *err);
void text_list_free(text_list *list);

/* For qsort and bsearch over pointers to texts: byte order. */
int compare_texts(const void *a, const void *b);

#endif
