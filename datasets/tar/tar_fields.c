#include "datasets/tar/tar_fields.h"

#include "base/error.h"
#include "datasets/records/fields/inline_array.h"
#include "datasets/records/fields/places.h"
#include "datasets/records/file_names.h"

#define KEY_FIELD "__key__"
#define GZIP_SUFFIX ".gz"

const option tar_field_options[] = {
    FIELD_OPTION(from, OPTION_VALUE,
                 "the member's extension; several, as in `\"jpg;png\"`, with the preferred one "
                 "first; a key inside a JSON member, as in `json.width`; or `__key__`. A text "
                 "alone stands for this key"),
    FIELD_OPTION(as, OPTION_CHOICE,
                 "`image`, `audio`, `video`, `text`, `bytes`, `array`, `int`, `float`, `class` or "
                 "`classes`; by default the "
                 "extension tells, and a key inside JSON is text",
                 .words = FIELD_USES),
    {"default", OPTION_VALUE, offsetof(field_spec, fallback),
     .help = "what stands for a missing member or key, or a null, which is otherwise a bad sample"},
    FIELD_DTYPE_OPTION,
    FIELD_SHAPE_OPTION,
    FIELD_PLACES_OPTIONS,
    FIELD_OPTION(classes, OPTION_VALUE,
                 "for `class`, `classes` and `int`, the names in the order of their labels: a "
                 "list, or braces"),
    FIELD_OPTION(separator, OPTION_TEXT,
                 "for `classes`, what stands between the names: a text, `tab` or `space`; without "
                 "it they are a list"),
    {0},
};

field_use tar_use_of(span extension)
{
    span last = after_last(extension, '.');
    if (is_image_extension(last))
        return AS_IMAGE;
    if (is_audio_extension(last))
        return AS_AUDIO;
    if (text_is_among(last, "cls cls2 class id index inx count"))
        return AS_INT;
    if (text_is_among(last, "txt text transcript caption json jsn"))
        return AS_TEXT;
    return text_is_among(last, "npy") ? AS_ARRAY : AS_BYTES;
}

static bool drop_gzip_suffix(span *name)
{
    bool compressed = text_ends_with(*name, GZIP_SUFFIX);
    name->size -= compressed ? strlen(GZIP_SUFFIX) : 0;
    return compressed;
}

/* The size of "meta.json" in "meta.json.width"; 0 unless the extension names a key. */
static size_t size_of_holder(const field_spec *spec, span extension)
{
    span last = after_last(extension, '.');
    bool is_file = field_reads_files(spec) && spec->as != AS_ARRAY && spec->as != AS_UNSET;
    if (is_file || text_is_among(last, "gz zst xz bz2 br lz4 npy") || is_image_extension(last))
        return 0;
    for (size_t at = 0; at < extension.size; at++)
        if ((at == 0 || extension.data[at - 1] == '.') &&
            text_starts_with(text_from(extension, at), "json."))
            return at + strlen("json");
    return 0;
}

span tar_key_in(const field_spec *spec, int extension)
{
    const span *holder = &spec->extensions[extension];
    return extension > 0 && holder[-1].data == holder->data
               ? text_from(holder[-1], holder->size + 1)
               : (span){0};
}

static stoker_status add_extension(field_spec *spec, span extension, stoker_error *err)
{
    if (extension.size > 0 && spec->extension_count == MAX_EXTENSIONS)
        return FAIL_AT(spec->from, err, "more than the limit of %d extensions", MAX_EXTENSIONS);
    if (extension.size > 0)
        spec->extensions[spec->extension_count++] = extension;
    return STOKER_OK;
}

static stoker_status read_extensions(field_spec *spec, stoker_error *err)
{
    const value *from = spec->from;
    for (const char *at = from->text; *at;) {
        span extension = {(const uint8_t *)at, strcspn(at, ";, ")};
        if (size_of_holder(spec, extension) > 0) /* a key may hold spaces */
            extension.size = strcspn(at, ";,");
        bool has_dot = *at == '.';
        at += extension.size + (at[extension.size] != '\0');
        extension = text_trimmed(text_from(extension, has_dot));
        drop_gzip_suffix(&extension);
        TRY(add_extension(spec, extension, err));
        TRY(add_extension(spec, (span){extension.data, size_of_holder(spec, extension)}, err));
    }
    return spec->extension_count ? STOKER_OK
                                 : FAIL_AT(from, err, "expected an extension, such as jpg");
}

static field_use use_of_choice(const field_spec *spec, int extension)
{
    extension -= tar_key_in(spec, extension).size > 0;
    field_use use = tar_use_of(spec->extensions[extension]);
    bool names_key = size_of_holder(spec, spec->extensions[extension]) > 0;
    return names_key && use != AS_INT ? AS_TEXT : use;
}

static stoker_status check_default(const field_spec *spec, stoker_error *err)
{
    bool is_list = spec->fallback &&
                   (spec->fallback->type == VALUE_LIST ||
                    is_inline_array(text_of(spec->fallback->text ? spec->fallback->text : "")));
    if (!spec->fallback || !field_reads_files(spec) || (spec->as == AS_ARRAY && is_list))
        return STOKER_OK;
    return FAIL_AT(spec->fallback, err,
                   "a default is a text, a number or a list, and cannot stand for a file");
}

static stoker_status settle_field(field_spec *spec, stoker_error *err)
{
    if (!spec->from || field_is_vector(spec))
        return FAIL_AT(spec->config, err, "expected an extension, such as jpg or {from: jpg}");
    if (strcmp(spec->from->text, KEY_FIELD) == 0) {
        if (field_has_classes(spec))
            return FAIL_AT(spec->config, err,
                           "a sample's key is no class; use `as: int` or `as: text`");
        spec->as = spec->as == AS_UNSET ? AS_TEXT : spec->as;
        return STOKER_OK;
    }
    TRY(read_extensions(spec, err));
    if (spec->as != AS_UNSET)
        return STOKER_OK;
    spec->as = use_of_choice(spec, 0);
    for (int i = 1; i < spec->extension_count; i++)
        if ((int)use_of_choice(spec, i) != spec->as)
            return FAIL_AT(spec->config, err,
                           "these extensions are of different kinds; say which is meant, as in "
                           "{from: \"%s\", as: bytes}",
                           spec->from->text);
    return STOKER_OK;
}

stoker_status tar_fields_read(const value *map, field_set *fields, stoker_error *err)
{
    TRY(field_set_read(map, tar_field_options, fields, err));
    for (int i = 0; i < fields->count; i++) {
        TRY(settle_field(&fields->specs[i], err));
        TRY(check_default(&fields->specs[i], err));
    }
    return field_set_list_inputs(fields, NULL, err);
}

static bool lies_in_litter(const char *name)
{
    for (;;) {
        size_t size = strcspn(name, "/");
        if (is_litter((span){(const uint8_t *)name, size}))
            return true;
        if (!name[size])
            return false;
        name += size + 1;
    }
}

bool tar_split_name(const tar_options *options, const char *name, member_name *out)
{
    span whole = text_of(name), last = after_last(whole, '/'), bare = last;
    if (is_hidden(last) || !text_has(last, '.') || lies_in_litter(name))
        return false;
    out->compressed = drop_gzip_suffix(&bare) && text_has(bare, '.');
    if (out->compressed)
        last = bare;
    const uint8_t *first_dot = memchr(last.data, '.', last.size);
    out->extension = options->key_ends_at_last_dot
                         ? after_last(last, '.')
                         : text_from(last, (size_t)(first_dot - last.data) + 1);
    out->key = (span){whole.data, (size_t)(out->extension.data - whole.data) - 1};
    /* WebDataset keeps names such as __meta__.json for what is no sample. */
    return !(text_starts_with(out->key, "__") && text_ends_with(out->key, "__"));
}
