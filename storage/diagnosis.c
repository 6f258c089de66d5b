/* The report of `stoker doctor URL`: whether it can be read, as whom, and how fast. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/text/text.h"
#include "storage/object.h"
#include "storage/paths/wildcards.h"
#include "storage/remote/session.h"

#define PATIENCE (5 * SECOND)

enum { MOST_FILES = 1000, SMALL_READ = 4096, LARGE_READ = 4 << 20, MOST_AT_ONCE = 32 };

typedef struct survey {
    const char *folder;
    data_file files[MOST_FILES];
    size_t count;
    int64_t bytes;

    size_t next_file; /* No byte is read twice, so that none comes from memory. */
    int64_t next_offset;
    buffer room, report;
} survey;

typedef struct piece {
    const data_file *file;
    int64_t offset, size;
} piece;

typedef struct trial {
    int64_t size, most_reads;
    int at_once;
    int64_t reads, bytes, time; /* what came of it */
} trial;

#define SAY(s, err, ...) (buffer_printf(&(s)->report, __VA_ARGS__) ? STOKER_OK : FAIL_MEMORY(err))

static stoker_status add_file(void *user, const char *name, const object_info *info,
                              stoker_error *err)
{
    survey *s = user;
    buffer path = {0};
    bool needs_slash = s->folder[0] && !text_ends_with(text_of(s->folder), "/");
    if (!buffer_printf(&path, "%s%s%s", s->folder, needs_slash ? "/" : "", name))
        return FAIL_MEMORY(err);
    s->files[s->count++] =
        (data_file){(char *)path.data, (char *)path.data, info->size, info->version};
    s->bytes += min_i64(info->size, INT64_MAX / MOST_FILES);
    return s->count == MOST_FILES ? STOKER_END : STOKER_OK;
}

static stoker_status find_files(survey *s, const char *path, stoker_error *err)
{
    object_info info;
    TRY(object_look(path, &info, err));
    s->folder = info.type == OBJECT_FOLDER ? path : "";
    if (info.type != OBJECT_FOLDER) {
        TRY(add_file(s, path, &info, err));
        return SAY(s, err, "found: a file of %s\n", format_bytes(info.size).text);
    }
    stoker_status status = object_list_tree(path, s, add_file, err);
    if (status != STOKER_END)
        TRY(status);
    return SAY(s, err, "found: a folder with %s%zu file%s, of %s together\n",
               status == STOKER_END ? "at least " : "", s->count, s->count == 1 ? "" : "s",
               format_bytes(s->bytes).text);
}

/* False when all has been read. */
static bool ask_for_piece(survey *s, int64_t size, piece *out)
{
    while (s->next_file < s->count && s->next_offset >= s->files[s->next_file].size) {
        s->next_file++;
        s->next_offset = 0;
    }
    if (s->next_file == s->count)
        return false;
    const data_file *file = &s->files[s->next_file];
    *out = (piece){file, s->next_offset, min_i64(size, file->size - s->next_offset)};
    s->next_offset += out->size;
    object_expect(file, out->offset, out->size);
    return true;
}

static stoker_status read_piece(survey *s, const piece *p, stoker_error *err)
{
    open_object object;
    TRY(object_open_listed(p->file, &object, err));
    stoker_status status = object_read(&object, p->offset, s->room.data, (size_t)p->size, err);
    object_close(&object);
    return error_name(status, p->file->path, err);
}

/* Asks for no more after a second. */
static stoker_status run_trial(survey *s, trial *t, stoker_error *err)
{
    piece pieces[MOST_AT_ONCE];
    int64_t start = clock_now();
    for (int64_t asked = 0;; t->reads++) {
        while (asked - t->reads < t->at_once && asked < t->most_reads && t->time < SECOND &&
               ask_for_piece(s, t->size, &pieces[asked % MOST_AT_ONCE]))
            asked++;
        if (asked == t->reads)
            return STOKER_OK;
        TRY(read_piece(s, &pieces[t->reads % MOST_AT_ONCE], err));
        t->bytes += pieces[t->reads % MOST_AT_ONCE].size;
        t->time = clock_now() - start;
    }
}

static stoker_status say_rate(survey *s, const char *label, const trial *t, stoker_error *err)
{
    return t->reads < t->at_once
               ? SAY(s, err, "%s: there is too little to time\n", label)
               : SAY(s, err, "%s: %.1f MB/s, in %d read%s of %s\n", label,
                     1e3 * (double)t->bytes / (double)t->time, (int)t->reads,
                     t->reads == 1 ? "" : "s", format_bytes(t->bytes / t->reads).text);
}

static stoker_status time_reads(survey *s, stoker_error *err)
{
    trial small = {SMALL_READ, 5, 1}, single = {LARGE_READ, 4, 1};
    trial many = {LARGE_READ, 256, MOST_AT_ONCE};
    if (!buffer_reserve(&s->room, LARGE_READ))
        return FAIL_MEMORY(err);
    TRY(run_trial(s, &small, err));
    if (small.reads == 0)
        return SAY(s, err, "read: there is no byte to read\n");
    TRY(SAY(s, err, "read: works\na small read: %.1f ms\n",
            (double)small.time / (double)small.reads / MILLISECOND));
    TRY(run_trial(s, &single, err));
    TRY(say_rate(s, "one read at a time", &single, err));
    TRY(run_trial(s, &many, err));
    return say_rate(s, "32 reads at a time", &many, err);
}

/* Braces stand for their first name, and wildcards for the folder above them. */
static stoker_status choose_path(const char *url, text_list *names, stoker_error *err)
{
    if (!store_of(url)->is_remote)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "'%s' is not a URL that begins with s3://, gs://, hf://, http:// or https://",
                    url);
    TRY(braces_expand(url, names, err));
    char *path = names->items[0];
    while (store_of(url)->list_tree && has_wildcards(path) &&
           strchr(path + strlen(store_of(url)->prefix), '/'))
        *strrchr(path, '/') = '\0';
    return STOKER_OK;
}

static stoker_status examine(survey *s, const char *path, buffer *out, stoker_error *err)
{
    remote_session *session;
    TRY(remote_session_new(&session, (remote_settings){NULL, DISK_CACHE_OFF, PATIENCE}, err));
    remote_scope outer = remote_enter((remote_scope){session});
    stoker_status status = find_files(s, path, err);
    if (status == STOKER_OK)
        status = time_reads(s, err);
    remote_enter(outer);
    bool ok = buffer_printf(out, "URL: %s\n", path) &&
              remote_session_describe(session, path, out) &&
              buffer_printf(out, "%s", s->report.size ? (const char *)s->report.data : "");
    remote_session_free(session);
    return ok ? status : FAIL_MEMORY(err);
}

static stoker_status write_lines(char *text, stoker_write_fn write, void *user, stoker_error *err)
{
    for (char *line; (line = strsep(&text, "\n")) && text;) {
        stoker_error shown;
        stoker_fail(&shown, STOKER_ERROR_IO, "%s", line);
        TRY(write_exact(write, user, shown.message, strlen(shown.message), err));
        TRY(write_exact(write, user, "\n", 1, err));
    }
    return STOKER_OK;
}

stoker_status stoker_write_url_diagnosis(const char *url, stoker_write_fn write, void *user,
                                         stoker_error *err)
{
    if (!url || !write)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "the URL or the function to write with is NULL");
    text_list names = {0};
    buffer text = {0};
    survey *s = calloc(1, sizeof *s);
    if (!s)
        return FAIL_MEMORY(err);
    stoker_status status = choose_path(url, &names, err);
    if (status == STOKER_OK)
        status = examine(s, names.items[0], &text, err);
    stoker_status written = write_lines((char *)text.data, write, user, status ? NULL : err);
    for (size_t i = 0; i < s->count; i++)
        free(s->files[i].path);
    buffer_free(&s->room);
    buffer_free(&s->report);
    free(s);
    buffer_free(&text);
    text_list_free(&names);
    return status ? status : written;
}
