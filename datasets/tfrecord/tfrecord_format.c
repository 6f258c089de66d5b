/* TFRecord files of tf.Example as a table, whose columns are the features. Offsets count bytes. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/numbers.h"
#include "datasets/records/index/record_index.h"
#include "datasets/records/row.h"
#include "datasets/tfrecord/feature_cell.h"
#include "datasets/tfrecord/frames.h"

/* Of an index that holds the files of compressed shards, since those cannot be read at an offset.
 */
#define MAX_UNPACKED_INDEX (2 * GIB)

typedef struct tfrecord_reader {
    format_input *in;
    const field_set *fields;
    frame_reader frames;
    buffer features, values;
    column_value *cells; /* these two for each input */
    buffer *rooms;
    bool holds_unpacked_files;
} tfrecord_reader;

static const feature *find_feature(const tfrecord_reader *r, span name)
{
    const feature *first = (const feature *)r->features.data;
    for (size_t i = r->features.size / sizeof *first; i-- > 0;)
        if (text_equals(first[i].name, name))
            return &first[i];
    return NULL;
}

static stoker_status fail_no_feature(const tfrecord_reader *r, const field_input *input,
                                     stoker_error *err)
{
    const feature *first = (const feature *)r->features.data;
    size_t count = r->features.size / sizeof *first;
    stoker_fail(err, STOKER_ERROR_DATA, "no feature '%s' for %s %s", input->name,
                field_input_user(input).text, count ? "among" : "in an empty record");
    for (size_t i = 0; i < count && i < 20; i++)
        error_append(err, "%s '%.*s'", i ? "," : "", SHOWN(first[i].name));
    return STOKER_ERROR_DATA;
}

/* "box.2" is the third value of "box", unless a feature has that very name. */
static const feature *find_input(const tfrecord_reader *r, const char *name, int64_t *position)
{
    const feature *found = find_feature(r, text_of(name));
    const char *dot = strrchr(name, '.');
    *position = -1;
    if (found || !dot ||
        (strcmp(dot, WHOLE_LIST) != 0 && (!parse_integer(dot + 1, position) || *position < 0)))
        return found;
    return find_feature(r, (span){(const uint8_t *)name, (size_t)(dot - name)});
}

/* An index need only know where in the shard a file lies. */
static void leave_in_shard(tfrecord_reader *r, int number)
{
    column_value *cell = &r->cells[number];
    if (cell->holds != HOLDS_FILE || r->rooms[number].size > 0 || !r->in->builder)
        return;
    r->holds_unpacked_files |= r->frames.bytes.compressed;
    if (!r->frames.bytes.compressed)
        *cell = (column_value){HOLDS_FILE_IN_SHARD, .size = cell->size,
                               .offset = r->frames.start + FRAME_HEADER_SIZE +
                                         (cell->data - r->frames.content.data)};
}

static stoker_status take_cell(tfrecord_reader *r, int number, stoker_error *err)
{
    const field_input *input = field_input_at(r->fields, number);
    int64_t position;
    const feature *f = find_input(r, input->name, &position);
    r->cells[number] = (column_value){HOLDS_NOTHING};
    if (!f)
        return input->spec && !input->fallback ? fail_no_feature(r, input, err) : STOKER_OK;
    TRY(feature_list_values(f, &r->values, err));
    span values = {r->values.data, r->values.size};
    size_t size = feature_value_size(f->type);
    if (position >= (int64_t)(values.size / size))
        return STOKER_OK;
    if (position >= 0)
        values = (span){values.data + position * size, size};
    TRY(feature_cell(input, f->type, values, &r->rooms[number], &r->cells[number], err));
    leave_in_shard(r, number);
    return STOKER_OK;
}

/* Leaves `*passes` false, and the fields unread, for a record that `where` drops. */
static stoker_status take_cells(tfrecord_reader *r, bool *passes, stoker_error *err)
{
    if (!r->frames.is_intact)
        return FAIL(err, STOKER_ERROR_DATA, "the record does not match its checksum");
    TRY(example_list_features(r->frames.content, &r->features, err));
    for (int i = r->fields->first_condition; i < field_input_count(r->fields); i++)
        TRY(take_cell(r, i, err));
    *passes = row_passes(r->fields, r->cells, NUMBER_PLAIN);
    for (int i = 0; *passes && i < r->fields->first_condition; i++)
        TRY(take_cell(r, i, err));
    return STOKER_OK;
}

static stoker_status add_record(tfrecord_reader *r, record_block *block, stoker_error *err)
{
    stoker_error why;
    bool passes = false, ok;
    char key[48];
    snprintf(key, sizeof key, "the record at byte %" PRId64, r->frames.start);
    stoker_status status = take_cells(r, &passes, &why);
    if (status == STOKER_ERROR_DATA) {
        error_prefix(&why, "%s", key);
        ok = block_add(block, r->in->name, 0, text_of(key)) &&
             block_set_problem(block, block->count - 1, why.message);
    } else {
        ok = status == STOKER_OK &&
             (!passes || row_add(r->fields, block, (row_name){r->in->name, 0, text_of(key)},
                                 r->cells, NUMBER_PLAIN));
    }
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status read_tfrecord(void *reader, record_block *block, stoker_error *err)
{
    tfrecord_reader *r = reader;
    if (block_is_full(block)) {
        block_end(block, r->frames.bytes.offset);
        return STOKER_OK;
    }
    if (r->holds_unpacked_files && r->in->builder->sections[RECORD_BYTES].size > MAX_UNPACKED_INDEX)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "an index holds the files of compressed shards in memory, and these pass the "
                    "limit of %s; set `stream: true`, or unpack the shards",
                    format_bytes(MAX_UNPACKED_INDEX).text);
    TRY(frame_next(&r->frames, err));
    TRY(format_report(r->in, r->frames.bytes.consumed, err));
    return add_record(r, block, err);
}

static const data_file *file_of(const format_input *in)
{
    return &in->files->shards.files.files[in->shard];
}

static stoker_status is_tfrecord(format_input *in, bool *yes, stoker_error *err)
{
    return is_tfrecord_file(file_of(in), yes, err);
}

static stoker_status open_tfrecord(void *reader, format_input *in, int64_t offset,
                                   stoker_error *err)
{
    tfrecord_reader *r = reader;
    r->in = in;
    r->fields = &in->files->fields;
    r->frames.bytes.cancel_fd = in->cancel_fd;
    r->cells = calloc(field_input_count(r->fields), sizeof *r->cells);
    r->rooms = calloc(field_input_count(r->fields), sizeof *r->rooms);
    if (!r->cells || !r->rooms)
        return FAIL_MEMORY(err);
    TRY(byte_stream_open_file(&r->frames.bytes, file_of(in), err));
    return byte_stream_skip(&r->frames.bytes, offset, err);
}

static void close_tfrecord(void *reader)
{
    tfrecord_reader *r = reader;
    for (int i = 0; r->rooms && i < field_input_count(r->fields); i++)
        buffer_free(&r->rooms[i]);
    free(r->rooms);
    free(r->cells);
    buffer_free(&r->features);
    buffer_free(&r->values);
    frame_reader_free(&r->frames);
}

const record_format tfrecord_format = {.reader_size = sizeof(tfrecord_reader),
                                       .recognises = is_tfrecord,
                                       .open = open_tfrecord,
                                       .read = read_tfrecord,
                                       .close = close_tfrecord};
