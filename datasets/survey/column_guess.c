#include "datasets/survey/column_guess.h"

#include <stdio.h>
#include <stdlib.h>

#include "datasets/records/content_use.h"
#include "datasets/records/file_names.h"
#include "datasets/records/partitions.h"
#include "datasets/survey/table_parts.h"
#include "storage/presence.h"

enum { MOST_COLUMNS = MAX_INPUTS };
enum { MOST_CLASSES = 2000, LONGEST_CLASS = 48, FEWEST_FEATURES = 4 };

/* ---- Looking ---- */

static bool is_list_of_numbers(span cell)
{
    for (size_t i = 0; i < cell.size; i++)
        if (!text_has(text_of("0123456789+-.eE[], "), cell.data[i]))
            return false;
    return text_starts_with(cell, "[") && text_ends_with(cell, "]");
}

cell_type cell_type_of(span cell, number_style style)
{
    parsed_number n;
    if (number_read(cell, style, &n))
        return n.is_whole && n.spelt_as_integer ? CELL_WHOLE : CELL_REAL;
    span extension = cell.size < PATH_MAX ? file_extension(cell) : (span){0};
    if (is_list_of_numbers(cell) || text_is_among(extension, "npy"))
        return CELL_ARRAY;
    return is_image_extension(extension)   ? CELL_IMAGE
           : is_audio_extension(extension) ? CELL_SOUND
           : is_video_extension(extension) ? CELL_VIDEO
                                           : CELL_TEXT;
}

static column_guess *column_at(const table_guess *t, int64_t number)
{
    return (column_guess *)t->columns.data + number;
}

static int64_t column_count(const table_guess *t)
{
    return (int64_t)(t->columns.size / sizeof(column_guess));
}

static bool add_cell(column_guess *c, span cell, number_style style)
{
    cell_type type = cell_type_of(cell, style);
    c->cells[type]++;
    c->has_many_values |= cell.size > LONGEST_CLASS || text_set_count(&c->values) > MOST_CLASSES ||
                          text_has(text_of("[{"), cell.data[0]);
    bool names_file = type == CELL_IMAGE || type == CELL_SOUND || type == CELL_VIDEO ||
                      (type == CELL_ARRAY && !is_list_of_numbers(cell));
    if (names_file && !c->file && !(c->file = strndup((const char *)cell.data, cell.size)))
        return false;
    return c->has_many_values || text_set_add(&c->values, cell) >= 0;
}

bool table_guess_add(table_guess *t, span column, span cell, number_style style)
{
    bool is_too_many = column_count(t) == MOST_COLUMNS && text_set_find(&t->names, column) < 0;
    t->has_more_columns |= is_too_many;
    if (column.size == 0 || is_too_many)
        return true;
    int64_t number = text_set_add(&t->names, column);
    if (number < 0 || (number == column_count(t) &&
                       !buffer_append(&t->columns, &(column_guess){0}, sizeof(column_guess))))
        return false;
    cell = text_trimmed(cell);
    return cell.size == 0 || add_cell(column_at(t, number), cell, style);
}

/* Each file has one value, so the counts are made up to say what all the files' values show. */
static void count_partition(column_guess *c, span name, const file_choice *files, int64_t rows)
{
    bool is_whole = true, has_nulls = false;
    partitions p;
    for (size_t i = 0; i < files->count; i++) {
        partitions_of_path(files->paths[i], &p);
        const partition *found = partition_find(&p, name);
        if (found && found->value.holds == HOLDS_TEXT)
            is_whole &= cell_type_of(bytes_of(&found->value), NUMBER_PLAIN) == CELL_WHOLE;
        else
            has_nulls = true;
    }
    c->cells[is_whole ? CELL_WHOLE : CELL_TEXT] = rows - has_nulls;
}

bool table_guess_add_partitions(table_guess *t, const file_choice *files)
{
    partitions p;
    partitions_of_path(files->paths[0], &p);
    for (int i = 0; i < p.count && !t->is_by_number; i++) {
        int64_t known = column_count(t);
        if (!table_guess_add(t, p.items[i].name, text_of(""), NUMBER_PLAIN))
            return false;
        if (column_count(t) > known)
            count_partition(column_at(t, known), p.items[i].name, files, t->rows);
    }
    return true;
}

void table_guess_free(table_guess *t)
{
    for (int64_t i = 0; i < column_count(t); i++) {
        text_set_free(&column_at(t, i)->values);
        free(column_at(t, i)->file);
    }
    buffer_free(&t->columns);
    text_set_free(&t->names);
}

/* ---- Deciding ---- */

typedef struct decider {
    const table_guess *table;
    survey *survey;
    char root[PATH_MAX]; /* where the first files were found; or empty */
} decider;

static bool lies_in_root(const decider *d, const char *file)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", d->root, file);
    bool exists, is_whole = file[0] == '/' || store_of(file) != &local_store;
    object_find(is_whole ? file : path, &exists, &d->survey->out->failure);
    return exists;
}

static span folder_above(span path)
{
    return (span){path.data, path.size - min_i64(after_last(path, '/').size + 1, path.size)};
}

/* Beside the table, above it, or in the usual folders there. */
static bool find_root(decider *d, const char *file)
{
    static const char *const usual[] = {"",       "/images", "/imgs",  "/train", "/data",
                                        "/clips", "/wavs",   "/audio", "/..",    "/../images"};
    if (d->root[0])
        return lies_in_root(d, file);
    span table = folder_above(text_of(d->survey->files.paths[0]));
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        bool is_above = text_starts_with(text_of(usual[i]), "/..");
        span start = is_above ? folder_above(table) : table;
        snprintf(d->root, sizeof d->root, "%.*s%s", (int)start.size, start.data,
                 usual[i] + (is_above ? strlen("/..") : 0));
        if (lies_in_root(d, file))
            return true;
    }
    d->root[0] = '\0';
    return false;
}

static int64_t filled_cells(const column_guess *c)
{
    int64_t sum = 0;
    for (int type = 0; type < CELL_TYPES; type++)
        sum += c->cells[type];
    return sum;
}

static field_use decide(decider *d, int64_t number)
{
    const column_guess *c = column_at(d->table, number);
    int64_t filled = filled_cells(c), rows = d->table->rows;
    if (filled == 0)
        return AS_UNSET;
    if (c->cells[CELL_WHOLE] + c->cells[CELL_REAL] == filled)
        return c->cells[CELL_WHOLE] == rows ? AS_INT : AS_FLOAT;
    if (c->cells[CELL_ARRAY] == rows && (!c->file || find_root(d, c->file)))
        return AS_ARRAY;
    if (c->cells[CELL_IMAGE] == rows && find_root(d, c->file))
        return AS_IMAGE;
    if (c->cells[CELL_SOUND] == rows && find_root(d, c->file))
        return AS_AUDIO;
    if (c->cells[CELL_VIDEO] == rows && find_root(d, c->file))
        return AS_VIDEO;
    bool repeats = 4 * text_set_count(&c->values) <= rows ||
                   names_label(text_set_at(&d->table->names, number));
    return filled == rows && !c->has_many_values && repeats ? AS_CLASS : AS_TEXT;
}

/* ---- Proposing ---- */

static bool is_feature(const table_guess *t, const field_use *uses, int64_t number)
{
    span name = text_set_at(&t->names, number);
    bool is_last_of_unnamed = t->is_by_number && number == column_count(t) - 1;
    return (uses[number] == AS_INT || uses[number] == AS_FLOAT) && !is_last_of_unnamed &&
           !names_label_or_id(name);
}

static void propose_column(const table_guess *t, proposal *out, int64_t number)
{
    if (t->is_by_number)
        propose(out, "%d", number);
    else
        propose(out, "%q", text_set_at(&t->names, number));
}

static void propose_vector(const table_guess *t, const field_use *uses, proposal *out)
{
    int listed = 0;
    bool has_blanks = false;
    for (int64_t i = 0; i < column_count(t); i++) {
        if (!is_feature(t, uses, i))
            continue;
        propose_vector_lead(out, "features", listed);
        propose_column(t, out, i);
        has_blanks |= filled_cells(column_at(t, i)) < t->rows;
        listed++;
    }
    propose_vector_end(out, has_blanks);
}

static const char *remark_on(const column_guess *c, field_use use)
{
    if (c->file && use == AS_TEXT)
        return "  # the files were not found; to read them, set `root` and `as`";
    return (use == AS_TEXT || use == AS_CLASS) &&
                   c->cells[CELL_WHOLE] + c->cells[CELL_REAL] > c->cells[CELL_TEXT]
               ? "  # mostly numbers, but some cells are not, such as NA, a unit or a total"
               : "";
}

static bool is_in_the_way(const table_guess *t, span name)
{
    for (int64_t i = 0; i < column_count(t); i++)
        if (name_needs_change(name, text_set_at(&t->names, i)))
            return true;
    return false;
}

/* The first column of numbers with one of these names, or -1. */
static int64_t find_time(const table_guess *t, const char *names)
{
    for (int64_t i = 0; !t->is_by_number && i < column_count(t); i++)
        if (text_is_among(text_set_at(&t->names, i), names) && !column_at(t, i)->cells[CELL_TEXT])
            return i;
    return -1;
}

/* A duration alone is usually that of the whole file. Gives whether the rows are segments. */
static bool propose_segment(const table_guess *t, proposal *out)
{
    int64_t start = find_time(t, "offset start start_time"), length = find_time(t, "duration");
    int64_t stop = length >= 0 ? length : find_time(t, "end end_time stop");
    if (start < 0)
        return false;
    propose(out, ", offset: %q", text_set_at(&t->names, start));
    if (stop >= 0)
        propose(out, length >= 0 ? ", duration: %q" : ", end: %q", text_set_at(&t->names, stop));
    return true;
}

static field_role role_of(field_use use)
{
    return use == AS_IMAGE   ? ROLE_IMAGE
           : use == AS_AUDIO ? ROLE_SOUND
           : use == AS_VIDEO ? ROLE_VIDEO
                             : ROLE_TEXT;
}

static void propose_field(const table_guess *t, field_use use, int64_t number, proposal *out)
{
    const column_guess *c = column_at(t, number);
    span name = text_set_at(&t->names, number);
    char numbered[32];
    snprintf(numbered, sizeof numbered, "column%lld", (long long)number);
    span field = t->is_by_number ? text_of(numbered) : name;
    bool is_media = role_of(use) != ROLE_TEXT;
    if (is_media && out->fields[role_of(use)].count == 0 &&
        text_set_find(&t->names, field_use_word(use)) < 0)
        field = field_use_word(use);
    bool is_renamed = is_in_the_way(t, field);
    propose(out, is_renamed ? "    " : "    %q", field);
    if (is_renamed)
        propose_changed_name(out, field);
    propose(out, ": {from: ");
    propose_column(t, out, number);
    propose(out, ", as: %q", field_use_word(use));
    bool is_segment = use == AS_AUDIO && propose_segment(t, out);
    propose(out, "%s}%s\n",
            filled_cells(c) == t->rows ? ""
            : use == AS_TEXT           ? ", default: \"\""
                                       : ", default: nan",
            is_segment ? "  # in seconds; remove the times if the files are cut already"
                       : remark_on(c, use));
    if (names_places(name) || text_is_among(name, "objects annotations xmin x_min"))
        propose_role(out, ROLE_PLACES, field);
    if (!is_renamed && (is_media || (use == AS_TEXT && c->has_many_values && !c->file)))
        propose_role(out, role_of(use), field);
}

static void propose_fields(const table_guess *t, const field_use *uses, bool as_vector,
                           proposal *out)
{
    propose(out, "  fields:  # guessed from the first %d rows\n", t->rows);
    if (as_vector)
        propose_vector(t, uses, out);
    int fields = as_vector;
    for (int64_t i = 0; i < column_count(t); i++)
        if (uses[i] != AS_UNSET && !(as_vector && is_feature(t, uses, i)) && fields++ < MAX_FIELDS)
            propose_field(t, uses[i], i, out);
    propose_left_out(out, fields - MAX_FIELDS);
    if (t->has_more_columns)
        propose(out, "    # The columns after the first %d are left out\n", (int64_t)MOST_COLUMNS);
}

stoker_status table_guess_propose(const table_guess *t, survey *s, stoker_error *err)
{
    decider d = {t, s};
    field_use uses[MOST_COLUMNS];
    int64_t features = 0, filled = 0;
    bool has_media = false;
    for (int64_t i = 0; i < column_count(t); i++) {
        uses[i] = decide(&d, i);
        has_media |= role_of(uses[i]) != ROLE_TEXT;
        features += is_feature(t, uses, i);
        filled += uses[i] != AS_UNSET;
    }
    if (!has_media && s->files.census->files[FAMILY_IMAGES].count > 1)
        return STOKER_END;
    if (filled == 0)
        return FAIL(err, STOKER_ERROR_DATA, "%s has no rows", s->files.paths[0]);
    if (d.root[0] && !text_equals(text_of(d.root), folder_above(text_of(s->files.paths[0]))))
        propose(s->out, "  root: %q  # where the files that the table names lie\n",
                text_of(d.root));
    bool as_vector = features >= FEWEST_FEATURES && !has_media &&
                     text_set_find(&t->names, text_of("features")) < 0;
    propose_fields(t, uses, as_vector, s->out);
    return STOKER_OK;
}
