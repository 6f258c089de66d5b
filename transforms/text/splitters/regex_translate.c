/* From Oniguruma's dialect to PCRE2's. What both write alike and mean differently is rewritten, and
 * whatever is not known to mean the same is refused. */
#include "transforms/text/characters.h"
#include "transforms/text/splitters/regex.h"
#include "transforms/text/tree.h"

enum { MAX_DEPTH = 32, MAX_SOURCE = 1 << 16 };

/* The insides of classes. PCRE2's own \s has U+180E, and its \w lacks the marks. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"
#define WORD                                                                                       \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{24b6}-\\x{24e9}\\x{1f130}-\\x{1f149}"                    \
    "\\x{1f150}-\\x{1f169}\\x{1f170}-\\x{1f189}"
/* Outside a class, Oniguruma takes Latin-1's other numbers for word characters too. */
#define BARE_WORD WORD "\\xb2\\xb3\\xb9\\xbc-\\xbe"
#define HEX "0-9a-fA-F"
#define W "[" BARE_WORD "]"

typedef struct translator {
    span rest;
    bool (*is_script)(span name);
    bool out_of_memory;
    stoker_error *err;
} translator;

static void insert(translator *t, buffer *out, size_t at, span text)
{
    size_t size = out->size;
    if (!text_append(out, text)) {
        t->out_of_memory = true;
    } else if (text.size > 0) {
        memmove(out->data + at + text.size, out->data + at, size - at);
        memcpy(out->data + at, text.data, text.size);
    }
}

static void put_text(translator *t, buffer *out, span text)
{
    insert(t, out, out->size, text);
}

static void put(translator *t, buffer *out, const char *text)
{
    put_text(t, out, text_of(text));
}

static span take_bytes(translator *t, size_t size)
{
    span taken = {t->rest.data, size};
    t->rest = text_from(t->rest, size);
    return taken;
}

static bool take(translator *t, const char *text)
{
    return text_begins(t->rest, text_of(text)) && take_bytes(t, strlen(text)).size > 0;
}

static span take_among(translator *t, const char *set, size_t most)
{
    size_t size = 0;
    while (size < t->rest.size && size < most && text_has(text_of(set), t->rest.data[size]))
        size++;
    return take_bytes(t, size);
}

static stoker_status refuse(const translator *t, const char *what)
{
    return FAIL_FILE(t->err, "%s is not supported, before '%.*s'", what, SHOWN(t->rest));
}

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_ " DIGITS

static stoker_status property(translator *t, bool negated, buffer *out)
{
    negated ^= take(t, "^");
    span name = take_among(t, NAME_LETTERS, 64);
    if (!take(t, "}"))
        return refuse(t, "this property");
    put(t, out, negated ? "\\P{" : "\\p{");
    put(t, out, t->is_script(name) ? "sc:" : "");
    put_text(t, out, name);
    put(t, out, "}");
    return STOKER_OK;
}

/* After the backslash: an escape that means the same inside a class and outside. */
static stoker_status plain_escape(translator *t, buffer *out)
{
    if (take(t, "p{") || take(t, "P{"))
        return property(t, t->rest.data[-2] == 'P', out);
    bool braced = take(t, "x{"), is_byte = !braced && take(t, "x");
    if (braced || is_byte || take(t, "u")) {
        span digits = take_among(t, HEX_DIGITS, braced ? 8 : is_byte ? 2 : 4);
        if ((braced && !take(t, "}")) || (is_byte && digits.size == 2 && digits.data[0] > '7'))
            return refuse(t, "this escape");
        put(t, out, "\\x{");
        put_text(t, out, digits);
        put(t, out, "}");
        return STOKER_OK;
    }
    if (take(t, "v")) {
        put(t, out, "\\x0b");
        return STOKER_OK;
    }
    character c = t->rest.size > 0 ? character_at(t->rest.data) : (character){'0', 0};
    if (c.code < 0x80 && (class_of(c.code) & (CLASS_LETTER | CLASS_NUMBER)) &&
        !strchr("tnrfaedD", (int)c.code))
        return refuse(t, "this escape");
    put(t, out, "\\");
    put_text(t, out, take_bytes(t, c.size));
    return STOKER_OK;
}

/* After the backslash: the inside of the class that \s, \W or the like names; or NULL. */
static const char *take_class_name(translator *t, const char *word, bool *negated)
{
    span name = take_among(t, "sSwWhH", 1);
    if (name.size == 0)
        return NULL;
    *negated = name.data[0] < 'a';
    return (name.data[0] | 0x20) == 's' ? SPACE : (name.data[0] | 0x20) == 'w' ? word : HEX;
}

static void put_class(translator *t, buffer *out, span inside, bool negated)
{
    put(t, out, negated ? "[^" : "[");
    put_text(t, out, inside);
    put(t, out, "]");
}

/* PCRE2 cannot nest or intersect classes, so those become alternatives and lookaheads. */
typedef struct class_parts {
    buffer plain;    /* the inside of a class */
    buffer nested;   /* alternatives, each with a '|' after it */
    buffer required; /* a lookahead for each side of a && but the last */
} class_parts;

static stoker_status character_class(translator *t, buffer *out, int depth);

static void put_union(translator *t, class_parts *parts, buffer *out)
{
    put_text(t, out, text_in(&parts->nested));
    if (parts->plain.size > 0)
        put_class(t, out, text_in(&parts->plain), false);
    else
        put(t, out, "(?!)");
    parts->plain.size = parts->nested.size = 0;
}

static stoker_status class_item(translator *t, class_parts *parts, int depth)
{
    bool negated;
    if (text_begins(t->rest, text_of("[:")))
        return refuse(t, "a POSIX bracket");
    if (take(t, "[")) {
        TRY(character_class(t, &parts->nested, depth + 1));
        put(t, &parts->nested, "|");
    } else if (take(t, "&&")) {
        put(t, &parts->required, "(?=");
        put_union(t, parts, &parts->required);
        put(t, &parts->required, ")");
    } else if (take(t, "\\")) {
        const char *inside = take_class_name(t, WORD, &negated);
        if (!inside)
            return plain_escape(t, &parts->plain);
        if (negated)
            put_class(t, &parts->nested, text_of(inside), true);
        put(t, negated ? &parts->nested : &parts->plain, negated ? "|" : inside);
    } else {
        span literal = take_bytes(t, character_at(t->rest.data).size);
        put(t, &parts->plain, text_has(text_of("^]:.="), literal.data[0]) ? "\\" : "");
        put_text(t, &parts->plain, literal);
        return STOKER_OK;
    }
    bool is_range = text_begins(t->rest, text_of("-")) && !text_begins(t->rest, text_of("-]"));
    return is_range ? refuse(t, "a range that starts with a class") : STOKER_OK;
}

static stoker_status class_items(translator *t, class_parts *parts, buffer *out, int depth)
{
    bool negated = take(t, "^");
    do {
        if (t->rest.size == 0 || depth > MAX_DEPTH)
            return refuse(t, "a class that is not closed, or nested so deeply,");
        TRY(class_item(t, parts, depth));
    } while (!take(t, "]"));
    if (parts->nested.size == 0 && parts->required.size == 0) {
        put_class(t, out, text_in(&parts->plain), negated);
        return STOKER_OK;
    }
    put(t, out, negated ? "(?:(?!" : "(?:(?=");
    put_text(t, out, text_in(&parts->required));
    put(t, out, "(?:");
    put_union(t, parts, out);
    put(t, out, "))\\p{Any})");
    return STOKER_OK;
}

/* After the bracket. */
static stoker_status character_class(translator *t, buffer *out, int depth)
{
    class_parts parts = {0};
    stoker_status status = class_items(t, &parts, out, depth);
    buffer_free(&parts.plain);
    buffer_free(&parts.nested);
    buffer_free(&parts.required);
    return status;
}

static stoker_status escape(translator *t, buffer *out)
{
    bool negated;
    const char *inside = take_class_name(t, BARE_WORD, &negated);
    if (inside) {
        put_class(t, out, text_of(inside), negated);
    } else if (take(t, "b")) {
        put(t, out, "(?:(?<=" W ")(?!" W ")|(?<!" W ")(?=" W "))");
    } else if (take(t, "B")) {
        put(t, out, "(?:(?<=" W ")(?=" W ")|(?<!" W ")(?!" W "))");
    } else if (take_among(t, "AzZR123456789", 1).size > 0) {
        put_text(t, out, (span){t->rest.data - 2, 2});
    } else {
        return plain_escape(t, out);
    }
    return STOKER_OK;
}

static stoker_status sequence(translator *t, buffer *out, int depth);

/* After the parenthesis. Flags that stand alone open a group to the end of the one around them. */
static stoker_status group(translator *t, buffer *out, int depth)
{
    const uint8_t *start = t->rest.data;
    bool is_open_ended = false;
    put(t, out, "(");
    if (take(t, "?=") || take(t, "?!") || take(t, "?<=") || take(t, "?<!") || take(t, "?>") ||
        (take(t, "?<") && take_among(t, NAME_LETTERS, 32).size > 0 && take(t, ">"))) {
        put_text(t, out, (span){start, (size_t)(t->rest.data - start)});
    } else if (t->rest.data == start && take(t, "?")) {
        put(t, out, "?");
        for (span flag; (flag = take_among(t, "im-", 1)).size > 0;)
            put_text(t, out, flag.data[0] == 'm' ? text_of("s") : flag);
        put(t, out, ":");
        if (!take(t, ":") && !(is_open_ended = take(t, ")")))
            return refuse(t, "this kind of group");
    } else if (t->rest.data != start || text_begins(t->rest, text_of("*"))) {
        return refuse(t, "this kind of group");
    }
    TRY(sequence(t, out, depth + 1));
    put(t, out, ")");
    return is_open_ended || take(t, ")") ? STOKER_OK : refuse(t, "a group that is not closed");
}

/* Appends a quantifier if there is one. After braces, a '+' is a quantifier of its own, and so is a
 * '?' after an exact count. */
static bool take_quantifier(translator *t, buffer *out)
{
    span start = t->rest, sign = take_among(t, "?*+", 1);
    if (sign.size > 0) {
        put_text(t, out, sign);
        put_text(t, out, take_among(t, "?+", 1));
        return true;
    }
    if (!take(t, "{"))
        return false;
    size_t low = take_among(t, DIGITS, 9).size;
    bool is_range = take(t, ",");
    if (low + take_among(t, DIGITS, 9).size == 0 || !take(t, "}")) {
        t->rest = start;
        return false;
    }
    if (is_range)
        take(t, "?");
    put(t, out, low ? "{" : "{0");
    put_text(t, out, text_between(start, 1, start.size - t->rest.size));
    return true;
}

static void quantifiers(translator *t, buffer *out, size_t atom)
{
    for (size_t count = 0, end = out->size; take_quantifier(t, out); end = out->size)
        if (count++ > 0) {
            insert(t, out, end, text_of(")"));
            insert(t, out, atom, text_of("(?:"));
        }
}

/* Up to a closing parenthesis, or the end. */
static stoker_status sequence(translator *t, buffer *out, int depth)
{
    if (depth > MAX_DEPTH)
        return refuse(t, "a group that is nested so deeply");
    while (t->rest.size > 0 && t->rest.data[0] != ')') {
        size_t atom = out->size;
        if (take(t, "("))
            TRY(group(t, out, depth));
        else if (take(t, "["))
            TRY(character_class(t, out, depth));
        else if (take(t, "\\"))
            TRY(escape(t, out));
        else if (take(t, "{"))
            put(t, out, "\\{");
        else
            put_text(t, out, take_bytes(t, character_at(t->rest.data).size));
        quantifiers(t, out, atom);
    }
    return STOKER_OK;
}

stoker_status regex_translate(span source, bool (*is_script)(span name), buffer *out,
                              stoker_error *err)
{
    if (source.size > MAX_SOURCE)
        return FAIL_FILE(err, "it is longer than the limit of %d bytes", MAX_SOURCE);
    translator t = {source, is_script, .err = err};
    put(&t, out, "(*LF)");
    TRY(sequence(&t, out, 0));
    if (t.out_of_memory)
        return FAIL_MEMORY(err);
    return t.rest.size == 0 ? STOKER_OK : refuse(&t, "a ')' that closes nothing");
}
