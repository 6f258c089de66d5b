#include "loader/config/part.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "datasets/dataset_type.h"
#include "transforms/step_list.h"

static bool has_text(const value *v, const char *text)
{
    return v && v->type == VALUE_TEXT && strcmp(v->text, text) == 0;
}

/* ---- Overriding ---- */

/* Set by a call or an argument, on top of a file. */
static bool was_set_later(const value *root, const value *v)
{
    return root->file && v && !v->file;
}

static bool holds_later_value(const value *root, const value *v)
{
    for (size_t i = 0; v && i < v->count; i++)
        if (holds_later_value(root, v->items[i]))
            return true;
    return was_set_later(root, v);
}

/* Keys of two ranges, or of two whole datasets, would make one that neither meant. */
static bool merges_with(const value *override, const value *old)
{
    bool is_whole =
        !old->parent->parent && (strcmp(old->key, "subset") == 0 || dataset_is_whole(override));
    return old->type == VALUE_MAP && override->type == VALUE_MAP && override->count > 0 &&
           !is_whole;
}

static void warn_at(const stoker_config *config, const value *where, const char *message)
{
    stoker_error text;
    stoker_fail(&text, STOKER_OK, "%s", message);
    value_locate(where, &text);
    log_message(&config->hooks, STOKER_EVENT_WARNING, "%s", text.message);
}

static stoker_status override_keys(const stoker_config *config, value *map, const value *overrides,
                                   stoker_error *err)
{
    for (size_t i = 0; i < overrides->count; i++) {
        const value *item = overrides->items[i];
        value *old = (value *)value_get(map, item->key);
        if (old && merges_with(item, old)) {
            TRY(override_keys(config, old, item, err));
        } else if (item->file && was_set_later(config->root, old)) {
            warn_at(config, item,
                    "this is not applied, since the same option was set outside the file");
        } else {
            if (item->file && holds_later_value(config->root, old))
                warn_at(config, item,
                        "this replaces what was set outside the file; set that under `validation`");
            if (!value_put(map, item->key, value_copy(item)))
                return FAIL_MEMORY(err);
        }
    }
    return STOKER_OK;
}

static stoker_status put_text(value *map, const char *key, const char *text, stoker_error *err)
{
    value_origin origin = {map->file, map->line, map->directory};
    return value_put(map, key, value_new(VALUE_TEXT, text, origin)) ? STOKER_OK : FAIL_MEMORY(err);
}

/* So that each sample is read once. */
static stoker_status reset_sampling(value *root, const settings *s, stoker_error *err)
{
    const struct {
        const char *key, *plain;
        bool applies;
    } resets[] = {{"repeats", "1", true},
                  {"epoch_steps", "off", true},
                  {"weights", "off", true},
                  {"tail", "keep", s->tail == TAIL_DROP}};
    for (size_t i = 0; i < COUNT_OF(resets); i++)
        if (resets[i].applies && !was_set_later(root, value_get(root, resets[i].key)))
            TRY(put_text(root, resets[i].key, resets[i].plain, err));
    return STOKER_OK;
}

static stoker_status apply_block(stoker_config *config, const settings *s, stoker_error *err)
{
    value *root = config->root;
    if (!s->validation && !s->split)
        return FAIL_AT(settings_node(s, "part"), err,
                       "nothing says what to validate on; add a `validation` block, such as "
                       "{dataset: {path: data/val}}, or a `split`");
    TRY(reset_sampling(root, s, err));
    if (s->validation)
        TRY(override_keys(config, root, s->validation, err));
    value *split = (value *)value_get(root, "split");
    if (split && split->type == VALUE_MAP && !value_get(value_get(s->validation, "split"), "part"))
        TRY(put_text(split, "part", "validation", err));
    return STOKER_OK;
}

/* ---- Warning ---- */

static bool is_random_step(const value *item)
{
    static const char *const marks[] = {"rand", "augment", "jitter", "blur", "mixup", "cutmix"};
    const char *name = step_name(item);
    for (size_t i = 0; name && i < COUNT_OF(marks); i++)
        if (strstr(name, marks[i]))
            return true;
    return name && has_text(value_get(value_get(item, name), "crop"), "random");
}

/* The first one in a list of steps, or in a map of them, that is not also under `meant`. */
static const char *find_random_step(const value *steps, const value *meant)
{
    if (!steps || (meant && meant->type == VALUE_LIST))
        return NULL;
    for (size_t i = 0; i < steps->count; i++) {
        const value *item = steps->items[i];
        const char *found = item->key ? find_random_step(item, value_get(meant, item->key))
                            : is_random_step(item) ? step_name(item)
                                                   : NULL;
        if (found)
            return found;
    }
    return NULL;
}

/* Lists what training left in force. What the block `meant` sets is there on purpose. */
static bool list_leftovers(const stoker_config *config, const settings *s, const value *meant,
                           buffer *out)
{
    bool draws = (s->weights || dataset_draws_by_weight(s->dataset)) &&
                 !settings_weights_are_off(s) && !value_get(meant, "weights");
    bool has_own_data = dataset_names_data(value_get(meant, "dataset"));
    const char *step = find_random_step(s->transforms, value_get(meant, "transforms"));
    const char *batch_step =
        find_random_step(s->batch_transforms, value_get(meant, "batch_transforms"));
    const char *const names[] = {
        s->repeats > 1 && !value_get(meant, "repeats") ? "repeats" : NULL,
        s->tail == TAIL_DROP && !value_get(meant, "tail") ? "tail: drop" : NULL,
        s->epoch_steps > 0 && !value_get(meant, "epoch_steps") ? "epoch_steps" : NULL,
        draws || config->weights.data ? "weights" : NULL,
        s->split && has_own_data && !value_get(meant, "split") ? "split" : NULL,
        s->subset && meant && !value_get(meant, "subset") ? "subset" : NULL,
        step,
        batch_step};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && !buffer_printf(out, "%s`%s`", out->size ? ", " : "", names[i]))
            return false;
    return true;
}

static stoker_status warn_of_leftovers(const stoker_config *config, stoker_error *err)
{
    settings s;
    TRY(settings_read(config->root, &s, err));
    bool applied = s.part == PART_VALIDATION;
    if (!applied && !has_text(value_get(s.split, "part"), "validation"))
        return STOKER_OK;
    buffer names = {0};
    bool listed = list_leftovers(config, &s, applied ? s.validation : NULL, &names);
    if (listed && applied && names.size > 0)
        log_message(&config->hooks, STOKER_EVENT_WARNING,
                    "validation still runs with %s, as training does; set what it should use in "
                    "the `validation` block",
                    (const char *)names.data);
    else if (listed && !applied && (names.size > 0 || s.validation))
        log_message(&config->hooks, STOKER_EVENT_WARNING,
                    "`split.part: validation` changes only which samples are read%s%s; set `part: "
                    "validation` at the top level instead, which applies the `validation` block",
                    names.size > 0 ? ", so validation runs with " : "",
                    names.size > 0 ? (const char *)names.data : "");
    buffer_free(&names);
    return listed ? STOKER_OK : FAIL_MEMORY(err);
}

stoker_status config_apply_part(stoker_config *config, stoker_error *err)
{
    settings s;
    if (config->part_applied)
        return STOKER_OK;
    config->part_applied = true;
    TRY(settings_read(config->root, &s, err));
    if (s.part == PART_VALIDATION)
        TRY(apply_block(config, &s, err));
    return warn_of_leftovers(config, err);
}
