#include "datasets/detection/coco/json_stream.h"

#include <stdarg.h>
#include <stdio.h>

#include "datasets/json_text.h"

enum { SPACE = 1, MARK = 2, NESTS = 4, ENDS_TEXT = 8 };

static const uint8_t roles[256] = {
    [' '] = SPACE,        ['\t'] = SPACE,       ['\r'] = SPACE,
    [','] = MARK,         [':'] = MARK,         ['\n'] = SPACE | NESTS | ENDS_TEXT,
    ['['] = MARK | NESTS, [']'] = MARK | NESTS, ['\\'] = ENDS_TEXT,
    ['{'] = MARK | NESTS, ['}'] = MARK | NESTS, ['"'] = MARK | NESTS | ENDS_TEXT,
};

/* ---- Failing ---- */

static bool has_failed(const json_stream *s)
{
    return s->failure.status != STOKER_OK;
}

static int64_t offset_of(const json_stream *s)
{
    return s->end_offset - (s->end - s->at);
}

void json_fail_as(json_stream *s, const stoker_error *cause)
{
    if (!has_failed(s))
        s->failure = *cause;
    s->at = s->end;
}

void json_fail(json_stream *s, const char *format, ...)
{
    stoker_error why;
    char cause[sizeof why.message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    stoker_fail(&why, STOKER_ERROR_DATA, "%s:%" PRId64 ":%" PRId64 ": %s", s->file.file->path,
                s->line, offset_of(s) - s->line_offset + 1, cause);
    json_fail_as(s, &why);
}

bool json_needs(json_stream *s, bool ok)
{
    stoker_error why;
    if (!ok && FAIL_MEMORY(&why))
        json_fail_as(s, &why);
    return ok;
}

static void fail_expecting(json_stream *s, const char *what)
{
    if (json_peek(s) < 0)
        json_fail(s, "the file ends before its JSON does; it may be cut short");
    else
        json_fail(s, "this is not JSON: expected %s", what);
}

stoker_status json_stream_status(const json_stream *s, stoker_error *err)
{
    return has_failed(s) ? error_copy(err, &s->failure) : STOKER_OK;
}

/* ---- Characters ---- */

static bool take_piece(json_stream *s)
{
    stoker_error why;
    span piece;
    stoker_status status =
        has_failed(s) ? STOKER_END : line_reader_take_all(&s->file, &piece, &why);
    if (status != STOKER_OK && status != STOKER_END)
        json_fail_as(s, &why);
    if (status != STOKER_OK)
        return false;
    if (s->end_offset == 0)
        piece = text_without_mark(piece);
    s->at = piece.data;
    s->end = piece.data + piece.size;
    s->end_offset += (int64_t)piece.size;
    return true;
}

static bool has_more(json_stream *s)
{
    while (s->at == s->end)
        if (!take_piece(s))
            return false;
    return true;
}

static void pass_character(json_stream *s)
{
    if (*s->at++ == '\n') {
        s->line++;
        s->line_offset = offset_of(s);
    }
}

int json_peek(json_stream *s)
{
    for (; has_more(s); pass_character(s))
        if (!(roles[*s->at] & SPACE))
            return *s->at;
    return -1;
}

static void keep(json_stream *s, const void *data, size_t size)
{
    if (s->token.size + size > MAX_LINE_BYTES)
        json_fail(s, "a value is longer than the limit of %s", format_bytes(MAX_LINE_BYTES).text);
    else
        json_needs(s, buffer_append(&s->token, data, size));
}

/* Goes to the next character that has one of these roles. False at the end. */
static bool pass_until(json_stream *s, int wanted, bool keeps)
{
    while (has_more(s)) {
        const uint8_t *start = s->at, *at = start, *end = s->end;
        while (at < end && !(roles[*at] & wanted))
            at++;
        s->at = at;
        if (keeps)
            keep(s, start, (size_t)(at - start));
        if (s->at < end)
            return true;
    }
    return false;
}

void json_stream_open(json_stream *s, const data_file *file)
{
    stoker_error why;
    s->line = 1;
    if (line_reader_open(&s->file, file, NULL, &why) != STOKER_OK)
        json_fail_as(s, &why);
}

void json_stream_free(json_stream *s)
{
    line_reader_free(&s->file);
    buffer_free(&s->token);
}

/* ---- Values ---- */

/* From its opening quote. Gives whether it has escapes, which stay as they are written. */
static bool pass_string(json_stream *s, bool keeps)
{
    bool has_escapes = false;
    for (s->at++; pass_until(s, ENDS_TEXT, keeps) && *s->at != '\n';) {
        if (*s->at++ == '"')
            return has_escapes;
        has_escapes = true;
        uint8_t escape[] = {'\\', has_more(s) ? *s->at++ : 0};
        if (keeps)
            keep(s, escape, sizeof escape);
    }
    if (has_more(s))
        json_fail(s, "this is not JSON: a string lacks its closing quote");
    fail_expecting(s, "a quote");
    return false;
}

/* The token is a string's opening quote and what follows it. */
static void resolve_escapes(json_stream *s)
{
    json_t *text;
    json_error_t why;
    keep(s, "\"", 1);
    if (has_failed(s))
        return;
    json_replace_lone_surrogates(s->token.data, s->token.size);
    if (!json_needs(
            s, json_text_parse((span){s->token.data, s->token.size}, JSON_DECODE_ANY, &text, &why)))
        return;
    s->token.size = 1;
    if (text)
        keep(s, json_string_value(text), json_string_length(text));
    else
        json_fail(s, "this is not JSON: %s", why.text);
    json_decref(text);
}

/* What is skipped is checked only for its brackets and quotes. */
static void pass_nested(json_stream *s)
{
    for (int64_t depth = 0; pass_until(s, NESTS, false);) {
        uint8_t c = *s->at;
        if (c == '"')
            pass_string(s, false);
        else
            pass_character(s);
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth == 0)
            return;
    }
    fail_expecting(s, "a bracket");
}

span json_read_text(json_stream *s)
{
    int first = json_peek(s);
    s->token.size = 0;
    keep(s, "\"", 1);
    if (first == '"' && !has_failed(s)) {
        if (pass_string(s, true))
            resolve_escapes(s);
    } else if (first == '[' || first == '{') {
        pass_nested(s);
    } else if (first < 0 || roles[first] & MARK) {
        fail_expecting(s, "a value");
    } else {
        pass_until(s, SPACE | MARK, true);
    }
    keep(s, "", 1);
    span text = has_failed(s) ? text_of("") : (span){s->token.data + 1, s->token.size - 2};
    return first == 'n' && KEY_IS(text, "null") ? text_of("") : text;
}

void json_skip(json_stream *s)
{
    if (json_peek(s) == '"')
        pass_string(s, false);
    else
        json_read_text(s);
}

/* Nearly all of a file is numbers such as 239.97. Their digits and a power of ten are both exact
 * as doubles, so one division rounds as strtod would. */
static bool read_short_decimal(json_stream *s, parsed_number *out)
{
    enum { EXACT_DIGITS = 15 };
    const uint8_t *at = s->at;
    if (s->end - at <= EXACT_DIGITS + 1)
        return false;
    int64_t digits = 0, scale = 1;
    for (; at < s->at + EXACT_DIGITS && *at >= '0' && *at <= '9'; at++)
        digits = 10 * digits + (*at - '0');
    if (at > s->at && *at == '.')
        for (at++; at <= s->at + EXACT_DIGITS && *at >= '0' && *at <= '9'; at++, scale *= 10)
            digits = 10 * digits + (*at - '0');
    if (at == s->at || !(roles[*at] & (SPACE | MARK)))
        return false;
    s->at = at;
    *out = number_of_real((double)digits / (double)scale);
    return true;
}

bool json_read_number(json_stream *s, parsed_number *out)
{
    return json_peek(s) >= 0 && read_short_decimal(s, out)
               ? true
               : number_read(json_read_text(s), NUMBER_PLAIN, out);
}

/* ---- Lists and objects ---- */

bool json_enter(json_stream *s, char bracket)
{
    if (json_peek(s) != bracket) {
        json_skip(s);
        return false;
    }
    s->at++;
    return s->is_at_first = true;
}

static bool move_on(json_stream *s, char closing)
{
    int next = json_peek(s);
    bool was_at_first = s->is_at_first;
    s->is_at_first = false;
    if (next == closing || (next == ',' && !was_at_first)) {
        s->at++;
        return next == ',';
    }
    if (!was_at_first || next < 0)
        fail_expecting(s, closing == ']' ? "a comma or ]" : "a comma or }");
    return !has_failed(s);
}

bool json_next_item(json_stream *s)
{
    return move_on(s, ']');
}

bool json_next_key(json_stream *s, span *key)
{
    if (!move_on(s, '}'))
        return false;
    if (json_peek(s) != '"')
        fail_expecting(s, "a key in double quotes");
    *key = json_read_text(s);
    if (json_peek(s) == ':')
        s->at++;
    else
        fail_expecting(s, "a colon");
    return !has_failed(s);
}
