/* stoker preview: the first batch's images as a contact sheet. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/preview/sheet.h"
#include "cli/row_value.h"

typedef struct request {
    stoker_config *config;
    const char *path, *field;
    bool is_plain;
} request;

/* The first field of images, or else the first array that is shaped like them. */
static const stoker_tensor *default_field(const stoker_batch *batch)
{
    const stoker_tensor *t, *shaped = NULL;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++) {
        tile unused;
        if (t->kind == STOKER_KIND_IMAGE || t->kind == STOKER_KIND_VIDEO)
            return t;
        if (!shaped && t->kind == STOKER_KIND_ARRAY && !tensor_holds_ids(t) &&
            tile_find(batch, t, 0, 0, &unused))
            shaped = t;
    }
    return shaped;
}

static void print_classes(const stoker_loader *loader, const stoker_batch *batch, int64_t row)
{
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++) {
        int64_t count;
        const char *const *names = stoker_class_names(loader, t->name, &count);
        if (!names || t->dtype != STOKER_INT64 || row_value_of(batch, t, row).ndim != 0)
            continue;
        int64_t label = ((const int64_t *)t->data)[row];
        if (label >= 0 && label < count)
            printf(", %s %s", printable(t->name).message, printable(names[label]).message);
    }
}

static void print_legend(const stoker_loader *loader, const stoker_batch *batch,
                         const overlay *over, const tile *tiles, int count)
{
    int columns = sheet_columns(tiles, count);
    for (int i = 0; i < count; i++) {
        int64_t row = tiles[i].row;
        if (i > 0 && row == tiles[i - 1].row)
            continue;
        printf("row %d, column %d: ", i / columns + 1, i % columns + 1);
        int64_t index = stoker_batch_indices(batch)[row];
        if (index < 0) {
            puts("padding");
            continue;
        }
        printf("sample %" PRId64, index);
        print_classes(loader, batch, row);
        overlay_print(over, row);
        puts(stoker_batch_valid(batch)[row] ? "" : " (in place of a bad one)");
    }
}

/* A view has the `count` of what it comes from or follows. 0 if there is none. */
static int64_t count_of(const stoker_config *config, const char *name)
{
    enum { LONGEST_WAY = 64 };
    for (int i = 0; name && i < LONGEST_WAY; i++) {
        const char *count = transform_option(config, name, "count");
        const char *followed = transform_option(config, name, "follow");
        if (count)
            return strtoll(count, NULL, 10);
        name = followed ? followed : transform_option(config, name, "from");
    }
    return 0;
}

/* Gives their count, which is 0 if the field holds something else. */
static int find_tiles(const stoker_config *config, const stoker_batch *batch,
                      const stoker_tensor *t, tile tiles[SHEET_MAX_TILES])
{
    int count = 0;
    for (int64_t row = 0; row < stoker_batch_rows(batch); row++) {
        tile next;
        if (!tile_find(batch, t, count_of(config, t->name), row, &next))
            return 0;
        next.holds_ids |= follows_as_mask(config, t);
        for (; next.number < next.count && count < SHEET_MAX_TILES; next.number++) {
            tiles[count++] = next;
            next.start += next.next_stride;
        }
    }
    return count;
}

static stoker_status show_batch(const stoker_loader *loader, const stoker_batch *batch,
                                const request *r, stoker_error *err)
{
    const char *field = r->field, *path = r->path;
    const stoker_tensor *t = field ? stoker_batch_get(batch, field) : default_field(batch);
    if (!t && field)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "there is no field '%s'", field);
    if (!t)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "no field holds images");

    if (t->kind >= STOKER_KIND_BOXES)
        return stoker_fail(err, STOKER_ERROR_CONFIG,
                           "field '%s' is drawn over the image that it follows; name that one",
                           t->name);

    tile tiles[SHEET_MAX_TILES];
    int64_t rows = stoker_batch_rows(batch);
    int count = find_tiles(r->config, batch, t, tiles);
    if (count == 0)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "field '%s' does not hold images", t->name);
    overlay over = r->is_plain ? (overlay){0} : overlay_find(loader, r->config, batch, t);
    stoker_status status = sheet_write(path, tiles, count, &over, err);
    if (status != STOKER_OK)
        return status;
    print_legend(loader, batch, &over, tiles, count);
    printf("%s: '%s' of %" PRId64 " of the batch's %" PRId64 " samples\n", printable(path).message,
           printable(t->name).message, tiles[count - 1].row + 1, rows);
    return STOKER_OK;
}

static stoker_status preview(const request *r, stoker_error *err)
{
    stoker_loader *loader = NULL;
    stoker_batch *batch = NULL;
    stoker_status status = stoker_open(&loader, r->config, err);
    if (status == STOKER_OK)
        status = next_across_epochs(loader, &batch, err);
    if (status == STOKER_OK)
        status = show_batch(loader, batch, r, err);
    stoker_batch_release(batch);
    stoker_close(loader);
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
    request r = {0};
    const flag flags[] = {
        {"--out", .text = &r.path}, {"--field", .text = &r.field}, {"--plain", &r.is_plain}, {0}};
    stoker_error err;
    int status = read_arguments_or_data(argc, argv, flags, &r.config);
    if (status == 0)
        status = r.path ? keep_on_host(r.config) : report_usage("preview needs --out FILE.png");
    if (status == 0 && preview(&r, &err) != STOKER_OK)
        status = report_error(&err);
    stoker_config_free(r.config);
    return status;
}
