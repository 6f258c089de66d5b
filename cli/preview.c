/* stoker preview: the first batch's images as a contact sheet. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/sheet.h"

/* The first field of images, or else the first array that is shaped like them. */
static const stoker_tensor *default_field(const stoker_batch *batch)
{
    const stoker_tensor *t, *shaped = NULL;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++) {
        tile unused;
        if (t->kind == STOKER_KIND_IMAGE)
            return t;
        if (!shaped && t->kind == STOKER_KIND_ARRAY && !tensor_holds_ids(t) &&
            tile_find(batch, t, 0, &unused))
            shaped = t;
    }
    return shaped;
}

static void print_classes(const stoker_loader *loader, const stoker_batch *batch, int row)
{
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++) {
        int64_t count;
        const char *const *names = stoker_class_names(loader, t->name, &count);
        if (!names || t->dtype != STOKER_INT64 || t->ndim != 1)
            continue;
        int64_t label = ((const int64_t *)t->data)[row];
        if (label >= 0 && label < count)
            printf(", %s %s", printable(t->name).message, printable(names[label]).message);
    }
}

static void print_legend(const stoker_loader *loader, const stoker_batch *batch, int count)
{
    int columns = sheet_columns(count);
    for (int row = 0; row < count; row++) {
        printf("row %d, column %d: ", row / columns + 1, row % columns + 1);
        int64_t index = stoker_batch_indices(batch)[row];
        if (index < 0) {
            puts("padding");
            continue;
        }
        printf("sample %" PRId64, index);
        print_classes(loader, batch, row);
        puts(stoker_batch_valid(batch)[row] ? "" : " (in place of a bad one)");
    }
}

static stoker_status show_batch(const stoker_loader *loader, const stoker_batch *batch,
                                const char *field, const char *path, stoker_error *err)
{
    const stoker_tensor *t = field ? stoker_batch_get(batch, field) : default_field(batch);
    if (!t && field)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "there is no field '%s'", field);
    if (!t)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "no field holds images");

    tile tiles[SHEET_MAX_TILES];
    int64_t rows = stoker_batch_rows(batch);
    int count = rows < SHEET_MAX_TILES ? (int)rows : SHEET_MAX_TILES;
    for (int row = 0; row < count; row++)
        if (!tile_find(batch, t, row, &tiles[row]))
            return stoker_fail(err, STOKER_ERROR_CONFIG, "field '%s' does not hold images",
                               t->name);
    stoker_status status = sheet_write(path, tiles, count, err);
    if (status != STOKER_OK)
        return status;
    print_legend(loader, batch, count);
    printf("%s: '%s' of %d of the batch's %" PRId64 " samples\n", printable(path).message,
           printable(t->name).message, count, rows);
    return STOKER_OK;
}

static stoker_status preview(stoker_loader *loader, const char *field, const char *path,
                             stoker_error *err)
{
    stoker_batch *batch;
    stoker_status status = next_across_epochs(loader, &batch, err);
    if (status != STOKER_OK)
        return status;
    status = show_batch(loader, batch, field, path, err);
    stoker_batch_release(batch);
    return status;
}

/* The pixels are read here, so a config for a GPU needs none. */
static int keep_on_host(stoker_config *config)
{
    stoker_error err;
    if (stoker_config_set(config, "device", "cpu", &err) != STOKER_OK ||
        stoker_config_set(config, "pin", "off", &err) != STOKER_OK)
        return report_error(&err);
    return 0;
}

int run_preview(int argc, char **argv)
{
    const char *path = NULL, *field = NULL;
    const flag flags[] = {{"--out", .text = &path}, {"--field", .text = &field}, {0}};
    stoker_config *config;
    int status = read_arguments(argc, argv, flags, &config);
    if (status == 0)
        status = path ? keep_on_host(config) : report_usage("preview needs --out FILE.png");
    if (status != 0) {
        stoker_config_free(config);
        return status;
    }
    stoker_loader *loader;
    stoker_error err;
    if ((status = open_loader(config, &loader)) != 0)
        return status;
    if (preview(loader, field, path, &err) != STOKER_OK)
        status = report_error(&err);
    stoker_close(loader);
    return status;
}
