#include "datasets/tar/tar_fields.h"

#include "base/error.h"
#include "base/sample.h"
#include "datasets/records/file_names.h"
#include "datasets/records/fields/json_escapes.h"
#include "storage/sample_file.h"

#define KEY_FIELD "__key__"
#define GZIP_SUFFIX ".gz"
#define MAX_UNPACKED_BYTES (256 * MIB)

static field_use use_of(span extension)
{
    span last = after_last(extension, '.');
    if (is_image_extension(last))
        return AS_IMAGE;
    if (is_audio_extension(last))
        return AS_AUDIO;
    if (text_is_among(last, "cls cls2 class id index inx count"))
        return AS_INT;
    if (text_is_among(last, "txt text transcript caption json jsn"))
        return AS_TEXT;
    return text_is_among(last, "npy") ? AS_ARRAY : AS_BYTES;
}

static bool drop_gzip_suffix(span *name)
{
    bool gzipped = text_ends_with(*name, GZIP_SUFFIX);
    name->size -= gzipped ? strlen(GZIP_SUFFIX) : 0;
    return gzipped;
}

static stoker_status read_extensions(const value *from, extension_list *list, stoker_error *err)
{
    for (const char *at = from->text; *at;) {
        size_t size = strcspn(at, ";, ");
        span extension = text_from((span){(const uint8_t *)at, size}, *at == '.');
        at += size + (at[size] != '\0');
        drop_gzip_suffix(&extension);
        if (extension.size > 0 && list->count == MAX_EXTENSIONS)
            return FAIL_AT(from, err, "more than the limit of %d extensions", MAX_EXTENSIONS);
        if (extension.size > 0)
            list->items[list->count++] = extension;
    }
    return list->count ? STOKER_OK : FAIL_AT(from, err, "expected an extension, such as jpg");
}

static stoker_status settle_field(field_spec *spec, extension_list *list, stoker_error *err)
{
    if (!spec->from)
        return FAIL_AT(spec->config, err, "expected an extension, such as jpg or {from: jpg}");
    if (field_has_classes(spec))
        return FAIL_AT(spec->config, err, "`as: %s` is for tables; use `as: int` or `as: text`",
                       value_get(spec->config, "as")->text);
    if (strcmp(spec->from->text, KEY_FIELD) == 0) {
        spec->as = spec->as == AS_UNSET ? AS_TEXT : spec->as;
        return STOKER_OK;
    }
    TRY(read_extensions(spec->from, list, err));
    if (spec->as != AS_UNSET)
        return STOKER_OK;
    spec->as = use_of(list->items[0]);
    for (int i = 1; i < list->count; i++)
        if ((int)use_of(list->items[i]) != spec->as)
            return FAIL_AT(spec->config, err,
                           "these extensions are of different kinds; say which is meant, as in "
                           "{from: \"%s\", as: bytes}",
                           spec->from->text);
    return STOKER_OK;
}

stoker_status tar_fields_read(const value *map, tar_fields *fields, stoker_error *err)
{
    TRY(field_set_read(map, &fields->set, err));
    for (int i = 0; i < fields->set.count; i++)
        TRY(settle_field(&fields->set.specs[i], &fields->extensions[i], err));
    return STOKER_OK;
}

static bool lies_in_litter(const char *name)
{
    for (;;) {
        size_t size = strcspn(name, "/");
        if (is_litter((span){(const uint8_t *)name, size}))
            return true;
        if (!name[size])
            return false;
        name += size + 1;
    }
}

bool tar_split_name(const tar_fields *fields, const char *name, member_name *out)
{
    span whole = text_of(name), last = after_last(whole, '/'), bare = last;
    if (is_hidden(last) || !text_has(last, '.') || lies_in_litter(name))
        return false;
    out->gzipped = drop_gzip_suffix(&bare) && text_has(bare, '.');
    if (out->gzipped)
        last = bare;
    const uint8_t *first_dot = memchr(last.data, '.', last.size);
    out->extension = fields->key_ends_at_last_dot
                         ? after_last(last, '.')
                         : text_from(last, (size_t)(first_dot - last.data) + 1);
    out->key = (span){whole.data, (size_t)(out->extension.data - whole.data) - 1};
    /* WebDataset keeps names such as __meta__.json for what is no sample. */
    return !(text_starts_with(out->key, "__") && text_ends_with(out->key, "__"));
}

int tar_field_choice(const tar_fields *fields, int field, span extension)
{
    const extension_list *list = &fields->extensions[field];
    for (int i = 0; i < list->count; i++)
        if (text_matches(list->items[i], extension))
            return i;
    return -1;
}

static stoker_status fail_missing(const tar_fields *fields, int field, const tar_sample *from,
                                  stoker_error *err)
{
    const field_spec *spec = &fields->set.specs[field];
    stoker_fail(err, STOKER_ERROR_DATA, "%s: sample '%.*s' has no member '%.*s.%s' for field '%s'",
                from->shard, SHOWN(from->key), SHOWN(from->key), spec->from->text,
                spec->config->key);
    if (from->stray.size > 0)
        error_append(err, "; it has '%.*s.%.*s'", SHOWN(from->key), SHOWN(from->stray));
    if (text_has(from->stray, '.'))
        error_append(err, ", whose key is cut short at the first dot in its name; if the keys have "
                          "dots, set `key_ends: last_dot`");
    else if (from->streamed)
        error_append(err, "; in a stream the members of a sample must lie close together, as "
                          "`tar --sort=name` puts them");
    return STOKER_ERROR_DATA;
}

static void name_member(const tar_fields *fields, int field, const tar_sample *from,
                        stoker_error *err)
{
    const extension_list *list = &fields->extensions[field];
    const tar_slot *slot = &from->slots[field];
    if (list->count == 0)
        error_prefix(err, "%s: %.*s", from->shard, SHOWN(from->key));
    else
        error_prefix(err, "%s: %.*s.%.*s%s", from->shard, SHOWN(from->key),
                     SHOWN(list->items[slot->choice]),
                     slot->state == SLOT_GZIPPED ? GZIP_SUFFIX : "");
}

stoker_status tar_sample_check(const tar_fields *fields, const tar_sample *from, stoker_error *err)
{
    for (int i = 0; i < fields->set.count; i++) {
        slot_state state = from->slots[i].state;
        if (fields->extensions[i].count == 0 || state == SLOT_PLAIN || state == SLOT_GZIPPED)
            continue;
        if (state == SLOT_EMPTY)
            return fail_missing(fields, i, from, err);
        if (state == SLOT_TOO_LARGE)
            stoker_fail(err, STOKER_ERROR_DATA, "larger than the limit of %s",
                        format_bytes(MAX_VALUE_BYTES).text);
        else
            stoker_fail(err, STOKER_ERROR_DATA,
                        "a link or a sparse file; make the archive with `tar --dereference "
                        "--hard-dereference`, and without --sparse");
        name_member(fields, i, from, err);
        return STOKER_ERROR_DATA;
    }
    return STOKER_OK;
}

/* The content lasts until the reader's next use. */
static stoker_status fetch(member_reader *reader, const tar_slot *slot, span *content,
                           stoker_error *err)
{
    if (!buffer_reserve(&reader->stored, (size_t)slot->size))
        return FAIL_MEMORY(err);
    *content = (span){reader->stored.data, (size_t)slot->size};
    TRY(reader->read_at(reader->user, slot->offset, reader->stored.data, content->size, err));
    if (slot->state != SLOT_GZIPPED)
        return STOKER_OK;
    if (!reader->gzip)
        TRY(gzip_reader_new(&reader->gzip, err));
    gzip_reader_start(reader->gzip, *content, NULL, NULL);
    reader->unpacked.size = 0;
    TRY(gzip_read_to_end(reader->gzip, MAX_UNPACKED_BYTES, &reader->unpacked, err));
    *content = (span){reader->unpacked.data, reader->unpacked.size};
    return STOKER_OK;
}

static stoker_status fill_field(const tar_fields *fields, int field, const tar_sample *from,
                                member_reader *reader, stoker_sample *sample, stoker_error *err)
{
    const tar_slot *slot = &from->slots[field];
    span content = from->key;
    sample_file member = {from->path, .fd = from->fd, .size = slot->size};
    if (from->path && sample_is_cached(sample, field, &member, slot->offset))
        return STOKER_OK;
    if (slot->state == SLOT_PLAIN && field_takes_bytes(&fields->set.specs[field])) {
        void *room = stoker_sample_reserve(sample, field, slot->size);
        return room ? reader->read_at(reader->user, slot->offset, room, (size_t)slot->size, err)
                    : FAIL_MEMORY(err);
    }
    if (fields->extensions[field].count > 0)
        TRY(fetch(reader, slot, &content, err));
    return field_put_file(&fields->set, field, content, sample, err);
}

/* Makes text of the member's bytes that the field holds. */
static stoker_status finish_text(span extension, stoker_sample *sample, int field,
                                 stoker_error *err)
{
    cell *c = &sample->cells[field];
    span stored = {c->data, c->bytes}, text = text_without_mark(stored);
    if (text_starts_with(stored, "\xff\xfe") || text_starts_with(stored, "\xfe\xff"))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the text is UTF-16; convert it to UTF-8, or read it `as: bytes`");
    if (text.size < stored.size) {
        memmove(c->data, text.data, text.size);
        TRY(cell_reserve(c, &(int64_t){(int64_t)text.size}, err));
    }
    if (text_is_among(after_last(extension, '.'), "json jsn"))
        json_replace_lone_surrogates(c->data, c->bytes);
    return STOKER_OK;
}

stoker_status tar_sample_fill(const tar_fields *fields, const tar_sample *from,
                              member_reader *reader, stoker_sample *sample, stoker_error *err)
{
    TRY(tar_sample_check(fields, from, err));
    for (int i = 0; i < fields->set.count; i++) {
        stoker_status status = fill_field(fields, i, from, reader, sample, err);
        const extension_list *list = &fields->extensions[i];
        if (status == STOKER_OK && fields->set.specs[i].as == AS_TEXT && list->count > 0)
            status = finish_text(list->items[from->slots[i].choice], sample, i, err);
        if (status != STOKER_OK) {
            name_member(fields, i, from, err);
            return status;
        }
    }
    return STOKER_OK;
}

stoker_status tar_sample_probe(tar_fields *fields, const tar_sample *from, member_reader *reader,
                               stoker_error *err)
{
    for (int i = 0; i < fields->set.count; i++) {
        const tar_slot *slot = &from->slots[i];
        if (!field_needs_probe(&fields->set.specs[i]) ||
            (slot->state != SLOT_PLAIN && slot->state != SLOT_GZIPPED))
            continue;
        span content = {0};
        stoker_error why;
        stoker_status status = fetch(reader, slot, &content, &why);
        if (status == STOKER_OK)
            status = field_probe_file(&fields->set.specs[i], content, &why);
        if (status != STOKER_OK && error_is_shortage(&why))
            return error_copy(err, &why);
        if (status != STOKER_OK) {
            name_member(fields, i, from, &why);
            field_set_note_failure(&fields->set, &why);
        }
    }
    return STOKER_OK;
}

void member_reader_free(member_reader *reader)
{
    buffer_free(&reader->stored);
    buffer_free(&reader->unpacked);
    gzip_reader_free(reader->gzip);
    reader->gzip = NULL;
}
