#include "storage/paths/shard_list.h"

#include "base/error.h"
#include "base/text/text.h"
#include "storage/paths/braces.h"

#define PIPE_PREFIX "pipe:"
#define PLACEHOLDER "{}"
#define BLANKS " \t\r\n"

/* Its name in `words` is followed by its words, each with a terminator. */
typedef struct shard_command {
    size_t name;
    int word_count;
    const char *directory;
} shard_command;

/* A command as it was written. */
typedef struct command_words {
    const value *config;
    buffer texts;
    size_t starts[COMMAND_MAX_WORDS];
    int count;
} command_words;

static const char *word_at(const command_words *words, int i)
{
    return (const char *)words->texts.data + words->starts[i];
}

/* Copies one word without its quotes. `out` has room for it. Returns its end, or NULL if a quote
 * is not closed. */
static const char *unquote_word(const char *at, buffer *out)
{
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        bool escapes = *at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1])));
        if (!escapes && (quote ? *at == quote : *at == '\'' || *at == '"'))
            quote = quote ? 0 : *at;
        else
            out->data[out->size++] = (uint8_t) * (at += escapes);
    }
    out->data[out->size++] = '\0';
    return quote ? NULL : at;
}

static stoker_status split_command(const char *text, command_words *words, stoker_error *err)
{
    if (!buffer_reserve(&words->texts, strlen(text) + 1))
        return FAIL_MEMORY(err);
    for (const char *end; *(text += strspn(text, BLANKS)); text = end) {
        if (words->count == COMMAND_MAX_WORDS)
            return FAIL_AT(words->config, err, "more than the limit of %d words",
                           COMMAND_MAX_WORDS);
        words->starts[words->count++] = words->texts.size;
        if (!(end = unquote_word(text, &words->texts)))
            return FAIL_AT(words->config, err, "a quote in the command is not closed");
        span written = {(const uint8_t *)text, (size_t)(end - text)};
        if (text_is_among(written, "| || & && ; < > >> 2> 2>&1 2>/dev/null >/dev/null"))
            return FAIL_AT(words->config, err,
                           "no shell runs the command, so '%.*s' would be an argument; put it in a "
                           "script that takes the shard's name",
                           SHOWN(written));
    }
    return words->count ? STOKER_OK : FAIL_AT(words->config, err, "expected a command");
}

static bool append_word(buffer *out, const char *word, const char *name)
{
    for (const char *mark; name && (mark = strstr(word, PLACEHOLDER));
         word = mark + strlen(PLACEHOLDER))
        if (!buffer_printf(out, "%.*s%s", (int)(mark - word), word, name))
            return false;
    return buffer_append(out, word, strlen(word));
}

/* Appends the words with `between` after each, and a terminator after the last. `name` takes the
 * place of word `replaced`, or if that is -1, of each placeholder. */
static bool append_words(buffer *out, const command_words *words, int replaced, const char *name,
                         char between)
{
    bool ok = true;
    for (int i = 0; ok && i < words->count; i++)
        ok = append_word(out, i == replaced ? name : word_at(words, i),
                         replaced < 0 ? name : NULL) &&
             buffer_append(out, i + 1 < words->count ? &between : "", 1);
    return ok;
}

static stoker_status add_command(shard_list *list, const command_words *words, int replaced,
                                 const char *name, stoker_error *err)
{
    if (list->count == FILE_LIST_MAX)
        return FAIL_AT(words->config, err, "more than the limit of %d shards", FILE_LIST_MAX);
    shard_command entry = {list->words.size, words->count, words->config->directory};
    if (!buffer_printf(&list->words, PIPE_PREFIX) ||
        !append_words(&list->words, words, replaced, name, ' ') ||
        !append_words(&list->words, words, replaced, name, '\0') ||
        !buffer_append(&list->commands, &entry, sizeof entry))
        return FAIL_MEMORY(err);
    list->fingerprint = hash_text(list->fingerprint, name);
    list->count++;
    return STOKER_OK;
}

static stoker_status expand(const value *where, const char *pattern, text_list *names,
                            stoker_error *err)
{
    text_list_free(names);
    stoker_status status = braces_expand(pattern, names, err);
    if (status != STOKER_OK)
        value_locate(where, err);
    return status;
}

/* Finds the word whose braces stand for something; -1 if there is none. */
static stoker_status find_pattern(const command_words *words, text_list *names, int *found,
                                  stoker_error *err)
{
    *found = -1;
    for (int i = 0; i < words->count; i++) {
        TRY(expand(words->config, word_at(words, i), names, err));
        if (names->count == 1 && strcmp(names->items[0], word_at(words, i)) == 0)
            continue;
        if (*found >= 0)
            return FAIL_AT(words->config, err,
                           "only one word may hold braces; to use a shard's name twice, list the "
                           "shards in `path` and write {} twice in `pipe`");
        *found = i;
    }
    return STOKER_OK;
}

static bool is_command(const value *v)
{
    return v->type == VALUE_TEXT && text_starts_with(text_of(v->text), PIPE_PREFIX);
}

static bool is_url(const value *v)
{
    return v->type == VALUE_TEXT && strstr(v->text, "://");
}

static bool is_url_of_no_store(const value *v)
{
    return is_url(v) && store_of(v->text) == &local_store;
}

static bool any_item(const value *path, bool (*is)(const value *v))
{
    for (size_t i = 0; i < value_list_count(path); i++)
        if (is(value_list_at(path, i)))
            return true;
    return false;
}

static stoker_status add_spelt_out(shard_list *list, const value *path, command_words *words,
                                   text_list *names, stoker_error *err)
{
    for (size_t i = 0; i < value_list_count(path); i++) {
        const value *item = words->config = value_list_at(path, i);
        if (!is_command(item))
            return FAIL_AT(item, err, "either all shards start with `pipe:`, or none");
        words->texts.size = 0;
        words->count = 0;
        TRY(split_command(item->text + strlen(PIPE_PREFIX), words, err));
        int pattern;
        TRY(find_pattern(words, names, &pattern, err));
        pattern = pattern < 0 ? 0 : pattern;
        list->fingerprint = hash_text(list->fingerprint, item->text);
        TRY(expand(item, word_at(words, pattern), names, err));
        for (size_t j = 0; j < names->count; j++)
            TRY(add_command(list, words, pattern, names->items[j], err));
    }
    return STOKER_OK;
}

static stoker_status add_files(shard_list *list, const value *path, const command_words *words,
                               stoker_error *err)
{
    TRY(file_list_resolve(path, &list->files, err));
    for (size_t i = 0; words && i < list->files.count; i++)
        TRY(add_command(list, words, -1, list->files.files[i].path, err));
    list->count = list->files.count;
    list->fingerprint = file_list_fingerprint(&list->files, 0);
    return STOKER_OK;
}

static stoker_status add_through_pipe(shard_list *list, const value *path, command_words *words,
                                      text_list *names, stoker_error *err)
{
    const value *pipe = words->config;
    if (!strstr(pipe->text, PLACEHOLDER))
        return FAIL_AT(pipe, err, "expected {} where the shard's name goes, as in \"zstd -dc {}\"");
    if (any_item(path, is_command))
        return FAIL_AT(pipe, err, "`path` holds a command already");
    TRY(split_command(pipe->text, words, err));
    if (!any_item(path, is_url))
        return add_files(list, path, words, err);
    for (size_t i = 0; i < value_list_count(path); i++) {
        const value *item = value_list_at(path, i);
        if (!is_url(item))
            return FAIL_AT(item, err, "either all shards are URLs, or none");
        TRY(expand(item, item->text, names, err));
        for (size_t j = 0; j < names->count; j++)
            TRY(add_command(list, words, -1, names->items[j], err));
    }
    return STOKER_OK;
}

stoker_status shard_list_resolve(const value *path, const value *pipe, shard_list *out,
                                 stoker_error *err)
{
    *out = (shard_list){0};
    command_words words = {.config = pipe};
    text_list names = {0};
    stoker_status status;
    if (pipe)
        status = add_through_pipe(out, path, &words, &names, err);
    else if (any_item(path, is_command))
        status = add_spelt_out(out, path, &words, &names, err);
    else if (any_item(path, is_url_of_no_store))
        status = FAIL_AT(
            path, err,
            KNOWN_SCHEMES
            "; any other URL needs a command that fetches it, such as `pipe: \"curl -fsSL {}\"`");
    else
        status = add_files(out, path, NULL, err);
    buffer_free(&words.texts);
    text_list_free(&names);
    return status;
}

stoker_status shard_list_of_files(const value *path, shard_list *out, stoker_error *err)
{
    *out = (shard_list){0};
    return add_files(out, path, NULL, err);
}

void shard_list_free(shard_list *list)
{
    file_list_free(&list->files);
    buffer_free(&list->commands);
    buffer_free(&list->words);
}

static const shard_command *command_at(const shard_list *list, size_t shard)
{
    return (const shard_command *)list->commands.data + shard;
}

const char *shard_name(const shard_list *list, size_t shard)
{
    return shard_list_is_piped(list)
               ? (const char *)list->words.data + command_at(list, shard)->name
               : list->files.files[shard].path;
}

stoker_status shard_open(const shard_list *list, size_t shard, byte_stream *bytes,
                         stoker_error *err)
{
    if (!shard_list_is_piped(list))
        return byte_stream_open_file(bytes, &list->files.files[shard], err);
    if (list->files.count > 0)
        TRY(object_check_listed(&list->files.files[shard], NULL, err));
    const shard_command *entry = command_at(list, shard);
    char *words[COMMAND_MAX_WORDS + 1] = {0}, *at = (char *)list->words.data + entry->name;
    for (int i = 0; i < entry->word_count; i++)
        words[i] = at += strlen(at) + 1;
    return byte_stream_open_command(bytes, words, entry->directory, err);
}
