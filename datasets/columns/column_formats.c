#include "datasets/columns/column_formats.h"

#include "base/error.h"
#include "datasets/records/file_names.h"

#define ADDRESS(name) &name##_format,
const column_format *const column_formats[] = {COLUMN_FORMATS(ADDRESS)};

int column_format_by_name(const char *path)
{
    for (int i = 0; i < COLUMN_FORMAT_COUNT; i++)
        if (text_is_among(file_extension(text_of(path)), column_formats[i]->extensions))
            return i;
    return NO_COLUMN_FORMAT;
}

stoker_status column_format_find(const data_file *file, int *number, stoker_error *err)
{
    uint8_t start[8];
    if ((*number = column_format_by_name(file->path)) != NO_COLUMN_FORMAT ||
        file->size < (int64_t)sizeof start)
        return STOKER_OK;
    open_object object;
    TRY(object_open_listed(file, &object, err));
    stoker_status status = object_read(&object, 0, start, sizeof start, err);
    object_close(&object);
    for (int i = 0; status == STOKER_OK && i < COLUMN_FORMAT_COUNT; i++)
        if (column_formats[i]->recognises((span){start, sizeof start}))
            *number = i;
    return error_name(status, file->path, err);
}
