#include "datasets/tar/tar_fields.h"

#include "base/error.h"
#include "datasets/records/file_names.h"

#define KEY_FIELD "__key__"
#define GZIP_SUFFIX ".gz"

const option tar_field_options[] = {
    FIELD_OPTION(from, OPTION_VALUE,
                 "the member's extension; several, as in `\"jpg;png\"`, with the preferred one "
                 "first; or `__key__`. A text alone stands for this key"),
    FIELD_OPTION(
        as, OPTION_CHOICE,
        "`image`, `audio`, `video`, `text`, `bytes`, `array`, `int` or `float`; by default the "
        "extension tells",
        .words = FIELD_USES),
    FIELD_DTYPE_OPTION,
    FIELD_SHAPE_OPTION,
    FIELD_OPTION(classes, OPTION_VALUE,
                 "for `int`, the names of its values from 0: a list, or braces"),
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

static stoker_status read_extensions(field_spec *spec, stoker_error *err)
{
    const value *from = spec->from;
    for (const char *at = from->text; *at;) {
        size_t size = strcspn(at, ";, ");
        span extension = text_from((span){(const uint8_t *)at, size}, *at == '.');
        at += size + (at[size] != '\0');
        drop_gzip_suffix(&extension);
        if (extension.size > 0 && spec->extension_count == MAX_EXTENSIONS)
            return FAIL_AT(from, err, "more than the limit of %d extensions", MAX_EXTENSIONS);
        if (extension.size > 0)
            spec->extensions[spec->extension_count++] = extension;
    }
    return spec->extension_count ? STOKER_OK
                                 : FAIL_AT(from, err, "expected an extension, such as jpg");
}

static stoker_status settle_field(field_spec *spec, stoker_error *err)
{
    if (!spec->from || field_is_vector(spec))
        return FAIL_AT(spec->config, err, "expected an extension, such as jpg or {from: jpg}");
    if (field_has_classes(spec))
        return FAIL_AT(spec->config, err, "`as: %s` is for tables; use `as: int` or `as: text`",
                       value_get(spec->config, "as")->text);
    if (strcmp(spec->from->text, KEY_FIELD) == 0) {
        spec->as = spec->as == AS_UNSET ? AS_TEXT : spec->as;
        return STOKER_OK;
    }
    TRY(read_extensions(spec, err));
    if (spec->as != AS_UNSET)
        return STOKER_OK;
    spec->as = tar_use_of(spec->extensions[0]);
    for (int i = 1; i < spec->extension_count; i++)
        if ((int)tar_use_of(spec->extensions[i]) != spec->as)
            return FAIL_AT(spec->config, err,
                           "these extensions are of different kinds; say which is meant, as in "
                           "{from: \"%s\", as: bytes}",
                           spec->from->text);
    return STOKER_OK;
}

stoker_status tar_fields_read(const value *map, field_set *fields, stoker_error *err)
{
    TRY(field_set_read(map, tar_field_options, fields, err));
    for (int i = 0; i < fields->count; i++)
        TRY(settle_field(&fields->specs[i], err));
    return STOKER_OK;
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
