/* The `plugin` dataset: a user's own, from a shared library. */
#include <string.h>

#include "base/config/value_json.h"
#include "base/error.h"
#include "datasets/dataset_type.h"
#include "datasets/plugin/plugin_library.h"

typedef struct plugin_options {
    const char *type;
    const value *library, *options;
} plugin_options;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(plugin_options, type), NULL, "`plugin`", true},
    {"library", OPTION_VALUE, offsetof(plugin_options, library), NULL,
     "the path of a shared library that exports `stoker_plugin_open`", true},
    {"options", OPTION_VALUE, offsetof(plugin_options, options), "{}",
     "anything; the plugin gets it as JSON"},
    {0},
};

typedef __typeof__(stoker_plugin_open) *plugin_open_fn;

static stoker_status call(plugin_open_fn entry, const char *json, const char *directory,
                          stoker_dataset *out, stoker_error *err)
{
    /* A plugin built against a newer header may assign its whole, larger struct. */
    struct {
        stoker_dataset dataset;
        uint8_t newer[1024];
    } room = {.dataset.struct_size = sizeof room.dataset};
    stoker_error failure = {0};
    stoker_status status = entry(json, directory, &room.dataset, &failure);
    if (status != STOKER_OK) {
        error_adopt(&failure, status, "stoker_plugin_open");
        return error_copy(err, &failure);
    }
    size_t size = room.dataset.struct_size; /* 0 if it assigned a struct and left that out */
    memcpy(out, &room.dataset, size > 0 && size < sizeof *out ? size : sizeof *out);
    out->struct_size = sizeof *out;
    return STOKER_OK;
}

static stoker_status open_plugin(const value *config, const dataset_context *context,
                                 stoker_dataset *out, stoker_error *err)
{
    (void)context;
    plugin_options o = {0};
    void *entry;
    TRY(options_read(options, config, &o, err));
    TRY(plugin_library_find(o.library, "stoker_plugin_open", &entry, err));
    buffer json = {0};
    stoker_status status = value_write_json(o.options, &json, err);
    if (status == STOKER_OK) {
        const char *directory = (o.options ? o.options : o.library)->directory;
        status =
            call((plugin_open_fn)entry, (char *)json.data, directory ? directory : ".", out, err);
        if (status != STOKER_OK) {
            error_prefix(err, "%s", value_list_at(o.library, 0)->text);
            value_locate(o.library, err);
        }
    }
    buffer_free(&json);
    return status;
}

const dataset_type plugin_dataset_type = {
    .name = "plugin",
    .help = "Your own dataset or stream, from a shared library. It declares its own fields.",
    .options = options,
    .open = open_plugin,
    .keeps_descriptors = true,
};
