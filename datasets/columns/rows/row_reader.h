/* Reading the rows of a column table, one input at a time. Errors name the column, but not the
 * file or the row. */
#ifndef STOKER_DATASETS_COLUMNS_ROWS_ROW_READER_H
#define STOKER_DATASETS_COLUMNS_ROWS_ROW_READER_H

#include "datasets/columns/index/column_index.h"
#include "datasets/records/index/record_check.h"
#include "datasets/records/record_fill.h"

/* For one thread of one process. A zeroed one can be freed. */
typedef struct row_reader {
    const column_table *table;
    reader_setup setup;
    stoker_worker_info worker;
    void *readers[COLUMN_FORMAT_COUNT];

    const group_entry *group; /* these three say which row is in hand */
    const file_layout *layout;
    int64_t row;

    span partition_text;
    record record; /* holds one field's value at a time */
    record_checker checker;
    record_filler filler;
    buffer file_names, json, leaf_texts, leaf_entries, leaf_cursors;
} row_reader;

/* The table's plan is settled. `worker` may be NULL. Free it after a failure too. */
stoker_status row_reader_init(row_reader *r, const column_table *t, struct page_cache *cache,
                              const stoker_worker_info *worker, stoker_error *err);
void row_reader_free(row_reader *r);

static inline void row_reader_go_to(row_reader *r, const group_entry *g, int64_t row)
{
    r->group = g;
    r->layout = group_layout(r->table, g);
    r->row = row;
}

/* What a source has in one of its slots, which lasts until the reader's next call. */
stoker_status row_read_source(row_reader *r, const column_source *source, int slot, leaf_row *out,
                              bool *is_null, stoker_error *err);

/* The same as one value, for a source that is no list or struct other than a file. */
stoker_status row_read_cell(row_reader *r, const column_source *source, column_value *out,
                            stoker_error *err);

stoker_status row_passes_where(row_reader *r, bool *passes, stoker_error *err);

/* A list's first entry may have any repetition, and the rest follows from this. */
static inline int entry_repetition(const leaf_row *row, int64_t entry)
{
    return entry == 0 ? 0 : row->repetitions ? row->repetitions[entry] : 1;
}

static inline int entry_definition(const leaf_row *row, const schema_node *leaf, int64_t entry)
{
    return row->definitions ? row->definitions[entry] : leaf->defined_at;
}

/* ---- row_arrays.c ---- */

/* For a FORM_ARRAY that is not null. False unless it is rectangular. Axes inside an empty list get
 * the length 0. */
bool row_measure_array(const file_layout *layout, const column_source *source, const leaf_row *row,
                       array_view *out);
stoker_status row_fill_array(row_reader *r, int field, stoker_sample *sample, stoker_error *err);

/* ---- row_json.c ---- */

/* Any source as JSON text, or HOLDS_NOTHING. `names_classes` turns labels into their names. */
stoker_status row_read_json(row_reader *r, const column_source *source, bool names_classes,
                            column_value *out, stoker_error *err);

/* ---- row_fields.c ---- */

/* The first puts a field's value into `record`, and fails only if it cannot be read. The second
 * makes it ready for record_fill_field, and fails if it makes a bad sample. */
stoker_status row_take_value(row_reader *r, int field, stoker_error *err);
stoker_status row_check_value(row_reader *r, int field, stoker_error *err);

/* The last two steps and the filling, for a value that is in `record`. */
stoker_status row_fill_from_value(row_reader *r, int field, stoker_sample *sample,
                                  stoker_error *err);

/* Leaves in `record` the names of the files that the row's fields lie in, and no other text. They
 * last until the next call. */
stoker_status row_take_file_names(row_reader *r, stoker_error *err);

stoker_status row_fill(row_reader *r, stoker_sample *sample, stoker_error *err);

#endif
