/* Runs texts from memory through a loader that has no workers and only tokenizes, twice.
 * Usage: tokenize_texts TOKENIZER TEXTS BATCH_SIZE, where each text in the file ends with a NUL.
 * Prints the MB/s of both passes, and then the count and the CRC-32 of the ids as int64. */
#include <stdio.h>
#include <stdlib.h>
#include <stoker.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

enum { MAX_TEXTS = 1 << 20 };

static char *texts[MAX_TEXTS];
static size_t sizes[MAX_TEXTS];
static stoker_error err;

static void check(stoker_status status)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", err.message);
        exit(1);
    }
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *error)
{
    (void)user, (void)error;
    void *room = stoker_sample_reserve(sample, 0, (int64_t)sizes[index]);
    if (room)
        memcpy(room, texts[index], sizes[index]);
    return room ? STOKER_OK : STOKER_ERROR_MEMORY;
}

/* Gives the count of ids. */
static size_t run_pass(stoker_loader *loader, uLong *crc)
{
    size_t count = 0;
    for (stoker_batch *batch; check(stoker_next(loader, &batch, &err)), batch;) {
        const stoker_tensor *ids = stoker_batch_get(batch, "text");
        count += ids->bytes / sizeof(int64_t);
        if (crc)
            *crc = crc32_z(*crc, ids->data, ids->bytes);
        stoker_batch_release(batch);
    }
    return count;
}

int main(int argc, char **argv)
{
    FILE *file = argc == 4 ? fopen(argv[2], "rb") : NULL;
    if (!file)
        check(stoker_fail(&err, STOKER_ERROR_ARGUMENT, "usage: TOKENIZER TEXTS BATCH_SIZE"));
    stoker_field field = {sizeof field, "text", .kind = STOKER_KIND_TEXT};
    stoker_dataset dataset = {sizeof dataset, .fields = &field, .field_count = 1, .fill = fill};
    double megabytes = 0;
    for (size_t room = 0; dataset.length < MAX_TEXTS; room = 0) {
        ssize_t size = getdelim(&texts[dataset.length], &room, 0, file);
        if (size <= 0)
            break;
        sizes[dataset.length++] = (size_t)size - 1;
        megabytes += (double)(size - 1) / 1e6;
    }
    fclose(file);

    const char *settings[][2] = {{"transforms.text", "[{tokenize: {special_tokens: false}}]"},
                                 {"transforms.text.0.tokenize.tokenizer", argv[1]},
                                 {"batch_size", argv[3]},
                                 {"collate.text", "ragged"},
                                 {"shuffle", "false"},
                                 {"workers", "0"}};
    stoker_config *config;
    stoker_loader *loader;
    check(stoker_config_new(&config, &err));
    check(stoker_config_set_dataset(config, &dataset, &err));
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        check(stoker_config_set(config, settings[i][0], settings[i][1], &err));
    check(stoker_open(&loader, config, &err));
    for (int pass = 0; pass < 2; pass++) {
        double start = now();
        run_pass(loader, NULL);
        printf("%.1f ", megabytes / (now() - start));
    }
    uLong crc = 0;
    size_t count = run_pass(loader, &crc);
    printf("%zu %lu\n", count, crc);
    stoker_close(loader);
    stoker_config_free(config);
    return 0;
}
