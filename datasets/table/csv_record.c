#include "datasets/table/csv_record.h"

void csv_clear(csv_record *record)
{
    record->text.size = record->ends.size = 0;
    record->in_quotes = record->has_quotes = record->stray_quote = false;
}

/* The text has room for the whole line. */
static void put(csv_record *record, span text)
{
    if (text.size > 0)
        memcpy(record->text.data + record->text.size, text.data, text.size);
    record->text.size += text.size;
}

static span up_to(span text, char mark)
{
    const uint8_t *end = mark && text.size > 0 ? memchr(text.data, mark, text.size) : NULL;
    return (span){text.data, end ? (size_t)(end - text.data) : text.size};
}

static void begin_cell(csv_record *record, csv_dialect dialect, span *rest)
{
    while (dialect.padded && rest->size > 0 && rest->data[0] == ' ')
        *rest = text_from(*rest, 1);
    record->in_quotes = dialect.quotes && rest->size > 0 && rest->data[0] == '"';
    record->has_quotes |= record->in_quotes;
    *rest = text_from(*rest, record->in_quotes);
}

static void take_quoted(csv_record *record, span *rest)
{
    while (record->in_quotes && rest->size > 0) {
        span part = up_to(*rest, '"');
        span after = text_from(*rest, part.size);
        bool doubled = after.size > 1 && after.data[1] == '"';
        put(record, (span){part.data, part.size + doubled});
        record->in_quotes = doubled || after.size == 0;
        *rest = text_from(after, (after.size > 0) + doubled);
    }
}

bool csv_feed(csv_record *record, csv_dialect dialect, span line, span ending)
{
    if (!buffer_reserve(&record->text, record->text.size + line.size + ending.size))
        return false;
    for (span rest = line;;) {
        if (!record->in_quotes)
            begin_cell(record, dialect, &rest);
        bool quoted = record->in_quotes;
        take_quoted(record, &rest);
        if (record->in_quotes) {
            put(record, ending);
            return true;
        }
        span bare = up_to(rest, dialect.separator);
        if (quoted)
            record->stray_quote |= text_trimmed(bare).size > 0;
        else
            put(record, dialect.padded ? text_trimmed(bare) : bare);
        if (!buffer_append(&record->ends, &record->text.size, sizeof(size_t)))
            return false;
        if (bare.size == rest.size)
            return true;
        rest = text_from(rest, bare.size + 1);
    }
}

void csv_free(csv_record *record)
{
    buffer_free(&record->text);
    buffer_free(&record->ends);
}

size_t csv_count(const csv_record *record)
{
    return record->ends.size / sizeof(size_t);
}

size_t csv_filled_count(const csv_record *record)
{
    size_t count = csv_count(record);
    while (count > 0 && text_trimmed(csv_cell(record, count - 1)).size == 0)
        count--;
    return count;
}

span csv_cell(const csv_record *record, size_t column)
{
    const size_t *ends = (const size_t *)record->ends.data;
    size_t start = column > 0 ? ends[column - 1] : 0;
    return (span){record->text.data + start, ends[column] - start};
}
