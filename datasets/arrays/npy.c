#include "datasets/arrays/npy.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_SIZE = sizeof MAGIC - 1, MAX_HEADER = 1 << 20, MAX_WORD = 32 };

typedef struct word {
    char text[MAX_WORD];
} word;

bool npy_has_magic(span file)
{
    return file.size >= MAGIC_SIZE && memcmp(file.data, MAGIC, MAGIC_SIZE) == 0;
}

static stoker_status fail_syntax(stoker_error *err)
{
    return FAIL(err, STOKER_ERROR_DATA, "the .npy header is damaged");
}

/* The header is a Python dict. Each `take` moves past blanks, and past its token if it is next. */
static bool take(span *in, const char *token)
{
    while (in->size > 0 && isspace(in->data[0]))
        span_skip(in, 1);
    size_t length = strlen(token);
    return in->size >= length && memcmp(in->data, token, length) == 0 && span_skip(in, length);
}

static bool take_string(span *in, word *out)
{
    if (!take(in, "'") && !take(in, "\""))
        return false;
    uint8_t quote = in->data[-1], c;
    *out = (word){""};
    for (size_t i = 0; i < MAX_WORD && span_read(in, &c, 1); i++) {
        if (c == quote)
            return true;
        out->text[i] = isprint(c) ? (char)c : '?';
    }
    return false;
}

static bool take_length(span *in, int64_t *out)
{
    take(in, "");
    size_t before = in->size;
    for (*out = 0; in->size > 0 && isdigit(in->data[0]); span_skip(in, 1))
        if (!checked_mul(*out, 10, out) || !checked_add(*out, in->data[0] - '0', out))
            return false;
    bool found = in->size < before;
    take(in, "L"); /* from Python 2 */
    return found;
}

static stoker_status refuse_type(const char *descr, char kind, stoker_error *err)
{
    if (kind == 'O')
        return FAIL(err, STOKER_ERROR_DATA,
                    "holds pickled Python objects, which are never loaded; save arrays of numbers");
    const char *what = kind == 'U' || kind == 'S'   ? "strings"
                       : kind == 'M' || kind == 'm' ? "dates or times"
                                                    : "elements of a type that tensors lack";
    return FAIL(err, STOKER_ERROR_DATA, "holds %s ('%s'); save arrays of numbers", what, descr);
}

static stoker_status read_descr(span *in, array_view *out, stoker_error *err)
{
    static const char *const codes[] = {
        [STOKER_BOOL] = "b1",      [STOKER_INT8] = "i1",        [STOKER_INT16] = "i2",
        [STOKER_INT32] = "i4",     [STOKER_INT64] = "i8",       [STOKER_UINT8] = "u1",
        [STOKER_UINT16] = "u2",    [STOKER_UINT32] = "u4",      [STOKER_UINT64] = "u8",
        [STOKER_FLOAT16] = "f2",   [STOKER_FLOAT32] = "f4",     [STOKER_FLOAT64] = "f8",
        [STOKER_COMPLEX64] = "c8", [STOKER_COMPLEX128] = "c16",
    };
    word descr;
    if (take(in, "["))
        return FAIL(err, STOKER_ERROR_DATA,
                    "holds records (a structured dtype); save each column as an array of its own");
    if (!take_string(in, &descr) || !descr.text[0])
        return fail_syntax(err);
    const char *code = descr.text + (strchr("<>|=", descr.text[0]) != NULL);
    out->swapped = descr.text[0] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
    for (size_t dtype = 0; dtype < COUNT_OF(codes); dtype++) {
        if (codes[dtype] && strcmp(code, codes[dtype]) == 0) {
            out->dtype = (stoker_dtype)dtype;
            return STOKER_OK;
        }
    }
    return refuse_type(descr.text, code[0], err);
}

static stoker_status read_order(span *in, array_view *out, stoker_error *err)
{
    out->fortran = take(in, "True");
    return out->fortran || take(in, "False") ? STOKER_OK : fail_syntax(err);
}

static stoker_status read_shape(span *in, array_view *out, stoker_error *err)
{
    if (!take(in, "("))
        return fail_syntax(err);
    for (out->ndim = 0; !take(in, ")"); out->ndim++) {
        if (out->ndim == STOKER_MAX_DIMS)
            return FAIL(err, STOKER_ERROR_DATA, "has more than the limit of %d axes",
                        STOKER_MAX_DIMS);
        if (!take_length(in, &out->shape[out->ndim]))
            return fail_syntax(err);
        take(in, ",");
    }
    return STOKER_OK;
}

static stoker_status read_dict(span in, array_view *out, stoker_error *err)
{
    static const struct {
        const char *key;
        stoker_status (*read)(span *in, array_view *out, stoker_error *err);
    } entries[] = {{"descr", read_descr}, {"fortran_order", read_order}, {"shape", read_shape}};
    unsigned seen = 0;
    if (!take(&in, "{"))
        return fail_syntax(err);
    for (word key; take_string(&in, &key) && take(&in, ":"); take(&in, ",")) {
        size_t i = 0;
        while (i < COUNT_OF(entries) && strcmp(key.text, entries[i].key) != 0)
            i++;
        if (i == COUNT_OF(entries))
            return fail_syntax(err);
        TRY(entries[i].read(&in, out, err));
        seen |= 1U << i;
    }
    return take(&in, "}") && seen == (1U << COUNT_OF(entries)) - 1 ? STOKER_OK : fail_syntax(err);
}

/* Moves past what comes before the dict, and gives the length of that. */
static stoker_status read_preamble(span *file, size_t *dict_size, stoker_error *err)
{
    if (!npy_has_magic(*file))
        return FAIL(err, STOKER_ERROR_DATA, "not a .npy file");
    span_skip(file, MAGIC_SIZE);
    uint8_t version[2], length[4] = {0};
    if (!span_read(file, version, 2) || !span_read(file, length, version[0] == 1 ? 2 : 4))
        return FAIL(err, STOKER_ERROR_DATA, "truncated within the .npy header");
    if (version[0] < 1 || version[0] > 3)
        return FAIL(err, STOKER_ERROR_DATA, "unknown .npy version %d.%d", version[0], version[1]);
    *dict_size = load_little_endian(length, sizeof length);
    if (*dict_size > MAX_HEADER)
        return FAIL(err, STOKER_ERROR_DATA, "the .npy header is larger than the limit of %s",
                    format_bytes(MAX_HEADER).text);
    return STOKER_OK;
}

stoker_status npy_header_size(span start, size_t *size, stoker_error *err)
{
    span rest = start;
    TRY(read_preamble(&rest, size, err));
    *size += start.size - rest.size;
    return STOKER_OK;
}

stoker_status npy_parse_header(span *file, array_view *out, stoker_error *err)
{
    span dict;
    TRY(read_preamble(file, &dict.size, err));
    if (!(dict.data = span_skip(file, dict.size)))
        return FAIL(err, STOKER_ERROR_DATA, "truncated within the .npy header");
    *out = (array_view){0};
    return read_dict(dict, out, err);
}

stoker_status npy_parse(span file, array_view *out, stoker_error *err)
{
    TRY(npy_parse_header(&file, out, err));
    return array_view_attach(out, file, err);
}
