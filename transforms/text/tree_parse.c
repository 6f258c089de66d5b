/* From JSON text to nodes. */
#include <math.h>
#include <stdlib.h>

#include "transforms/text/characters.h"
#include "transforms/text/tree.h"

enum { MAX_DEPTH = 64 };

typedef struct parser {
    uint8_t *at, *end;
    buffer *nodes;
    bool out_of_memory;
} parser;

static bool take(parser *p, char c)
{
    bool found = p->at < p->end && *p->at == (uint8_t)c;
    p->at += found;
    return found;
}

static bool take_word(parser *p, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(p->end - p->at) >= size && memcmp(p->at, word, size) == 0;
    p->at += found ? size : 0;
    return found;
}

static void skip_space(parser *p)
{
    while (p->at < p->end && (*p->at == ' ' || *p->at == '\n' || *p->at == '\r' || *p->at == '\t'))
        p->at++;
}

static bool take_sign(parser *p, char c)
{
    skip_space(p);
    return take(p, c);
}

static bool take_hex(parser *p, uint32_t *code)
{
    char digits[5] = {0};
    if (p->end - p->at < 4)
        return false;
    memcpy(digits, p->at, 4);
    p->at += 4;
    *code = (uint32_t)strtoul(digits, NULL, 16);
    return strspn(digits, "0123456789abcdefABCDEF") == 4;
}

/* After the backslash. */
static bool take_escape(parser *p, uint32_t *code)
{
    for (const char *pair = "\"\"\\\\//b\bf\fn\nr\rt\t"; *pair; pair += 2)
        if (take(p, pair[0])) {
            *code = (uint8_t)pair[1];
            return true;
        }
    if (!take(p, 'u') || !take_hex(p, code))
        return false;
    if (*code < 0xd800 || *code > 0xdfff)
        return true;
    uint32_t low;
    if (*code > 0xdbff || !take_word(p, "\\u") || !take_hex(p, &low) || low - 0xdc00 >= 0x400)
        return false;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return true;
}

/* After the opening quote. */
static bool take_text(parser *p, span *text)
{
    uint8_t *start = p->at, *out = start;
    while (p->at < p->end && *p->at != '"' && *p->at >= ' ') {
        uint32_t code;
        if (!take(p, '\\'))
            *out++ = *p->at++;
        else if (take_escape(p, &code))
            out += character_write(code, out);
        else
            return false;
    }
    *text = (span){start, (size_t)(out - start)};
    return take(p, '"');
}

/* Adds digits to `*value` while they fit. Gives how many there were, and how many were added. */
static int64_t take_digits(parser *p, uint64_t *value, int64_t *added)
{
    int64_t count = 0;
    for (*added = 0; p->at < p->end && *p->at >= '0' && *p->at <= '9'; p->at++, count++)
        if (*added == count && *value <= (UINT64_MAX - (*p->at - '0')) / 10) {
            *value = *value * 10 + (*p->at - '0');
            ++*added;
        }
    return count;
}

/* Rounds twice, first the digits and then their scaling. That is not always the nearest double, but
 * it is the one that `tokenizers` gets, and the last bit decides ties between Unigram's paths. */
static bool take_number(parser *p, double *number)
{
    bool negative = take(p, '-');
    uint64_t digits = 0, written = 0;
    int64_t added, count = take_digits(p, &digits, &added);
    double exponent = (double)(count - added);
    if (count == 0)
        return false;
    if (take(p, '.')) {
        if (take_digits(p, &digits, &added) == 0)
            return false;
        exponent -= (double)added;
    }
    if (take(p, 'e') || take(p, 'E')) {
        bool down = !take(p, '+') && take(p, '-');
        if (take_digits(p, &written, &added) == 0)
            return false;
        exponent += down ? -(double)written : (double)written;
    }
    double scale = exponent == 0 ? 1 : pow(10, fabs(exponent));
    double size = exponent < 0 ? (double)digits / scale : (double)digits * scale;
    *number = negative ? -size : size;
    return isfinite(size);
}

static bool take_node(parser *p, int depth);

static bool take_key(parser *p, int depth)
{
    skip_space(p);
    return p->at < p->end && *p->at == '"' && take_node(p, depth) && take_sign(p, ':');
}

static bool take_items(parser *p, node *n, int depth)
{
    char closing = n->type == NODE_MAP ? '}' : ']';
    if (take_sign(p, closing))
        return true;
    do {
        if ((n->type == NODE_MAP && !take_key(p, depth)) || !take_node(p, depth))
            return false;
        n->count++;
    } while (take_sign(p, ','));
    return take(p, closing);
}

static bool take_value(parser *p, node *n, int depth)
{
    if (take_sign(p, '"')) {
        n->type = NODE_TEXT;
        return take_text(p, &n->text);
    }
    if (take(p, '[') || take(p, '{')) {
        *n = (node){p->at[-1] == '[' ? NODE_LIST : NODE_MAP, .count = 0};
        return depth < MAX_DEPTH && take_items(p, n, depth + 1);
    }
    bool is_true = take_word(p, "true");
    if (is_true || take_word(p, "false")) {
        *n = (node){NODE_FLAG, .flag = is_true};
        return true;
    }
    if (take_word(p, "null"))
        return true;
    n->type = NODE_NUMBER;
    return take_number(p, &n->number);
}

static bool take_node(parser *p, int depth)
{
    node n = {NODE_NULL};
    size_t place = p->nodes->size;
    p->out_of_memory = !buffer_extend(p->nodes, sizeof n);
    if (p->out_of_memory || !take_value(p, &n, depth))
        return false;
    n.extent = (uint32_t)((p->nodes->size - place) / sizeof n);
    memcpy(p->nodes->data + place, &n, sizeof n);
    return true;
}

stoker_status tree_parse(uint8_t *json, size_t size, buffer *nodes, stoker_error *err)
{
    size_t valid = utf8_prefix((span){json, size});
    if (valid < size)
        return FAIL_FILE(err, "it is not JSON in UTF-8, at byte %zu; a tokenizer.json is needed",
                         valid);
    parser p = {json, json + size, nodes};
    take_word(&p, UTF8_MARK);
    bool parsed = take_node(&p, 0);
    if (p.out_of_memory)
        return FAIL_MEMORY(err);
    if (parsed)
        skip_space(&p);
    if (parsed && p.at == p.end)
        return STOKER_OK;
    if (p.at == p.end)
        return FAIL_FILE(err, "its JSON is cut short, after %zu bytes", size);
    return FAIL_FILE(err, "it is not JSON, at byte %zu; a tokenizer.json is needed",
                     (size_t)(p.at - json));
}
