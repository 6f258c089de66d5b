/* Gathers a shard's members, in any order, into records, which keep the order of their first
 * members. A member that its record has already starts another of the same key, so none is lost.
 * For an index the whole shard is one block, and the members' data stays where it is. */
#include <stdio.h>

#include "base/error.h"
#include "datasets/tar/member_grouper.h"
#include "storage/remote/session.h"
#include "storage/sample_file.h"

/* A full block stays open for a record's missing members until this many later records have begun,
 * but grows by no more than the limits that follow. */
enum { MEMBER_WINDOW = 1024, MAX_EXTRA_RECORDS = 4 * MEMBER_WINDOW };
#define MAX_EXTRA_BYTES (256 * MIB)

/* A smaller member is cheaper to copy than to read later. */
#define LEAST_LEFT_BYTES (16 * KIB)

static bool is_complete(const record_block *b, int64_t index)
{
    for (int i = 0; i < b->field_count; i++)
        if (block_values(b, index)[i].holds == HOLDS_NOTHING)
            return false;
    return true;
}

/* ---- Adding members ---- */

/* The extension's position among the field's, or -1. */
static int choice_of(const field_spec *spec, span extension)
{
    for (int i = 0; i < spec->extension_count; i++)
        if (text_matches(spec->extensions[i], extension))
            return i;
    return -1;
}

/* `from: json` takes a member that ends in .json.zst, unless a field asks for those very bytes. */
static void see_through_zstd(const field_set *fields, member_name *name)
{
    span bare = name_without_compression(name->extension);
    if (bare.size == name->extension.size || name->compressed)
        return;
    for (int i = 0; i < fields->count; i++)
        if (choice_of(&fields->specs[i], name->extension) >= 0)
            return;
    name->extension = bare;
    name->compressed = true;
}

/* The record that a member joins, or -1. */
static int64_t record_for(const member_grouper *g, const record_block *b, const member_name *name)
{
    int64_t key = text_set_find(&g->keys, name->key);
    if (key < 0)
        return -1;
    int64_t index = *text_set_value(&g->keys, key);
    const column_value *values = block_values(b, index);
    for (int i = 0; i < b->field_count; i++)
        if (values[i].holds != HOLDS_NOTHING &&
            values[i].extension == choice_of(&g->fields->specs[i], name->extension))
            return -1;
    return index;
}

static bool takes_no_more_records(member_grouper *g, const record_block *b)
{
    while (g->settled < b->count &&
           (b->count - g->settled > MEMBER_WINDOW || is_complete(b, g->settled)))
        g->settled++;
    return g->settled == b->count ? block_is_full(b)
                                  : block_is_over(b, MAX_EXTRA_RECORDS, MAX_EXTRA_BYTES);
}

static bool add_record(member_grouper *g, record_block *b, span key)
{
    column_value key_value = {HOLDS_FILE, .size = (int64_t)key.size,
                              .offset = (int64_t)b->data.size};
    int64_t number = text_set_add(&g->keys, key);
    if (number < 0 || !buffer_reserve(&g->strays, g->strays.size + sizeof(extent)) ||
        !block_add(b, g->in->name, 0, key))
        return false;
    *text_set_value(&g->keys, number) = b->count - 1;
    for (int i = 0; i < b->field_count; i++)
        if (g->fields->specs[i].extension_count == 0)
            block_values(b, b->count - 1)[i] = key_value;
    return buffer_append(&g->strays, &(extent){0}, sizeof(extent));
}

/* An extension with a dot in it says the most about why a member is missing. */
static bool note_stray(record_block *b, extent *stray, span extension)
{
    if (stray->size > 0 && (!text_has(extension, '.') || text_has(text_at(b, *stray), '.')))
        return true;
    if (!buffer_append(&b->data, extension.data, extension.size))
        return false;
    *stray = (extent){(int64_t)(b->data.size - extension.size), (int64_t)extension.size};
    return true;
}

/* A stream's member that the disk cache holds need not fill the memory too. One that is cut short
 * must fail now, as it would in any other stream. */
static bool can_stay_in_shard(const member_grouper *g)
{
    const byte_stream *bytes = &g->archive.bytes;
    const tar_member *member = &g->archive.member;
    return member->size >= LEAST_LEFT_BYTES && !g->in->opening && bytes->file &&
           !bytes->compressed && store_of(bytes->file->path)->is_remote &&
           member->offset + member->size <= bytes->file->size && remote_keeps_fetches();
}

static stoker_status read_value(member_grouper *g, record_block *b, bool compressed,
                                column_value *out, stoker_error *err)
{
    const tar_member *member = &g->archive.member;
    int64_t size = member->type == TAR_FILE ? member->size : SPECIAL;
    *out = (column_value){HOLDS_FILE_IN_SHARD, 0, compressed, size, .offset = member->offset};
    if (g->in->builder || size == SPECIAL || size > MAX_VALUE_BYTES)
        return STOKER_OK;
    if (can_stay_in_shard(g)) {
        b->left_bytes += size;
        return STOKER_OK;
    }
    out->holds = HOLDS_FILE;
    out->offset = (int64_t)b->data.size;
    void *room = buffer_extend(&b->data, (size_t)size);
    return room ? tar_read_member(&g->archive, room, err) : FAIL_MEMORY(err);
}

static bool is_preferred(const column_value *present, int extension)
{
    return extension >= 0 && (present->holds == HOLDS_NOTHING || extension < present->extension);
}

/* `file` is what read_value gave for other fields, if anything. */
static stoker_status read_for_cells(member_grouper *g, const record_block *b, column_value file,
                                    bool compressed, stoker_error *err)
{
    const tar_member *member = &g->archive.member;
    bool is_sound = member->type == TAR_FILE && member->size <= MAX_CELL_MEMBER_BYTES;
    size_t size = is_sound ? (size_t)member->size : 0;
    g->cells.stored.size = 0;
    void *room = buffer_extend(&g->cells.stored, size);
    if (!room)
        return FAIL_MEMORY(err);
    if (size > 0 && file.holds == HOLDS_FILE)
        memcpy(room, b->data.data + file.offset, size);
    else if (size > 0)
        TRY(g->is_link ? object_read(&g->archive.bytes.object, member->offset, room, size, err)
                       : tar_read_member(&g->archive, room, err));
    TRY(cell_member_begin(&g->cells, compressed && is_sound, err));
    if (!is_sound)
        snprintf(g->cells.problem, sizeof g->cells.problem,
                 "a link, or larger than the limit of %s",
                 format_bytes(MAX_CELL_MEMBER_BYTES).text);
    return STOKER_OK;
}

/* Tries each key that the field names in this member. */
static stoker_status put_cell(member_grouper *g, record_block *b, int64_t index, int field,
                              const member_name *name, stoker_error *err)
{
    const field_spec *spec = &g->fields->specs[field];
    const field_input *input = field_input_at(g->fields, spec->first_input);
    column_value *present = &block_values(b, index)[field], found;
    for (int i = 0; i < spec->extension_count && is_preferred(present, i); i++) {
        if (!text_matches(spec->extensions[i], name->extension) || !tar_gives_cell(spec, i))
            continue;
        TRY(cell_member_take(&g->cells, input, i, &found, err));
        if (g->cells.problem[0]) {
            stoker_error why;
            stoker_fail(&why, STOKER_ERROR_DATA, "%s: %s", g->archive.member.name,
                        g->cells.problem);
            found = value_of_bytes(HOLDS_TEXT, text_of(""));
            if (!block_set_problem(b, index, why.message))
                return FAIL_MEMORY(err);
        }
        found.extension = (uint8_t)i;
        found.size = found.holds == HOLDS_NOTHING ? KEY_ABSENT : found.size;
        if ((found.holds != HOLDS_NOTHING || present->holds == HOLDS_NOTHING) &&
            !block_put(b, index, field, found))
            return FAIL_MEMORY(err);
    }
    return STOKER_OK;
}

/* `index` is -1 for a member that starts a record. */
static stoker_status add_member(member_grouper *g, record_block *b, const member_name *name,
                                int64_t index, stoker_error *err)
{
    int choices[MAX_FIELDS], count = b->field_count;
    const field_spec *specs = g->fields->specs;
    bool as_file = false, as_cell = false;
    for (int i = 0; i < count; i++)
        if ((choices[i] = choice_of(&specs[i], name->extension)) >= 0)
            *(tar_gives_cell(&specs[i], choices[i]) ? &as_cell : &as_file) = true;
    column_value v = {0};
    if (as_file)
        TRY(read_value(g, b, name->compressed, &v, err));
    if (as_cell)
        TRY(read_for_cells(g, b, v, name->compressed, err));
    if (index < 0 && !add_record(g, b, name->key))
        return FAIL_MEMORY(err);
    index = index < 0 ? b->count - 1 : index;
    column_value *values = block_values(b, index);
    for (int i = 0; i < count; i++) {
        v.extension = (uint8_t)choices[i];
        if (choices[i] >= 0 && tar_gives_cell(&specs[i], choices[i]))
            TRY(put_cell(g, b, index, i, name, err));
        else if (is_preferred(&values[i], choices[i]))
            values[i] = v;
    }
    return as_file || as_cell || note_stray(b, stray_of(g, b, index), name->extension)
               ? STOKER_OK
               : FAIL_MEMORY(err);
}

/* Gives a hard link the data of the member that it stands for, and remembers any other's. */
static bool resolve_link(member_grouper *g, tar_member *member)
{
    int64_t found =
        member->type == TAR_HARD_LINK ? text_set_find(&g->members, text_of(member->link)) : -1;
    g->is_link = found >= 0;
    if (g->is_link) {
        const extent *data = (extent *)g->targets.data + *text_set_value(&g->members, found);
        member->type = TAR_FILE;
        member->offset = data->offset;
        member->size = data->size;
    }
    if (member->type != TAR_FILE)
        return true;
    int64_t number = text_set_add(&g->members, text_of(member->name));
    if (number < 0)
        return false;
    *text_set_value(&g->members, number) = (int64_t)(g->targets.size / sizeof(extent));
    return buffer_append(&g->targets, &(extent){member->offset, member->size}, sizeof(extent));
}

static stoker_status next_member(member_grouper *g, stoker_error *err)
{
    g->archive.bytes.cancel_fd = g->in->cancel_fd;
    stoker_status status = tar_next(&g->archive, err);
    if (!g->in->builder)
        return status;
    TRY(format_report(g->in, g->archive.bytes.consumed, err));
    if (status >= 0 && g->archive.bytes.compressed)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "a compressed shard cannot be indexed; set `stream: true`, or unpack it");
    TRY(status);
    return resolve_link(g, &g->archive.member) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status take_member(member_grouper *g, record_block *b, stoker_error *err)
{
    if (!g->member_waits)
        TRY(next_member(g, err));
    member_name name;
    if (!tar_split_name(g->in->files->options, g->archive.member.name, &name))
        return STOKER_OK;
    see_through_zstd(g->fields, &name);
    int64_t index = record_for(g, b, &name);
    g->member_waits = index < 0 && !g->in->builder && takes_no_more_records(g, b);
    if (!g->member_waits)
        return add_member(g, b, &name, index, err);
    block_end(b, g->archive.member.start);
    return STOKER_OK;
}

/* ---- Reading ---- */

static stoker_status read_tar(void *reader, record_block *b, stoker_error *err)
{
    member_grouper *g = reader;
    if (g->strays.size == 0)
        g->settled = b->count;
    stoker_status status = take_member(g, b, err);
    if (status == STOKER_OK && !b->ended)
        return STOKER_OK;
    /* The shard's own error explains the records that it cut short. */
    int64_t kept = b->count;
    while (status < 0 && kept > g->settled && !is_complete(b, kept - 1))
        kept--;
    for (int64_t i = first_open(g, b); i < kept; i++)
        if (!grouper_close_record(g, b, i))
            return FAIL_MEMORY(err);
    b->count = kept;
    g->strays.size = 0;
    text_set_clear(&g->keys);
    return status;
}

static stoker_status open_tar(void *reader, format_input *in, int64_t offset, stoker_error *err)
{
    member_grouper *g = reader;
    g->in = in;
    g->fields = &in->files->fields;
    g->archive.next_header = offset;
    return shard_open(&in->files->shards, in->shard, &g->archive.bytes, err);
}

static void close_tar(void *reader)
{
    member_grouper *g = reader;
    tar_reader_free(&g->archive);
    text_set_free(&g->keys);
    buffer_free(&g->strays);
    text_set_free(&g->members);
    buffer_free(&g->targets);
    cell_member_free(&g->cells);
}

const record_format tar_format = {.reader_size = sizeof(member_grouper),
                                  .open = open_tar,
                                  .read = read_tar,
                                  .close = close_tar,
                                  .offset_unit = TAR_BLOCK};
