#include "loader/config/part.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "datasets/dataset_type.h"

static bool holds_later_value(const value *v)
{
    for (size_t i = 0; v && i < v->count; i++)
        if (holds_later_value(v->items[i]))
            return true;
    return v && v->set_later;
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

#define NOT_APPLIED "this is not applied, since the same option was set on top of the config"

static stoker_status override_keys(const stoker_config *config, value *map, const value *overrides,
                                   stoker_error *err)
{
    for (size_t i = 0; i < overrides->count; i++) {
        const value *item = overrides->items[i];
        value *old = (value *)value_get_written(map, item->key);
        if (old == overrides) /* a null for the block itself, which would free it under us */
            continue;
        if (old && merges_with(item, old)) {
            TRY(override_keys(config, old, item, err));
        } else if (!item->set_later && old && old->set_later) {
            warn_at(config, item, NOT_APPLIED);
        } else {
            if (!item->set_later && holds_later_value(old))
                warn_at(
                    config, item,
                    "this replaces what was set on top of the config; set that under `validation`");
            if (!value_put(map, item->key, value_copy(item)))
                return FAIL_MEMORY(err);
        }
    }
    return STOKER_OK;
}

/* A caller's array would otherwise hide the block's option that it stands for. */
static void override_array(const stoker_config *config, buffer *array, bool is_set_later,
                           const value *override)
{
    if (override && !override->set_later && is_set_later)
        warn_at(config, override, NOT_APPLIED);
    else if (override)
        buffer_free(array);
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
        if (resets[i].applies && !holds_later_value(value_get(root, resets[i].key)))
            TRY(put_text(root, resets[i].key, resets[i].plain, err));
    return STOKER_OK;
}

static stoker_status choose_part(value *root, const char *part, stoker_error *err)
{
    value *split = (value *)value_get(root, "split");
    return split && split->type == VALUE_MAP ? put_text(split, "part", part, err) : STOKER_OK;
}

bool config_awaits_validation(const stoker_config *config)
{
    return !config->training && value_is(value_get(config->root, "part"), "validation");
}

stoker_status config_apply_part(stoker_config *config, stoker_error *err)
{
    settings s;
    if (!config_awaits_validation(config))
        return STOKER_OK;
    TRY(settings_read(config->root, &s, err));
    if (!s.validation && !s.split)
        return FAIL_AT(settings_node(&s, "part"), err,
                       "nothing says what to validate on; add a `validation` block, such as "
                       "{dataset: {path: data/val}}, or a `split`");
    TRY(config_copy(&config->training, config, err));
    TRY(choose_part(config->training->root, "train", err));
    TRY(reset_sampling(config->root, &s, err));
    if (!config->weights_set_later)
        buffer_free(&config->weights);
    override_array(config, &config->weights, config->weights_set_later,
                   value_get_written(s.validation, "weights"));
    override_array(config, &config->indices, config->indices_set_later,
                   value_get_written(s.validation, "subset"));
    if (s.validation)
        TRY(override_keys(config, config->root, s.validation, err));
    return value_get(value_get(s.validation, "split"), "part")
               ? STOKER_OK
               : choose_part(config->root, "validation", err);
}
