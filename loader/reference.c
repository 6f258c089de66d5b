/* The reference of all options, made from the tables that read them. */
#include "base/error.h"
#include "base/system/io.h"
#include "datasets/dataset_type.h"
#include "loader/config/settings.h"
#include "loader/order/sampler/sampler.h"
#include "loader/order/split.h"
#include "loader/schema/grouping/grouping.h"
#include "loader/schema/stages/transform_entries.h"
#include "transforms/batch/mixing.h"
#include "transforms/pipeline.h"

static bool describe_keys(const char *title, const option *table, buffer *out)
{
    return buffer_printf(out, "\n### %s\n\n", title) && options_describe(table, out);
}

static bool describe_all(buffer *out)
{
    bool ok =
        buffer_printf(out, "# Options\n\n`stoker options` prints this page. "
                           "[Configuration](configuration.md) tells how to set them.\n\n"
                           "## Top level\n\n") &&
        options_describe(settings_table, out) &&
        describe_keys("A field under `transforms`, when it is a map", transform_entry_table, out) &&
        describe_keys("`pad`, under `collate`", padding_table, out) &&
        describe_keys("`bucket`", bucket_table, out) && describe_keys("`pack`", pack_table, out) &&
        describe_keys("`subset`, as a range", subset_table, out) &&
        describe_keys("`split`", split_table, out) && buffer_printf(out, "\n## Datasets\n");
    return ok && dataset_types_describe(out) && buffer_printf(out, "\n## Transforms\n\n") &&
           pipeline_describe_steps(out) && buffer_printf(out, "## Batch transforms\n\n") &&
           mixing_describe_steps(out);
}

stoker_status stoker_write_reference(stoker_write_fn write, void *user, stoker_error *err)
{
    buffer text = {0};
    stoker_status status = describe_all(&text) ? write_exact(write, user, text.data, text.size, err)
                                               : FAIL_MEMORY(err);
    buffer_free(&text);
    return status;
}
