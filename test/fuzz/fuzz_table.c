/* No field names a file, since the input would choose which. */
#include "base/dtype.h"
#include "datasets/records/fields/inline_array.h"
#include "test/fuzz/dataset_driver.h"

#define TABLE(rest) "{type: table, path: table, " rest "}"

static void parse_as_array(span cell)
{
    array_view view;
    size_t bytes;
    if (!inline_array_measure(cell, &view) ||
        !shape_bytes(view.dtype, view.shape, view.ndim, &bytes))
        return;
    void *elements = malloc(bytes ? bytes : 1);
    if (elements)
        inline_array_store(cell, view.dtype, elements);
    free(elements);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse_as_array((span){data, size});
    write_whole(scratch_path("table").text, data, size);
    drive_dataset(TABLE("fields: {t: {as: text}, x: {as: float}, c: {from: m.c, as: class}}"),
                  NULL);
    drive_dataset(TABLE("fields: {n: {from: 1, as: int}, c: {from: 0, as: class}}"), NULL);
    drive_dataset(TABLE("fields: {c: {from: 0, as: classes}}"), NULL);
    drive_dataset(TABLE("fields: {c: {from: t, as: classes, separator: '|'}}"), NULL);
    drive_dataset(TABLE("encoding: cp1252, header: true, fields: {t: {from: 0, as: text}}"), NULL);
    drive_dataset(TABLE("stream: true, shuffle_buffer: 2, fields: {t: {as: text}, x: {as: int}}"),
                  NULL);
    return 0;
}
