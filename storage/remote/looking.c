/* The remote store's looks and listings. */
#include "base/error.h"
#include "base/text/text.h"
#include "storage/remote/client.h"

static const remote_service *service_of(const char *path)
{
    return (const remote_service *)store_of(path);
}

/* Answers from what this run has seen already, and gives how many are left. */
static size_t recall(client *c, const char *const *paths, size_t count, object_info *out)
{
    size_t left = 0;
    pthread_mutex_lock(&c->lock);
    for (size_t i = 0; i < count; i++) {
        object_identity any = object_identity_of(paths[i], SIZE_UNKNOWN, VERSION_UNKNOWN);
        const known_object *o = known_object_find(&c->objects, &any);
        out[i] = o && o->seen ? client_describe(c, o->identity.size, o->identity.version)
                              : (object_info){0};
        left += out[i].type == OBJECT_ABSENT;
    }
    pthread_mutex_unlock(&c->lock);
    return left;
}

static stoker_status look_at_files(errand *e, stoker_error *err)
{
    client *c;
    TRY(client_find(&c, err));
    return recall(c, e->paths, e->count, e->infos) > 0 ? errand_run(e, err) : STOKER_OK;
}

stoker_status remote_look_many(const char *const *paths, size_t count, object_info *out,
                               stoker_error *err)
{
    errand e = {count, NULL, paths, out};
    stoker_status status = look_at_files(&e, err);
    if (status < 0 && e.error.system_errno == ENOENT)
        return STOKER_OK;
    return e.failed_path ? error_name(status, e.failed_path, err) : status;
}

typedef struct listing {
    client *client;
    buffer path; /* the folder, and then an entry's name */
    size_t folder_size;
    void *user;
    entry_taker take;
    bool has_taken, taker_failed;
} listing;

static stoker_status note_entry(void *user, const char *name, const object_info *info,
                                stoker_error *err)
{
    listing *l = user;
    l->path.size = l->folder_size;
    if (!buffer_append(&l->path, name, strlen(name) + 1))
        return FAIL_MEMORY(err);
    if (info->type == OBJECT_FILE && info->version != VERSION_UNKNOWN) {
        pthread_mutex_lock(&l->client->lock);
        known_objects_note(&l->client->objects, (char *)l->path.data, info);
        pthread_mutex_unlock(&l->client->lock);
    }
    stoker_status status = l->take(l->user, name, info, err);
    l->has_taken = true;
    l->taker_failed = status != STOKER_OK;
    return status;
}

static stoker_status fail_absent(const char *cause, stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_IO, "%s", cause);
    if (err)
        err->system_errno = ENOENT;
    return STOKER_ERROR_IO;
}

static stoker_status list(listing *l, const char *folder, bool deep, stoker_error *err)
{
    const remote_service *service = service_of(folder);
    if (!service->list)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "a web server cannot list its files; name them with braces, as in "
                    "shard-{000..099}.tar, or give an `index`");
    TRY(client_find(&l->client, err));
    buffer slashed = {0};
    stoker_status status =
        buffer_printf(&slashed, "%s%s", folder, text_ends_with(text_of(folder), "/") ? "" : "/") &&
                buffer_append(&l->path, slashed.data, l->folder_size = slashed.size)
            ? service->list((char *)slashed.data, deep, l, note_entry, err)
            : FAIL_MEMORY(err);
    buffer_free(&slashed);
    buffer_free(&l->path);
    return status == STOKER_OK && !l->has_taken ? fail_absent("nothing lies under that name", err)
                                                : status;
}

static stoker_status list_named(listing *l, const char *folder, bool deep, stoker_error *err)
{
    stoker_status status = list(l, folder, deep, err);
    if (status < 0 && !l->taker_failed)
        error_prefix(err, "cannot list %s", folder);
    return status;
}

stoker_status remote_list_tree(const char *folder, void *user, entry_taker take, stoker_error *err)
{
    return list_named(&(listing){.user = user, .take = take}, folder, true, err);
}

static stoker_status offer(void *user, const char *name, const object_info *info, stoker_error *err)
{
    const folder_reader *reader = user;
    bool needed = reader->needs_info(reader->user, name, info->type == OBJECT_FILE);
    return reader->take(reader->user, name, needed ? info : NULL, err);
}

stoker_status remote_list(const char *folder, const folder_reader *reader, stoker_error *err)
{
    return list_named(&(listing){.user = (void *)reader, .take = offer}, folder, false, err);
}

static stoker_status stop_at_first(void *user, const char *name, const object_info *info,
                                   stoker_error *err)
{
    (void)user, (void)name, (void)info, (void)err;
    return STOKER_END;
}

/* A folder is a name that others begin with. */
static stoker_status look_for_folder(const char *path, object_info *out, stoker_error *err)
{
    stoker_status status = list(&(listing){.take = stop_at_first}, path, false, err);
    if (status == STOKER_END)
        out->type = OBJECT_FOLDER;
    return status == STOKER_END ? STOKER_OK : status;
}

stoker_status remote_look(const char *path, object_handle handle, object_info *out,
                          stoker_error *err)
{
    if (handle != NO_HANDLE) {
        client *c;
        const object_identity *known = identity_of_handle(handle);
        TRY(client_find(&c, err));
        *out = client_describe(c, known->size, known->version);
        return STOKER_OK;
    }
    const remote_service *service = service_of(path);
    const char *slash = strrchr(path + strlen(service->store.prefix), '/');
    if (service->list && (!slash || !slash[1]))
        return look_for_folder(path, out, err);
    errand e = {1, NULL, &path, out};
    stoker_status status = look_at_files(&e, err);
    /* One who may read only below a folder is denied the folder's own name. */
    bool may_be_folder = e.error.system_errno == ENOENT || e.error.system_errno == EACCES;
    if (status >= 0 || !may_be_folder || !service->list)
        return status;
    /* One who may read and not list is best told that the file is absent. */
    stoker_error why = {0};
    stoker_status as_folder = look_for_folder(path, out, &why);
    if (as_folder == STOKER_OK)
        return STOKER_OK;
    bool store_is_wrong = as_folder == STOKER_ERROR_SYSTEM && why.system_errno != EACCES;
    return error_is_shortage(&why) || store_is_wrong ? error_copy(err, &why) : status;
}
