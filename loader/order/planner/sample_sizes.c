#include "loader/order/planner/sample_sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/random.h"
#include "base/sizes.h"
#include "loader/schema/grouping/measuring.h"
#include "storage/object.h"

enum { SECTION_SIZES, SECTION_STAMP };

/* Raise it when a decoder comes to give other sizes. */
enum { SIZES_VERSION = 2 };

/* So many samples are read again at each open, and as many of those that were bad. */
enum { SPOT_CHECKS = 16 };

/* Nearly all images have their size within so many bytes, after any thumbnail and profile. */
#define HEADER_BYTES (64 * KIB)

typedef struct survey {
    const setup *setup;
    measure sizes;
    uint64_t stamp;
} survey;

/* A field that holds an image's height or width. */
typedef struct side {
    const grouping *how;
    int value;
} side;

static int64_t spot(const stoker_dataset *d, int number)
{
    return mul_div(d->length, number, SPOT_CHECKS);
}

static bool dataset_knows_sizes(const setup *s)
{
    const stoker_dataset *d = &s->dataset;
    const grouping *g = &s->grouping;
    if (!d->size || g->value >= s->stages.dataset_fields || grouping_is_by_number(g) ||
        g->summed_count > 0 || g->aspects)
        return false;
    for (int i = 0; i < SPOT_CHECKS; i++)
        if (d->size(d->user, spot(d, i), g->value) >= 0)
            return true;
    return false;
}

static uint64_t hash_steps(uint64_t hash, const value *v)
{
    if (!v)
        return hash;
    hash = hash_text(hash_text(hash, v->key), v->text);
    for (size_t i = 0; i < v->count; i++)
        hash = hash_steps(hash, v->items[i]);
    return mix_bits(hash);
}

static int64_t take_side(const void *user, const stoker_sample *sample)
{
    const side *s = user;
    return sample->is_filtered ? SIZE_FILTERED
                               : grouping_size_from_number(s->how, &sample->cells[s->value]);
}

static stoker_status measure_side(const setup *s, int axis, const int64_t *indices, int64_t count,
                                  int64_t *numbers, index_builder *builder, stoker_error *err)
{
    side which = {&s->grouping, s->grouping.side_values[axis]};
    measure what = {
        stages_values(&s->stages)[which.value].name, which.value, take_side, &which, -1, 1};
    return measure_samples(s, &what, indices, count, numbers, builder, err);
}

/* As measure_samples. Each of an image's sides gets a pass of its own, which reads one column. */
static stoker_status find_sizes(const survey *v, const int64_t *indices, int64_t count,
                                int64_t *sizes, index_builder *builder, stoker_error *err)
{
    const grouping *g = &v->setup->grouping;
    if (!g->aspects || g->side_values[0] < 0)
        return measure_samples(v->setup, &v->sizes, indices, count, sizes, builder, err);
    TRY(measure_side(v->setup, 0, indices, count, sizes, builder, err));
    int64_t *widths = malloc(count * sizeof *widths);
    stoker_status status =
        widths ? measure_side(v->setup, 1, indices, count, widths, builder, err) : FAIL_MEMORY(err);
    for (int64_t i = 0; status == STOKER_OK && i < count; i++)
        if (sizes[i] != SIZE_FILTERED)
            sizes[i] = aspects_pack((extent){widths[i], sizes[i]});
    free(widths);
    return status;
}

static stoker_status build(void *user, index_builder *builder, stoker_error *err)
{
    const survey *v = user;
    int64_t length = v->setup->dataset.length, bad = 0, first_bad = 0;
    int64_t *sizes = buffer_extend(&builder->sections[SECTION_SIZES], length * sizeof *sizes);
    if (!sizes || !buffer_append(&builder->sections[SECTION_STAMP], &v->stamp, sizeof v->stamp))
        return FAIL_MEMORY(err);
    TRY(find_sizes(v, NULL, length, sizes, builder, err));
    for (int64_t i = 0; i < length; i++)
        if (sizes[i] == -1 && bad++ == 0)
            first_bad = i;
    char name[512];
    setup_describe(v->setup, first_bad, name, sizeof name);
    if (bad > 0 && !index_warn(builder,
                               "%" PRId64 " of the samples could not be measured, and will be bad "
                               "at their turn; the first is sample %" PRId64 "%s%s",
                               bad, first_bad, name[0] ? ", " : "", name))
        return FAIL_MEMORY(err);
    return STOKER_OK;
}

static bool is_sound(void *user, const dataset_index *index)
{
    const survey *v = user;
    return index->sections[SECTION_SIZES].size == v->setup->dataset.length * sizeof(int64_t);
}

/* Files that a table names, and users' code, can change with no trace in the stamp. */
static stoker_status fits(void *user, const dataset_index *index, stoker_error *err)
{
    const survey *v = user;
    const stoker_dataset *d = &v->setup->dataset;
    const int64_t *sizes = (const int64_t *)index->sections[SECTION_SIZES].data;
    int64_t indices[2 * SPOT_CHECKS], found[2 * SPOT_CHECKS];
    int count = 0;
    for (; count < SPOT_CHECKS; count++)
        indices[count] = spot(d, count);
    for (int64_t i = 0; i < d->length && count < 2 * SPOT_CHECKS; i++)
        if (sizes[i] < 0)
            indices[count++] = i;
    TRY(find_sizes(v, indices, count, found, NULL, err));
    for (int i = 0; i < count; i++)
        if (found[i] != sizes[indices[i]])
            return FAIL(err, STOKER_ERROR_CONFIG, "sample %" PRId64 " has another size than it had",
                        indices[i]);
    return STOKER_OK;
}

static bool is_current(void *user, const dataset_index *index)
{
    const survey *v = user;
    span stamp = index->sections[SECTION_STAMP];
    return stamp.size == sizeof v->stamp && memcmp(stamp.data, &v->stamp, stamp.size) == 0 &&
           is_sound(user, index) && fits(user, index, &(stoker_error){0}) == STOKER_OK;
}

/* A sum counts each field as it is padded or cut. */
static uint64_t hash_sum(uint64_t hash, const setup *s)
{
    const value *parts[] = {value_get(s->grouping.config, "by"), s->settings.transforms,
                            s->settings.collate};
    for (size_t i = 0; s->grouping.summed_count > 0 && i < COUNT_OF(parts); i++)
        hash = hash_steps(hash, parts[i]);
    return hash;
}

/* Nothing tells one of the caller's functions from another, as a plugin's file does. */
static bool rests_on_callers_step(const setup *s, int value_number)
{
    for (int i = 0; s->has_callers_transforms && i < stages_count(&s->stages); i++) {
        const stage *step = &stages_list(&s->stages)[i];
        if (value_number >= step->first_output &&
            value_number < step->first_output + step->output_count)
            return step->own.transform.name || rests_on_callers_step(s, step->input);
    }
    return false;
}

static bool may_be_kept(const setup *s)
{
    bool may = s->dataset.fingerprint && s->given.size == 0 &&
               !rests_on_callers_step(s, s->grouping.value);
    for (int i = 0; i < s->grouping.summed_count; i++)
        may = may && !rests_on_callers_step(s, s->grouping.summed[i].value);
    return may;
}

static uint64_t stamp_plugins(uint64_t stamp, const value *plugins)
{
    for (size_t i = 0; i < value_list_count(plugins); i++) {
        char *path = value_path(value_list_at(plugins, i));
        object_info info;
        if (path && object_look(path, &info, NULL) == STOKER_OK)
            stamp = derive_seed(stamp, object_stamp(&info));
        free(path);
    }
    return stamp;
}

static int64_t take_size(const void *how, const stoker_sample *sample)
{
    return grouping_size_of(how, sample);
}

static uint64_t hash_sides(uint64_t hash, const grouping *g)
{
    hash = hash_steps(hash_text(hash, "sides"), value_get(g->config, "height"));
    return hash_steps(hash, value_get(g->config, "width"));
}

/* An image's aspect is taken before its steps. */
static const value *deciding_steps(const setup *s)
{
    const value *steps = value_get(s->settings.transforms, s->grouping.field.name);
    if (s->grouping.aspects)
        return NULL;
    /* Another field's step may make this one. */
    return !steps && s->grouping.value >= s->stages.dataset_fields ? s->settings.transforms : steps;
}

static stoker_status measure_or_load(sample_sizes *sizes, const char *cache_dir, stoker_error *err)
{
    const setup *s = sizes->setup;
    const grouping *g = &s->grouping;
    const value *dataset = s->type ? s->settings.dataset : NULL;
    survey v = {s,
                {g->field.name, g->summed_count > 0 ? ALL_VALUES : g->value, take_size, g, -1,
                 g->aspects ? HEADER_BYTES : 0},
                dataset_files_stamp(stamp_plugins(0, s->settings.plugins), dataset)};
    uint64_t identity = hash_sum(hash_text(setup_fingerprint(s), s->grouping.field.name), s);
    identity = g->aspects ? hash_sides(identity, g) : identity + stages_fingerprint(&s->stages);
    const value *steps = deciding_steps(s);
    index_recipe recipe = {
        .name = "sizes",
        .label = "measuring samples",
        .work = s->dataset.length * (g->aspects && g->side_values[0] >= 0 ? 2 : 1),
        .identity =
            derive_seed(hash_steps(dataset_config_hash(identity, dataset), steps), SIZES_VERSION),
        .user = &v,
        .build = build,
        .is_current = is_current,
        .config = dataset,
        .content =
            derive_seed(hash_steps(dataset_content_hash(identity, dataset), steps), SIZES_VERSION),
        .is_optional = true,
        .is_sound = is_sound,
        .fits = fits};
    /* Without a fingerprint, nothing tells this dataset from another of its length. */
    dataset_context context = {may_be_kept(s) ? cache_dir : NULL, &s->hooks,
                               .collector = s->collector};
    TRY(index_open(&recipe, &context, &sizes->index, err));
    span measured = sizes->index.sections[SECTION_SIZES];
    sizes->measured = (const int64_t *)measured.data;
    sizes->fingerprint = XXH3_64bits(measured.data, measured.size);
    return STOKER_OK;
}

stoker_status sample_sizes_open(sample_sizes *sizes, const setup *s, stoker_error *err)
{
    *sizes = (sample_sizes){s};
    if (dataset_knows_sizes(s)) {
        sizes->extras = dataset_extras_of(s->type, &s->dataset);
        return STOKER_OK;
    }
    char *cache_dir;
    TRY(setup_find_cache_dir(&s->settings, &cache_dir, err));
    stoker_status status = measure_or_load(sizes, cache_dir, err);
    free(cache_dir);
    return status;
}

void sample_sizes_close(sample_sizes *sizes)
{
    index_close(&sizes->index);
}

stoker_status sample_sizes_check(const sample_sizes *sizes, stoker_error *err)
{
    const dataset_extras *e = &sizes->extras;
    return e->check_sizes ? e->check_sizes(sizes->setup->dataset.user, err) : STOKER_OK;
}
