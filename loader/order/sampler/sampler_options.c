/* Reading the options that choose a sampler's members. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/text/numbers.h"
#include "datasets/arrays/array_file.h"
#include "loader/order/sampler/balance.h"
#include "storage/paths/paths.h"

static void *copy_of(const void *data, size_t size)
{
    void *copy = malloc(size ? size : 1);
    return copy ? memcpy(copy, data, size) : NULL;
}

static stoker_status located(stoker_status status, const value *v, stoker_error *err)
{
    if (status != STOKER_OK)
        value_locate(v, err);
    return status;
}

/* Reads a list of numbers, or the .npy file that `v` names, as doubles or as int64s. */
static stoker_status read_numbers(const value *v, bool real, void **numbers, int64_t *count,
                                  stoker_error *err)
{
    if (v->type == VALUE_TEXT) {
        char *path = path_resolve(v);
        stoker_status status = !path ? FAIL_MEMORY(err)
                               : real
                                   ? array_file_read_doubles(path, (double **)numbers, count, err)
                                   : array_file_read_int64s(path, (int64_t **)numbers, count, err);
        free(path);
        return located(status, v, err);
    }
    if (v->type != VALUE_LIST)
        return FAIL_AT(v, err, "expected a list of numbers, or the path of a .npy file");
    *count = (int64_t)v->count;
    if (!(*numbers = calloc(v->count + 1, sizeof(int64_t))))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < v->count; i++)
        TRY(real ? value_to_real(v->items[i], 0, 1e300, (double *)*numbers + i, err)
                 : value_to_int(v->items[i], 0, INT64_MAX, (int64_t *)*numbers + i, err));
    return STOKER_OK;
}

static stoker_status check_weights(const sampler *s, int64_t count, stoker_error *err)
{
    if (count != s->samples)
        return FAIL(err, STOKER_ERROR_CONFIG,
                    "there are %" PRId64 " weights for %" PRId64 " samples; give one each", count,
                    s->samples);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(s->weights[i]) || s->weights[i] < 0)
            return FAIL(err, STOKER_ERROR_CONFIG,
                        "weight %" PRId64 " is %g; weights are finite and not negative", i,
                        s->weights[i]);
    return STOKER_OK;
}

static stoker_status read_weights(sampler *s, const value *v, const buffer *given,
                                  stoker_error *err)
{
    if (!given->data && balance_is_asked(v))
        return balance_open(s, v, err);
    int64_t count = (int64_t)(given->size / sizeof(double));
    if (given->data && !(s->weights = copy_of(given->data, given->size)))
        return FAIL_MEMORY(err);
    if (!given->data && v)
        TRY(read_numbers(v, true, (void **)&s->weights, &count, err));
    return s->weights ? located(check_weights(s, count, err), v, err) : STOKER_OK;
}

typedef struct subset_range {
    int64_t start, stop, step;
} subset_range;

const option subset_table[] = {
    {"start", OPTION_INT, offsetof(subset_range, start), "0",
     "the first sample; a negative one counts from the end", .min = -0x1p62, .max = 0x1p62},
    {"stop", OPTION_INT, offsetof(subset_range, stop), NULL,
     "the sample after the last, counted as `start` is; by default the end", .min = -0x1p62,
     .max = 0x1p62},
    {"step", OPTION_INT, offsetof(subset_range, step), "1", "take one sample in so many", .min = 1,
     .max = 0x1p62},
    {0}};

static stoker_status read_range(sampler *s, const value *v, stoker_error *err)
{
    int64_t samples = s->order.length;
    subset_range range = {.stop = samples};
    TRY(options_read(subset_table, v, &range, err));
    int64_t start = range.start < 0 ? range.start + samples : range.start;
    int64_t stop = range.stop < 0 ? range.stop + samples : range.stop;
    if (start < 0 || start >= stop || stop > samples)
        return FAIL_AT(v, err,
                       "the range from %" PRId64 " to %" PRId64
                       " is empty or reaches outside the %" PRId64 " samples",
                       range.start, range.stop, samples);
    s->order.start = start;
    s->order.step = range.step;
    s->order.length = divide_up(stop - start, range.step);
    return STOKER_OK;
}

static stoker_status read_list(sampler *s, const value *v, stoker_error *err)
{
    void *indices = NULL;
    int64_t count;
    stoker_status status = read_numbers(v, false, &indices, &count, err);
    if (status == STOKER_OK)
        status = located(sampler_set_list(s, indices, count, err), v, err);
    free(indices);
    return status;
}

static stoker_status open_mixture(sampler *s, const settings *options, const stoker_config *config,
                                  dataset_extras mix, stoker_error *err)
{
    if (options->weights || config->weights.data)
        return FAIL_AT(options->weights, err,
                       "a mix draws by the weights of its sources; remove `weights`");
    if (options->subset || config->indices.data)
        return FAIL_AT(options->subset, err,
                       "a subset of a mix would lose its proportions; use `split` or "
                       "`epoch_steps`, or set `weights: off` to read the sources end to end");
    TRY(located(mixer_open(&s->mixer, &mix, &s->order, err), options->dataset, err));
    return sampler_settle(s, err);
}

/* A mix is split source by source, so that other sources and weights leak nothing either. */
static stoker_status open_sources(sampler *s, const value *parts, dataset_extras mix,
                                  stoker_error *err)
{
    s->sources = calloc(mix.part_count, sizeof *s->sources);
    s->source_starts = calloc(mix.part_count, sizeof *s->source_starts);
    if (!s->sources || !s->source_starts)
        return FAIL_MEMORY(err);
    s->order.length = 0;
    for (int k = 0; k < mix.part_count; k++) {
        mixed_source *added = &s->sources[s->source_count++];
        *added = (mixed_source){mix.parts[k].start, s->order, k};
        added->order.seed = sampler_source_seed(s, k);
        added->order.length = mix.parts[k].length;
        TRY(split_read(parts, &added->order.length, &added->order.split, err));
        s->source_starts[k] = s->order.length;
        s->order.length += added->order.length;
    }
    return STOKER_OK;
}

/* Or it would be taken for the name of a file. */
static stoker_status refuse_number(const value *v, const char *advice, stoker_error *err)
{
    char *end;
    if (!v || v->type != VALUE_TEXT)
        return STOKER_OK;
    double number = strtod_plain(v->text, &end);
    if (end == v->text || (*end && strcmp(end, "%") != 0) || !isfinite(number))
        return STOKER_OK;
    return FAIL_AT(v, err, "%s is a single number; %s", v->text, advice);
}

static stoker_status check_options(const settings *options, const value *weights,
                                   const stoker_config *config, stoker_error *err)
{
    TRY(refuse_number(options->subset,
                      "for every tenth sample write {step: 10}, for the first 1000 {stop: 1000}, "
                      "and for chosen ones a list such as [7, 3]",
                      err));
    const value *part = value_get(options->split, "part");
    if (value_is(value_get(options->root, "part"), "train") && value_is(part, "validation"))
        return FAIL_AT(part, err, "this contradicts `part: train`; remove it");
    TRY(refuse_number(weights, "give one for each sample, as a list or a .npy file", err));
    if (options->repeats > 1 && !options->shuffle && !weights && !config->weights.data)
        return FAIL_AT(settings_node(options, "repeats"), err,
                       "an epoch keeps its length, so without `shuffle: true` most samples would "
                       "never be read; set that");
    return STOKER_OK;
}

static stoker_status choose_members(sampler *s, const stoker_config *config, stoker_error *err)
{
    const settings *options = &s->setup->settings;
    const value *weights = settings_weights_are_off(options) ? NULL : options->weights;
    dataset_extras extras = s->extras;
    TRY(check_options(options, weights, config, err));
    TRY(extras.parts ? open_sources(s, options->split, extras, err)
                     : split_read(options->split, &s->order.length, &s->order.split, err));
    if (extras.parts && !settings_weights_are_off(options))
        return open_mixture(s, options, config, extras, err);
    TRY(read_weights(s, weights, &config->weights, err));
    if (config->indices.data)
        return sampler_set_list(s, (const int64_t *)config->indices.data,
                                (int64_t)(config->indices.size / sizeof(int64_t)), err);
    if (options->subset && options->subset->type != VALUE_MAP)
        return read_list(s, options->subset, err);
    TRY(read_range(s, options->subset, err));
    return located(sampler_settle(s, err), weights, err);
}

stoker_status sampler_open(sampler *s, const setup *data, const stoker_config *config,
                           stoker_error *err)
{
    const settings *options = &data->settings;
    *s = (sampler){.setup = data,
                   .extras = dataset_extras_of(data->type, &data->dataset),
                   .order = {(uint64_t)options->seed, data->dataset.length, 0, 1,
                             options->shuffle ? max_i64(options->shuffle_block, 0) : 0,
                             options->shuffle, options->repeats - 1},
                   .samples = data->dataset.length,
                   .is_split = options->split != NULL};
    return choose_members(s, config, err);
}
