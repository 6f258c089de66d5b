/* Counting the samples of each class, in every field whose classes have names. */
#ifndef STOKER_CLI_CLASS_COUNTS_H
#define STOKER_CLI_CLASS_COUNTS_H

#include <jansson.h>
#include <stoker.h>

typedef struct class_counts class_counts;

/* NULL when memory runs out. The loader must outlive the counts. */
class_counts *class_counts_new(const stoker_loader *loader);
void class_counts_free(class_counts *counts);

void class_counts_add(class_counts *counts, const stoker_batch *batch);

void class_counts_print(const class_counts *counts);
json_t *class_counts_as_json(const class_counts *counts); /* by field, and then by class */

#endif
