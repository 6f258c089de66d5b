/* Arrow IPC files and streams, whose groups are their record batches. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "datasets/arrays/array_view.h"
#include "datasets/arrow/arrow_messages.h"
#include "datasets/arrow/arrow_schema.h"
#include "datasets/records/index/text_set.h"
#include "storage/streams/codec.h"

/* These follow Arrow's Message.fbs. */
enum { BATCH_LENGTH, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_DATA_COUNTS };
enum { DICTIONARY_ID, DICTIONARY_DATA, DICTIONARY_IS_DELTA };

enum { MAX_DICTIONARY_PARTS = 1024 };

#define FAIL_BATCH(err) FAIL(err, STOKER_ERROR_DATA, "its metadata is damaged")

/* A record batch, or the values of a dictionary. It must not be moved. */
typedef struct batch {
    flat_buffer flat;
    const arrow_message *message;
    int64_t length;
    flat_vector nodes, buffers, data_counts;
    codec codec;
} batch;

typedef struct footer {
    const open_object *object;
    const column_schema *schema;
    arrow_messages messages;
    flat_buffer schema_flat;
    flat_table schema_table;
    buffer fields;
    batch_position total;

    size_t next_message;
    batch batch;
    buffer data_before;    /* for each field of views, and one more: a size_t */
    text_set dictionaries; /* their ids, each with the number of its latest message */
    size_t *earlier_part;  /* for each message that adds to a dictionary; else 0 */
    double *growth;        /* for each leaf: by how much its first chunk unpacks; or 0 */
} footer;

static const arrow_field *field_at(const footer *f, int node)
{
    return (const arrow_field *)f->fields.data + node;
}

static stoker_status open_footer(const data_file *file, const open_object *object,
                                 column_schema *schema, void **out, int64_t *group_count,
                                 stoker_error *err)
{
    footer *f = *out = calloc(1, sizeof *f);
    if (!f)
        return FAIL_MEMORY(err);
    *f = (footer){object, schema, .next_message = 1};
    TRY(arrow_messages_read(file, object, &f->messages, err));
    f->schema_table = arrow_message_content(&f->messages, 0, &f->schema_flat);
    TRY(arrow_schema_read(f->schema_table, arrow_message_version(&f->schema_flat), schema,
                          &f->fields, &f->total, err));
    *group_count = f->messages.batch_count;
    f->earlier_part = calloc(arrow_message_count(&f->messages), sizeof *f->earlier_part);
    f->growth = calloc((size_t)schema_count(schema), sizeof *f->growth);
    return f->earlier_part && f->growth ? STOKER_OK : FAIL_MEMORY(err);
}

static span metadata(void *user, const char *key)
{
    return arrow_schema_metadata(((footer *)user)->schema_table, key);
}

static const flat_table *arrow_schema(void *user)
{
    return &((footer *)user)->schema_table;
}

static const char *doubt(void *user)
{
    return ((footer *)user)->messages.lacks_end
               ? "the stream has no end marker, so its writer may not have finished"
               : NULL;
}

static void close_footer(void *user)
{
    footer *f = user;
    arrow_messages_free(&f->messages);
    buffer_free(&f->fields);
    buffer_free(&f->data_before);
    text_set_free(&f->dictionaries);
    free(f->earlier_part);
    free(f->growth);
    free(f);
}

/* ---- Batches ---- */

static stoker_status open_batch(const footer *f, size_t number, batch *b, stoker_error *err)
{
    b->message = arrow_message_at(&f->messages, number);
    flat_table t = arrow_message_content(&f->messages, number, &b->flat);
    t = b->message->type == MESSAGE_DICTIONARY ? flat_child(t, DICTIONARY_DATA) : t;
    b->length = flat_integer(t, BATCH_LENGTH, 8, 0);
    b->nodes = flat_list(t, BATCH_NODES, 16);
    b->buffers = flat_list(t, BATCH_BUFFERS, 16);
    b->data_counts = flat_list(t, BATCH_DATA_COUNTS, 8);
    flat_table compression = flat_child(t, BATCH_COMPRESSION);
    int64_t id = flat_integer(compression, 0, 1, 0);
    b->codec = !compression.at ? CODEC_NONE : id == 0 ? CODEC_LZ4_FRAME : CODEC_ZSTD;
    if (!t.at || id < 0 || id > 1 || flat_integer(compression, 1, 1, 0) != 0 || b->flat.is_damaged)
        return FAIL_BATCH(err);
    return codec_require(b->codec, err);
}

static stoker_status note_dictionary(footer *f, size_t number, stoker_error *err)
{
    flat_buffer flat;
    flat_table t = arrow_message_content(&f->messages, number, &flat);
    int64_t id = flat_integer(t, DICTIONARY_ID, 8, 0);
    int64_t entry = text_set_add(&f->dictionaries, (span){(const uint8_t *)&id, sizeof id});
    if (entry < 0)
        return FAIL_MEMORY(err);
    int64_t *latest = text_set_value(&f->dictionaries, entry);
    f->earlier_part[number] = flat_integer(t, DICTIONARY_IS_DELTA, 1, 0) ? (size_t)*latest : 0;
    *latest = (int64_t)number;
    return flat.is_damaged ? FAIL_BATCH(err) : STOKER_OK;
}

static stoker_status next_group(void *user, int64_t *row_count, stoker_error *err)
{
    footer *f = user;
    batch *b = &f->batch;
    while (arrow_message_at(&f->messages, f->next_message)->type == MESSAGE_DICTIONARY)
        TRY(note_dictionary(f, f->next_message++, err));
    TRY(open_batch(f, f->next_message++, b, err));
    if (b->nodes.count != f->total.nodes || b->data_counts.count != f->total.views)
        return FAIL_BATCH(err);
    if (!buffer_reserve(&f->data_before, (f->total.views + 1) * sizeof(size_t)))
        return FAIL_MEMORY(err);
    size_t *before = (size_t *)f->data_before.data;
    before[0] = 0;
    for (size_t i = 0; i < f->total.views; i++)
        before[i + 1] = before[i] + (uint32_t)flat_word_at(b->data_counts, i);
    *row_count = b->length;
    return b->buffers.count == f->total.buffers + before[f->total.views] ? STOKER_OK
                                                                         : FAIL_BATCH(err);
}

/* ---- Chunks ---- */

typedef struct placer {
    footer *footer;
    chunk_facts *facts;
    buffer *place;
    bool measures; /* reads the unpacked sizes, which lie in the body */
    int64_t largest;
} placer;

static stoker_status measure(placer *p, arrow_buffer packed, stoker_error *err)
{
    uint8_t prefix[8];
    if (packed.size < (int64_t)sizeof prefix)
        return STOKER_OK;
    TRY(object_read(p->footer->object, packed.offset, prefix, sizeof prefix, err));
    int64_t size = (int64_t)load_little_endian(prefix, sizeof prefix);
    p->facts->unpacked_bytes += size < 0 || size > MAX_UNPACKED_BUFFER ? packed.size : size;
    return STOKER_OK;
}

static stoker_status take_buffer(placer *p, const batch *b, size_t number, arrow_buffer *out,
                                 stoker_error *err)
{
    if (number >= b->buffers.count)
        return FAIL_BATCH(err);
    int64_t offset = flat_word_at(b->buffers, 2 * number),
            size = flat_word_at(b->buffers, 2 * number + 1);
    if (offset < 0 || size < 0 || offset > b->message->body_size - size)
        return FAIL(err, STOKER_ERROR_DATA, "a buffer lies outside its batch");
    *out = (arrow_buffer){b->message->body + offset, size};
    p->facts->stored_bytes += size;
    p->facts->is_plain &= b->codec == CODEC_NONE;
    p->largest = max_i64(p->largest, size);
    return p->measures && b->codec != CODEC_NONE ? measure(p, *out, err) : STOKER_OK;
}

/* So that a false length is refused before anything is done for each row. */
static bool has_room_for_length(const arrow_array *a)
{
    if (a->codec != CODEC_NONE || array_buffer_count(a->kind) < 2)
        return true;
    return a->kind == ARRAY_BOOL ? a->length / 8 <= a->first.size
                                 : a->width == 0 || a->length <= a->first.size / a->width;
}

static stoker_status place_array(placer *p, const batch *b, array_type type, batch_position at,
                                 stoker_error *err)
{
    if (at.nodes >= b->nodes.count ||
        (type.kind == ARRAY_VIEWS && at.views >= b->data_counts.count))
        return FAIL_BATCH(err);
    arrow_array a = {type.kind, b->codec, type.scale, type.width,
                     flat_word_at(b->nodes, 2 * at.nodes)};
    int64_t null_count = flat_word_at(b->nodes, 2 * at.nodes + 1);
    size_t count = array_buffer_count(type.kind);
    if (count > 0 && null_count != 0)
        TRY(take_buffer(p, b, at.buffers, &a.validity, err));
    for (size_t i = 1; i < count; i++)
        TRY(take_buffer(p, b, at.buffers + i, i == 1 ? &a.first : &a.second, err));
    if (a.length < 0 || !has_room_for_length(&a) ||
        (count > 0 && null_count > 0 && a.validity.size == 0))
        return FAIL_BATCH(err);
    a.data_count = type.kind == ARRAY_VIEWS ? (uint32_t)flat_word_at(b->data_counts, at.views) : 0;
    if (!buffer_append(p->place, &a, sizeof a))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < a.data_count; i++) {
        arrow_buffer data = {0};
        TRY(take_buffer(p, b, at.buffers + count + i, &data, err));
        if (!buffer_append(p->place, &data, sizeof data))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

static stoker_status place_path(placer *p, int node, stoker_error *err)
{
    const footer *f = p->footer;
    int parent = schema_at(f->schema, node)->parent;
    batch_position at = field_at(f, node)->position;
    at.buffers += ((const size_t *)f->data_before.data)[at.views];
    if (parent > 0)
        TRY(place_path(p, parent, err));
    else if (flat_word_at(f->batch.nodes, 2 * at.nodes) != f->batch.length)
        return FAIL(err, STOKER_ERROR_DATA, "its length is not that of its batch");
    return place_array(p, &f->batch, field_at(f, node)->type, at, err);
}

/* A batch whose indices are all null may come before its dictionary. */
static stoker_status place_dictionary(placer *p, const arrow_field *field, stoker_error *err)
{
    const footer *f = p->footer;
    span id = {(const uint8_t *)&field->dictionary, sizeof field->dictionary};
    int64_t entry = text_set_find(&f->dictionaries, id);
    size_t parts[MAX_DICTIONARY_PARTS], count = 0;
    for (size_t m = entry < 0 ? 0 : (size_t)*text_set_value(&f->dictionaries, entry); m > 0;
         m = f->earlier_part[m]) {
        if (count == MAX_DICTIONARY_PARTS)
            return FAIL(err, STOKER_ERROR_DATA,
                        "its dictionary has more than the limit of %d parts", MAX_DICTIONARY_PARTS);
        parts[count++] = m;
    }
    for (batch part; count > 0; count--) {
        TRY(open_batch(f, parts[count - 1], &part, err));
        TRY(place_array(p, &part, field->values, (batch_position){0}, err));
    }
    return STOKER_OK;
}

static stoker_status chunk(void *user, const schema_node *leaf, chunk_facts *facts, buffer *place,
                           stoker_error *err)
{
    footer *f = user;
    const arrow_field *field = field_at(f, leaf->leaf);
    double *growth = &f->growth[leaf->leaf];
    placer p = {f, facts, place, .measures = *growth == 0};
    facts->is_plain = true;
    TRY(place_path(&p, leaf->leaf, err));
    if (field->type.kind == ARRAY_INDICES)
        TRY(place_dictionary(&p, field, err));
    else if (leaf->depth == 1)
        facts->statistics.null_count = flat_word_at(f->batch.nodes, 2 * field->position.nodes + 1);
    facts->value_count = flat_word_at(f->batch.nodes, 2 * field->position.nodes);
    if (p.measures && facts->stored_bytes > 0)
        *growth = (double)max_i64(facts->unpacked_bytes, facts->stored_bytes) /
                  (double)facts->stored_bytes;
    double most = (double)MAX_UNPACKED_BUFFER, bytes = *growth * (double)facts->stored_bytes;
    facts->unpacked_bytes = facts->is_plain ? facts->stored_bytes : (int64_t)fmin(bytes, most);
    facts->grain_bytes = facts->is_plain ? 0 : (int64_t)fmin(*growth * (double)p.largest, most);
    return STOKER_OK;
}

const column_format arrow_format = {
    .name = "arrow",
    .extensions = "arrow arrows feather ipc",
    .group_word = "record batch",
    .recognises = arrow_recognises,
    .expect_footer = arrow_expect_messages,
    .follow_footer = arrow_follow_messages,
    .open_footer = open_footer,
    .metadata = metadata,
    .arrow_schema = arrow_schema,
    .doubt = doubt,
    .next_group = next_group,
    .chunk = chunk,
    .close_footer = close_footer,
    .new_reader = arrow_new_reader,
    .read_row = arrow_read_row,
    .free_reader = arrow_free_reader,
    .expect_rows = arrow_expect_rows,
};
