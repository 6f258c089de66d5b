#include "loader/order/mix/source_match.h"

#include <string.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "base/log.h"
#include "loader/order/sampler/file_summary.h"

json_t *source_identity(const mix_part *part)
{
    return json_pack("{ss*so}", "name", part->is_named ? part->name : NULL, "data",
                     json_hex(part->fingerprint));
}

static const char *name_of(const json_t *source)
{
    return json_string_value(json_object_get(source, "name"));
}

static bool has_name_of(const json_t *source, const mix_part *part)
{
    return part->is_named && name_of(source) && strcmp(name_of(source), part->name) == 0;
}

static bool has_data_of(const json_t *source, const mix_part *part)
{
    return json_is_hex(json_object_get(source, "data"), part->fingerprint);
}

static bool is_removed(const json_t *source)
{
    return json_is_true(json_object_get(source, "removed"));
}

static bool is_matched(const dataset_extras *mix, const int *matches, size_t saved)
{
    for (int k = 0; k < mix->part_count; k++)
        if (matches[k] == (int)saved)
            return true;
    return false;
}

static stoker_status refuse(const mix_part *part, const json_t *source, const char *advice,
                            stoker_error *err)
{
    stoker_fail(err, STOKER_ERROR_STATE, "it is from other data: in source '%s', ", part->name);
    file_summary_explain(json_object_get(source, "files"), part->list_files, part->user,
                         part->length, err);
    error_append(err, "%s", advice);
    return STOKER_ERROR_STATE;
}

static stoker_status match_names(const dataset_extras *mix, const json_t *saved, int *matches,
                                 stoker_error *err)
{
    for (int k = 0; k < mix->part_count; k++) {
        const mix_part *part = &mix->parts[k];
        matches[k] = -1;
        for (size_t i = 0; matches[k] < 0 && i < json_array_size(saved); i++) {
            const json_t *source = json_array_get(saved, i);
            if (has_name_of(source, part) && has_data_of(source, part))
                matches[k] = (int)i;
            else if (has_name_of(source, part) && !is_removed(source))
                return refuse(part, source, "; to start it anew, give it another name", err);
        }
    }
    return STOKER_OK;
}

/* Without names, a source that has gone and one that has come may well be the same. */
static stoker_status check_strangers(const dataset_extras *mix, const json_t *saved,
                                     const int *matches, stoker_error *err)
{
    bool knows_any = false;
    for (int k = 0; k < mix->part_count; k++)
        knows_any |= matches[k] >= 0;
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *source = json_array_get(saved, i);
        if (is_removed(source) || is_matched(mix, matches, i))
            continue;
        for (int k = 0; k < mix->part_count; k++)
            if (matches[k] < 0 && (!knows_any || !mix->parts[k].is_named))
                return refuse(&mix->parts[k], source,
                              knows_any ? "; if it is a new source, give it a `name`" : "", err);
    }
    return STOKER_OK;
}

stoker_status sources_match(const dataset_extras *mix, const json_t *saved, int *matches,
                            stoker_error *err)
{
    TRY(match_names(mix, saved, matches, err));
    for (int k = 0; k < mix->part_count; k++)
        for (size_t i = 0; matches[k] < 0 && i < json_array_size(saved); i++)
            if (has_data_of(json_array_get(saved, i), &mix->parts[k]) &&
                !is_matched(mix, matches, i))
                matches[k] = (int)i;
    return check_strangers(mix, saved, matches, err);
}

json_t *sources_left_over(const dataset_extras *mix, const json_t *saved, const int *matches)
{
    json_t *list = json_array();
    for (size_t i = 0; list && i < json_array_size(saved); i++) {
        if (is_matched(mix, matches, i))
            continue;
        json_t *source = json_deep_copy(json_array_get(saved, i));
        json_object_del(source, "origin");
        json_object_del(source, "files");
        if (json_array_append_new(list, source) != 0 ||
            json_object_set_new(source, "removed", json_true()) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

void sources_log_changes(const dataset_extras *mix, const json_t *saved, const int *matches,
                         const stoker_hooks *hooks)
{
    for (int k = 0; k < mix->part_count; k++)
        if (matches[k] < 0)
            log_message(hooks, STOKER_EVENT_NOTE,
                        "source '%s' is not in the state, and starts at its beginning",
                        mix->parts[k].name);
    for (size_t i = 0; i < json_array_size(saved); i++) {
        const json_t *source = json_array_get(saved, i);
        if (!is_removed(source) && !is_matched(mix, matches, i))
            log_message(hooks, STOKER_EVENT_NOTE,
                        "the state's source %zu (%s) is no longer in the mix; its place is kept", i,
                        name_of(source) ? name_of(source) : "no name");
    }
}
