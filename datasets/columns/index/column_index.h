/* The index of self-describing files. It holds no values: only where each wanted chunk lies, which
 * rows pass `where`, and what had to be learnt from the rows about the fields. */
#ifndef STOKER_DATASETS_COLUMNS_INDEX_COLUMN_INDEX_H
#define STOKER_DATASETS_COLUMNS_INDEX_COLUMN_INDEX_H

#include "datasets/columns/plan/column_plan.h"
#include "datasets/records/format.h"

#define MAX_GROUP_ROWS ((int64_t)INT32_MAX)

enum {
    FILE_STAMPS,
    GROUP_ENTRIES, /* of the groups that have samples */
    SAMPLE_STARTS, /* each group's first sample, and then the count of all */
    CHUNK_PLACES, /* for each group, a uint32_t for where each slot's place ends; then the places */
    SELECTIONS,   /* selection_block */
    TABLE_FACTS   /* table_totals, the layouts, and each field's findings */
};

enum { EVERY_ROW = -1 };

typedef struct group_entry {
    int32_t file, layout;
    int64_t number, first_row; /* within the file */
    int64_t row_count;
    int64_t first_chunk;
    int64_t places;    /* an offset in CHUNK_PLACES */
    int64_t selection; /* its first block; or EVERY_ROW */
    /* `where` could not read the rows from here on. They count, so as to fail when they are read.
     */
    int64_t first_unjudged;
} group_entry;

enum { SELECTION_WORDS = 8, SELECTION_ROWS = 64 * SELECTION_WORDS };

typedef struct selection_block {
    int64_t passed_before; /* in its group */
    uint64_t passes[SELECTION_WORDS];
} selection_block;

typedef struct table_totals {
    int64_t field_bytes; /* unpacked, of the chunks that fields read */
    int64_t all_bytes;   /* with those that `where` reads */
    int64_t grain_bytes;
    int64_t needs_unpacking;
    int64_t may_name_files; /* a field of files has so few bytes in each row */
} table_totals;

typedef struct column_table {
    record_files files;
    column_request request;
    column_plan plan;
    open_files *open_files;
    span sections[INDEX_SECTIONS]; /* the index's; or the builder's, as far as they have come */
    table_totals totals;
    bool has_nulls[MAX_FIELDS]; /* as far as the footers show */
} column_table;

/* Also leaves the table's plan settled, with all that is known of its fields. */
stoker_status column_index_open(column_table *t, const dataset_context *context, dataset_index *out,
                                stoker_error *err);

static inline int64_t table_group_count(const column_table *t)
{
    return (int64_t)(t->sections[GROUP_ENTRIES].size / sizeof(group_entry));
}

static inline const group_entry *table_group(const column_table *t, int64_t group)
{
    return (const group_entry *)t->sections[GROUP_ENTRIES].data + group;
}

static inline const int64_t *table_starts(const column_table *t)
{
    return (const int64_t *)t->sections[SAMPLE_STARTS].data;
}

static inline int64_t group_sample_count(const column_table *t, int64_t group)
{
    return table_starts(t)[group + 1] - table_starts(t)[group];
}

static inline const file_layout *group_layout(const column_table *t, const group_entry *g)
{
    return plan_layout(&t->plan, g->layout);
}

/* The row that is the group's sample of that number. */
int64_t group_row_of_sample(const column_table *t, const group_entry *g, int64_t sample);

chunk_address group_chunk(const column_table *t, const group_entry *g, int slot);

/* Starts fetching what some slots hold of these rows. Safe on any thread. */
void group_expect_slots(const column_table *t, const group_entry *g, int first_slot, int slot_count,
                        int64_t first, int64_t count);

/* "train.parquet: row group 3" */
void group_locate(const column_table *t, const group_entry *g, stoker_error *err);

#endif
