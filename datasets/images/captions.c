#include "datasets/images/captions.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>

#include "base/random.h"
#include "base/text/unicode.h"
#include "datasets/records/file_names.h"
#include "datasets/table/line_reader.h"

#define MAX_CAPTION_BYTES MIB

enum { LINES_ALL, LINES_FIRST, LINES_RANDOM };

/* For a.jpg: a.txt, a.jpg.txt, a.TXT, and a.txt.txt, as Windows makes it when it hides endings. */
enum { IN_PLACE, APPENDED, IN_CAPITALS, DOUBLED, SPELLINGS };

/* ---- Options ---- */

typedef struct written_captions {
    const value *from, *fallback, *encoding;
    int lines;
} written_captions;

const option caption_options[] = {
    {"from", OPTION_VALUE, offsetof(written_captions, from), "txt",
     "the ending of the captions' files; or a list, with the preferred one first"},
    {"default", OPTION_VALUE, offsetof(written_captions, fallback),
     .help = "the caption of an image that has no such file, which is otherwise a bad sample"},
    {"lines", OPTION_CHOICE, offsetof(written_captions, lines), "all",
     "which of a file's lines that are not blank make the caption: `all`, the `first`, or a "
     "`random` one in each epoch",
     .words = "all|first|random"},
    {"encoding", OPTION_VALUE, offsetof(written_captions, encoding), "UTF-8",
     "of files whose first bytes do not tell, such as `windows-1252`"},
    {0},
};

stoker_status endings_read(const value *v, text_list *endings, stoker_error *err)
{
    for (size_t i = 0; i < value_list_count(v); i++) {
        const value *item = value_list_at(v, i);
        const char *ending = item->type == VALUE_TEXT ? item->text + strspn(item->text, "*.") : "";
        if (!*ending || strpbrk(ending, "/*"))
            return FAIL_AT(item, err, "expected the ending of a file's name, such as txt");
        TRY(text_list_append(endings, ending, err));
    }
    return STOKER_OK;
}

stoker_status captions_read(captions *c, const value *v, stoker_error *err)
{
    written_captions given = {value_is(v, "true") ? NULL : v};
    if (!v || value_is(v, "false") || value_is(v, "off"))
        return STOKER_OK;
    if (v->type == VALUE_MAP) {
        given.from = NULL;
        TRY(options_read(caption_options, v, &given, err));
    }
    if (given.fallback && given.fallback->type != VALUE_TEXT)
        return FAIL_AT(given.fallback, err, "expected a text, such as \"\" or \"a photo\"");
    if (given.encoding && given.encoding->type != VALUE_TEXT)
        return FAIL_AT(given.encoding, err, "expected a name, such as windows-1252");
    if (given.encoding)
        TRY(encoding_check(given.encoding, err));
    *c = (captions){{0}, given.fallback ? given.fallback->text : NULL, given.encoding, given.lines};
    TRY(given.from ? endings_read(given.from, &c->endings, err)
                   : text_list_append(&c->endings, "txt", err));
    return c->endings.count > 0 ? STOKER_OK : FAIL_AT(given.from, err, "the list is empty");
}

/* ---- Names ---- */

int captions_count_spellings(const captions *c)
{
    return (int)c->endings.count * SPELLINGS;
}

void captions_spell(const captions *c, int spelling, const char *image, char *out, size_t capacity)
{
    const char *ending = c->endings.items[spelling / SPELLINGS];
    int form = spelling % SPELLINGS;
    span name = {(const uint8_t *)image,
                 is_web_address(image) ? strcspn(image, "?") : strlen(image)};
    size_t own = file_extension(name).size;
    int kept = (int)(form == APPENDED || own == 0 ? name.size : name.size - own - 1);
    snprintf(out, capacity, "%.*s.%s%s%s%s", kept, image, ending, form == DOUBLED ? "." : "",
             form == DOUBLED ? ending : "", image + name.size);
    for (size_t i = kept; form == IN_CAPITALS && i <= kept + strlen(ending) && i < capacity; i++)
        out[i] = (char)toupper((unsigned char)out[i]);
}

static bool is_listed(const captions *c, listed_caption listed)
{
    return listed.spelling >= 0 && listed.spelling < captions_count_spellings(c);
}

void captions_read_ahead(const captions *c, const char *image, listed_caption listed)
{
    char path[2 * PATH_MAX];
    captions_spell(c, is_listed(c, listed) ? listed.spelling : IN_PLACE, image, path, sizeof path);
    if (is_listed(c, listed))
        object_expect(&(data_file){path, path, listed.size, listed.version}, 0, listed.size);
    else if (listed.spelling == CAPTION_UNLISTED)
        object_read_ahead(path, 0, 0);
}

/* ---- Reading ---- */

/* Whether the n-th line that is not blank takes the place of all before it. */
static bool is_chosen(const captions *c, int64_t n, rng *random)
{
    return n == 0 || (c->lines == LINES_RANDOM && rng_below(random, n + 1) == 0);
}

static stoker_status check_line(const line_reader *lines, stoker_error *err)
{
    if (!text_is_utf8(lines->line))
        return FAIL_AT_LINE(
            lines, lines->number, err,
            "the caption is not UTF-8; set `captions.encoding`, such as windows-1252");
    if (text_has(lines->line, '\0'))
        return FAIL_AT_LINE(lines, lines->number, err, "the caption holds a NUL byte");
    return STOKER_OK;
}

static stoker_status gather_lines(const captions *c, line_reader *lines, rng random, buffer *text,
                                  stoker_error *err)
{
    for (int64_t n = 0;;) {
        stoker_status status = line_reader_next(lines, err);
        if (status != STOKER_OK)
            return status == STOKER_END ? STOKER_OK : status;
        TRY(check_line(lines, err));
        span line = text_trimmed(lines->line);
        if (line.size == 0)
            continue;
        if (is_chosen(c, n++, &random))
            text->size = 0;
        if ((text->size == 0 || c->lines == LINES_ALL) &&
            !(buffer_append(text, "\n", text->size > 0) &&
              buffer_append(text, line.data, line.size)))
            return FAIL_MEMORY(err);
    }
}

static stoker_status put_text(span text, stoker_sample *sample, int field, stoker_error *err)
{
    void *room = stoker_sample_reserve(sample, field, (int64_t)text.size);
    if (room && text.size > 0)
        memcpy(room, text.data, text.size);
    return room ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status fill_from(const captions *c, const data_file *file, stoker_sample *sample,
                               int field, stoker_error *err)
{
    if (file->size > MAX_CAPTION_BYTES)
        return FAIL(err, STOKER_ERROR_DATA, "%s is larger than the limit of %s for a caption",
                    file->path, format_bytes(MAX_CAPTION_BYTES).text);
    line_reader lines = {0};
    buffer text = {0};
    rng random = {hash_text(stoker_sample_seed(sample), "caption")};
    stoker_status status =
        line_reader_open(&lines, file, c->encoding ? c->encoding->text : NULL, err);
    if (status == STOKER_OK)
        status = gather_lines(c, &lines, random, &text, err);
    if (status == STOKER_OK)
        status = put_text((span){text.data, text.size}, sample, field, err);
    line_reader_free(&lines);
    buffer_free(&text);
    return status;
}

stoker_status captions_fill(const captions *c, const char *image, listed_caption listed,
                            stoker_sample *sample, int field, stoker_error *err)
{
    char path[2 * PATH_MAX];
    if (is_listed(c, listed)) {
        captions_spell(c, listed.spelling, image, path, sizeof path);
        return fill_from(c, &(data_file){path, path, listed.size, listed.version}, sample, field,
                         err);
    }
    for (int spelling = 0;
         listed.spelling == CAPTION_UNLISTED && spelling < captions_count_spellings(c);
         spelling++) {
        object_info info;
        captions_spell(c, spelling, image, path, sizeof path);
        stoker_status status = object_look_many(&(const char *){path}, 1, &info, err);
        if (status == STOKER_OK && info.type == OBJECT_FILE)
            return fill_from(c, &(data_file){path, path, info.size, info.version}, sample, field,
                             err);
        if (status != STOKER_OK && err->system_errno != ENAMETOOLONG)
            return status;
    }
    if (c->fallback)
        return put_text(text_of(c->fallback), sample, field, err);
    captions_spell(c, IN_PLACE, image, path, sizeof path);
    return FAIL(err, STOKER_ERROR_DATA,
                "there is no caption %.*s beside it; add one, or set `captions.default`",
                SHOWN(after_last(text_of(path), '/')));
}
