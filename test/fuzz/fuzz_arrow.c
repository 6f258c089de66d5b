/* No sample that may name a file is filled, since the input would choose which. */
#include <unistd.h>

#include "test/fuzz/dataset_driver.h"

#define TABLE(rest) "{type: table, path: table, format: arrow, " rest "}"

enum { MOST_SAMPLES = 64 };

static bool may_name_files(const stoker_dataset *d)
{
    for (int i = 0; i < d->field_count; i++)
        if (d->fields[i].kind != STOKER_KIND_ARRAY && d->fields[i].kind != STOKER_KIND_TEXT)
            return true;
    return false;
}

static stoker_status (*real_fill)(void *, int64_t, stoker_sample *, stoker_error *);

/* A worker reads from a mapping, and any other process through the page cache. */
static stoker_status fill_as_worker(void *user, int64_t index, stoker_sample *sample,
                                    stoker_error *err)
{
    static int never_done[2];
    if (!never_done[1] && pipe(never_done) != 0)
        abort();
    stoker_sample own = *sample;
    own.worker = &(stoker_worker_info){.count = 1, .done_fd = never_done[0]};
    return real_fill(user, index, &own, err);
}

static void drive(const char *yaml, bool as_worker)
{
    value *config;
    stoker_error err;
    stoker_dataset d = {sizeof d};
    if (yaml_read(yaml, strlen(yaml), (value_origin){NULL, 1, scratch_folder}, &config, &err))
        abort();
    if (table_dataset_type.open(config, &(dataset_context){0}, &d, &err) == STOKER_OK) {
        d.length = min_i64(d.length, MOST_SAMPLES);
        d.read_ahead(d.user, d.length - 1);
        real_fill = d.fill;
        d.fill = as_worker ? fill_as_worker : d.fill;
        if (d.field_count <= DRIVER_FIELDS && !may_name_files(&d))
            read_dataset(&d);
        d.close(d.user);
    }
    value_free(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_whole(scratch_path("table").text, data, size);
    drive(TABLE(""), size / 8 % 2);
    drive(TABLE("fields: {x: {from: 0, as: text}, y: {from: 1, as: text, default: y}}"), false);
    drive(TABLE("where: {a: {min: 1}}, fields: {p: {from: b.-1.c, as: class, default: p}}"), true);
    return 0;
}
