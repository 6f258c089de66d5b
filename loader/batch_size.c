/* Changing the batch size of a running loader. The workers stay: each job tells them its size. */
#include <inttypes.h>

#include "base/error.h"
#include "loader/feed/budget.h"
#include "loader/loader.h"
#include "loader/schema/setup_layout.h"

static stoker_status check_size(const setup *s, int64_t size, stoker_error *err)
{
    if (size < 1 || size > MAX_BATCH_SIZE)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "expected from 1 to %d rows", MAX_BATCH_SIZE);
    if (s->grouping.kind == GROUP_BUCKETS)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "under `bucket`, %s is part of the order",
                    s->grouping.aspects ? "that size" : "the budget sizes the batches and");
    if (s->dataset.single_pass)
        return FAIL(err, STOKER_ERROR_ARGUMENT,
                    "this stream can be read only once, and the batches ahead would be lost");
    return STOKER_OK;
}

static stoker_status resize(stoker_loader *l, int64_t size, stoker_error *err)
{
    limits machine = limits_read("");
    budget b;
    TRY(setup_set_batch_size(&l->setup, size, err));
    layout_set_device(l->setup.layout, l->info.device, l->info.device_index);
    TRY(budget_plan(&b, l->feed, &machine, err));
    TRY(engine_check_slots(l->engine, b.slot_size, err));
    if (l->feed->ops->resize)
        TRY(l->feed->ops->resize(l->feed, err));
    engine_resize(l->engine, b.slot_size, b.min_depth, b.max_depth);
    engine_set_finishing(l->engine, &l->setup.layout->finishing);
    l->info.batch_size = size;
    l->info.prefetch = l->info.workers > 0 ? b.max_depth : 0;
    loader_restart(l);
    return STOKER_OK;
}

stoker_status stoker_set_batch_size(stoker_loader *loader, int64_t size, stoker_error *err)
{
    TRY(loader_check(loader, err));
    int64_t before = loader->setup.settings.batch_size;
    stoker_status status = check_size(&loader->setup, size, err);
    if (status == STOKER_OK && size != before && (status = resize(loader, size, err)) != STOKER_OK)
        setup_set_batch_size(&loader->setup, before, NULL);
    if (status != STOKER_OK)
        error_prefix(err, "cannot set the batch size to %" PRId64, size);
    return status;
}
