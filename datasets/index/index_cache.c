#include "datasets/index/index_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/replace.h"
#include "datasets/index/index_file.h"
#include "datasets/index/published.h"

enum { MAX_WARNINGS = 10 };

/* Once the object has settled, the reading that follows sees every write so far, and any later one
 * changes the stamp. */
uint64_t index_stamp(const index_builder *builder, const object_info *info)
{
    for (int64_t wait; builder->lock && (wait = object_settling_time(info)) > 0;)
        poll_for(NULL, 0, wait);
    return object_stamp(info);
}

uint64_t file_stamp(const index_builder *builder, const data_file *file)
{
    object_info info = {OBJECT_FILE, file->size, file->version};
    if (!store_of(file->path)->is_remote)
        object_look(file->path, &info, NULL);
    else if (file->version == VERSION_UNKNOWN) /* nothing would tell of a change, so never match */
        return builder != NULL;
    return builder ? index_stamp(builder, &info) : object_stamp(&info);
}

stoker_status index_advance(index_builder *builder, int64_t work, stoker_error *err)
{
    if (builder->lock)
        index_lock_touch(builder->lock);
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
    return buffer_append(&builder->sections[INDEX_WARNINGS], text, strlen(text) + 1);
}

static void log_warnings(const dataset_index *index, const stoker_hooks *hooks)
{
    const char *texts = (const char *)index->sections[INDEX_WARNINGS].data;
    for (size_t at = 0; at < index->sections[INDEX_WARNINGS].size; at += strlen(texts + at) + 1)
        log_message(hooks, STOKER_EVENT_WARNING, "%s", texts + at);
}

static bool load_current(const index_recipe *recipe, const char *path, dataset_index *out)
{
    if (index_load(path, recipe->identity, out) && recipe->is_current(recipe->user, out))
        return true;
    index_close(out);
    return false;
}

static stoker_status build(const index_recipe *recipe, const dataset_context *context,
                           index_lock *lock, dataset_index *out, stoker_error *err)
{
    index_builder builder = {
        .progress = progress_begin(context->hooks, recipe->label, recipe->work),
        .lock = lock,
    };
    stoker_status status = recipe->build(recipe->user, &builder, err);
    progress_end(&builder.progress);
    if (status == STOKER_OK)
        status = index_assemble(&builder, recipe->identity, out, err);
    index_builder_free(&builder);
    return status;
}

static void keep(const char *path, const stoker_hooks *hooks, const dataset_index *index)
{
    stoker_error why;
    if (file_publish(path, index->mapping, index->mapping_size, &why) != STOKER_OK)
        log_message(hooks, STOKER_EVENT_NOTE,
                    "the index stays in memory, and the next run will build it again (%s); set "
                    "cache_dir to a folder that can be written",
                    why.message);
}

static stoker_status open_cached(const index_recipe *recipe, const dataset_context *context,
                                 dataset_index *out, stoker_error *err)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s-%016" PRIx64 ".index", context->cache_dir,
                          recipe->name, derive_seed(recipe->identity, INDEX_VERSION));
    if (length >= (int)sizeof path)
        return FAIL(err, STOKER_ERROR_CONFIG, "cache_dir is too long");
    if (load_current(recipe, path, out))
        return STOKER_OK;
    index_lock lock;
    TRY(index_lock_take(path, context->hooks, &lock, err));
    stoker_status status = STOKER_OK;
    if (!load_current(recipe, path, out)) {
        status = build(recipe, context, &lock, out, err);
        if (status == STOKER_OK)
            keep(path, context->hooks, out);
    }
    index_lock_release(&lock);
    return status;
}

static stoker_status open_own(const index_recipe *recipe, const dataset_context *context,
                              dataset_index *out, stoker_error *err)
{
    /* A kept index may lag behind the data in small ways, which a published one must not. */
    TRY(context->cache_dir && !context->collector ? open_cached(recipe, context, out, err)
                                                  : build(recipe, context, NULL, out, err));
    stoker_status status =
        context->collector && recipe->is_sound
            ? index_collector_add(context->collector, recipe, out, context->hooks, err)
            : STOKER_OK;
    if (status != STOKER_OK)
        index_close(out);
    return status;
}

stoker_status index_open(const index_recipe *recipe, const dataset_context *context,
                         dataset_index *out, stoker_error *err)
{
    *out = (dataset_index){0};
    const value *published = context->collector ? NULL : published_index_of(recipe->config);
    stoker_status status =
        published ? published_index_open(published, recipe, context->hooks, out, err) : STOKER_END;
    TRY(status == STOKER_END ? open_own(recipe, context, out, err) : status);
    log_warnings(out, context->hooks);
    return STOKER_OK;
}
