/* Sweeps a job that uses the C API.
 *
 *   sweep CALLERS read CONFIG    reads two batches, and resumes in a new loader for two epochs
 *   sweep CALLERS index CONFIG   publishes the index, and reads through it
 *   sweep CALLERS guess PATH     guesses a config, as `stoker init` does */
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "test/faults/sweep/sweep.h"

enum { EPOCHS = 2, MOST_ERRORS = 3, KEY_OF_FACTS = -1, KEYS_IN_AN_EPOCH = 1000 };

static const char *path;
static stoker_config *config, *published;
static stoker_error err;

static bool succeeds(stoker_status status)
{
    if (status < 0)
        sweep_note_error(status, err.status == status ? err.message : "");
    return status >= 0;
}

static uint64_t hash_text(const char *text, uint64_t digest)
{
    return XXH3_64bits_withSeed(text, strlen(text), digest);
}

static void note_facts(stoker_loader *loader)
{
    uint64_t digest = (uint64_t)stoker_get_info(loader)->samples;
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_schema(loader, i)); i++) {
        int64_t count;
        const char *const *names = stoker_class_names(loader, t->name, &count);
        digest = hash_text(t->name, digest + t->dtype);
        digest = XXH3_64bits_withSeed(t->shape, t->ndim * sizeof *t->shape, digest);
        for (int64_t n = 0; n < count; n++)
            digest = hash_text(names[n], digest);
    }
    sweep_note_result(KEY_OF_FACTS, digest);
}

static void note_batch(const stoker_batch *batch)
{
    size_t rows = (size_t)stoker_batch_rows(batch);
    uint64_t digest = XXH3_64bits(stoker_batch_indices(batch), rows * sizeof(int64_t));
    digest = XXH3_64bits_withSeed(stoker_batch_valid(batch), rows, digest);
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_batch_at(batch, i)); i++)
        digest = XXH3_64bits_withSeed(t->data, t->bytes, digest);
    sweep_note_result(stoker_batch_epoch(batch) * KEYS_IN_AN_EPOCH + stoker_batch_step(batch),
                      digest);
}

static void read_batches(stoker_loader *loader, int most)
{
    note_facts(loader);
    for (int errors = 0; most-- > 0 && errors < MOST_ERRORS;) {
        stoker_batch *batch;
        errors += !succeeds(stoker_next(loader, &batch, &err));
        if (batch)
            note_batch(batch);
        stoker_batch_release(batch);
        if (stoker_get_stats(loader)->epoch == EPOCHS)
            break;
    }
}

static void read_and_resume(void)
{
    static char state[1 << 16];
    stoker_loader *loader;
    if (!succeeds(stoker_open(&loader, config, &err)))
        return;
    read_batches(loader, 2);
    bool is_saved = succeeds(stoker_state_save(loader, state, sizeof state, NULL, &err));
    stoker_close(loader);
    if (!is_saved || !succeeds(stoker_open(&loader, config, &err)))
        return;
    if (succeeds(stoker_state_load(loader, state, strlen(state), &err)))
        read_batches(loader, KEYS_IN_AN_EPOCH);
    stoker_close(loader);
}

static void publish_and_read(void)
{
    stoker_loader *loader;
    if (!succeeds(
            stoker_write_index(config, stoker_config_get(published, "dataset.index"), &err)) ||
        !succeeds(stoker_open(&loader, published, &err)))
        return;
    read_batches(loader, 2);
    stoker_close(loader);
}

static int64_t hash_written(void *digest, const void *data, size_t size)
{
    *(uint64_t *)digest = XXH3_64bits_withSeed(data, size, *(uint64_t *)digest);
    return (int64_t)size;
}

static void guess(void)
{
    uint64_t digest = 0;
    stoker_config *guessed = NULL;
    if (succeeds(stoker_config_guess(&guessed, path, hash_written, &digest, &err)))
        sweep_note_result(KEY_OF_FACTS, digest);
    stoker_config_free(guessed);
}

static void note_event(void *user, const stoker_event *event)
{
    (void)user;
    if (event->type == STOKER_EVENT_RESTART)
        sweep_note_restart(event->message);
}

static void load(stoker_config **out)
{
    stoker_hooks hooks = {sizeof hooks, .log = note_event};
    succeeds(stoker_config_load(out, path, &err));
    succeeds(stoker_config_set_hooks(*out, &hooks, &err));
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    const char *callers = arguments[1], *job = arguments[2];
    path = arguments[3];
    if (strcmp(job, "guess") == 0)
        return sweep(guess, callers) > 0;
    load(&config);
    if (strcmp(job, "read") == 0)
        return sweep(read_and_resume, callers) > 0;
    load(&published);
    succeeds(stoker_config_set(published, "dataset.index", "published.index", &err));
    return sweep(publish_and_read, callers) > 0;
}
