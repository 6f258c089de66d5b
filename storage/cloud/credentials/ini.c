#include "storage/cloud/credentials/ini.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text/text.h"
#include "storage/cloud/environment.h"

typedef struct parser {
    json_t *sections, *section;
    char parent[128]; /* the last key, if it had no value */
    size_t parent_indent;
} parser;

/* How many bytes come before the first that is one of `these`. */
static size_t count_until(span text, const char *these)
{
    size_t i = 0;
    while (i < text.size && !text_has(text_of(these), text.data[i]))
        i++;
    return i;
}

static span without_quotes(span text)
{
    bool is_quoted = text.size >= 2 && text_has(text_of("\"'"), text.data[0]) &&
                     text.data[text.size - 1] == text.data[0];
    return is_quoted ? (span){text.data + 1, text.size - 2} : text;
}

static span without_comment(span text)
{
    for (size_t i = 1; i < text.size; i++)
        if (text_has(text_of("#;"), text.data[i]) && text_has(text_of(" \t"), text.data[i - 1]))
            return (span){text.data, i};
    return text;
}

static stoker_status begin_section(parser *p, span line, stoker_error *err)
{
    size_t end = count_until(line, "]");
    if (end == line.size)
        return FAIL(err, STOKER_ERROR_CONFIG, "the section's name has no closing ]");
    span words = text_trimmed((span){line.data + 1, end - 1});
    span kind = {words.data, count_until(words, " \t")};
    span rest = without_quotes(text_trimmed(text_from(words, kind.size)));
    char name[640];
    snprintf(name, sizeof name, "%.*s%s%.*s", SHOWN(kind), rest.size ? " " : "", SHOWN(rest));
    p->parent[0] = '\0';
    if (!json_object_get(p->sections, name))
        json_object_set_new_nocheck(p->sections, name, json_object());
    return (p->section = json_object_get(p->sections, name)) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status add_setting(parser *p, span line, size_t indent, stoker_error *err)
{
    size_t divider = count_until(line, "=:");
    span written = text_trimmed((span){line.data, divider});
    if (divider == line.size || written.size == 0 || text_has(written, ' '))
        return FAIL(err, STOKER_ERROR_CONFIG, "expected NAME = VALUE, or a [section]");
    if (!p->section)
        return FAIL(err, STOKER_ERROR_CONFIG, "a line such as [default] must come first");

    char key[sizeof p->parent];
    bool is_nested = p->parent[0] && indent > p->parent_indent;
    snprintf(key, sizeof key, "%s%s%.*s", is_nested ? p->parent : "", is_nested ? "." : "",
             SHOWN(written));
    for (char *c = key; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);

    /* A command's quotes and semicolons are the shell's. */
    span value = text_from(line, divider + 1);
    value = strcmp(key, "credential_process") == 0
                ? text_trimmed(value)
                : without_quotes(text_trimmed(without_comment(value)));
    if (!is_nested) {
        snprintf(p->parent, sizeof p->parent, "%s", value.size ? "" : key);
        p->parent_indent = indent;
    }
    json_t *text = json_stringn_nocheck((const char *)value.data, value.size);
    return json_object_set_new_nocheck(p->section, key, text) == 0 ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status ini_parse(span text, json_t *sections, stoker_error *err)
{
    parser p = {sections};
    for (int number = 1; text.size > 0; number++) {
        span whole = {text.data, count_until(text, "\r\n")};
        span line = text_trimmed(text_without_mark(whole));
        span_skip(&text, whole.size);
        span_skip(&text, text_starts_with(text, "\r\n") ? 2 : 1);
        if (line.size == 0 || line.data[0] == '#' || line.data[0] == ';')
            continue;
        stoker_status status = line.data[0] == '['
                                   ? begin_section(&p, line, err)
                                   : add_setting(&p, line, (size_t)(line.data - whole.data), err);
        if (status != STOKER_OK) {
            error_prefix(err, "line %d", number);
            return status;
        }
    }
    return STOKER_OK;
}

stoker_status ini_read(const char *path, json_t **sections, stoker_error *err)
{
    if (!(*sections = json_object()))
        return FAIL_MEMORY(err);
    buffer text = {0};
    stoker_status status = settings_file_read(path, &text, err);
    if (status == STOKER_OK)
        status = error_name(ini_parse((span){text.data, text.size}, *sections, err), path, err);
    buffer_free(&text);
    return status == STOKER_END ? STOKER_OK : status;
}
