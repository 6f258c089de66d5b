/* Opening and closing a loader, and what it tells about itself. */
#include "loader/loader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/batch.h"
#include "loader/config/part.h"
#include "loader/feed/budget.h"
#include "loader/feed/validation.h"
#include "loader/order/order.h"
#include "loader/schema/setup_layout.h"
#include "loader/spawn/spawn.h"
#include "transforms/image/cache/memory.h"
#include "workers/server_launcher.h"

const char *stoker_version(void)
{
    return STOKER_VERSION;
}

stoker_status loader_check(const stoker_loader *l, stoker_error *err)
{
    if (!l)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "the loader is NULL");
    if (!engine_is_ours(l->engine))
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "this loader belongs to the process that opened it; open another after a fork");
    return STOKER_OK;
}

void loader_name_sample(const stoker_loader *l, stoker_error *err)
{
    char name[512];
    setup_describe(&l->setup, err->sample, name, sizeof name);
    if (name[0])
        error_append(err, " (sample %" PRId64 " is %s)", err->sample, name);
}

static void log_restart(void *user, stoker_error *why)
{
    stoker_loader *l = user;
    loader_name_sample(l, why);
    error_append(why, "; a new worker takes over");
    log_event(&l->setup.hooks, &(stoker_event){.type = STOKER_EVENT_RESTART,
                                               .message = why->message,
                                               .worker = why->worker,
                                               .sample = why->sample});
}

static engine_options options_for_engine(stoker_loader *l, const budget *b)
{
    const settings *s = &l->setup.settings;
    const ranks *r = &l->feed->ranks;
    return (engine_options){
        .crew = {.workers = b->workers,
                 .seed = derive_seed(derive_seed(s->seed, SEED_WORKERS), r->rank),
                 .max_restarts = s->max_restarts,
                 .sample_timeout = max_i64(s->sample_timeout, 0),
                 .status_interval = s->status_interval,
                 .shutdown_grace = s->shutdown_grace,
                 .never_spins = !b->has_spare_time},
        .body = &l->body,
        .pin = {.mode = s->pin,
                .to_device = s->to_device,
                .device_index = s->device_index,
                .local_rank = r->local_rank,
                .local_ranks = r->local_size,
                .status_interval = s->status_interval,
                .finishing = l->setup.layout->finishing},
        .numa = (int)s->numa,
        .slot_size = b->slot_size,
        .memory_limit = b->memory_limit,
        .min_depth = b->min_depth,
        .max_depth = b->max_depth,
        .timeout = max_i64(s->timeout, 0),
        .attachment_size = batch_size_in_job(l->setup.layout),
        .restarted = log_restart,
        .user = l,
        .hooks = &l->setup.hooks};
}

static stoker_status start_engine(stoker_loader *l, const budget *b, stoker_error *err)
{
    const setup *s = &l->setup;
    launcher *workers = NULL;
    l->feed->workers = b->workers;
    l->body = filler_body(&l->filler, &l->setup);
    if (b->workers > 0) /* neither a thread nor a connection may cross the fork */
        remote_session_rest(s->access.session);
    if (b->workers > 0 && s->settings.start == START_SPAWN && s->has_callers_transforms)
        return FAIL_AT(settings_node(&s->settings, "start"), err,
                       "a spawned program cannot call your transforms; use `fork`, or `plugins`");
    if (b->workers > 0 && s->settings.start == START_SPAWN && s->given.size > 0)
        return FAIL_AT(settings_node(&s->settings, "start"), err,
                       "a spawned program cannot read a Python dataset; use `fork`");
    if (b->workers > 0 && s->settings.start == START_SPAWN)
        TRY(spawn_launcher(&workers, s, err));
    else if (b->workers > 0)
        TRY(server_launcher_fork(&workers, &l->body, setup_has_callbacks(s),
                                 s->settings.status_interval, err));
    engine_options options = options_for_engine(l, b);
    stoker_status status = engine_open(&l->engine, &options, workers, err);
    if (status == STOKER_ERROR_DEVICE)
        value_locate(settings_node(&s->settings, s->settings.to_device ? "device" : "pin"), err);
    if (status == STOKER_ERROR_CONFIG)
        value_locate(settings_node(&s->settings, "numa"), err);
    return status;
}

/* The kernel can be tried only after the fork, so a failure takes a second start. */
static stoker_status plan_and_start(stoker_loader *l, budget *b, stoker_error *err)
{
    limits machine = limits_read("");
    TRY(budget_plan(b, l->feed, &machine, err));
    stoker_status status = start_engine(l, b, err);
    if (status != PIN_KERNEL_FAILED)
        return status;
    stoker_fail(&l->setup.finish_note, STOKER_ERROR_DEVICE,
                "the workers finish all fields, since the GPU's kernel failed: %s", err->message);
    TRY(setup_finish_on_cpu(&l->setup, err));
    return plan_and_start(l, b, err);
}

static void record_choices(stoker_loader *l, const budget *b)
{
    static const char *const pin_names[] = {"off", "register", "staging"};
    const settings *s = &l->setup.settings;
    const pin_report *pin = engine_pin_report(l->engine);
    const placement *numa = engine_placement(l->engine);
    l->info = (stoker_info){.samples = setup_is_stream(&l->setup) ? -1 : l->setup.dataset.length,
                            .batch_size = l->setup.layout->rows,
                            .workers = b->workers,
                            .prefetch = b->workers > 0 ? b->max_depth : 0,
                            .rank = l->feed->ranks.rank,
                            .world_size = l->feed->ranks.world_size,
                            .lanes = l->feed->lanes,
                            .device = s->to_device ? STOKER_DEVICE_CUDA : STOKER_DEVICE_CPU,
                            .device_index = s->to_device ? pin->device_index : 0,
                            .pin = pin->mode,
                            .pin_name = pin_names[pin->mode],
                            .pin_reason = pin->reason,
                            .finished_fields = l->setup.layout->finishing.count,
                            .finish_reason = l->setup.finish_note.message,
                            .numa_node = numa->node,
                            .numa_reason = numa->reason};
    const cache_outcome *caches = l->setup.caches ? image_caches_outcome(l->setup.caches) : NULL;
    l->info.cache_scope = !caches ? "off" : caches->is_shared ? "machine" : "loader";
    l->info.cache_reason = caches ? caches->reason : "there are no images, or both caches are off";
    layout_set_device(l->setup.layout, l->info.device, l->info.device_index);
}

/* Only where the loader does less than was asked for. */
static void log_choices(const stoker_loader *l)
{
    const settings *s = &l->setup.settings;
    const stoker_hooks *hooks = &l->setup.hooks;
    const stoker_info *info = &l->info;
    const placement *numa = engine_placement(l->engine);
    if (s->pin == PIN_AUTO && info->pin != STOKER_PIN_REGISTER)
        log_message(hooks, STOKER_EVENT_NOTE, "pin: auto %s: %s",
                    info->pin == STOKER_PIN_OFF ? "runs unpinned" : "uses staging",
                    info->pin_reason);
    if (info->finish_reason[0])
        log_message(hooks, s->to_device ? STOKER_EVENT_WARNING : STOKER_EVENT_NOTE, "finish: %s",
                    info->finish_reason);
    if (numa->node < 0 ? s->numa >= 0 : !numa->bind_memory)
        log_message(hooks, STOKER_EVENT_NOTE, "numa: %s", numa->reason);
    if (l->setup.caches && image_caches_outcome(l->setup.caches)->falls_short)
        log_message(hooks, STOKER_EVENT_NOTE, "cache_scope: %s", info->cache_reason);
    if (info->world_size > 1)
        store_access_warn_of_branches(&l->setup.access);
    if (info->lanes > 0 && info->workers > info->lanes)
        log_message(hooks, STOKER_EVENT_NOTE,
                    "the stream is read in %d lanes, so only that many of the %d workers have work",
                    info->lanes, info->workers);
}

static stoker_status set_up(stoker_loader *l, const stoker_config *config, stoker_error *err)
{
    settings early; /* so that a mistake in the ranks shows before any long indexing */
    ranks r;
    budget b;
    TRY(settings_read(config->root, &early, err));
    TRY(ranks_resolve(&r, &early, &config->hooks, err));
    TRY(setup_open(&l->setup, config, err));
    store_access_enter(&l->setup.access); /* until stoker_open returns */
    if (l->setup.reads_in_lanes)
        TRY(lane_feed_open(&l->feed, &l->setup, config, r, err));
    else if (setup_is_stream(&l->setup))
        TRY(stream_feed_open(&l->feed, &l->setup, config, r, err));
    else if (l->setup.grouping.kind == GROUP_NONE)
        TRY(map_feed_open(&l->feed, &l->setup, config, r, err));
    else
        TRY(grouped_feed_open(&l->feed, &l->setup, config, r, err));
    l->foresight = (foresight){l->feed, forecast_is_made(&l->setup)};
    TRY(validation_warn(&l->setup, config, err));
    TRY(plan_and_start(l, &b, err));
    TRY(trace_open(&l->trace, l->setup.settings.trace, r.rank, b.workers, &l->setup.hooks, err));
    l->reporter.start = clock_now();
    record_choices(l, &b);
    log_choices(l);
    loader_restart(l);
    return STOKER_OK;
}

static stoker_status set_up_for_part(stoker_loader *l, const stoker_config *config,
                                     stoker_error *err)
{
    stoker_config *applied;
    if (!config_awaits_validation(config))
        return set_up(l, config, err);
    TRY(config_copy(&applied, config, err));
    stoker_status status = config_apply_part(applied, err);
    if (status == STOKER_OK)
        status = set_up(l, applied, err);
    stoker_config_free(applied);
    return status;
}

stoker_status stoker_open(stoker_loader **loader, const stoker_config *config, stoker_error *err)
{
    if (!loader || !config)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_open: an argument is NULL");
    *loader = NULL;
    stoker_loader *l = calloc(1, sizeof *l);
    if (!l)
        return FAIL_MEMORY(err);
    stoker_error error = {0};
    remote_scope outer = remote_enter((remote_scope){remote_current()});
    stoker_status status = set_up_for_part(l, config, &error);
    remote_enter(outer);
    if (status != STOKER_OK) {
        stoker_close(l);
        error.status = status;
        return error_copy(err, &error);
    }
    *loader = l;
    return STOKER_OK;
}

void stoker_close(stoker_loader *loader)
{
    if (!loader || (loader->engine && !engine_is_ours(loader->engine)))
        return;
    if (loader->engine)
        engine_close(loader->engine);
    trace_close(loader->trace);
    if (loader->feed)
        loader->feed->ops->free(loader->feed);
    foresight_free(&loader->foresight);
    setup_close(&loader->setup);
    buffer_free(&loader->payload);
    json_decref(loader->files);
    free(loader);
}

int64_t stoker_length(const stoker_loader *loader)
{
    return loader->feed->ops->count_steps(loader->feed);
}

const stoker_tensor *stoker_schema(const stoker_loader *loader, int index)
{
    const layout *l = loader->setup.layout;
    return index >= 0 && index < l->tensor_count ? &l->schema[index] : NULL;
}

const char *const *stoker_class_names(const stoker_loader *loader, const char *field,
                                      int64_t *count)
{
    for (int i = 0; i < stages_field_count(&loader->setup.stages); i++) {
        const stoker_field *f = &stages_fields(&loader->setup.stages)[i].field;
        if (strcmp(f->name, field) == 0 && f->class_names) {
            *count = f->class_count;
            return f->class_names;
        }
    }
    *count = 0;
    return NULL;
}

const stoker_info *stoker_get_info(const stoker_loader *loader)
{
    return &loader->info;
}

const stoker_source_stats *stoker_get_source_stats(stoker_loader *loader, int *count)
{
    feed *f = loader->feed;
    if (f->source_count > 0 && f->ops->count_passes && engine_is_ours(loader->engine))
        f->ops->count_passes(f);
    *count = f->source_count;
    return f->sources;
}

int stoker_worker_pid(stoker_loader *loader, int id)
{
    return engine_is_ours(loader->engine) ? engine_worker_pid(loader->engine, id) : 0;
}
