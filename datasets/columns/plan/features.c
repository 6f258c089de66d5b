#include "datasets/columns/plan/features.h"

#include "base/dtype.h"
#include "base/sizes.h"

typedef struct finder {
    const column_schema *schema;
    node_feature *features;
} finder;

static void find(const finder *f, int node, const json_t *feature);

static bool is_type(const json_t *feature, const char *types)
{
    const char *type = json_string_value(json_object_get(feature, "_type"));
    return type && text_is_among(text_of(type), types);
}

static int64_t positive(const json_t *number)
{
    return clamp_i64(json_integer_value(number), 0, INT32_MAX);
}

static const json_t *member_for(const finder *f, int node, const json_t *features)
{
    span name = schema_name(f->schema, node);
    return json_object_getn(features, (const char *)name.data, name.size);
}

static bool are_names(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_string(json_array_get(list, i)))
            return false;
    return json_array_size(list) > 0;
}

static void find_in_list(const finder *f, int node, const json_t *item, const json_t *length)
{
    if (schema_at(f->schema, node)->type != NODE_LIST)
        return;
    if (positive(length) > 0)
        f->features[node].length = positive(length);
    find(f, node + 1, item);
}

/* A Sequence of a dict is stored as a dict of lists. */
static void find_in_sequence(const finder *f, int node, const json_t *sequence)
{
    const json_t *item = json_object_get(sequence, "feature");
    const json_t *length = json_object_get(sequence, "length");
    const schema_node *n = schema_at(f->schema, node);
    find_in_list(f, node, item, length);
    for (int i = node + 1; n->type == NODE_STRUCT && i < n->end; i = schema_at(f->schema, i)->end)
        find_in_list(f, i, member_for(f, i, item), length);
}

static void find_in_array(const finder *f, int node, const json_t *shape)
{
    for (size_t axis = 0;
         axis < json_array_size(shape) && schema_at(f->schema, node)->type == NODE_LIST; axis++)
        f->features[node++].length = positive(json_array_get(shape, axis));
}

tensor_axes tensor_axes_of(const json_t *tensor)
{
    const json_t *shape = json_object_get(tensor, "shape");
    const json_t *permutation = json_object_get(tensor, "permutation");
    tensor_axes axes = {(int)min_i64((int64_t)json_array_size(shape), STOKER_MAX_DIMS), 1};
    unsigned seen = 0;
    for (int i = 0; i < axes.count && axes.size <= INT32_MAX; i++) {
        axes.size *= axes.stored[i] = positive(json_array_get(shape, (size_t)i));
        axes.order[i] =
            json_is_array(permutation) ? (int)positive(json_array_get(permutation, (size_t)i)) : i;
        seen |= axes.order[i] < axes.count ? 1U << axes.order[i] : 0;
    }
    bool is_sound = axes.count < STOKER_MAX_DIMS && axes.size > 0 && axes.size <= INT32_MAX &&
                    seen == (1U << axes.count) - 1;
    return is_sound ? axes : (tensor_axes){0};
}

static void find(const finder *f, int node, const json_t *feature)
{
    const schema_node *n = schema_at(f->schema, node);
    node_feature *out = &f->features[node];
    if (json_is_array(feature)) {
        find_in_list(f, node, json_array_get(feature, 0), NULL);
    } else if (is_type(feature, "List LargeList Sequence")) {
        find_in_sequence(f, node, feature);
    } else if (is_type(feature, "Array2D Array3D Array4D Array5D")) {
        find_in_array(f, node, json_object_get(feature, "shape"));
    } else if (is_type(feature, "Tensor")) {
        if (n->type == NODE_LIST && tensor_axes_of(feature).count > 0)
            out->tensor = feature;
    } else if (is_type(feature, "Duration")) {
        out->tick = positive(json_object_get(feature, "tick"));
    } else if (is_type(feature, "Image Audio Video")) {
        out->mode = json_string_value(json_object_get(feature, "mode"));
        if (!json_is_false(json_object_get(feature, "decode")))
            out->meaning = is_type(feature, "Image")   ? MEANS_IMAGE
                           : is_type(feature, "Audio") ? MEANS_AUDIO
                                                       : MEANS_VIDEO;
        out->rate = positive(json_object_get(feature, "sampling_rate"));
    } else if (is_type(feature, "Json")) {
        out->meaning = MEANS_JSON;
    } else if (is_type(feature, "ClassLabel")) {
        const json_t *names = json_object_get(feature, "names");
        if (n->type == NODE_NUMBER && dtype_is_integer(n->dtype) && are_names(names))
            out->names = names;
    } else if (feature && n->type == NODE_STRUCT) {
        for (int i = node + 1; i < n->end; i = schema_at(f->schema, i)->end)
            find(f, i, member_for(f, i, feature));
    }
}

void features_find(const column_schema *schema, const json_t *metadata, const json_t *shapes,
                   node_feature *features)
{
    find(&(finder){schema, features}, 0, shapes);
    find(&(finder){schema, features}, 0,
         json_object_get(json_object_get(metadata, "info"), "features"));
}
