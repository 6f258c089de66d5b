#include "loader/schema/setup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "base/sizes.h"
#include "datasets/columns/page_cache.h"
#include "loader/config/bare_sizes.h"
#include "loader/schema/batch_shapes.h"
#include "loader/schema/cache_sizes.h"
#include "loader/schema/grouping/lane_use.h"
#include "loader/schema/image_sizes.h"
#include "loader/schema/objects/object_plans.h"
#include "loader/schema/setup_layout.h"
#include "loader/schema/stages/batch_steps.h"
#include "storage/paths/paths.h"
#include "transforms/step_search.h"

stoker_status setup_find_cache_dir(const settings *s, char **folder, stoker_error *err)
{
    const char *text = s->cache_dir ? s->cache_dir->text : "auto";
    const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool automatic = strcmp(text, "auto") == 0, has_cache_home = cache_home && cache_home[0] == '/';
    buffer path = {0};
    *folder = NULL;
    if (strcmp(text, "off") == 0 || (automatic && !has_cache_home && !home))
        return STOKER_OK;
    if (path_check_local(text, NULL) != STOKER_OK)
        return FAIL_AT(s->cache_dir, err, "expected a folder on this machine, not a URL");
    if (automatic)
        buffer_printf(&path, has_cache_home ? "%s/stoker" : "%s/.cache/stoker",
                      has_cache_home ? cache_home : home);
    *folder = automatic ? (char *)path.data : value_path(s->cache_dir);
    return *folder ? STOKER_OK : FAIL_MEMORY(err);
}

static bool needs_indices(const setup *s)
{
    const settings *o = &s->settings;
    return s->collector || s->has_callers_picks || o->subset ||
           (o->weights && !settings_weights_are_off(o)) || o->split || o->repeats > 1 ||
           o->shuffle_block > 0 || steps_find_within(o->transforms, "mosaic");
}

stoker_status setup_open_dataset(setup *s, stoker_error *err)
{
    stoker_dataset *dataset = &s->dataset;
    char *cache_dir;
    if (!s->settings.dataset)
        return FAIL_AT(s->root, err,
                       "there is no `dataset`; add one, such as {type: images, path: photos}");
    TRY(dataset_type_find(s->settings.dataset, &s->type, err));
    TRY(setup_find_cache_dir(&s->settings, &cache_dir, err));
    *dataset = (stoker_dataset){.struct_size = sizeof *dataset};
    dataset_context context = {cache_dir, &s->hooks, .collector = s->collector, .given = &s->given,
                               .needs_indices = needs_indices(s)};
    lane_use_offer(s, &context);
    stoker_status status = s->type->open(s->settings.dataset, &context, dataset, err);
    if (status != STOKER_OK)
        *dataset = (stoker_dataset){0};
    free(cache_dir);
    return status;
}

static stoker_status open_dataset(setup *s, const stoker_config *config, stoker_error *err)
{
    if (config->dataset.struct_size) {
        s->dataset = config->dataset;
        s->dataset.close = NULL;
        return STOKER_OK;
    }
    return setup_open_dataset(s, err);
}

static stoker_status check_dataset(const setup *s, stoker_error *err)
{
    const stoker_dataset *d = &s->dataset;
    bool is_mix = dataset_extras_of(s->type, d).parts != NULL;
    if (!is_mix && (!d->fill == !d->read || !d->read != !d->open_lane))
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "a dataset sets either `fill`, or `open_lane` and `read`");
    if (!d->fields || d->field_count < 1 || d->field_count > MAX_FIELDS)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "a dataset has from 1 to %d fields, not %d",
                    MAX_FIELDS, d->fields ? d->field_count : 0);
    if (!d->read && d->length == 0)
        return FAIL_AT(s->type ? s->settings.dataset : NULL, err, "the dataset has no samples");
    if (d->fill && (d->length < 0 || d->length > INT64_MAX / 16))
        return FAIL(err, STOKER_ERROR_ARGUMENT, "a dataset cannot have %" PRId64 " samples",
                    d->length);
    return STOKER_OK;
}

static stoker_status open_caches(setup *s, stoker_error *err)
{
    for (int i = 0; i < s->stages.dataset_fields; i++)
        if (kind_of(&stages_values(&s->stages)[i])->is_cached)
            return image_caches_open_as_set(&s->caches, &s->settings, 0, err);
    return STOKER_OK;
}

static stoker_status open_fields(setup *s, const stoker_config *config, stoker_error *err)
{
    TRY(check_dataset(s, err));
    TRY(stages_begin(&s->stages, &s->dataset, err));
    TRY(open_caches(s, err));
    image_caches_close_files(s->caches);
    s->has_callers_transforms = config->transforms.size > 0;
    if (!(s->tally = calloc(1, sizeof *s->tally)) ||
        !buffer_append(&s->transforms, config->transforms.data, config->transforms.size))
        return FAIL_MEMORY(err);
    TRY(own_steps_load(s->settings.plugins, &s->transforms, err));
    pipeline_options options = {.only_libjpeg = s->settings.jpeg_decoder == JPEG_DECODER_LIBJPEG,
                                .reduced_decoding = s->settings.reduced_decoding,
                                .caches = s->caches,
                                .tally = s->tally,
                                .hooks = &s->hooks};
    return stages_plan(&s->stages, s->settings.transforms, &s->transforms, config->sample_step,
                       options, err);
}

static bool could_share_a_size(const setup *s, const pipeline *maker, const stoker_field *output)
{
    return pipeline_can_measure(maker) && !pipeline_sized_by(maker) &&
           shape_variable_axes(output->shape, output->ndim) && s->type &&
           (s->given.size > 0 || !dataset_keeps_descriptors(s->settings.dataset)) &&
           !setup_is_stream(s);
}

static stoker_status guess_sizes(setup *s, stoker_error *err)
{
    for (int i = 0; i < stages_field_count(&s->stages); i++) {
        batch_field *f = &stages_fields(&s->stages)[i];
        const stage *maker = stages_sole_pipeline(&s->stages, f->value);
        if (!maker || value_get(s->settings.collate, f->field.name) ||
            !could_share_a_size(s, maker->pipeline, &f->field))
            continue;
        TRY(image_sizes_find_common(s, maker, &f->field, err));
        f->size_guessed = shape_variable_axes(f->field.shape, f->field.ndim) == 0;
    }
    return STOKER_OK;
}

static void take_datasets_padding(setup *s)
{
    dataset_extras e = dataset_extras_of(s->type, &s->dataset);
    for (int i = 0; e.padding_of && i < stages_field_count(&s->stages); i++) {
        batch_field *f = &stages_fields(&s->stages)[i];
        int64_t fill =
            f->value < s->stages.dataset_fields ? e.padding_of(s->dataset.user, f->value) : 0;
        if (fill != 0 && dtype_holds(f->field.dtype, fill))
            f->fill = fill;
        else if (fill != 0 && s->settings.tail == TAIL_PAD)
            log_message(&s->hooks, STOKER_EVENT_WARNING,
                        "field '%s' is %s, which cannot hold %" PRId64
                        ", so rows of padding hold 0 there; set `ignore` to a number that it can",
                        f->field.name, stoker_dtype_name(f->field.dtype), fill);
    }
}

static stoker_status open_access(setup *s, stoker_error *err)
{
    char *cache_dir;
    TRY(setup_find_cache_dir(&s->settings, &cache_dir, err));
    stoker_status status = store_access_open(&s->access, &s->settings, cache_dir, &s->hooks, err);
    free(cache_dir);
    return status;
}

/* Its other samples are listed in the plan of a plain batch. */
static stoker_status check_mosaic(const setup *s, stoker_error *err)
{
    if (s->stages.mosaic && setup_is_stream(s))
        return FAIL_AT(s->stages.mosaic, err,
                       "mosaic draws its other images by their indices, and a stream has none");
    if (s->stages.mosaic && (s->settings.bucket || s->settings.pack))
        return FAIL_AT(s->stages.mosaic, err,
                       "a mosaic holds several samples, so `%s` cannot go by their sizes; remove "
                       "either",
                       s->settings.bucket ? "bucket" : "pack");
    return STOKER_OK;
}

static stoker_status open_parts(setup *s, const stoker_config *config, stoker_error *err)
{
    TRY(open_dataset(s, config, err));
    TRY(open_fields(s, config, err));
    TRY(check_mosaic(s, err));
    dataset_extras extras = dataset_extras_of(s->type, &s->dataset);
    if (s->settings.memory_limit >= 0 && extras.limit_pages)
        s->page_bytes = extras.limit_pages(s->dataset.user, s->settings.memory_limit / 2);
    TRY(grouping_read_aspects(&s->aspects, &s->settings, err));
    s->stages.collate = s->settings.collate;
    TRY(batch_shapes_find(&s->stages, &s->aspects, s->settings.transforms, err));
    TRY(guess_sizes(s, err));
    take_datasets_padding(s);
    TRY(grouping_read(&s->grouping, &s->settings, &s->aspects, &s->stages, &s->hooks, err));
    TRY(lane_use_decide(s, err));
    if (grouping_packs(&s->grouping) && !s->reads_in_lanes && stages_count(&s->stages) > 0)
        TRY(page_cache_new(&s->documents, PAGE_CACHE_GROWS_TO, err));
    TRY(batch_steps_open(&s->batch_steps, s->settings.batch_transforms, &s->transforms, &s->stages,
                         s->grouping.max_rows, err));
    TRY(setup_make_first_layout(s, err));
    return objects_check_cuts(&s->stages, s->layout, err);
}

stoker_status setup_open(setup *s, const stoker_config *config, stoker_error *err)
{
    *s = (setup){.root = value_copy(config->root),
                 .hooks = config->hooks,
                 .has_callers_picks = config->indices.data || config->weights.data,
                 .collector = config->collector};
    if (!s->root || !buffer_append(&s->given, config->given.data, config->given.size))
        return FAIL_MEMORY(err);
    TRY(settings_read(s->root, &s->settings, err));
    bare_sizes_warn(s->root, &s->hooks);
    TRY(open_access(s, err));
    remote_scope outer = store_access_enter(&s->access);
    stoker_status status = open_parts(s, config, err);
    remote_enter(outer);
    return status;
}

void setup_close(setup *s)
{
    setup_release_layouts(s);
    batch_steps_close(&s->batch_steps);
    stages_free(&s->stages);
    buffer_free(&s->transforms);
    free(s->tally);
    image_caches_close(s->caches);
    page_cache_free(s->documents);
    if (s->dataset.close)
        s->dataset.close(s->dataset.user);
    buffer_free(&s->given);
    store_access_close(&s->access);
    value_free(s->root);
}

bool setup_fills_many(const setup *s)
{
    return s->stages.unchanged && s->dataset.fill_many && s->layout->fixed &&
           s->grouping.kind == GROUP_NONE;
}

bool setup_has_callbacks(const setup *s)
{
    return !s->type || dataset_keeps_descriptors(s->settings.dataset) || s->hooks.worker_init ||
           s->hooks.worker_exit || s->transforms.size > 0;
}

/* Fields play no part: reading other columns of the same samples keeps the order. */
uint64_t setup_fingerprint(const setup *s)
{
    const stoker_dataset *d = &s->dataset;
    return derive_seed(d->fingerprint, setup_is_stream(s) ? -d->max_lanes : d->length);
}

void setup_describe(const setup *s, int64_t index, char *text, size_t capacity)
{
    text[0] = '\0';
    if (s->dataset.describe && !setup_is_stream(s) && index >= 0 && index < s->dataset.length)
        s->dataset.describe(s->dataset.user, index, text, capacity);
    text[capacity - 1] = '\0';
}
