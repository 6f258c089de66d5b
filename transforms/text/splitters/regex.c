#include "transforms/text/splitters/regex.h"

#include "transforms/text/tree.h"

#ifdef HAVE_PCRE2_8

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"

/* Enough to backtrack over a long line, and still an end to a pattern that would take for ever. */
enum { MATCH_LIMIT = 200 * 1000 * 1000 };

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

/* Only a PCRE2 in which \p{Han} means more than the script knows "sc:". */
static bool is_script(span name)
{
    char pattern[80];
    int error;
    size_t place;
    snprintf(pattern, sizeof pattern, "\\p{sc:%.*s}", SHOWN(name));
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &error, &place, NULL);
    bool known = code != NULL;
    pcre2_code_free(code);
    return known;
}

static short_text cause_of(int error)
{
    short_text cause = {""};
    pcre2_get_error_message(error, (PCRE2_UCHAR *)cause.text, sizeof cause.text);
    return cause;
}

static stoker_status compile(regex *r, span source, buffer *translated, stoker_error *err)
{
    TRY(regex_translate(source, is_script, translated, err));
    int error;
    size_t place;
    r->code = pcre2_compile(translated->data, translated->size,
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
                            &error, &place, NULL);
    if (!r->code)
        return error == PCRE2_ERROR_HEAP_FAILED ? FAIL_MEMORY(err)
                                                : FAIL_FILE(err, "%s", cause_of(error).text);
    pcre2_jit_compile(r->code, PCRE2_JIT_COMPLETE); /* it matches without, only more slowly */
    r->stack = pcre2_jit_stack_create(32 * KIB, GIB, NULL);
    r->match = pcre2_match_data_create(1, NULL);
    r->context = pcre2_match_context_create(NULL);
    if (!r->match || !r->context)
        return FAIL_MEMORY(err);
    pcre2_jit_stack_assign(r->context, NULL, r->stack);
    pcre2_set_match_limit(r->context, MATCH_LIMIT);
    return STOKER_OK;
}

stoker_status regex_new(regex **out, span source, stoker_error *err)
{
    if (!(*out = calloc(1, sizeof **out)))
        return FAIL_MEMORY(err);
    buffer translated = {0};
    stoker_status status = compile(*out, source, &translated, err);
    buffer_free(&translated);
    if (status != STOKER_OK)
        error_prefix(err, "the pattern '%.*s'", SHOWN(source));
    return status;
}

void regex_free(regex *r)
{
    if (!r)
        return;
    pcre2_code_free(r->code);
    pcre2_match_data_free(r->match);
    pcre2_match_context_free(r->context);
    pcre2_jit_stack_free(r->stack);
    free(r);
}

stoker_status regex_find(regex *r, span text, size_t from, span *match, stoker_error *err)
{
    int result =
        pcre2_match(r->code, text.data, text.size, from, PCRE2_NO_UTF_CHECK, r->match, r->context);
    if (result < PCRE2_ERROR_NOMATCH)
        return result == PCRE2_ERROR_NOMEMORY
                   ? FAIL_MEMORY(err)
                   : FAIL(err, STOKER_ERROR_DATA, "the tokenizer's pattern gave up on the text: %s",
                          cause_of(result).text);
    const size_t *bounds = pcre2_get_ovector_pointer(r->match);
    *match = result < 0 ? (span){0} : (span){text.data + bounds[0], bounds[1] - bounds[0]};
    return STOKER_OK;
}

const char *regex_library(void)
{
    return "PCRE2";
}

#else

stoker_status regex_new(regex **out, span source, stoker_error *err)
{
    *out = NULL;
    return FAIL(err, STOKER_ERROR_UNSUPPORTED,
                "the pattern '%.*s' needs PCRE2, which this build lacks; install it (libpcre2-dev) "
                "and build again",
                SHOWN(source));
}

void regex_free(regex *r)
{
    (void)r;
}

stoker_status regex_find(regex *r, span text, size_t from, span *match, stoker_error *err)
{
    (void)r, (void)text, (void)from, (void)err;
    *match = (span){0};
    return STOKER_OK;
}

const char *regex_library(void)
{
    return NULL;
}

#endif
