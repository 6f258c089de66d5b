#include "datasets/index/index_cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/index/index_file.h"

/* A builder touches its lock as it works. Others wait for as long as it does, and no longer. */
#define HEARTBEAT SECOND
#define PATIENCE (15 * SECOND)
#define LOCK_RETRY (20 * MILLISECOND)

enum { MAX_WARNINGS = 10 };

typedef struct cache_entry {
    char path[PATH_MAX];
    char lock_path[PATH_MAX + 8];
} cache_entry;

uint64_t file_stamp(const struct stat *info)
{
    if (!info)
        return 0;
    int64_t facts[] = {(int64_t)info->st_ino, info->st_size,        info->st_mtim.tv_sec,
                       info->st_mtim.tv_nsec, info->st_ctim.tv_sec, info->st_ctim.tv_nsec};
    return XXH3_64bits(facts, sizeof facts);
}

/* Once the object has settled, the reading that follows sees every write so far, and any later one
 * changes the stamp. */
uint64_t index_stamp(const index_builder *builder, const object_info *info)
{
    for (int64_t wait; builder->will_be_kept && (wait = object_settling_time(info)) > 0;)
        poll_for(NULL, 0, wait);
    return object_stamp(info);
}

/* File times move in ticks, so a write in the same tick as the last one would leave the stamp as it
 * is, and the index stale for good. Once that tick is over, the reading that follows sees all such
 * writes, and any later one changes the stamp. */
uint64_t index_take_stamp(const index_builder *builder, const struct stat *info)
{
    int64_t tick = info->st_ctim.tv_nsec == 0 ? 2 * SECOND : 20 * MILLISECOND;
    while (builder->will_be_kept) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t age = timespec_to_ns(now) - timespec_to_ns(info->st_ctim);
        if (age >= tick || age < -tick)
            break;
        poll_for(NULL, 0, tick - age);
    }
    return file_stamp(info);
}

stoker_status index_advance(index_builder *builder, int64_t work, stoker_error *err)
{
    if (builder->lock >= 0 && clock_now() >= builder->next_heartbeat) {
        builder->next_heartbeat = clock_now() + HEARTBEAT;
        futimens(builder->lock, NULL);
    }
    return progress_advance(&builder->progress, work, err);
}

bool index_warn(index_builder *builder, const char *format, ...)
{
    char text[sizeof((stoker_error *)0)->message] = "further warnings about the data are left out";
    if (builder->warning_count > MAX_WARNINGS)
        return true;
    if (builder->warning_count++ < MAX_WARNINGS) {
        va_list args;
        va_start(args, format);
        vsnprintf(text, sizeof text, format, args);
        va_end(args);
    }
    return buffer_append(&builder->warnings, text, strlen(text) + 1);
}

static void log_warnings(const dataset_index *index, const stoker_hooks *hooks)
{
    const char *texts = (const char *)index->warnings.data;
    for (size_t at = 0; at < index->warnings.size; at += strlen(texts + at) + 1)
        log_message(hooks, STOKER_EVENT_WARNING, "%s", texts + at);
}

/* A failure shows when the index is written. */
static void make_folders(char *file)
{
    for (char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(file, 0777);
        *slash = '/';
    }
}

static void unlock(int lock)
{
    flock(lock, LOCK_UN); /* closing is not enough if another thread has forked */
    close(lock);
}

static stoker_status wait_for_lock(int lock, const stoker_hooks *hooks, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    progress waiting = progress_begin(hooks, "waiting for another process's index", 0);
    uint64_t last_beat = 0;
    for (int64_t silence = 0; status == STOKER_OK && silence < PATIENCE; silence += LOCK_RETRY) {
        struct stat info;
        if (flock(lock, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK || fstat(lock, &info) != 0)
            break;
        if (file_stamp(&info) != last_beat)
            silence = 0;
        last_beat = file_stamp(&info);
        status = progress_advance(&waiting, silence == 0, err);
        poll_for(NULL, 0, LOCK_RETRY);
    }
    progress_end(&waiting);
    return status;
}

/* Gives the lock if it was free. Otherwise waits for its holder and gives -1: those who waited go
 * on side by side, whether to check what the holder left or to do what it could not. */
static stoker_status take_lock(cache_entry *entry, const stoker_hooks *hooks, int *lock,
                               stoker_error *err)
{
    make_folders(entry->lock_path);
    int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    *lock = fd_above_stdio(open(entry->lock_path, flags, 0666));
    if (*lock < 0 || flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return STOKER_OK;
    stoker_status status = wait_for_lock(*lock, hooks, err);
    unlock(*lock);
    *lock = -1;
    return status;
}

static void release_lock(const cache_entry *entry, int lock)
{
    if (lock < 0)
        return;
    unlink(entry->lock_path);
    unlock(lock);
}

static bool load_current(const index_recipe *recipe, const cache_entry *entry, dataset_index *out)
{
    if (index_load(entry->path, recipe->identity, out) && recipe->is_current(recipe->user, out))
        return true;
    index_close(out);
    return false;
}

static stoker_status build(const index_recipe *recipe, const dataset_context *context, int lock,
                           dataset_index *out, stoker_error *err)
{
    index_builder builder = {
        .progress = progress_begin(context->hooks, recipe->label, recipe->work),
        .lock = lock,
        .will_be_kept = context->cache_dir != NULL,
    };
    stoker_status status = recipe->build(recipe->user, &builder, err);
    progress_end(&builder.progress);
    if (status == STOKER_OK)
        status = index_assemble(&builder, recipe->identity, out, err);
    for (int i = 0; i < INDEX_SECTIONS; i++)
        buffer_free(&builder.sections[i]);
    buffer_free(&builder.warnings);
    return status;
}

static void keep(const cache_entry *entry, const stoker_hooks *hooks, const dataset_index *index)
{
    stoker_error why;
    if (file_publish(entry->path, index->mapping, index->mapping_size, &why) != STOKER_OK)
        log_message(hooks, STOKER_EVENT_NOTE,
                    "the index stays in memory, and the next run will build it again (%s); set "
                    "cache_dir to a folder that can be written",
                    why.message);
}

static stoker_status open_cached(const index_recipe *recipe, const dataset_context *context,
                                 dataset_index *out, stoker_error *err)
{
    cache_entry entry;
    int length =
        snprintf(entry.path, sizeof entry.path, "%s/%s-%016" PRIx64 ".index", context->cache_dir,
                 recipe->name, derive_seed(recipe->identity, INDEX_VERSION));
    if (length >= (int)sizeof entry.path)
        return FAIL(err, STOKER_ERROR_CONFIG, "cache_dir is too long");
    snprintf(entry.lock_path, sizeof entry.lock_path, "%s.lock", entry.path);
    if (load_current(recipe, &entry, out))
        return STOKER_OK;
    int lock;
    TRY(take_lock(&entry, context->hooks, &lock, err));
    stoker_status status = STOKER_OK;
    if (!load_current(recipe, &entry, out)) {
        status = build(recipe, context, lock, out, err);
        if (status == STOKER_OK)
            keep(&entry, context->hooks, out);
    }
    release_lock(&entry, lock);
    return status;
}

stoker_status index_open(const index_recipe *recipe, const dataset_context *context,
                         dataset_index *out, stoker_error *err)
{
    *out = (dataset_index){0};
    TRY(context->cache_dir ? open_cached(recipe, context, out, err)
                           : build(recipe, context, -1, out, err));
    log_warnings(out, context->hooks);
    return STOKER_OK;
}
