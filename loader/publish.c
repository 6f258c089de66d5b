/* Writing an index to publish. It opens a loader, so that it gets just those that one needs. */
#include "base/error.h"
#include "datasets/index/published.h"
#include "loader/config/config.h"
#include "storage/paths/paths.h"

static stoker_status collect(const stoker_config *config, const char *part, index_collector *all,
                             stoker_error *err)
{
    stoker_config *copy;
    stoker_loader *loader = NULL;
    TRY(config_copy(&copy, config, err));
    copy->collector = all;
    stoker_status status = stoker_config_set(copy, "device", "cpu", err);
    if (status == STOKER_OK)
        status = stoker_config_set(copy, "pin", "off", err);
    if (status == STOKER_OK && part)
        status = stoker_config_set(copy, "part", part, err);
    if (status == STOKER_OK)
        status = stoker_open(&loader, copy, err);
    stoker_close(loader);
    stoker_config_free(copy);
    return status;
}

static bool validates_on_other_data(const stoker_config *config)
{
    return !value_is(value_get(config->root, "part"), "validation") &&
           value_get(value_get(config->root, "validation"), "dataset");
}

stoker_status stoker_write_index(const stoker_config *config, const char *path, stoker_error *err)
{
    if (!config || !path)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_write_index: an argument is NULL");
    TRY(path_check_local(path, err));
    index_collector all = {0};
    stoker_status status = collect(config, NULL, &all, err);
    if (status == STOKER_OK && validates_on_other_data(config))
        status = collect(config, "validation", &all, err);
    if (status == STOKER_OK && all.entries.size == 0)
        status = FAIL(err, STOKER_ERROR_CONFIG,
                      "this dataset has no index: arrays and windows of tokens need none, and a "
                      "stream uses none");
    if (status == STOKER_OK)
        status = index_collector_write(&all, path, err);
    index_collector_free(&all);
    return status;
}
