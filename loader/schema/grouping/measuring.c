#include "loader/schema/grouping/measuring.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mishap.h"
#include "base/sizes.h"
#include "loader/schema/inputs.h"

/* A dataset whose one field is the number that is taken of another's samples. */
typedef struct size_dataset {
    const setup *setup;
    const measure *what;
    stages stages; /* the setup's, but only those that lead to the measured value */
    int root;      /* the dataset's field that they start from, or ALL_VALUES */
    inputs in;
    stoker_sample spare;
    value *narrow_config;
    stoker_dataset narrow;  /* the dataset with that field alone; or zeroed */
    const int64_t *indices; /* that are measured, or NULL for all */
    dataset_extras extras;
    int64_t count, asked; /* of those; and how far this process has read ahead */
} size_dataset;

static const stoker_dataset *dataset_of(const size_dataset *sizer)
{
    return sizer->narrow.fill ? &sizer->narrow : &sizer->setup->dataset;
}

/* Steps need whole files. */
static size_t enough_for(const size_dataset *sizer)
{
    return stages_count(&sizer->stages) == 0 ? sizer->what->enough : 0;
}

static stoker_status read_sample(size_dataset *sizer, int64_t index, size_t enough,
                                 stoker_error *err)
{
    const stoker_dataset *d = dataset_of(sizer);
    stoker_sample *sample = &sizer->in.sample;
    int skipped = sizer->narrow.fill ? sizer->root : 0;
    /* With one seed for all, a filter that draws at random could drop every sample unnoticed. */
    inputs_begin(&sizer->in, 0, sizer->setup->stages.may_filter ? (uint64_t)index : 0);
    for (int field = 0; field < sample->cell_count; field++)
        sample->cells[field].enough =
            sample->cells[field].field->kind == STOKER_KIND_ENCODED_IMAGE ? enough : 0;
    error_clear(err);
    sample->cells += skipped;
    stoker_status status = d->fill(d->user, index, sample, err);
    sample->cells -= skipped;
    TRY(inputs_check(&sizer->in, status, "fill", err));
    return stages_run(&sizer->stages, sample, &sizer->spare, err);
}

static void read_ahead(size_dataset *sizer, int64_t index)
{
    enum { SAMPLES_AHEAD = 256 };
    const stoker_dataset *d = dataset_of(sizer);
    int64_t at = sizer->indices ? 0 : index, end = min_i64(at + SAMPLES_AHEAD, sizer->count);
    for (sizer->asked = max_i64(sizer->asked, at); sizer->asked < end; sizer->asked++) {
        int64_t coming = sizer->indices ? sizer->indices[sizer->asked] : sizer->asked;
        if (enough_for(sizer) && sizer->extras.read_ahead_start)
            sizer->extras.read_ahead_start(d->user, coming, (int64_t)enough_for(sizer));
        else
            d->read_ahead(d->user, coming);
    }
}

static stoker_status take_number(size_dataset *sizer, int64_t index, size_t enough, int64_t *number,
                                 stoker_error *err)
{
    const measure *what = sizer->what;
    stoker_status status = read_sample(sizer, index, enough, err);
    *number = status == STOKER_OK ? what->take(what->user, &sizer->in.sample) : what->if_bad;
    return status;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    size_dataset *sizer = user;
    int64_t *number = stoker_sample_data(sample, 0);
    sizer->in.sample.worker = sample->worker;
    if (sizer->extras.is_remote)
        read_ahead(sizer, index);
    stoker_status status = take_number(sizer, index, enough_for(sizer), number, err);
    if (status == STOKER_OK && enough_for(sizer) && *number == sizer->what->if_bad)
        status = take_number(sizer, index, 0, number, err);
    if (status == STOKER_INTERRUPTED && sizer->in.sample.failure.status == status)
        sample->failure = sizer->in.sample.failure;
    /* Or this rank would plan with another size than the rest, and keep it for later runs. */
    if (status == STOKER_ERROR_IO && error_is_mishap(err))
        status = err->status = STOKER_ERROR_SYSTEM;
    return is_runtime_failure(status) || status == STOKER_INTERRUPTED ? status : STOKER_OK;
}

static stoker_status worker_init(void *user, const stoker_worker_info *info, stoker_error *err)
{
    const stoker_dataset *d = dataset_of(user);
    return d->worker_init ? d->worker_init(d->user, info, err) : STOKER_OK;
}

static void worker_exit(void *user, const stoker_worker_info *info)
{
    const stoker_dataset *d = dataset_of(user);
    if (d->worker_exit)
        d->worker_exit(d->user, info);
}

static bool keep_stages_for(size_dataset *sizer, int value_number)
{
    const stages *all = &sizer->setup->stages;
    for (int i = 0; i < stages_count(all); i++) {
        const stage *s = &stages_list(all)[i];
        if (value_number < s->first_output || value_number >= s->first_output + s->output_count)
            continue;
        return s->inputs || s->follows
                   ? buffer_append(&sizer->stages.list, all->list.data, (i + 1) * sizeof *s)
                   : keep_stages_for(sizer, s->input) &&
                         buffer_append(&sizer->stages.list, s, sizeof *s);
    }
    sizer->root = value_number;
    return true;
}

static bool keep_stages(size_dataset *sizer)
{
    const setup *s = sizer->setup;
    if (sizer->what->value != ALL_VALUES)
        return keep_stages_for(sizer, sizer->what->value);
    return buffer_append(&sizer->stages.list, s->stages.list.data, s->stages.list.size);
}

/* So that a column of durations is read without the files that its rows name. If this fails, whole
 * samples give the same sizes. */
static void try_to_narrow(size_dataset *sizer, const char *cache_dir)
{
    const setup *s = sizer->setup;
    stoker_dataset narrow = {sizeof narrow};
    stoker_error unused;
    if (!s->type || s->dataset.field_count == 1 || sizer->root == ALL_VALUES ||
        !(sizer->narrow_config = value_copy(s->settings.dataset)) ||
        !dataset_keep_only(sizer->narrow_config, stages_values(&s->stages)[sizer->root].name) ||
        s->type->open(sizer->narrow_config,
                      &(dataset_context){cache_dir, &(stoker_hooks){0}, .needs_indices = true},
                      &narrow, &unused) != STOKER_OK)
        return;
    if (narrow.length == s->dataset.length)
        sizer->narrow = narrow;
    else
        narrow.close(narrow.user);
}

static stoker_status pass_on(stoker_config *config, const settings *s, const char *key,
                             stoker_error *err)
{
    const value *v = value_get(s->root, key);
    return v ? stoker_config_set(config, key, v->text, err) : STOKER_OK;
}

static stoker_status configure(stoker_config *config, size_dataset *sizer, const int64_t *indices,
                               int64_t count, stoker_error *err)
{
    static const stoker_field field = {sizeof field, "size", STOKER_INT64};
    static const char *const fixed[][2] = {{"batch_size", "64"},   {"on_error", "replace"},
                                           {"max_errors", "9e15"}, {"rank", "0"},
                                           {"world_size", "1"},    {"numa", "off"}};
    static const char *const inherited[] = {"workers", "max_restarts", "sample_timeout",
                                            "status_interval", "shutdown_grace"};
    const setup *s = sizer->setup;
    stoker_dataset dataset = {sizeof dataset,
                              sizer,
                              &field,
                              1,
                              s->dataset.length,
                              fill,
                              .worker_init = worker_init,
                              .worker_exit = worker_exit};
    stoker_hooks hooks = s->hooks;
    hooks.struct_size = sizeof hooks;
    hooks.log = NULL;
    TRY(stoker_config_set_dataset(config, &dataset, err));
    TRY(stoker_config_set_hooks(config, &hooks, err));
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        TRY(stoker_config_set(config, fixed[i][0], fixed[i][1], err));
    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
        TRY(pass_on(config, &s->settings, inherited[i], err));
    if (s->settings.start == START_SPAWN) /* whose caller cannot bear a fork */
        TRY(stoker_config_set(config, "workers", "0", err));
    else if (indices && s->settings.workers != 0)
        TRY(stoker_config_set(config, "workers", "1", err));
    return indices ? stoker_config_set_indices(config, indices, count, err) : STOKER_OK;
}

static stoker_status collect(stoker_loader *loader, int64_t if_bad, int64_t *numbers,
                             index_builder *builder, stoker_error *err)
{
    stoker_batch *batch;
    stoker_status status;
    while ((status = stoker_next(loader, &batch, err)) == STOKER_OK) {
        const int64_t *found = stoker_batch_at(batch, 0)->data;
        for (int64_t row = 0; row < stoker_batch_rows(batch); row++)
            *numbers++ = stoker_batch_valid(batch)[row] ? found[row] : if_bad;
        if (builder)
            status = index_advance(builder, stoker_batch_rows(batch), err);
        stoker_batch_release(batch);
        TRY(status);
    }
    return status == STOKER_END ? STOKER_OK : status;
}

static stoker_status open_loader(stoker_loader **loader, size_dataset *sizer,
                                 const int64_t *indices, int64_t count, stoker_error *err)
{
    stoker_config *config;
    TRY(inputs_open(&sizer->in, &sizer->setup->stages, NULL, err));
    TRY(inputs_use_scratch(&sizer->in, err));
    for (int i = 0; i < sizer->in.count; i++)
        sizer->in.sample.cells[i].is_measured = true;
    TRY(stoker_config_new(&config, err));
    stoker_status status = configure(config, sizer, indices, count, err);
    if (status == STOKER_OK)
        status = stoker_open(loader, config, err);
    stoker_config_free(config);
    return status;
}

stoker_status measure_samples(const setup *s, const measure *what, const int64_t *indices,
                              int64_t count, int64_t *numbers, index_builder *builder,
                              stoker_error *err)
{
    char *cache_dir;
    TRY(setup_find_cache_dir(&s->settings, &cache_dir, err));
    size_dataset sizer = {s, what, s->stages, ALL_VALUES, .indices = indices, .count = count};
    stoker_loader *loader = NULL;
    sizer.stages.list = (buffer){0};
    stoker_status status = keep_stages(&sizer) ? STOKER_OK : FAIL_MEMORY(err);
    if (status == STOKER_OK) {
        try_to_narrow(&sizer, cache_dir);
        sizer.extras = dataset_extras_of(s->type, dataset_of(&sizer));
        status = open_loader(&loader, &sizer, indices, count, err);
    }
    if (status == STOKER_OK)
        status = collect(loader, what->if_bad, numbers, builder, err);
    if (status != STOKER_OK)
        error_prefix(err, "while measuring field '%s'", what->name);
    stoker_close(loader);
    if (sizer.narrow.close)
        sizer.narrow.close(sizer.narrow.user);
    value_free(sizer.narrow_config);
    inputs_close(&sizer.in);
    buffer_free(&sizer.stages.list);
    free(cache_dir);
    return status;
}
