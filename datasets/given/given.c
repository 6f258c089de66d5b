#include "datasets/given/given.h"

#include <stdlib.h>

#include "base/error.h"
#include "datasets/records/image_options.h"

typedef struct settings {
    const char *type;
    int64_t number;
    image_options image;
} settings;

static const option options[] = {
    {"type", OPTION_TEXT, offsetof(settings, type), .help = "`python`", .required = true},
    {"number", OPTION_INT, offsetof(settings, number), "0",
     "set by `stoker.Loader`, in place of the object that it was given", .max = INT32_MAX},
    IMAGE_OPTIONS(settings),
    {0},
};

typedef struct source {
    given_dataset given;
    stoker_field fields[];
} source;

static stoker_status fill(void *user, int64_t index, stoker_sample *sample, stoker_error *err)
{
    const stoker_dataset *d = &((const source *)user)->given.dataset;
    return d->fill(d->user, index, sample, err);
}

static bool read_labels(void *user, int field, int64_t *labels)
{
    const given_dataset *given = &((const source *)user)->given;
    return given->read_labels && given->read_labels(given->dataset.user, field, labels);
}

static dataset_extras extras(void *user)
{
    (void)user;
    return (dataset_extras){.read_labels = read_labels};
}

static const given_dataset *find(const buffer *list, int64_t number)
{
    for (size_t i = 0; list && i < list->size / sizeof(given_dataset); i++)
        if (((const given_dataset *)list->data)[i].number == number)
            return (const given_dataset *)list->data + i;
    return NULL;
}

static stoker_status open_given(const value *config, const dataset_context *context,
                                stoker_dataset *out, stoker_error *err)
{
    settings set = {0};
    unsigned flags;
    TRY(options_read(options, config, &set, err));
    TRY(image_field_flags(set.image, &flags, err));
    const given_dataset *given = find(context->given, set.number);
    if (!given)
        return FAIL_AT(config, err,
                       "this needs an object, as in stoker.Loader(dataset=rows), so a file cannot "
                       "describe it");
    const stoker_dataset *d = &given->dataset;
    source *s = malloc(sizeof *s + d->field_count * sizeof *s->fields);
    if (!s)
        return FAIL_MEMORY(err);
    s->given = *given;
    for (int i = 0; i < d->field_count; i++) {
        s->fields[i] = d->fields[i];
        if (s->fields[i].kind == STOKER_KIND_ENCODED_IMAGE)
            s->fields[i].flags = flags | (value_get(config, "exif") ? 0 : d->fields[i].flags);
    }
    *out = (stoker_dataset){sizeof *out, .fields = s->fields,          d->field_count, d->length,
                            fill,        .fingerprint = d->fingerprint};
    return dataset_adopt(out, s, free, STOKER_OK);
}

const dataset_type given_dataset_type = {
    .name = "python",
    .help = "Any Python object with `__len__` and `__getitem__`, given to `stoker.Loader`. Its "
            "fields are those of its samples.",
    .options = options,
    .open = open_given,
    .extras = extras,
    .keeps_descriptors = true,
};
