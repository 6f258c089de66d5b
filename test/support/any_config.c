#include "test/support/any_config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/sizes.h"

#define ANY STOKER_VARIABLE
#define FIELD(...)                                                                                 \
    {                                                                                              \
        sizeof(stoker_field), __VA_ARGS__                                                          \
    }

/* ---- Data ---- */

enum { SAMPLES = 9, SIDE = 4 };

static const uint8_t bmp[54 + SIDE * SIDE * 3] = {
    'B', 'M', sizeof bmp, [10] = 54, [14] = 40, [18] = SIDE, [22] = SIDE, [26] = 1, [28] = 24};
static const char wav[44 + 32] =
    "RIFFD\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0\x10\0data \0\0";

static const stoker_field fields[] = {
    FIELD("text", .kind = STOKER_KIND_TEXT),
    FIELD("bytes", .kind = STOKER_KIND_BYTES),
    FIELD("image", .kind = STOKER_KIND_ENCODED_IMAGE),
#ifdef HAVE_SNDFILE
    FIELD("audio", .kind = STOKER_KIND_ENCODED_AUDIO),
#else
    FIELD("audio", .kind = STOKER_KIND_BYTES),
#endif
    FIELD("pixels", STOKER_UINT8, 3, {ANY, ANY, 3}, STOKER_KIND_IMAGE),
    FIELD("grey", STOKER_UINT8, 2, {SIDE, SIDE}),
    FIELD("empty", STOKER_UINT8, 2, {0, SIDE}),
    FIELD("mask", STOKER_INT32, 2, {ANY, ANY}),
    FIELD("tokens", STOKER_INT64, 1, {ANY}),
    FIELD("flags", STOKER_BOOL, 1, {ANY}),
    FIELD("label", STOKER_INT64),
    FIELD("real", STOKER_FLOAT32),
    FIELD("floats", STOKER_FLOAT32, 3, {SIDE, SIDE, 3}, STOKER_KIND_IMAGE),
    FIELD("half", STOKER_BFLOAT16, 2, {ANY, 2}),
    FIELD("wide", STOKER_UINT64, 1, {3}),
    FIELD("complex", STOKER_COMPLEX64, 1, {ANY})};

const char *const any_field_names[] = {"text",   "bytes", "image",  "audio",   "pixels", "grey",
                                       "empty",  "mask",  "tokens", "flags",   "label",  "real",
                                       "floats", "half",  "wide",   "complex", NULL};

static bool fill_field(stoker_sample *sample, int number, int64_t index)
{
    const stoker_field *f = &fields[number];
    bool is_image = f->kind == STOKER_KIND_ENCODED_IMAGE;
    size_t bytes = is_image ? sizeof bmp : sizeof wav;
    if (!f->dtype) {
        void *room = stoker_sample_reserve(sample, number, (int64_t)bytes);
        return room && memcpy(room, is_image ? (const void *)bmp : wav, bytes);
    }
    int64_t shape[STOKER_MAX_DIMS];
    for (int axis = 0; axis < f->ndim; axis++)
        shape[axis] = f->shape[axis] != ANY ? f->shape[axis] : f->ndim == 1 ? index % 5 : SIDE;
    void *room = shape_variable_axes(f->shape, f->ndim)
                     ? stoker_sample_reserve_shape(sample, number, shape)
                     : stoker_sample_data(sample, number);
    return shape_bytes(f->dtype, shape, f->ndim, &bytes) &&
           (bytes == 0 || (room && memset(room, 0, bytes)));
}

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    (void)user;
    for (int number = 0; number < (int)COUNT_OF(fields); number++)
        if (!fill_field(sample, number, index))
            return FAIL_MEMORY(err);
    return STOKER_OK;
}

static void put_file(const char *path, const void *data, size_t size, int times)
{
    FILE *file = fopen(path, "wb");
    while (file && times > 0 && fwrite(data, size, 1, file) == 1)
        times--;
    if (!file || times > 0 || fclose(file) != 0)
        abort();
}

static void put_shard(const char *path)
{
    char members[3 * 2 + 1][1024] = {{0}}; /* the last is the end marker */
    for (int i = 0; i < 3 * 2; i++) {
        char *header = members[i];
        unsigned sum = 8 * ' ';
        snprintf(header, 100, "%d.%s", i / 2, i % 2 ? "txt" : "bmp");
        snprintf(header + 124, 12, "%011zo", i % 2 ? 2 : sizeof bmp);
        for (int at = 0; at < 512; at++)
            sum += (uint8_t)header[at];
        snprintf(header + 148, 8, "%06o", sum);
        memcpy(header + 512, bmp, i % 2 ? 2 : sizeof bmp);
    }
    put_file(path, members, sizeof members, 1);
}

static void write_data(void)
{
    static const char row[] = "{\"image\": \"a.bmp\", \"text\": \"ab\", \"tokens\": [1, 0, 1]}\n";
    static const char idx[16 + 3 * SIDE * SIDE] = {[2] = 8, 3, [7] = 3, [11] = SIDE, [15] = SIDE};
    static const char tokenizer[] =
        "{\"model\": {\"type\": \"WordLevel\", \"vocab\": {\"?\": 0}, \"unk_token\": \"?\"}}";
    put_file("3", tokenizer, sizeof tokenizer - 1, 1); /* which steps try for any required key */
    put_file("a.bmp", bmp, sizeof bmp, 1);
    put_file("b.bmp", bmp, sizeof bmp, 1);
    put_file("rows.jsonl", row, sizeof row - 1, SAMPLES);
    put_file("grey.idx", idx, sizeof idx, 1);
    put_file("tokens.bin", (uint16_t[]){300, 7, 40000}, 6, 20);
    put_shard("shard.tar");
}

#define TABLE                                                                                      \
    "type: table, path: rows.jsonl, fields: {image: {as: image}, text: {as: text}, label: {from: " \
    "text, as: class}, tokens: {as: array, dtype: int32}}"
#define TAR "type: tar, path: [shard.tar, shard.tar], fields: {image: bmp, text: txt}"

static const char *const datasets[] = {
    "null",
    "null",
    "null",
    "{type: images, path: .}",
    "{type: arrays, fields: {grey: grey.idx}}",
    "{type: tokens, path: tokens.bin, dtype: uint16, seq_len: 4}",
    "{" TABLE "}",
    "{" TAR "}",
    "{" TAR ", stream: true}",
    "{type: mix, datasets: [{" TABLE ", weight: 1}, {" TAR ", weight: 2}]}"};

/* ---- Words ---- */

enum { MAX_SECTIONS = 256, MAX_KEYS = 64 };

/* One heading of the reference, with the keys of its table. */
typedef struct section {
    const char *chapter, *name, *keys[MAX_KEYS];
    bool required[MAX_KEYS];
    int key_count;
} section;

static buffer reference;
static section sections[MAX_SECTIONS];
static int section_count;

static int64_t keep_text(void *user, const void *data, size_t size)
{
    return buffer_printf(user, "%.*s", (int)size, (const char *)data) ? (int64_t)size : -1;
}

static const char *first_quoted(char *line)
{
    char *start = strchr(line, '`');
    return start ? strtok_r(start + 1, "`", &start) : "";
}

static void read_reference(void)
{
    if (stoker_write_reference(keep_text, &reference, NULL) != STOKER_OK)
        abort();
    const char *chapter = "";
    char *rest = (char *)reference.data;
    for (char *line; (line = strtok_r(rest, "\n", &rest)) && section_count < MAX_SECTIONS;) {
        section *last = &sections[max_i64(section_count - 1, 0)];
        if (strncmp(line, "## ", 3) == 0)
            chapter = line + 3;
        if (strncmp(line, "##", 2) == 0) {
            sections[section_count++] = (section){chapter, first_quoted(line)};
        } else if (strncmp(line, "| `", 3) == 0 && last->key_count < MAX_KEYS) {
            last->required[last->key_count] = strstr(line, "| required |") != NULL;
            last->keys[last->key_count++] = first_quoted(line);
        }
    }
}

void any_config_prepare(void)
{
    write_data();
    if (section_count == 0)
        read_reference();
}

static const section *section_in(const char *chapter, int number)
{
    for (const section *s = sections; s < sections + section_count; s++)
        if (strcmp(s->chapter, chapter) == 0 && s->name[0] && number-- == 0)
            return s;
    return NULL;
}

const char *any_step(int number)
{
    static char item[256];
    const section *step = section_in("Transforms", number);
    if (!step)
        return NULL;
    int used = snprintf(item, sizeof item, "{%s: {", step->name);
    for (int k = 0; k < step->key_count; k++)
        if (step->required[k] || strcmp(step->keys[k], "frames") == 0)
            used += snprintf(item + used, sizeof item - used, "%s: %s, ", step->keys[k],
                             strcmp(step->keys[k], "hue_factor") == 0 ? "0.1"
                             : strcmp(step->keys[k], "min_size") == 0 ? "2"
                             : strcmp(step->keys[k], "choices") == 0  ? "[invert, pad: 0]"
                                                                      : "3");
    snprintf(item + used, sizeof item - used, "}}");
    return item;
}

/* ---- Trying ---- */

static stoker_status configure(stoker_config *config, char *settings, stoker_error *err)
{
    stoker_dataset own = {sizeof own, .fields = fields, COUNT_OF(fields), SAMPLES, fill};
    if (!strstr(settings, "dataset={"))
        TRY(stoker_config_set_dataset(config, &own, err));
    TRY(stoker_config_set(config, "workers", "0", err));
    TRY(stoker_config_set(config, "cache_dir", "off", err));
    TRY(stoker_config_set(config, "memory_limit", "64MiB", err));
    for (char *line; (line = strtok_r(settings, "\n", &settings));) {
        const char *key = strsep(&line, "=");
        TRY(stoker_config_set(config, key, line, err));
    }
    return STOKER_OK;
}

/* Reading its last byte shows a tensor that reaches too far. */
static stoker_status read_batch(stoker_loader *loader, stoker_error *err)
{
    stoker_batch *batch;
    stoker_status status = stoker_next(loader, &batch, err);
    const stoker_tensor *t;
    for (int i = 0; batch && (t = stoker_batch_at(batch, i)); i++)
        if (t->bytes > 0)
            (void)((const volatile uint8_t *)t->data)[t->bytes - 1];
    stoker_batch_release(batch);
    return status;
}

stoker_status any_config_try(const char *settings, stoker_error *err)
{
    stoker_config *config;
    stoker_loader *loader = NULL;
    char *copy = strdup(settings);
    if (getenv("SHOW_CONFIGS"))
        fprintf(stderr, "----\n%s", settings);
    if (!copy || stoker_config_new(&config, err) != STOKER_OK)
        abort();
    err->message[0] = '\0';
    stoker_status status = configure(config, copy, err);
    if (status == STOKER_OK)
        status = stoker_open(&loader, config, err);
    if (status == STOKER_OK)
        status = read_batch(loader, err);
    stoker_close(loader);
    stoker_config_free(config);
    free(copy);
    if (status < 0 && (!err->message[0] || status == STOKER_ERROR_ARGUMENT ||
                       status == STOKER_ERROR_SYSTEM || status == STOKER_ERROR_WORKER)) {
        fprintf(stderr, "%sgave %d: %s\n", settings, status, err->message);
        abort();
    }
    return status;
}

/* ---- Exploring ---- */

/* Sizes are small, or too large to be tried: those between only take long. */
static const char *const values[] = {"1",
                                     "2",
                                     "3",
                                     "4",
                                     "8",
                                     "1",
                                     "2",
                                     "3",
                                     "0",
                                     "-1",
                                     "0.5",
                                     "0.1",
                                     "17",
                                     "-100",
                                     "1e15",
                                     "nan",
                                     "true",
                                     "false",
                                     "off",
                                     "auto",
                                     "null",
                                     "[]",
                                     "{}",
                                     "''",
                                     "[2, 3]",
                                     "[0.1, 0.9]",
                                     "[0, 0]",
                                     "[1, 2, 3]",
                                     "[1, 0, 2, 3]",
                                     "[[1]]",
                                     "[1e15, 1]",
                                     "{a: 1}",
                                     "{step: 2}",
                                     "float32",
                                     "int64",
                                     "uint8",
                                     "bfloat16",
                                     "chw",
                                     "random",
                                     "nearest",
                                     "reflect",
                                     "pad",
                                     "drop",
                                     "replace",
                                     "split",
                                     "skip",
                                     "validation",
                                     "apply",
                                     "1MiB"};

static unsigned choose(span *choices, size_t count)
{
    uint8_t byte = 0;
    span_read(choices, &byte, 1);
    return count ? byte % count : 0;
}

static const char *some_field(span *choices)
{
    static const char *const common[] = {"image", "image", "tokens", "view", "input"};
    unsigned number = choose(choices, COUNT_OF(fields) + 4 * COUNT_OF(common));
    return number < COUNT_OF(fields) ? any_field_names[number] : common[number % COUNT_OF(common)];
}

static const char *some_value(span *choices)
{
    unsigned kind = choose(choices, 8);
    return kind == 0 ? some_field(choices)
                     : values[choose(choices, kind < 4 ? 8 : COUNT_OF(values))];
}

static const section *some_section(span *choices, const char *chapter)
{
    int count = 0;
    while (section_in(chapter, count))
        count++;
    return section_in(chapter, (int)choose(choices, count));
}

static void add_keys(span *choices, const section *s, buffer *out)
{
    buffer_printf(out, "{");
    for (int k = 0; k < s->key_count; k++) {
        bool names_a_field = strstr(" by field mask labels image label ", s->keys[k]) != NULL;
        if (s->required[k] || choose(choices, s->key_count + 1) == 0 ||
            (names_a_field && choose(choices, 2)))
            buffer_printf(out, "%s: %s, ", s->keys[k],
                          names_a_field ? some_field(choices) : some_value(choices));
    }
    buffer_printf(out, "}");
}

static void add_step(span *choices, const char *chapter, buffer *out)
{
    const section *step = some_section(choices, chapter);
    buffer_printf(out, "{%s: ", step->name);
    if (choose(choices, 4) == 0)
        buffer_printf(out, "%s", some_value(choices));
    else
        add_keys(choices, step, out);
    buffer_printf(out, "}");
}

static void add_group(span *choices, buffer *out)
{
    const section *s = some_section(choices, "Top level");
    bool pads = strcmp(s->name, "pad") == 0;
    buffer_printf(out, pads ? "collate.%s.pad=" : "%s=", pads ? some_field(choices) : s->name);
    add_keys(choices, s, out);
}

/* These reach outside the process, or wait. */
static bool is_left_out(const char *key)
{
    static const char *const keys[] = {"workers", "trace",        "cache_dir", "plugins", "device",
                                       "pin",     "memory_limit", "pipe",      "library"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(keys[i], key) == 0)
            return true;
    return false;
}

static void add_option(span *choices, const char *prefix, const section *s, buffer *out)
{
    const char *key = s->keys[choose(choices, s->key_count)];
    buffer_printf(out, "%s%s=%s", prefix, is_left_out(key) ? "seed" : key, some_value(choices));
}

static void add_setting(span *choices, buffer *out)
{
    unsigned kind = choose(choices, 16);
    const char *field = some_field(choices);
    if (kind < 6) {
        buffer_printf(out, "transforms.%s.+=", field);
        add_step(choices, "Transforms", out);
    } else if (kind == 6) {
        buffer_printf(out, "transforms.%s={%s: %s, steps: []}", field,
                      choose(choices, 2) ? "from" : "follow", some_field(choices));
    } else if (kind == 7) {
        buffer_printf(out, "batch_transforms.+=");
        add_step(choices, "Batch transforms", out);
    } else if (kind < 11) {
        add_group(choices, out);
    } else if (kind == 11) {
        add_option(choices, "dataset.", some_section(choices, "Datasets"), out);
    } else {
        add_option(choices, kind == 12 ? "validation." : "", &sections[0], out);
    }
    buffer_printf(out, "\n");
}

int any_config_explore(span choices)
{
    buffer settings = {0};
    stoker_error err;
    int kept = 0;
    buffer_printf(&settings, "batch_size=3\ndataset=%s\n",
                  datasets[choose(&choices, COUNT_OF(datasets))]);
    if (any_config_try((const char *)settings.data, &err) != STOKER_OK) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
    while (choices.size > 0) {
        size_t before = settings.size;
        add_setting(&choices, &settings);
        if (any_config_try((const char *)settings.data, &err) == STOKER_OK)
            kept++;
        else
            settings.data[settings.size = before] = '\0';
    }
    buffer_free(&settings);
    return kept;
}
