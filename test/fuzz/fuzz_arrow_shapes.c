/* The shapes and features of an Arrow schema. Parquet holds one as base64, which a search cannot
 * see through, and there no reader of Arrow has checked it first. */
#include <stdlib.h>

#include "datasets/arrow/arrow_messages.h"
#include "datasets/arrow/arrow_schema.h"
#include "datasets/arrow/arrow_shapes.h"
#include "datasets/arrow/schema_numbers.h"
#include "datasets/columns/plan/file_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_feature(const schema_node *node, const node_feature *feature)
{
    if (feature->length < 0 || ((feature->length || feature->tensor) && node->type != NODE_LIST))
        abort();
    tensor_axes axes = tensor_axes_of(feature->tensor);
    int64_t size = 1;
    for (int i = 0; i < axes.count; i++)
        size *= axes.stored[axes.order[i]];
    if (feature->tensor && (axes.count == 0 || size != axes.size))
        abort();
}

static void lay_over_columns(flat_table schema, span shapes)
{
    column_schema columns = {0};
    buffer fields = {0}, packed = {0};
    batch_position total = {0};
    file_layout layout = {"fuzz"};
    if (arrow_schema_read(schema, VERSION_5, &columns, &fields, &total, NULL) == STOKER_OK &&
        file_layout_pack(0, &columns, arrow_schema_metadata(schema, FEATURES_KEY), shapes,
                         &packed) &&
        file_layout_unpack((span){packed.data, packed.size}, &layout, NULL) == STOKER_OK)
        for (int i = 0; i < schema_count(&layout.schema); i++)
            check_feature(layout_node(&layout, i), &layout.features[i]);
    file_layout_free(&layout);
    buffer_free(&packed);
    buffer_free(&fields);
    schema_free(&columns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    flat_buffer flat;
    flat_table schema = arrow_message_schema((span){data, size}, &flat);
    buffer shapes = {0};
    if (!arrow_shapes_describe(schema, &shapes))
        abort(); /* no schema may pass for a lack of memory */
    lay_over_columns(schema, (span){shapes.data, shapes.size});
    buffer_free(&shapes);
    return 0;
}
