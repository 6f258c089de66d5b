#include "datasets/columns/index/layout_packer.h"

#include "base/error.h"
#include "base/text/base64.h"
#include "datasets/arrow/arrow_messages.h"
#include "datasets/arrow/arrow_schema.h"
#include "datasets/arrow/arrow_shapes.h"
#include "datasets/columns/plan/file_layout.h"

stoker_status layout_packer_init(layout_packer *p, const file_list *files, stoker_error *err)
{
    return partitions_find_texts(files, &p->text_partitions) ? STOKER_OK : FAIL_MEMORY(err);
}

void layout_packer_free(layout_packer *p)
{
    text_set_free(&p->text_partitions);
    schema_free(&p->schema);
    buffer_free(&p->arrow_schema);
    buffer_free(&p->shapes);
    buffer_free(&p->packed);
}

/* Leaves `out` absent if the file has none. False when memory runs out. */
static bool find_arrow_schema(layout_packer *p, const column_format *format, void *footer,
                              flat_buffer *flat, flat_table *out)
{
    if (format->arrow_schema) {
        *out = *format->arrow_schema(footer);
        return true;
    }
    p->arrow_schema.size = 0;
    stoker_status status =
        base64_decode(format->metadata(footer, "ARROW:schema"), &p->arrow_schema);
    *out = arrow_message_schema(
        (span){p->arrow_schema.data, status == STOKER_OK ? p->arrow_schema.size : 0}, flat);
    return status != STOKER_ERROR_MEMORY;
}

stoker_status layout_pack(layout_packer *p, const char *path, int format, void *footer,
                          const column_schema *schema, span *out, stoker_error *err)
{
    flat_buffer flat;
    flat_table arrow;
    p->schema.nodes.size = p->schema.names.size = p->shapes.size = p->packed.size = 0;
    if (!buffer_append(&p->schema.nodes, schema->nodes.data, schema->nodes.size) ||
        !buffer_append(&p->schema.names, schema->names.data, schema->names.size) ||
        !find_arrow_schema(p, column_formats[format], footer, &flat, &arrow) ||
        !arrow_shapes_describe(arrow, &p->shapes))
        return FAIL_MEMORY(err);
    partitions_of_path(path, &p->partitions);
    TRY(partitions_add_columns(&p->partitions, &p->text_partitions, &p->schema, err));
    span features = column_formats[format]->metadata(footer, FEATURES_KEY);
    if (features.size == 0) /* older writers of Parquet keep them only there */
        features = arrow_schema_metadata(arrow, FEATURES_KEY);
    if (!file_layout_pack(format, &p->schema, features, (span){p->shapes.data, p->shapes.size},
                          &p->packed))
        return FAIL_MEMORY(err);
    *out = (span){p->packed.data, p->packed.size};
    return STOKER_OK;
}
