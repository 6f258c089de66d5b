#include "cli/tokenize/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION "stoker spool 1"

stoker_status spool_fail(const spool *s, stoker_error *err)
{
    return stoker_fail(err, STOKER_ERROR_IO, "%s: %s", s->name, strerror(errno));
}

FILE *spool_file(const spool *s, const char *name, int flags)
{
    int fd = openat(s->folder, name, flags | O_CLOEXEC, 0666);
    FILE *file = fd < 0 ? NULL : fdopen(fd, flags == O_RDONLY ? "r" : "r+");
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

bool file_settle(FILE *file)
{
    return fflush(file) == 0 && fdatasync(fileno(file)) == 0;
}

static stoker_status fail_damaged(const spool *s, stoker_error *err)
{
    return stoker_fail(err, STOKER_ERROR_STATE, "%s is damaged; remove it to start again", s->name);
}

static stoker_status read_checkpoint(spool *s, stoker_error *err)
{
    FILE *file = spool_file(s, "checkpoint", O_RDONLY);
    if (!file)
        return errno == ENOENT ? STOKER_OK : spool_fail(s, err);
    size_t room = 0;
    ssize_t size =
        fread(&s->now, sizeof s->now, 1, file) ? getdelim(&s->state, &room, 0, file) : -1;
    fclose(file);
    s->state_size = (size_t)size;
    bool sound = size > 0 && memcmp(s->now.version, VERSION, sizeof VERSION) == 0 &&
                 s->now.lanes >= 1 && s->now.lanes <= MAX_LANES;
    return sound ? STOKER_OK : fail_damaged(s, err);
}

stoker_status spool_open(spool *s, const char *prefix, stoker_error *err)
{
    *s = (spool){.folder = -1, .now = {VERSION}};
    snprintf(s->prefix, sizeof s->prefix, "%s", prefix);
    snprintf(s->name, sizeof s->name, "%s.partial", prefix);
    for (char *slash = s->name; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(s->name, 0777);
    }
    if ((mkdir(s->name, 0777) != 0 && errno != EEXIST) ||
        (s->folder = open(s->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return spool_fail(s, err);
    if (flock(s->folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return stoker_fail(err, STOKER_ERROR_IO,
                           "another process is writing %s; to share the work, set rank=auto",
                           prefix);
    return read_checkpoint(s, err);
}

void spool_close(spool *s)
{
    for (int i = 0; i < MAX_LANES; i++) {
        if (s->files[i].tokens)
            fclose(s->files[i].tokens);
        if (s->files[i].lengths)
            fclose(s->files[i].lengths);
    }
    if (s->folder >= 0)
        close(s->folder);
    free(s->state);
}

static stoker_status open_at_end(const spool *s, const char *kind, int lane, int64_t size,
                                 FILE **file, stoker_error *err)
{
    char name[32];
    struct stat facts;
    snprintf(name, sizeof name, "%s-%d", kind, lane);
    if (!(*file = spool_file(s, name, O_RDWR | O_CREAT)) || fstat(fileno(*file), &facts) != 0)
        return spool_fail(s, err);
    if (facts.st_size < size || size < 0)
        return fail_damaged(s, err);
    bool ok = ftruncate(fileno(*file), size) == 0 && fseeko(*file, size, SEEK_SET) == 0;
    return ok ? STOKER_OK : spool_fail(s, err);
}

stoker_status spool_begin(spool *s, stoker_error *err)
{
    int64_t size = (int64_t)stoker_dtype_size((stoker_dtype)s->now.dtype);
    stoker_status status = STOKER_OK;
    for (int i = 0; status == STOKER_OK && i < s->now.lanes; i++) {
        status =
            open_at_end(s, "tokens", i, s->now.written[i].tokens * size, &s->files[i].tokens, err);
        if (status == STOKER_OK)
            status = open_at_end(s, "lengths", i, s->now.written[i].documents * 4,
                                 &s->files[i].lengths, err);
    }
    return status;
}

stoker_status spool_add(spool *s, int lane, const void *tokens, int32_t count, stoker_error *err)
{
    size_t size = stoker_dtype_size((stoker_dtype)s->now.dtype);
    if ((count > 0 &&
         fwrite(tokens, size, (size_t)count, s->files[lane].tokens) != (size_t)count) ||
        fwrite(&count, sizeof count, 1, s->files[lane].lengths) != 1)
        return spool_fail(s, err);
    s->now.written[lane].documents++;
    s->now.written[lane].tokens += count;
    return STOKER_OK;
}

static int64_t write_to_file(void *file, const void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size ? (int64_t)size : -1;
}

stoker_status spool_save(spool *s, stoker_loader *loader, stoker_error *err)
{
    for (int i = 0; i < s->now.lanes; i++)
        if (!file_settle(s->files[i].tokens) || !file_settle(s->files[i].lengths))
            return spool_fail(s, err);
    FILE *file = spool_file(s, "next", O_RDWR | O_CREAT | O_TRUNC);
    if (!file)
        return spool_fail(s, err);
    stoker_status status = fwrite(&s->now, sizeof s->now, 1, file)
                               ? stoker_state_write(loader, write_to_file, file, err)
                               : spool_fail(s, err);
    if (status == STOKER_OK &&
        (!file_settle(file) || renameat(s->folder, "next", s->folder, "checkpoint") != 0))
        status = spool_fail(s, err);
    fclose(file);
    return status;
}
