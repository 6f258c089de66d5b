#include "datasets/tar/tar_cells.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text/unicode.h"
#include "datasets/records/row.h"
#include "datasets/tar/tar_fields.h"

static stoker_status unpack(cell_member *m, stoker_error *err)
{
    stoker_error why;
    if (!m->decompressor)
        TRY(decompressor_new(&m->decompressor, GZIP_OR_ZSTD, err));
    decompressor_start(m->decompressor, m->text, NULL, NULL);
    m->unpacked.size = 0;
    if (decompress_to_end(m->decompressor, MAX_CELL_MEMBER_BYTES, &m->unpacked, &why) !=
        STOKER_OK) {
        if (error_is_shortage(&why))
            return error_copy(err, &why);
        snprintf(m->problem, sizeof m->problem, "%s", why.message);
    }
    m->text = (span){m->unpacked.data, m->unpacked.size};
    return STOKER_OK;
}

stoker_status cell_member_begin(cell_member *m, bool compressed, stoker_error *err)
{
    json_decref(m->root);
    m->root = NULL;
    m->problem[0] = '\0';
    m->text = (span){m->stored.data, m->stored.size};
    if (compressed)
        TRY(unpack(m, err));
    if (!m->problem[0] && !text_is_utf8(m->text))
        snprintf(m->problem, sizeof m->problem, "the text is not UTF-8");
    m->text = text_trimmed(text_without_mark(m->text));
    return STOKER_OK;
}

static bool parse(cell_member *m)
{
    json_error_t why;
    if (m->root || m->problem[0])
        return true;
    if (!json_cells_parse(m->text, &m->repaired, &m->root, &why))
        return false;
    if (!m->root)
        snprintf(m->problem, sizeof m->problem, "it is not a JSON object or list (%s)", why.text);
    return true;
}

/* False when memory runs out. */
static bool take_key(cell_member *m, const field_input *input, span key, column_value *cell)
{
    m->cell.size = 0;
    if (!parse(m) || !buffer_printf(&m->cell, "%.*s", (int)key.size, (const char *)key.data) ||
        !json_cells_gather(m->root, (const char *)m->cell.data, input->spec))
        return false;
    const json_t *item = m->root ? json_cells_find(m->root, (const char *)m->cell.data) : NULL;
    if (json_cell_is_nothing(input, item))
        return true;
    m->cell.size = 0;
    if (!json_cell_append(&m->cell, item))
        return false;
    *cell = cell_for_field(input, value_of_bytes(HOLDS_TEXT, (span){m->cell.data, m->cell.size}),
                           NUMBER_PLAIN);
    return true;
}

stoker_status cell_member_take(cell_member *m, const field_input *input, int extension,
                               column_value *cell, stoker_error *err)
{
    span key = tar_key_in(input->spec, extension);
    *cell = (column_value){HOLDS_NOTHING};
    if (key.size > 0)
        return take_key(m, input, key, cell) ? STOKER_OK : FAIL_MEMORY(err);
    if (!m->problem[0])
        *cell = value_of_bytes(HOLDS_TEXT, m->text);
    return STOKER_OK;
}

void cell_member_free(cell_member *m)
{
    json_decref(m->root);
    buffer *all[] = {&m->stored, &m->unpacked, &m->repaired, &m->cell};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_free(all[i]);
    decompressor_free(m->decompressor);
}
