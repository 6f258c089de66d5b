/* Reading `bucket` and `pack`. */
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text/text.h"
#include "loader/schema/grouping/aspect_grouping.h"

enum { REAL_SIZE_SCALE = 1000 };

/* Every slot has room for the most rows. */
#define MOST_UNASKED_BYTES (64 * MIB)

typedef struct grouping_options {
    const char *field, *mask, *labels;
    const value *by;
    double budget;
    int64_t length, window, eos, pad, ignore;
    int method, too_long;
    bool cu_seqlens, origins;
    aspect_options aspects;
    const value *height, *width;
    int leftovers;
} grouping_options;

#define AT(member) offsetof(grouping_options, member)

const option bucket_table[] = {
    {"budget", OPTION_REAL, AT(budget), NULL,
     "the most that a batch's rows times its padded length may come to, on each rank; it is needed "
     "unless the buckets are by aspect ratio",
     .min = 0.001, .max = 1e12},
    {"by", OPTION_VALUE, AT(by), NULL,
     "the field whose length counts, a list of fields whose lengths are added, or a number such as "
     "a duration; by default the one field whose size varies. By aspect ratio it is the dataset's "
     "image, by default the first that has a step with `size: bucket`"},
    {"window", OPTION_INT, AT(window), "10000",
     "the most samples that are sorted together: more waste less, and are less random. By aspect "
     "ratio the default is 100000, unless the data is read block by block",
     .min = 1, .max = 1 << 24},
    {"too_long", OPTION_CHOICE, AT(too_long), "fail",
     "a sample over the whole budget makes opening `fail`, or `skip` leaves it out",
     .words = "fail|skip"},
    {"resolution", OPTION_INT, AT(aspects.resolution), NULL,
     "buckets images by aspect ratio, in shapes that have at most the area of a square with this "
     "side",
     .min = 1, .max = 1 << 14},
    {"multiple", OPTION_INT, AT(aspects.multiple), "64",
     "with `resolution`: every side is a multiple of this", .min = 1, .max = 1 << 14},
    {"max_ratio", OPTION_REAL, AT(aspects.max_ratio), "4",
     "with `resolution`: the most that one side may be as a multiple of the other", .min = 1,
     .max = 64},
    {"shapes", OPTION_VALUE, AT(aspects.shapes), NULL,
     "in place of `resolution`: a list with each bucket's [height, width]"},
    {"leftovers", OPTION_CHOICE, AT(leftovers), "keep",
     "images that do not fill a batch of their own shape: `keep` makes a short batch of them, and "
     "`merge` fills batches with those of neighbouring shapes",
     .words = "keep|merge"},
    {"height", OPTION_VALUE, AT(height), NULL,
     "a field with each image's height, so that no header has to be read at open"},
    {"width", OPTION_VALUE, AT(width), NULL, "the same for its width"},
    {0}};

const option pack_table[] = {
    {"length", OPTION_INT, AT(length), NULL, "tokens in a row", true, .min = 1, .max = 1 << 24},
    {"method", OPTION_CHOICE, AT(method), "best_fit",
     "`best_fit` cuts only documents longer than a row; `split` lays them end to end, and cuts "
     "wherever a row is full",
     .words = "best_fit|split"},
    {"field", OPTION_TEXT, AT(field), NULL,
     "the documents; by default the one field whose size varies"},
    {"mask", OPTION_TEXT, AT(mask), NULL,
     "a field with a 0 or 1 for each token: tokens where it is 0 are no targets"},
    {"labels", OPTION_TEXT, AT(labels), NULL,
     "a field with each token's label, as Hugging Face has them: not shifted, and -100 where the "
     "token is no target"},
    {"eos", OPTION_INT, AT(eos), "off", "a token to put after each document", .words = "off",
     .max = INT32_MAX},
    {"pad", OPTION_INT, AT(pad), "0", "the `input` of padding", .min = INT32_MIN, .max = INT32_MAX},
    {"ignore", OPTION_INT, AT(ignore), "-100", "the `target` where there is nothing to predict",
     .min = INT32_MIN, .max = INT32_MAX},
    {"window", OPTION_INT, AT(window), "10000", "the most documents that `best_fit` fits together",
     .min = 1, .max = 1 << 24},
    {"too_long", OPTION_CHOICE, AT(too_long), "split",
     "a document that is longer than a row is `split` over rows, is `cut` to one, is left out by "
     "`skip`, or makes the loader `fail`",
     .words = "fail|skip|cut|split"},
    {"cu_seqlens", OPTION_BOOL, AT(cu_seqlens), "false",
     "adds `cu_seqlens` and `max_seqlen` to the batch, as FlashAttention takes them"},
    {"origins", OPTION_BOOL, AT(origins), "false",
     "adds `segment_indices` and `segment_sources`: each segment's document, and its source in a "
     "`mix`"},
    {0}};

static int variable_axes(const stoker_field *f)
{
    return shape_variable_axes(f->shape, f->ndim);
}

static stoker_status find_named(const stages *s, const value *name, const batch_field **found,
                                stoker_error *err)
{
    const char *names[MAX_FIELDS], *text;
    TRY(option_read(&(option){.type = OPTION_TEXT}, name, &text, err));
    int count = (int)min_i64(stages_field_count(s), MAX_FIELDS);
    for (int i = 0; i < count; i++) {
        *found = &stages_fields(s)[i];
        if (strcmp(names[i] = (*found)->field.name, name->text) == 0)
            return STOKER_OK;
    }
    fail_unknown(name, "field", name->text, names, count, err);
    return STOKER_ERROR_CONFIG;
}

static const value *mask_name_in(const value *config)
{
    const value *labels = value_get(config, "labels");
    return labels ? labels : value_get(config, "mask");
}

static stoker_status find_sized(const stages *s, const value *config, const char *key,
                                const batch_field **found, stoker_error *err)
{
    const value *name = value_get(config, key);
    if (name)
        return find_named(s, name->type == VALUE_LIST && name->count > 0 ? name->items[0] : name,
                          found, err);
    const value *mask = mask_name_in(config);
    *found = NULL;
    for (const batch_field *f = stages_fields(s); f < stages_fields(s) + stages_field_count(s);
         f++) {
        if (variable_axes(&f->field) == 0 || (mask && strcmp(mask->text, f->field.name) == 0))
            continue;
        if (*found)
            return FAIL_AT(config, err, "'%s' and '%s' both vary in size; name one with `%s`",
                           (*found)->field.name, f->field.name, key);
        *found = f;
    }
    return *found ? STOKER_OK
                  : FAIL_AT(config, err,
                            "no field varies in size, so there is nothing to %s; remove this, or "
                            "for `tokens` set `documents: true` in place of `seq_len`",
                            config->key);
}

static bool has_one_length(const stoker_field *f)
{
    return variable_axes(f) == 1 || (variable_axes(f) > 0 && kind_of(f)->has_one_length);
}

static stoker_status read_summed(grouping *g, const value *list, const stages *steps,
                                 stoker_error *err)
{
    if (list->count > MAX_SUMMED_FIELDS)
        return FAIL_AT(list, err, "at most %d fields can be added up", MAX_SUMMED_FIELDS);
    for (size_t i = 0; i < list->count; i++) {
        const batch_field *f;
        TRY(find_named(steps, list->items[i], &f, err));
        if (!has_one_length(&f->field))
            return FAIL_AT(list->items[i], err,
                           "field '%s' is %s %s, and only fields with one axis that varies can be "
                           "added up",
                           f->field.name, stoker_dtype_name(f->field.dtype),
                           format_shape(f->field.shape, f->field.ndim).text);
        g->summed[g->summed_count++] = (summed_field){f->value, f->field.name};
    }
    return STOKER_OK;
}

static stoker_status read_bucket(grouping *g, const settings *s, const grouping_options *o,
                                 const stages *steps, stoker_error *err)
{
    if (o->by && o->by->type == VALUE_LIST && o->by->count > 1)
        TRY(read_summed(g, o->by, steps, err));
    const stoker_field *f = &g->field;
    bool is_real = f->dtype == STOKER_FLOAT32 || f->dtype == STOKER_FLOAT64;
    bool is_number = f->ndim == 0 && (is_real || dtype_is_integer(f->dtype));
    if (!is_number && !has_one_length(f))
        return FAIL_AT(g->config, err,
                       "field '%s' is %s %s; `by` takes a field with one axis that varies, or a "
                       "number such as a duration",
                       f->name, stoker_dtype_name(f->dtype), format_shape(f->shape, f->ndim).text);
    if (s->tail == TAIL_PAD)
        return FAIL_AT(settings_node(s, "tail"), err,
                       "buckets have no full size to `pad` a batch to; use `keep` or `drop`");
    g->kind = GROUP_BUCKETS;
    g->scale = is_number && is_real ? REAL_SIZE_SCALE : 1;
    g->capacity = max_i64(llround(o->budget * REAL_SIZE_SCALE) * g->scale / REAL_SIZE_SCALE, 1);
    if (!value_get(s->root, "batch_size"))
        g->max_rows = min_i64(g->window, g->capacity);
    return STOKER_OK;
}

static stoker_status check_tokens(const stoker_field *f, const value *where, stoker_error *err)
{
    if (f->ndim == 1 && (dtype_is_integer(f->dtype) || f->dtype == STOKER_BOOL))
        return STOKER_OK;
    return FAIL_AT(where, err,
                   "field '%s' is %s %s, and packing needs integers along one axis; name another "
                   "field, give this one an integer `dtype`, or use `bucket`",
                   f->name, stoker_dtype_name(f->dtype), format_shape(f->shape, f->ndim).text);
}

static bool add_packed_field(stages *steps, const char *name, stoker_dtype dtype, int64_t length)
{
    batch_field f = {
        {sizeof(stoker_field), name, dtype, length != 0, {length}}, -1, -1, NEVER_REPLACED, -1};
    f.is_whole = length <= 0;
    return buffer_append(&steps->fields, &f, sizeof f);
}

static bool put_packed_fields(grouping *g, const grouping_options *o, stages *steps)
{
    steps->fields.size = 0;
    steps->unchanged = false;
    bool ok = add_packed_field(steps, "input", g->dtype, g->capacity) &&
              add_packed_field(steps, "target", g->dtype, g->capacity) &&
              add_packed_field(steps, "segment_ids", STOKER_INT32, g->capacity) &&
              add_packed_field(steps, "positions", STOKER_INT32, g->capacity);
    if (o->cu_seqlens) {
        g->cu_seqlens_field = stages_field_count(steps);
        ok = ok && add_packed_field(steps, "cu_seqlens", STOKER_INT32, STOKER_VARIABLE) &&
             add_packed_field(steps, "max_seqlen", STOKER_INT32, 0);
    }
    if (o->origins) {
        g->origins_field = stages_field_count(steps);
        ok = ok && add_packed_field(steps, "segment_indices", STOKER_INT64, STOKER_VARIABLE) &&
             add_packed_field(steps, "segment_sources", STOKER_INT32, STOKER_VARIABLE);
    }
    return ok;
}

static void warn_of_unused_labels(const grouping *g, const stages *steps, const stoker_hooks *hooks)
{
    for (int i = 0; i < stages_field_count(steps); i++) {
        const batch_field *f = &stages_fields(steps)[i];
        if (f->value != g->value && f->field.ndim == 1 && strcmp(f->field.name, "labels") == 0)
            log_message(hooks, STOKER_EVENT_WARNING,
                        "`pack` does not use the field 'labels', so every token is a target, "
                        "prompts too; set `pack.labels: labels`");
    }
}

static stoker_status read_mask(grouping *g, const grouping_options *o, const stages *steps,
                               stoker_error *err)
{
    const value *name = mask_name_in(g->config);
    const batch_field *mask;
    if (o->mask && o->labels)
        return FAIL_AT(name, err, "the labels tell which tokens are targets; remove `mask`");
    TRY(find_named(steps, name, &mask, err));
    TRY(check_tokens(&mask->field, name, err));
    g->mask_value = mask->value;
    g->mask_has_labels = o->labels != NULL;
    return STOKER_OK;
}

static void warn_of_two_ends(const grouping *g, const settings *s, const stoker_hooks *hooks)
{
    const value *steps = value_get(s->transforms, g->field.name);
    for (size_t i = 0; steps && i < steps->count; i++)
        if (value_get(value_get(steps->items[i], "tokenize"), "eos"))
            log_message(hooks, STOKER_EVENT_WARNING,
                        "`tokenize` and `pack` both set `eos`, so each document ends with two "
                        "such tokens; remove one of them");
}

static stoker_status read_pack(grouping *g, const settings *s, const grouping_options *o,
                               stages *steps, const stoker_hooks *hooks, stoker_error *err)
{
    TRY(check_tokens(&g->field, g->config, err));
    if (s->collate)
        return FAIL_AT(s->collate, err,
                       "packed rows have one length already; remove `collate`, and choose the "
                       "padding with `pack.pad`");
    if (o->mask || o->labels)
        TRY(read_mask(g, o, steps, err));
    else
        warn_of_unused_labels(g, steps, hooks);
    if (o->eos >= 0)
        warn_of_two_ends(g, s, hooks);
    g->kind = o->method == 0 ? GROUP_BEST_FIT : GROUP_SPLIT;
    g->capacity = o->length;
    g->dtype = g->field.dtype == STOKER_INT32 ? STOKER_INT32 : STOKER_INT64;
    g->eos = o->eos;
    g->pad = o->pad;
    g->ignore = o->ignore;
    if (o->cu_seqlens && g->capacity > INT32_MAX / g->max_rows)
        return FAIL_AT(value_get(g->config, "cu_seqlens"), err,
                       "this is int32, so a batch must have fewer than 2^31 tokens");
    return put_packed_fields(g, o, steps) ? STOKER_OK : FAIL_MEMORY(err);
}

static stoker_status check_others(const grouping *g, const settings *s, stoker_error *err)
{
    if (s->bucket && s->pack)
        return FAIL_AT(s->pack, err, "packed rows need no buckets; remove `bucket` or `pack`");
    if (g->config->type != VALUE_MAP)
        return FAIL_AT(g->config, err, "expected a map such as %s",
                       s->pack ? "{length: 2048}" : "{budget: 16384} or {resolution: 1024}");
    if (s->repeats > 1)
        return FAIL_AT(settings_node(s, "repeats"), err,
                       "`%s` would put a sample's copies side by side; remove one of the two",
                       g->config->key);
    return STOKER_OK;
}

/* Each sort of bucket has keys of its own. */
static stoker_status check_bucket_keys(const value *bucket, stoker_error *err)
{
    bool by_aspect = aspects_are_asked(bucket);
    for (size_t i = 0; i < bucket->count; i++) {
        const value *item = bucket->items[i];
        if (item->type != VALUE_NULL &&
            text_is_among(text_of(item->key), by_aspect
                                                  ? "budget too_long"
                                                  : "multiple max_ratio leftovers height width"))
            return FAIL_AT(
                item, err, "%s",
                by_aspect ? "buckets by aspect ratio have `batch_size` rows, and take images of "
                            "any size; remove this"
                          : "this is for buckets by aspect ratio; add `resolution` or `shapes`");
    }
    if (!by_aspect && !value_get(bucket, "budget"))
        return FAIL_AT(
            bucket, err,
            "`budget` is missing; or for buckets by aspect ratio, `resolution` or `shapes`");
    return STOKER_OK;
}

stoker_status grouping_read_aspects(aspects *a, const settings *s, stoker_error *err)
{
    grouping_options o = {0};
    if (!s->bucket || s->bucket->type != VALUE_MAP)
        return STOKER_OK;
    TRY(options_read(bucket_table, s->bucket, &o, err));
    TRY(check_bucket_keys(s->bucket, err));
    return aspects_are_asked(s->bucket) ? aspects_read(a, s->bucket, &o.aspects, err) : STOKER_OK;
}

stoker_status grouping_read(grouping *g, const settings *s, const aspects *shapes, stages *steps,
                            const stoker_hooks *hooks, stoker_error *err)
{
    grouping_options o = {0};
    const batch_field *sized;
    *g = (grouping){.config = s->pack ? s->pack : s->bucket,
                    .max_rows = s->batch_size,
                    .scale = 1,
                    .mask_value = -1,
                    .eos = -1};
    if (!g->config)
        return STOKER_OK;
    TRY(check_others(g, s, err));
    TRY(options_read(s->pack ? pack_table : bucket_table, g->config, &o, err));
    g->window = o.window;
    if (shapes->count > 0) {
        g->aspects = shapes;
        g->leftovers = o.leftovers;
        return aspect_grouping_read(g, s, steps, err);
    }
    TRY(find_sized(steps, g->config, s->pack ? "field" : "by", &sized, err));
    g->field = sized->field;
    g->value = sized->value;
    g->too_long = o.too_long;
    return s->pack ? read_pack(g, s, &o, steps, hooks, err) : read_bucket(g, s, &o, steps, err);
}

/* NULL unless the field's length counts. */
static padding *counted_padding(grouping *g, const char *name)
{
    for (summed_field *f = g->summed; f < g->summed + g->summed_count; f++)
        if (strcmp(f->name, name) == 0)
            return &f->padding;
    return strcmp(name, g->field.name) == 0 ? &g->padding : NULL;
}

stoker_status grouping_meet_layout(grouping *g, const settings *s, layout *l, stoker_error *err)
{
    if (g->kind != GROUP_BUCKETS)
        return STOKER_OK;
    if (!g->aspects && !value_get(s->root, "batch_size") && l->fixed_bytes > MOST_UNASKED_BYTES)
        return FAIL_AT(g->config, err,
                       "the fields of fixed shape would take %s for the %lld rows that a batch "
                       "might have; set `batch_size` to the most rows that you want",
                       format_bytes((int64_t)l->fixed_bytes).text, (long long)l->rows);
    g->sums = true;
    for (const column *c = l->columns; c < l->columns + l->column_count; c++) {
        if (c->collate != COLLATE_PAD || g->aspects)
            continue;
        padding *counted = counted_padding(g, c->field.name);
        g->sums = g->sums && !counted && !grouping_is_by_number(g);
        if (counted)
            *counted = c->padding;
    }
    layout_let_rows_vary(l);
    return STOKER_OK;
}
