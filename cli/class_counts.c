#include "cli/class_counts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/row_value.h"

enum { MOST_LISTED = 12 };

/* One for each tensor; a list ends with no name. */
struct class_counts {
    const char *field;
    const char *const *names;
    int64_t class_count;
    int offsets;      /* the tensor that parts a ragged one's rows; else 0 */
    int64_t *samples; /* NULL if the tensor holds no classes */
};

static bool are_offsets_of(const char *tensor, const char *field)
{
    return strncmp(tensor, field, strlen(field)) == 0 &&
           strcmp(tensor + strlen(field), "_offsets") == 0;
}

class_counts *class_counts_new(const stoker_loader *loader)
{
    int tensors = 0;
    while (stoker_schema(loader, tensors))
        tensors++;
    class_counts *all = calloc(tensors + 1, sizeof *all);
    for (int i = 0; all && i < tensors; i++) {
        class_counts *c = &all[i];
        c->field = stoker_schema(loader, i)->name;
        c->names = stoker_class_names(loader, c->field, &c->class_count);
        c->offsets = i + 1 < tensors && are_offsets_of(stoker_schema(loader, i + 1)->name, c->field)
                         ? i + 1
                         : 0;
        if (c->class_count > 0 && !(c->samples = calloc(c->class_count, sizeof *c->samples))) {
            class_counts_free(all);
            return NULL;
        }
    }
    return all;
}

void class_counts_free(class_counts *counts)
{
    for (class_counts *c = counts; c && c->field; c++)
        free(c->samples);
    free(counts);
}

static void count_label(class_counts *c, int64_t label)
{
    if (label >= 0 && label < c->class_count)
        c->samples[label]++;
}

static void count_lists(class_counts *c, const stoker_tensor *t, const stoker_batch *batch)
{
    const int64_t *offsets = stoker_batch_at(batch, c->offsets)->data;
    for (int64_t row = 0; t->ndim == 1 && row < stoker_batch_rows(batch); row++)
        for (int64_t at = offsets[row]; stoker_batch_valid(batch)[row] && at < offsets[row + 1];
             at++)
            count_label(c, tensor_integer_at(t, at));
}

static bool is_zero(const stoker_tensor *t, int64_t at)
{
    static const uint8_t zero[16];
    size_t size = stoker_dtype_size(t->dtype);
    return memcmp((const uint8_t *)t->data + at * size, zero, size) == 0;
}

/* A row is one label, or a flag for each class. */
static void count_rows(class_counts *c, const stoker_tensor *t, const stoker_batch *batch)
{
    bool has_labels = t->ndim == 1 && t->shape[0] == stoker_batch_rows(batch);
    bool has_flags = t->ndim == 2 && t->shape[1] == c->class_count;
    for (int64_t row = 0; row < stoker_batch_rows(batch); row++) {
        if (!stoker_batch_valid(batch)[row])
            continue;
        count_label(c, has_labels ? tensor_integer_at(t, row) : -1);
        for (int64_t k = 0; has_flags && k < c->class_count; k++)
            c->samples[k] += !is_zero(t, row * c->class_count + k);
    }
}

void class_counts_add(class_counts *counts, const stoker_batch *batch)
{
    for (class_counts *c = counts; c->field; c++)
        if (c->samples)
            (c->offsets ? count_lists : count_rows)(c, stoker_batch_at(batch, (int)(c - counts)),
                                                    batch);
}

static void print_count(const class_counts *c, const char *before, int64_t k)
{
    printf("%s%" PRId64 " '%s'", before, c->samples[k], printable(c->names[k]).message);
}

/* A number that the data skips, as COCO's categories do, is no class. */
static bool is_class(const class_counts *c, int64_t k)
{
    return c->names[k][0] || c->samples[k] > 0;
}

static int64_t count_classes(const class_counts *c)
{
    int64_t count = 0;
    for (int64_t k = 0; k < c->class_count; k++)
        count += is_class(c, k);
    return count;
}

static void print_range(const class_counts *c)
{
    int64_t rarest = -1, commonest = 0, empty = 0;
    for (int64_t k = 0; k < c->class_count; k++) {
        if (!is_class(c, k))
            continue;
        rarest = rarest < 0 || c->samples[k] < c->samples[rarest] ? k : rarest;
        commonest = c->samples[k] > c->samples[commonest] ? k : commonest;
        empty += c->samples[k] == 0;
    }
    print_count(c, " from ", rarest);
    print_count(c, " to ", commonest);
    if (empty > 0)
        printf("; %" PRId64 " of %" PRId64 " have no sample", empty, count_classes(c));
}

static void print_all(const class_counts *c)
{
    for (int64_t k = 0, printed = 0; k < c->class_count; k++)
        if (is_class(c, k))
            print_count(c, printed++ > 0 ? ", " : " ", k);
}

/* Labels that come in arrays, or that a step has changed, are not counted. */
static bool was_counted(const class_counts *c)
{
    for (int64_t k = 0; c->samples && k < c->class_count; k++)
        if (c->samples[k] > 0)
            return true;
    return false;
}

void class_counts_print(const class_counts *counts)
{
    for (const class_counts *c = counts; c->field; c++) {
        if (!was_counted(c))
            continue;
        printf("classes       %s:", printable(c->field).message);
        (count_classes(c) > MOST_LISTED ? print_range : print_all)(c);
        putchar('\n');
    }
}

json_t *class_counts_as_json(const class_counts *counts)
{
    json_t *fields = json_object();
    for (const class_counts *c = counts; c->field; c++) {
        if (!was_counted(c))
            continue;
        json_t *classes = json_object();
        for (int64_t k = 0; k < c->class_count; k++)
            if (is_class(c, k))
                json_object_set_new(classes, printable(c->names[k]).message,
                                    json_integer(c->samples[k]));
        json_object_set_new(fields, printable(c->field).message, classes);
    }
    return fields;
}
