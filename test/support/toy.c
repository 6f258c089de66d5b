#include "test/support/toy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/system/clock.h"

char toy_log[1 << 16];

static stoker_status fill(void *user, int64_t number, stoker_sample *sample, stoker_error *error)
{
    const toy *t = user;
    int64_t *x = stoker_sample_data(sample, 0);
    x[0] = number;
    if (t->trap)
        TRY(t->trap(number, error));
    x[1] = (int64_t)stoker_sample_seed(sample);
    x[2] = stoker_sample_epoch(sample);
    if (t->text_scale == 0)
        return STOKER_OK;
    void *bytes = stoker_sample_reserve(sample, 1, number % 5 * t->text_scale);
    if (!bytes)
        return STOKER_ERROR_MEMORY;
    memset(bytes, (int)number, number % 5 * t->text_scale);
    return STOKER_OK;
}

/* It has no sample to ask, so its rows show by their zeros. */
static stoker_status fill_many(void *user, const int64_t *indices, int64_t count,
                               void *const *columns, stoker_error *error)
{
    const toy *t = user;
    for (int64_t i = 0; i < count; i++) {
        if (t->trap)
            TRY(t->trap(indices[i], error));
        memcpy((int64_t *)columns[0] + 3 * i, (int64_t[]){indices[i], 0, 0}, 3 * sizeof(int64_t));
    }
    return STOKER_OK;
}

static void describe(void *user, int64_t index, char *name, size_t capacity)
{
    (void)user;
    snprintf(name, capacity, "toy/%ld.bin", (long)index);
}

typedef struct toy_cursor {
    toy *toy;
    int64_t next, step;
} toy_cursor;

static stoker_status open_lane(void *user, const stoker_lane *lane, void **cursor,
                               stoker_error *error)
{
    if (((toy *)user)->failing_opens-- > 0)
        return FAIL(error, STOKER_ERROR_IO, "not now");
    toy_cursor *c = *cursor = malloc(sizeof *c);
    if (!c)
        return FAIL_MEMORY(error);
    *c = (toy_cursor){user, lane->id, lane->count};
    if (lane->position)
        memcpy(&c->next, lane->position, sizeof c->next);
    return STOKER_OK;
}

static stoker_status read_lane(void *cursor, stoker_sample *sample, stoker_error *error)
{
    toy_cursor *c = cursor;
    if (c->next >= c->toy->length)
        return STOKER_END;
    c->next += c->step;
    return fill(c->toy, c->next - c->step, sample, error);
}

static size_t tell(void *cursor, void *position)
{
    memcpy(position, &((toy_cursor *)cursor)->next, sizeof(int64_t));
    return sizeof(int64_t);
}

stoker_dataset toy_dataset(toy *t)
{
    static const stoker_field fields[] = {
        {sizeof(stoker_field), "x", STOKER_INT64, 1, {3}},
        {sizeof(stoker_field), "meta.text", .kind = STOKER_KIND_TEXT}};
    stoker_dataset d = {sizeof d, t, fields, t->text_scale ? 2 : 1, .fingerprint = t->fingerprint};
    if (t->lanes > 0) {
        d.max_lanes = t->lanes;
        d.single_pass = t->single_pass;
        d.open_lane = open_lane;
        d.read = read_lane;
        d.tell = t->tells ? tell : NULL;
        d.close_lane = free;
    } else {
        d.length = t->length;
        d.fill = fill;
        d.fill_many = t->fills_many ? fill_many : NULL;
        d.describe = describe;
    }
    return d;
}

static void keep_event(void *user, const stoker_event *event)
{
    (void)user;
    size_t used = strlen(toy_log);
    snprintf(toy_log + used, sizeof toy_log - used, "%s\n", event->message);
}

static stoker_status fill_config(stoker_config *config, toy *t, const char *options)
{
    stoker_hooks hooks = t ? t->hooks : (stoker_hooks){0};
    hooks.struct_size = sizeof hooks;
    hooks.log = hooks.log ? hooks.log : keep_event;
    TRY(stoker_config_set_hooks(config, &hooks, &err));
    if (t) {
        stoker_dataset dataset = toy_dataset(t);
        TRY(stoker_config_set_dataset(config, &dataset, &err));
    }
    char words[8192], *rest;
    snprintf(words, sizeof words, "%s", options);
    for (char *key = strtok_r(words, " ", &rest); key; key = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(key, '=');
        require(equals);
        *equals = '\0';
        for (char *c = equals + 1; *c; c++)
            *c = (char)(*c == '~' ? ' ' : *c);
        TRY(stoker_config_set(config, key, equals + 1, &err));
    }
    return STOKER_OK;
}

stoker_status try_config(stoker_config **config, toy *t, const char *options)
{
    TRY(stoker_config_new(config, &err));
    stoker_status status = fill_config(*config, t, options);
    if (status != STOKER_OK) {
        stoker_config_free(*config);
        *config = NULL;
    }
    return status;
}

stoker_status try_open(stoker_loader **loader, toy *t, const char *options)
{
    stoker_config *config;
    *loader = NULL;
    TRY(try_config(&config, t, options));
    stoker_status status = stoker_open(loader, config, &err);
    stoker_config_free(config);
    return status;
}

stoker_loader *open_toy(toy *t, const char *options)
{
    stoker_loader *loader;
    assert_ok(try_open(&loader, t, options));
    return loader;
}

stoker_batch *next_batch(stoker_loader *loader)
{
    stoker_batch *batch;
    stoker_status status = stoker_next(loader, &batch, &err);
    assert_ok(status == STOKER_END ? stoker_next(loader, &batch, &err) : status);
    return batch;
}

stoker_status skip_batch(stoker_loader *loader)
{
    stoker_batch *batch;
    stoker_status status = stoker_next(loader, &batch, &err);
    require((status == STOKER_OK) == (batch != NULL));
    stoker_batch_release(batch);
    return status;
}

void check_toy_batch(const stoker_batch *batch, const toy *t)
{
    const stoker_tensor *x, *bytes = stoker_batch_get(batch, "meta.text");
    const stoker_tensor *offsets = stoker_batch_get(batch, "meta.text_offsets");
    int64_t rows = stoker_batch_rows(batch);
    assert_ok(stoker_batch_expect(batch, "x", STOKER_INT64, 2, (int64_t[]){rows, 3}, &x, &err));
    for (int64_t row = 0; row < rows; row++) {
        int64_t index = stoker_batch_indices(batch)[row], *values = (int64_t *)x->data + 3 * row;
        require(index >= 0 ? values[0] == index : !(values[0] | values[1] | values[2]));
        require(index >= 0 || !stoker_batch_valid(batch)[row]);
        if (!offsets)
            continue;
        const int64_t *range = (int64_t *)offsets->data + row;
        require(range[1] - range[0] == (index < 0 ? 0 : index % 5 * t->text_scale));
        for (int64_t at = range[0]; at < range[1]; at++)
            require(((uint8_t *)bytes->data)[at] == (uint8_t)index);
    }
}

uint64_t batch_digest(const stoker_batch *batch)
{
    size_t rows = (size_t)stoker_batch_rows(batch);
    uint64_t digest = derive_seed(stoker_batch_epoch(batch), stoker_batch_step(batch));
    digest = XXH3_64bits_withSeed(stoker_batch_indices(batch), rows * sizeof(int64_t), digest);
    digest = XXH3_64bits_withSeed(stoker_batch_valid(batch), rows, digest);
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++)
        digest = XXH3_64bits_withSeed(t->data, t->bytes, digest);
    return digest;
}

uint64_t digest_next(stoker_loader *loader, int batches)
{
    uint64_t digest = 0;
    for (int i = 0; i < batches; i++) {
        stoker_batch *batch = next_batch(loader);
        digest = derive_seed(digest, batch_digest(batch));
        stoker_batch_release(batch);
    }
    return digest;
}

uint64_t digest_run(toy *t, const char *options, int batches)
{
    stoker_loader *loader = open_toy(t, options);
    uint64_t digest = digest_next(loader, batches);
    stoker_close(loader);
    return digest;
}

int64_t read_epoch(stoker_loader *loader, int64_t *indices, int64_t capacity)
{
    int64_t count = 0;
    stoker_batch *batch;
    for (stoker_status status; (status = stoker_next(loader, &batch, &err)) != STOKER_END;) {
        assert_ok(status);
        int64_t rows = stoker_batch_rows(batch);
        require(count + rows <= capacity);
        memcpy(indices + count, stoker_batch_indices(batch), rows * sizeof *indices);
        count += rows;
        stoker_batch_release(batch);
    }
    return count;
}

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    return memory;
}

void hang(void)
{
    for (;;)
        sleep_ms(1000);
}

void sleep_ms(int milliseconds)
{
    poll_for(NULL, 0, milliseconds * MILLISECOND);
}

static const char *status_line(int pid, const char *label)
{
    FILE *file = fopen(text("/proc/%d/status", pid), "r");
    const char *found = "";
    for (char line[256]; file && !*found && fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            found = text("%.*s", (int)(strlen(line) - strlen(label) - 1), line + strlen(label));
    if (file)
        fclose(file);
    return found;
}

char process_state(int pid)
{
    return status_line(pid, "State:\t")[0];
}

int process_parent(int pid)
{
    return (int)strtol(status_line(pid, "PPid:\t"), NULL, 10);
}

const char *process_name(int pid)
{
    return status_line(pid, "Name:\t");
}
