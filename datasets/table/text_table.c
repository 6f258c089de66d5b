#include "datasets/table/text_table.h"

stoker_status table_rewind(table_input *in, stoker_error *err)
{
    stoker_status status = line_reader_open(&in->lines, in->file, in->options->encoding, err);
    while (status == STOKER_OK && in->lines.number < in->options->skip_rows)
        status = line_reader_next(&in->lines, err);
    return status == STOKER_END ? STOKER_OK : status;
}

const char *column_name(const field_spec *spec)
{
    return spec->from ? spec->from->text : spec->config->key;
}

static span past_gaps(span name)
{
    while (name.size > 0 && text_has(text_of(" _-"), name.data[0]))
        name = text_from(name, 1);
    return name;
}

bool names_are_alike(span a, span b)
{
    name_room rooms[2];
    a = past_gaps(name_in_form(text_trimmed(a), FORM_COMPOSED, &rooms[0]));
    b = past_gaps(name_in_form(text_trimmed(b), FORM_COMPOSED, &rooms[1]));
    while (a.size > 0 && b.size > 0 && text_matches((span){a.data, 1}, (span){b.data, 1})) {
        a = past_gaps(text_from(a, 1));
        b = past_gaps(text_from(b, 1));
    }
    return a.size == 0 && b.size == 0;
}
