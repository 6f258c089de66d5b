/* The `mix` dataset. It only lays its sources end to end, and tells the loader their weights. */
#include "datasets/mix/mix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "base/system/thread.h"
#include "storage/mapped_file.h"

enum { WEIGH_SAMPLES, WEIGH_TOKENS };

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(mix_options, type), NULL, "`mix`", true},
    {"datasets", OPTION_VALUE, offsetof(mix_options, datasets), NULL,
     "a list of datasets of any type, each with a `weight` among its keys", true},
    {"weigh", OPTION_CHOICE, offsetof(mix_options, weigh), "samples",
     "weights are shares of the `samples`, or of the `tokens` for `tokens` datasets and for text "
     "that is packed as it is read",
     .words = "samples|tokens"},
    {"schedule", OPTION_VALUE, offsetof(mix_options, schedule), NULL,
     "weights that hold from the N-th sample of the run on, over all ranks: `[{at: N, weights: "
     "{web: 1, code: 3}}]`; a source that is left out keeps its weight"},
    INDEX_OPTION(mix_options),
    {0},
};

static const option source_options[] = {
    {"weight", OPTION_REAL, 0, NULL, "this source's share of the mix", true, .max = 1e18},
    {"name", OPTION_TEXT, 0, NULL,
     "what `schedule`, statistics and saved states call it; by default its number, from 0"},
    {0},
};

static void free_mix(void *user)
{
    mix *m = user;
    shared_fields_free(&m->shared);
    for (int k = 0; k < m->count; k++) {
        mix_source_free_fields(&m->sources[k]);
        if (m->sources[k].dataset.close)
            m->sources[k].dataset.close(m->sources[k].dataset.user);
    }
    for (int k = 0; m->names && m->names[k]; k++)
        free(m->names[k]);
    for (size_t i = 0; i < m->parts.size / sizeof(mix_part); i++)
        free((char *)((mix_part *)m->parts.data)[i].name);
    mix_schedule_free(&m->schedule);
    free(m->names);
    free(m->weights);
    free(m->sources);
    free(m->starts);
    buffer_free(&m->parts);
    value_free(m->tree);
    free(m);
}

/* Many sources may each be quick to close, and slow together. Only those that map files can wait,
 * and not those of a mix within, which may be of any type. */
static void close_mix(void *user)
{
    mix *m = user;
    bool can_wait = true;
    for (int k = 0; k < m->count; k++)
        can_wait =
            can_wait && m->sources[k].extras.unmapping_time > 0 && !m->sources[k].extras.parts;
    if (can_wait && mix_extras(m).unmapping_time > SLOW_UNMAPPING)
        thread_free_later(free_mix, m);
    else
        free_mix(m);
}

/* The source's own type would not know the key. */
static void take_out(value *config, const char *key)
{
    const value *v = value_get_written(config, key);
    size_t kept = 0;
    for (size_t i = 0; i < config->count; i++) {
        if (config->items[i] == v)
            value_free(config->items[i]);
        else
            config->items[kept++] = config->items[i];
    }
    config->count = kept;
}

static stoker_status take_weight(value *config, double *weight, stoker_error *err)
{
    const value *v = value_get(config, source_options->name);
    if (!v)
        return FAIL_AT(config, err, "'%s' is missing (%s)", source_options->name,
                       source_options->help);
    TRY(option_read(source_options, v, weight, err));
    take_out(config, source_options->name);
    return STOKER_OK;
}

static bool is_plain_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c == '/' || (uint8_t)*c < ' ' || *c == 0x7f)
            return false;
    return name[0] && strlen(name) <= 100;
}

static stoker_status take_name(mix *m, value *config, stoker_error *err)
{
    const value *v = value_get(config, "name");
    const char *name = NULL;
    char number[16];
    snprintf(number, sizeof number, "%d", m->count);
    if (v)
        TRY(option_read(&source_options[1], v, &name, err));
    if (v && !is_plain_name(name))
        return FAIL_AT(v, err, "a name has 1 to 100 bytes, and no `/` or control character");
    if (!(m->names[m->count] = strdup(v ? name : number)))
        return FAIL_MEMORY(err);
    for (int k = 0; k < m->count; k++)
        if (strcmp(m->names[k], m->names[m->count]) == 0)
            return FAIL_AT(v ? v : config, err, "source %d is called '%s' too; rename one", k,
                           m->names[k]);
    take_out(config, "name");
    return STOKER_OK;
}

static stoker_status check_source(const mix *m, const mix_source *s, stoker_error *err)
{
    const stoker_dataset *d = &s->dataset;
    if (d->read && s->extras.parts)
        return FAIL_AT(s->config, err,
                       "a mix within a mix cannot hold streams; list its sources in the outer one");
    if (!s->extras.parts && (!d->fill == !d->read || !d->read != !d->open_lane))
        return FAIL_AT(s->config, err, "a dataset sets either `fill`, or `open_lane` and `read`");
    if (!d->fields || d->field_count < 1)
        return FAIL_AT(s->config, err, "the dataset has no fields");
    if (d->fill && (d->length <= 0 || d->length > INT64_MAX / 16 - m->length))
        return FAIL_AT(s->config, err, "the dataset has %s samples",
                       d->length <= 0 ? "no" : "too many");
    return STOKER_OK;
}

static mix_part whole_of(const mix_source *s)
{
    return (mix_part){.length = s->dataset.length,
                      .weight = 1,
                      .blocks = s->extras.blocks,
                      .is_named = true,
                      .fingerprint = derive_seed(s->dataset.fingerprint, s->dataset.length),
                      .list_files = s->extras.list_files,
                      .user = s->dataset.user,
                      .max_lanes =
                          s->dataset.read ? dataset_max_job_lanes(&s->dataset, &s->extras) : 0};
}

/* Of the last source. A mix within a mix divides its weight among its own parts. */
static stoker_status add_parts(mix *m, bool is_named, stoker_error *err)
{
    const mix_source *s = &m->sources[m->count - 1];
    mix_part whole = whole_of(s);
    const mix_part *parts = s->extras.parts ? s->extras.parts : &whole;
    int count = s->extras.parts ? s->extras.part_count : 1;
    double sum = 0, unit = 1;
    if (s->extras.schedule && s->extras.schedule->count > 1)
        return FAIL_AT(value_get(s->config, "schedule"), err,
                       "only the outermost mix can have a schedule; list these sources there");
    for (int i = 0; i < count; i++)
        sum += parts[i].weight;
    if (m->options.weigh == WEIGH_TOKENS && s->extras.total_size > 0)
        unit = (double)s->dataset.length / (double)s->extras.total_size;
    for (int i = 0; i < count; i++) {
        mix_part part = parts[i];
        double share = sum > 0 ? part.weight / sum : 0;
        buffer name = {0};
        part.start += m->length;
        part.source = m->count - 1;
        part.weight = m->weights[part.source] * unit * share;
        part.share = unit * share;
        part.row_share = share;
        part.lacks_sizes |= m->options.weigh == WEIGH_TOKENS && s->extras.total_size <= 0;
        part.is_named &= is_named;
        buffer_printf(&name, "%s%s%s", m->names[part.source], part.name ? "/" : "",
                      part.name ? part.name : "");
        if (!(part.name = (char *)name.data) || !buffer_append(&m->parts, &part, sizeof part)) {
            buffer_free(&name);
            return FAIL_MEMORY(err);
        }
    }
    return STOKER_OK;
}

static stoker_status add_source(mix *m, value *config, const dataset_context *context,
                                stoker_error *err)
{
    mix_source *s = &m->sources[m->count];
    const dataset_type *type;
    bool is_named = value_get(config, "name") != NULL;
    *s = (mix_source){config, .dataset.struct_size = sizeof s->dataset};
    TRY(dataset_type_find(config, &type, err));
    TRY(take_weight(config, &m->weights[m->count], err));
    TRY(take_name(m, config, err));
    TRY(type->open(config, context, &s->dataset, err));
    m->starts[m->count++] = m->length;
    if (!s->dataset.fill)
        s->dataset.length = 0;
    s->extras = dataset_extras_of(type, &s->dataset);
    TRY(check_source(m, s, err));
    TRY(add_parts(m, is_named, err));
    m->length += s->dataset.length;
    return STOKER_OK;
}

/* Copies the whole tree, so that errors still give the whole path. Returns the copy of `v`. */
static value *copy_in_place(const value *v, value **tree)
{
    if (!v->parent)
        return *tree = value_copy(v);
    value *parent = copy_in_place(v->parent, tree);
    size_t at = 0;
    while (v->parent->items[at] != v)
        at++;
    return parent ? parent->items[at] : NULL;
}

static stoker_status load(mix *m, const value *config, const dataset_context *context,
                          stoker_dataset *out, stoker_error *err)
{
    TRY(options_read(options, config, &m->options, err));
    if (m->options.datasets->type != VALUE_LIST || m->options.datasets->count == 0)
        return FAIL_AT(m->options.datasets, err,
                       "expected a list such as [{type: tokens, ..., weight: 0.7}, ...]");
    /* Within another mix, the config is that one's copy already. */
    const value *list =
        context->open_files ? m->options.datasets : copy_in_place(m->options.datasets, &m->tree);
    if (!list)
        return FAIL_MEMORY(err);
    m->sources = calloc(list->count, sizeof *m->sources);
    m->starts = calloc(list->count, sizeof *m->starts);
    m->names = calloc(list->count + 1, sizeof *m->names);
    m->weights = calloc(list->count, sizeof *m->weights);
    if (!m->sources || !m->starts || !m->names || !m->weights)
        return FAIL_MEMORY(err);
    dataset_context within = *context;
    within.needs_indices |= !context->mixes_streams || context->open_files;
    if (!within.open_files)
        within.open_files = &m->open_files;
    for (size_t i = 0; i < list->count; i++)
        TRY(add_source(m, list->items[i], &within, err));
    TRY(mix_schedule_read(&m->schedule, m->options.schedule, (const char *const *)m->names,
                          m->weights, m->count, err));
    TRY(shared_fields_find(&m->shared, m->sources, m->count, err));
    shared_fields_warn(&m->shared, m->sources, m->count, context->hooks);
    mix_serve(m, out);
    mix_serve_streams(m, out);
    return STOKER_OK;
}

static stoker_status open_mix(const value *config, const dataset_context *context,
                              stoker_dataset *out, stoker_error *err)
{
    mix *m = calloc(1, sizeof *m);
    return m ? dataset_adopt(out, m, close_mix, load(m, config, context, out, err))
             : FAIL_MEMORY(err);
}

const dataset_type mix_dataset_type = {
    .name = "mix",
    .help = "Draws from several datasets, within one sample of their weights' proportion at every "
            "point. Each is shuffled in its own right, and starts again when it runs out. The "
            "fields are those that all of them have.",
    .options = options,
    .item_title = "A source of a `mix`, besides its own type's keys",
    .item_options = source_options,
    .open = open_mix,
    .extras = mix_extras,
    .sources_key = "datasets",
};
