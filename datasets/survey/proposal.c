#include "datasets/survey/proposal.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text/printable.h"
#include "base/text/unicode.h"

static bool needs_no_quotes(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!(text.data[i] < 0x80 && isalnum(text.data[i])) &&
            !text_has(text_of("_./-"), text.data[i]))
            return false;
    return text.size > 0 && (isalpha(text.data[0]) || text_has(text_of("_/"), text.data[0])) &&
           !text_is_among(text, "null true false yes no on off");
}

/* A string of JSON is one of YAML too. Letters of any script stay readable, unless the text holds
 * something that a terminal would obey. */
static bool append_quoted(buffer *out, span text)
{
    char shown[8192];
    json_t *string = json_stringn((const char *)text.data, text.size);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    printable_copy(shown, sizeof shown, quoted ? quoted : "");
    if (quoted && strcmp(shown, quoted) != 0) {
        free(quoted);
        quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    }
    bool ok = quoted != NULL;
    for (const char *c = quoted; ok && *c; c++)
        ok = *c == '\x7f' ? buffer_printf(out, "\\x7f") : buffer_append(out, c, 1);
    free(quoted);
    json_decref(string);
    return ok;
}

static stoker_status append_scalar(buffer *out, span text, stoker_error *err)
{
    if (!text_is_utf8(text))
        return FAIL(err, STOKER_ERROR_DATA, "'%.*s' is not UTF-8, so a config cannot name it",
                    SHOWN(text));
    bool ok = needs_no_quotes(text) ? buffer_append(out, text.data, text.size)
                                    : append_quoted(out, text.size ? text : text_of(""));
    return ok ? STOKER_OK : FAIL_MEMORY(err);
}

void propose(proposal *p, const char *format, ...)
{
    buffer *out = p->writes_validation ? &p->validation : &p->text;
    va_list args;
    va_start(args, format);
    for (const char *c = format; *c && p->failure.status == STOKER_OK; c++) {
        bool ok = true;
        if (p->writes_validation && (out->size == 0 || out->data[out->size - 1] == '\n'))
            ok = buffer_printf(out, "  ");
        if (*c != '%')
            ok = ok && buffer_append(out, c, 1);
        else if (*++c == 's')
            ok = ok && buffer_printf(out, "%s", va_arg(args, const char *));
        else if (*c == 'd')
            ok = ok && buffer_printf(out, "%" PRId64, va_arg(args, int64_t));
        else
            (void)append_scalar(out, va_arg(args, span), &p->failure);
        if (!ok)
            (void)FAIL_MEMORY(&p->failure);
    }
    va_end(args);
    if (!buffer_printf(out, "%s", "")) /* the terminator */
        (void)FAIL_MEMORY(&p->failure);
}

void propose_role(proposal *p, field_role role, span field)
{
    char *name = strndup((const char *)field.data, field.size);
    (void)(name ? text_list_append(&p->fields[role], name, &p->failure) : FAIL_MEMORY(&p->failure));
    free(name);
}

void proposal_free(proposal *p)
{
    buffer_free(&p->text);
    buffer_free(&p->validation);
    for (int role = 0; role < ROLE_COUNT; role++)
        text_list_free(&p->fields[role]);
    *p = (proposal){0};
}
