/* Saved states. docs/reference/resuming.md describes the format. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/io.h"
#include "base/system/replace.h"
#include "loader/order/order.h"
#include "loader/schema/grouping/lane_use.h"
#include "loader/state_origin.h"
#include "storage/paths/paths.h"

#define FORMAT_NAME "stoker-state"
#define MAX_STATE_BYTES (64 * MIB)
enum { FORMAT_VERSION = 1 };

typedef struct number_text {
    char text[24];
} number_text;

/* Of the content, so that a state may be indented or reordered inside someone's checkpoint. */
static bool checksum_of(const json_t *state, number_text *checksum)
{
    buffer text = {0};
    bool ok = json_append(state, JSON_COMPACT | JSON_SORT_KEYS, &text);
    snprintf(checksum->text, sizeof checksum->text, "%016" PRIx64,
             XXH3_64bits(text.data, text.size));
    buffer_free(&text);
    return ok;
}

/* The oldest that can read it. */
static int order_version_of(const json_t *place)
{
    return json_object_get(place, "job_lanes") || json_object_get(place, "changed") ? 2 : 1;
}

/* A size that a call has set is for this job alone: the config's size, the ranks, and the size. */
static bool add_batch_size(const stoker_loader *l, json_t *state)
{
    const setup *s = &l->setup;
    return s->layouts.size == 0 ||
           json_object_set_new(state, "batch_size",
                               json_pack("[IiI]", (json_int_t)s->first_batch_size,
                                         l->feed->ranks.world_size,
                                         (json_int_t)s->settings.batch_size)) == 0;
}

static int64_t batch_size_for(const stoker_loader *l, const json_t *state)
{
    json_int_t first, size;
    int world_size;
    bool is_for_this_job = json_unpack(json_object_get(state, "batch_size"), "[IiI]", &first,
                                       &world_size, &size) == 0 &&
                           first == l->setup.first_batch_size &&
                           world_size == l->feed->ranks.world_size;
    return is_for_this_job ? size : l->setup.settings.batch_size;
}

/* Leaves a terminator after `out->size`. */
static stoker_status encode(stoker_loader *l, buffer *out, stoker_error *err)
{
    TRY(loader_check(l, err));
    json_watch_begin();
    json_t *place = l->feed->ops->save(l->feed);
    json_t *state =
        json_pack("{sssisisIso}", "format", FORMAT_NAME, "version", FORMAT_VERSION, "order_version",
                  order_version_of(place), "errors", (json_int_t)l->epoch_errors, "place", place);
    number_text checksum;
    bool ok = state && state_origin_write(l, state) && add_batch_size(l, state) &&
              checksum_of(state, &checksum) &&
              json_object_set_new(state, "checksum", json_string(checksum.text)) == 0 &&
              json_append(state, 0, out) && buffer_printf(out, "\n");
    json_decref(state);
    return json_watch_end() && ok ? STOKER_OK : FAIL_MEMORY(err);
}

static bool has_text(const json_t *state, const char *key, const char *expected)
{
    const char *text = json_string_value(json_object_get(state, key));
    return text && strcmp(text, expected) == 0;
}

static json_int_t number_in(const json_t *state, const char *key)
{
    return json_integer_value(json_object_get(state, key));
}

static stoker_status check_intact(json_t *state, stoker_error *err)
{
    if (!has_text(state, "format", FORMAT_NAME))
        return FAIL(err, STOKER_ERROR_STATE, "it is not a stoker state");
    if (number_in(state, "version") > FORMAT_VERSION ||
        number_in(state, "order_version") > ORDER_VERSION)
        return FAIL(err, STOKER_ERROR_STATE,
                    "its version is newer than stoker " STOKER_VERSION " can read; upgrade");
    const char *written = json_string_value(json_object_get(state, "checksum"));
    number_text claimed, actual;
    snprintf(claimed.text, sizeof claimed.text, "%s", written ? written : "");
    json_object_del(state, "checksum");
    if (!checksum_of(state, &actual))
        return FAIL_MEMORY(err);
    if (strcmp(claimed.text, actual.text) != 0)
        return FAIL(err, STOKER_ERROR_STATE, "it is damaged: its checksum does not match");
    return STOKER_OK;
}

/* NULL when memory runs out. */
static json_t *places_beside(json_t *states, const json_t *own)
{
    json_t *places = json_array();
    for (size_t i = 0; places && i < json_array_size(states); i++) {
        json_t *state = json_array_get(states, i);
        if (state != own && json_array_append(places, json_object_get(state, "place")) != 0) {
            json_decref(places);
            return NULL;
        }
    }
    return places;
}

/* A stream's lanes depend on where its data lies, so a state from a copy may need the other feed.
 */
static stoker_status load_place(stoker_loader *l, json_t *place, stoker_error *err)
{
    setup *s = &l->setup;
    bool was_in_lanes = json_object_get(place, "job_lanes") != NULL;
    if (was_in_lanes == s->reads_in_lanes || !lane_use_follows_state(s))
        return l->feed->ops->load(l->feed, place, err);
    feed *other = NULL;
    stoker_status status = (was_in_lanes ? lane_feed_open : stream_feed_open)(
        &other, s, &(stoker_config){0}, l->feed->ranks, err);
    if (status == STOKER_OK) {
        other->workers = l->feed->workers;
        status = other->ops->load(other, place, err);
    }
    feed *spare = status == STOKER_OK ? l->feed : other;
    if (spare)
        spare->ops->free(spare);
    TRY(status);
    l->foresight.feed = l->feed = other;
    l->info.lanes = other->lanes;
    s->reads_in_lanes = was_in_lanes;
    return STOKER_OK;
}

/* Of a list of all ranks' states, this rank loads its own or another, with the rest as `peers`. */
static stoker_status resume(stoker_loader *l, json_t *state, stoker_error *err)
{
    json_t *all = json_is_array(state) ? state : NULL;
    if (all)
        state = json_array_get(all, l->feed->ranks.rank % max_i64(json_array_size(all), 1));
    for (size_t i = 0; i < (size_t)max_i64(json_array_size(all), 1); i++) {
        json_t *each = all ? json_array_get(all, i) : state;
        TRY(check_intact(each, err));
        TRY(state_origin_check(l, each, err));
    }
    json_t *place = json_object_get(state, "place");
    if (all && json_is_object(place) &&
        json_object_set_new(place, "peers", places_beside(all, state)) != 0)
        return FAIL_MEMORY(err);
    int64_t before = l->setup.settings.batch_size, size = batch_size_for(l, state);
    if (size != before)
        TRY(stoker_set_batch_size(l, size, err));
    remote_scope outer = store_access_enter(&l->setup.access);
    stoker_status status = load_place(l, place, err);
    remote_enter(outer);
    if (status == STOKER_ERROR_STATE)
        state_origin_add_differences(l, state, err);
    if (status != STOKER_OK && size != before)
        stoker_set_batch_size(l, before, NULL);
    TRY(status);
    l->epoch_errors = max_i64(number_in(state, "errors"), 0);
    loader_restart(l);
    return STOKER_OK;
}

stoker_status stoker_state_load(stoker_loader *loader, const char *text, size_t size,
                                stoker_error *err)
{
    TRY(loader_check(loader, err));
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skipped = text && size >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    while (text && size > skipped && text[size - 1] == '\0')
        size--;
    json_error_t problem;
    json_watch_begin();
    json_t *state = json_loadb(text ? text + skipped : "", text ? size - skipped : 0,
                               JSON_REJECT_DUPLICATES, &problem);
    stoker_status status =
        state ? resume(loader, state, err)
              : FAIL(err, STOKER_ERROR_STATE, "it is damaged, or no state: %s", problem.text);
    json_decref(state);
    if (!json_watch_end() && status == STOKER_ERROR_STATE)
        status = FAIL_MEMORY(err);
    if (status != STOKER_OK)
        error_prefix(err, "cannot resume from this state");
    return status;
}

/* Takes `text`, which `status` says was read or not. */
static stoker_status load_text(stoker_loader *l, stoker_status status, buffer *text,
                               stoker_error *err)
{
    if (status == STOKER_OK)
        status = stoker_state_load(l, (const char *)text->data, text->size, err);
    buffer_free(text);
    return status;
}

stoker_status stoker_state_load_file(stoker_loader *loader, const char *path, stoker_error *err)
{
    TRY(path_check_local(path, err));
    buffer text = {0};
    stoker_status reading = file_read_all(path, MAX_STATE_BYTES, &text, err);
    stoker_status status = load_text(loader, reading, &text, err);
    if (reading == STOKER_OK && status != STOKER_OK)
        error_prefix(err, "%s", path);
    return status;
}

stoker_status stoker_state_read(stoker_loader *loader, stoker_read_fn read, void *user,
                                stoker_error *err)
{
    buffer text = {0};
    return load_text(loader, read_to_end(read, user, MAX_STATE_BYTES, &text, err), &text, err);
}

stoker_status stoker_state_save(stoker_loader *loader, char *text, size_t capacity, size_t *size,
                                stoker_error *err)
{
    buffer state = {0};
    stoker_status status = encode(loader, &state, err);
    if (status == STOKER_OK && size)
        *size = state.size;
    if (status == STOKER_OK && state.size >= capacity)
        status = FAIL(err, STOKER_ERROR_ARGUMENT, "the state needs %zu bytes, and there are %zu",
                      state.size + 1, capacity);
    if (status == STOKER_OK)
        memcpy(text, state.data, state.size + 1);
    buffer_free(&state);
    return status;
}

stoker_status stoker_state_save_file(stoker_loader *loader, const char *path, stoker_error *err)
{
    TRY(path_check_local(path, err));
    buffer state = {0};
    stoker_status status = encode(loader, &state, err);
    if (status == STOKER_OK)
        status = file_replace(path, state.data, state.size, err);
    buffer_free(&state);
    return status;
}

stoker_status stoker_state_write(stoker_loader *loader, stoker_write_fn write, void *user,
                                 stoker_error *err)
{
    buffer state = {0};
    stoker_status status = encode(loader, &state, err);
    if (status == STOKER_OK)
        status = write_exact(write, user, state.data, state.size, err);
    buffer_free(&state);
    return status;
}
