/* What the fuzzers of whole datasets share: a scratch folder, and opening and reading in it. */
#ifndef STOKER_TEST_DATASET_DRIVER_H
#define STOKER_TEST_DATASET_DRIVER_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/config/yaml_reader.h"
#include "base/sample.h"
#include "base/sizes.h"
#include "datasets/dataset_type.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { DRIVER_FIELDS = 8, DRIVER_LARGEST_ROW = 1 << 20 };

static char scratch_folder[] = "/tmp/stoker-fuzz-XXXXXX";

static inline int remove_one(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    return remove(path);
}

static inline void remove_scratch(void)
{
    nftw(scratch_folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static inline short_text scratch_path(const char *name)
{
    static bool made;
    if (!made && (!mkdtemp(scratch_folder) || atexit(remove_scratch) != 0))
        abort();
    made = true;
    short_text path;
    snprintf(path.text, sizeof path.text, "%s/%s", scratch_folder, name);
    return path;
}

static inline void write_whole(const char *path, const void *data, size_t size)
{
    remove(path); /* truncating a file instead makes some file systems flush it */
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* Gives a tar header its right checksum, which a fuzzer would seldom find. */
static inline void repair_checksum(uint8_t *header)
{
    unsigned sum = 0;
    memset(header + 148, ' ', 8);
    for (int i = 0; i < 512; i++)
        sum += header[i];
    snprintf((char *)header + 148, 8, "%06o", sum);
}

static inline void read_samples(const stoker_dataset *d, cell *cells)
{
    stoker_error err;
    char name[256];
    void *cursor = NULL;
    stoker_worker_info worker = {.done_fd = -1};
    stoker_sample sample = {cells, d->field_count, .worker = &worker};
    if (d->open_lane &&
        d->open_lane(d->user, &(stoker_lane){0, 1, .shuffle = true}, &cursor, &err) != STOKER_OK)
        abort();
    while (cursor && d->read(cursor, &sample, &err) != STOKER_END)
        d->tell(cursor, name);
    if (cursor)
        d->close_lane(cursor);
    for (int64_t i = 0; i < d->length; i++) {
        d->describe(d->user, i, name, sizeof name);
        if (d->fields[0].kind != STOKER_KIND_ENCODED_IMAGE) /* its path could lead anywhere */
            d->fill(d->user, i, &sample, &err);
    }
}

static inline void read_dataset(const stoker_dataset *d)
{
    stoker_field fields[DRIVER_FIELDS];
    cell cells[DRIVER_FIELDS];
    buffer stores[DRIVER_FIELDS] = {0};
    bool ready = true;
    for (int i = 0; i < d->field_count; i++) {
        fields[i] = field_completed(d->fields[i]);
        cell_init(&cells[i], &fields[i], &stores[i]);
        if (!cells[i].store)
            ready = ready && cells[i].bytes < DRIVER_LARGEST_ROW &&
                    (cells[i].data = buffer_extend(&stores[i], cells[i].bytes));
        for (int64_t j = 0; j < fields[i].class_count; j++)
            ready = ready && strlen(fields[i].class_names[j]) < DRIVER_LARGEST_ROW;
    }
    if (ready)
        read_samples(d, cells);
    for (int i = 0; i < d->field_count; i++)
        buffer_free(&stores[i]);
}

/* `yaml` is a `dataset` map, with paths from the scratch folder. Returns whether it opened. */
static inline bool drive_dataset(const char *yaml, const char *cache_dir)
{
    value *config;
    const dataset_type *type;
    stoker_error err;
    stoker_dataset dataset = {sizeof dataset};
    if (yaml_read(yaml, strlen(yaml), (value_origin){NULL, 1, scratch_folder}, &config, &err) ||
        dataset_type_find(config, &type, &err))
        abort();
    bool opened = type->open(config, &(dataset_context){cache_dir}, &dataset, &err) == STOKER_OK;
    if (opened) {
        read_dataset(&dataset);
        dataset.close(dataset.user);
    }
    value_free(config);
    return opened;
}

#endif
