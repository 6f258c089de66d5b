#include "loader/state_origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/sizes.h"
#include "loader/order/sampler/file_summary.h"
#include "storage/paths/paths.h"

enum { MOST_TEXT_BYTES = 80, MOST_DIFFERENCES = 4 };

static bool put(json_t *object, const char *key, json_t *item)
{
    return json_object_set_new(object, key, item) == 0;
}

/* ---- The options that decide the order, as written. They only serve messages. ---- */

static json_t *describe_list(const value *list)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < list->count; i++)
        hash = hash_text(hash, list->items[i]->text);
    return json_sprintf("a list of %zu (hash %04x)", list->count, (unsigned)(hash & 0xffff));
}

static bool is_short_and_plain(const char *text)
{
    for (const char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            return false;
    return strlen(text) <= MOST_TEXT_BYTES;
}

/* A URL may hold a secret. */
static bool put_option(json_t *options, const char *name, const value *v)
{
    if (!v || v->type == VALUE_NULL || !is_short_and_plain(name))
        return true;
    if (v->type == VALUE_LIST)
        return put(options, name, describe_list(v));
    if (v->type == VALUE_TEXT) {
        bool is_shown = is_short_and_plain(v->text) && !strstr(v->text, "://");
        return put(options, name, json_string(is_shown ? v->text : "..."));
    }
    for (size_t i = 0; i < v->count; i++) {
        short_text inner;
        snprintf(inner.text, sizeof inner.text, "%s.%s", name, v->items[i]->key);
        if (!put_option(options, inner.text, v->items[i]))
            return false;
    }
    return true;
}

static bool put_options(const setup *data, json_t *options)
{
    static const char *const names[] = {"subset",  "weights", "shuffle_block", "split",
                                        "repeats", "bucket",  "pack"};
    static const char *const for_buckets[] = {"batch_size", "collate"};
    const settings *s = &data->settings;
    bool ok = s->epoch_steps <= 0 || put(options, "epoch_steps", json_string("on"));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ok = ok && put_option(options, names[i], value_get(s->root, names[i]));
    for (size_t i = 0; s->bucket && i < COUNT_OF(for_buckets); i++)
        ok = ok && put_option(options, for_buckets[i], value_get(s->root, for_buckets[i]));
    return ok;
}

/* Those that decide what the samples are: each `tokenize` step's, and the dataset's own. */
static bool put_sample_options(const setup *data, json_t *options)
{
    static const char *const names[] = {"where", "shuffle_buffer", "shuffle_bytes"};
    const value *lists = data->settings.transforms;
    short_text name;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
        snprintf(name.text, sizeof name.text, "dataset.%s", names[i]);
        ok = put_option(options, name.text, value_get(data->settings.dataset, names[i]));
    }
    for (size_t i = 0; lists && i < lists->count; i++) {
        const value *steps = lists->items[i];
        snprintf(name.text, sizeof name.text, "%s.tokenize", steps->key ? steps->key : "");
        for (size_t k = 0; ok && k < steps->count; k++)
            ok = put_option(options, name.text, value_get(steps->items[k], "tokenize"));
    }
    return ok;
}

static void tell_difference(const char *name, const json_t *then, const json_t *now, int *count,
                            stoker_error *err)
{
    if (json_equal(then, now) || ++*count > MOST_DIFFERENCES)
        return;
    error_append(err, "%s`%s` was %s and is now %s", *count > 1 ? ", " : "", name,
                 json_is_string(then) ? json_string_value(then) : "not set",
                 now ? json_string_value(now) : "not set");
}

static int tell_differences(json_t *then, json_t *now, stoker_error *err)
{
    const char *name;
    json_t *text;
    int count = 0;
    json_object_foreach(then, name, text)
    {
        tell_difference(name, text, json_object_get(now, name), &count, err);
    }
    json_object_foreach(now, name, text)
    {
        if (!json_object_get(then, name))
            tell_difference(name, NULL, text, &count, err);
    }
    return count;
}

void state_origin_add_differences(const stoker_loader *l, const json_t *state, stoker_error *err)
{
    json_t *then = json_copy(json_object_get(state, "options")), *now = json_object();
    json_object_update(then, json_object_get(state, "sample_options"));
    stoker_error list;
    stoker_fail(&list, STOKER_ERROR_STATE, "; ");
    if (then && put_options(&l->setup, now) && put_sample_options(&l->setup, now) &&
        tell_differences(then, now, &list) > 0)
        error_append(err, "%s", list.message);
    json_decref(then);
    json_decref(now);
}

static bool was_in_lanes(const json_t *state)
{
    return json_object_get(json_object_get(state, "place"), "teams") != NULL;
}

/* Without `epoch_steps`, the number of ranks decides whether text is grouped as it is read. */
static const char *change_of_ranks(const stoker_loader *l, const json_t *state)
{
    const setup *s = &l->setup;
    const json_t *options = json_object_get(state, "options");
    bool was_grouped =
        json_object_get(options, "pack.length") || json_object_get(options, "bucket.budget");
    if (!was_grouped || s->grouping.kind == GROUP_NONE || s->settings.epoch_steps > 0 ||
        json_object_get(options, "epoch_steps") || was_in_lanes(state) == s->reads_in_lanes)
        return NULL;
    if (s->reads_in_lanes)
        return value_get(s->settings.dataset, "stream")
                   ? NULL
                   : "its samples were all measured first; set `job_lanes: off`";
    return l->feed->ranks.world_size == 1
               ? NULL
               : "it was saved on one rank without `epoch_steps`, where samples are grouped as "
                 "they are read, so only one rank can go on with it; a run that starts with "
                 "`epoch_steps`, or with `job_lanes: off`, can change its ranks";
}

/* Where the options are the same. */
static const char *other_cause(const stoker_loader *l, const json_t *state)
{
    if (l->feed->checks_sources && !json_object_get(state, "rules"))
        return "it was saved from one dataset, and this is a mix";
    if (l->setup.grouping.kind == GROUP_NONE && was_in_lanes(state) != l->setup.reads_in_lanes)
        return "the data was read in another way: a mix cannot gain its first stream or lose its "
               "last, and `job_lanes` cannot be turned on or off for a stream";
    if (was_in_lanes(state) == l->setup.reads_in_lanes)
        return "the options are the same, so the indices or weights that a file or a call gave "
               "differ, or the sizes of the samples do";
    return was_in_lanes(state)
               ? "its samples were grouped as they were read, which now needs `job_lanes`, "
                 "and on several ranks `epoch_steps` from the run's start"
               : "its samples were all measured first; set `job_lanes: off`";
}

static stoker_status refuse_order(const stoker_loader *l, const json_t *state, stoker_error *err)
{
    json_t *then = json_object_get(state, "options"), *now = json_object();
    stoker_fail(err, STOKER_ERROR_STATE, "it is from another order: ");
    if (!then || !put_options(&l->setup, now))
        error_append(err, "subset, weights or shuffle_block differ, or split, repeats, bucket or "
                          "pack do, or epoch_steps was turned on or off");
    else if (tell_differences(then, now, err) == 0)
        error_append(err, "%s", other_cause(l, state));
    if (!then && l->feed->checks_sources)
        error_append(err, ". It has no cursors for the mix's sources; to change those, first load "
                          "it with the old config and save it again");
    json_decref(now);
    return STOKER_ERROR_STATE;
}

/* ---- All of it ---- */

static short_text seed_of(const stoker_loader *l)
{
    short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64, l->setup.settings.seed);
    return out;
}

static int64_t samples_of(const setup *s)
{
    return setup_is_stream(s) ? -1 : s->dataset.length;
}

static file_lister lister_of(const setup *s)
{
    return dataset_extras_of(s->type, &s->dataset).list_files;
}

bool state_origin_write(stoker_loader *l, json_t *state)
{
    const setup *s = &l->setup;
    const feed *f = l->feed;
    uint64_t tokenizers = stages_fingerprint(&s->stages);
    if (!l->files)
        l->files = file_summary_make(lister_of(s), s->dataset.user, samples_of(s));
    return put(state, "data", json_hex(setup_fingerprint(s))) &&
           put(state, "seed", json_string(seed_of(l).text)) &&
           put(state, "shuffle", json_boolean(s->settings.shuffle)) &&
           put(state, "sampler", json_hex(f->order_print)) &&
           (!f->checks_sources || put(state, "rules", json_hex(f->rules_print))) &&
           (!tokenizers || put(state, "tokenizers", json_hex(tokenizers))) &&
           put(state, "options", json_object()) &&
           put_options(s, json_object_get(state, "options")) &&
           put(state, "sample_options", json_object()) &&
           put_sample_options(s, json_object_get(state, "sample_options")) &&
           put(state, "files", json_incref(l->files));
}

static stoker_status refuse_data(const setup *s, const json_t *state, stoker_error *err)
{
    const json_t *samples = json_array_get(json_object_get(state, "files"), 0);
    if (samples && (json_integer_value(samples) < 0) != setup_is_stream(s))
        return FAIL(err, STOKER_ERROR_STATE, "it was saved from %s; if the data is the same, %s",
                    setup_is_stream(s) ? "indexed data, and this is read as a stream"
                                       : "a stream, and this data is indexed",
                    setup_is_stream(s) ? "give `dataset.index`, or set `dataset.stream: false`"
                                       : "set `dataset.stream: true`, with no `dataset.index`");
    stoker_fail(err, STOKER_ERROR_STATE, "it is from other data: ");
    file_summary_explain(json_object_get(state, "files"), lister_of(s), s->dataset.user,
                         samples_of(s), err);
    return STOKER_ERROR_STATE;
}

stoker_status state_origin_check(const stoker_loader *l, const json_t *state, stoker_error *err)
{
    const setup *s = &l->setup;
    const feed *f = l->feed;
    const char *seed = json_string_value(json_object_get(state, "seed"));
    const json_t *tokenizers = json_object_get(state, "tokenizers");
    bool shuffled = json_is_true(json_object_get(state, "shuffle"));
    bool by_source =
        f->checks_sources && json_object_get(json_object_get(state, "place"), "sources");
    if (change_of_ranks(l, state))
        return FAIL(err, STOKER_ERROR_STATE, "%s", change_of_ranks(l, state));
    bool is_same_data =
        by_source || json_is_hex(json_object_get(state, "data"), setup_fingerprint(s));
    if (!is_same_data || (tokenizers && !json_is_hex(tokenizers, stages_fingerprint(&s->stages)))) {
        if (is_same_data)
            stoker_fail(err, STOKER_ERROR_STATE,
                        "it was saved with another `tokenize` step, whose file or options differ");
        else
            refuse_data(s, state, err);
        state_origin_add_differences(l, state, err);
        return STOKER_ERROR_STATE;
    }
    if (!seed || strcmp(seed, seed_of(l).text) != 0)
        return FAIL(err, STOKER_ERROR_STATE, "it was saved with seed %s, and the seed is now %s",
                    seed ? seed : "none", seed_of(l).text);
    if (shuffled != s->settings.shuffle)
        return FAIL(err, STOKER_ERROR_STATE, "it was saved with `shuffle: %s`, and that is now %s",
                    shuffled ? "true" : "false", shuffled ? "false" : "true");
    bool is_same = by_source && f->rules_print
                       ? json_is_hex(json_object_get(state, "rules"), f->rules_print)
                       : json_is_hex(json_object_get(state, "sampler"), f->order_print);
    return is_same ? STOKER_OK : refuse_order(l, state, err);
}
