/* Reading a whole list of numbers from a .npy file. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/arrays/array_file.h"

/* Writes an 8-byte number for each element of a part of the list, which begins at entry `first`. */
typedef stoker_status (*converter)(const array_view *view, int64_t first, void *out,
                                   stoker_error *err);

static stoker_status integer_at(const array_view *view, int64_t first, int64_t i, int64_t *out,
                                stoker_error *err)
{
    if (!array_view_integer(view, i, out))
        return FAIL(err, STOKER_ERROR_DATA, "entry %" PRId64 " is too large", first + i);
    return STOKER_OK;
}

static stoker_status to_int64s(const array_view *view, int64_t first, void *out, stoker_error *err)
{
    if (!dtype_is_integer(view->dtype))
        return FAIL(err, STOKER_ERROR_DATA, "holds %s; expected integers",
                    stoker_dtype_name(view->dtype));
    for (int64_t i = 0; i < view->shape[0]; i++)
        TRY(integer_at(view, first, i, (int64_t *)out + i, err));
    return STOKER_OK;
}

static stoker_status to_doubles(const array_view *view, int64_t first, void *out, stoker_error *err)
{
    double *values = out;
    for (int64_t i = 0; i < view->shape[0]; i++) {
        float single;
        int64_t whole;
        if (view->dtype == STOKER_FLOAT64) {
            array_view_copy_row(view, i, &values[i]);
        } else if (view->dtype == STOKER_FLOAT32) {
            array_view_copy_row(view, i, &single);
            values[i] = single;
        } else if (view->dtype == STOKER_BOOL || dtype_is_integer(view->dtype)) {
            TRY(integer_at(view, first, i, &whole, err));
            values[i] = (double)whole;
        } else {
            return FAIL(err, STOKER_ERROR_DATA, "holds %s; expected float32, float64 or integers",
                        stoker_dtype_name(view->dtype));
        }
    }
    return STOKER_OK;
}

static stoker_status convert_parts(const mapped_file *file, const array_view *view,
                                   converter convert, int64_t *out, stoker_error *err)
{
    uint8_t copy[32 << 10];
    size_t size = stoker_dtype_size(view->dtype);
    array_view part = *view;
    part.data = copy;
    int64_t first = 0;
    mapped_file_expect(file, (span){view->data, view->bytes});
    do {
        part.shape[0] = min_i64(view->shape[0] - first, (int64_t)(sizeof copy / size));
        part.bytes = (size_t)part.shape[0] * size;
        TRY(mapped_file_copy(file, (span){view->data + first * size, part.bytes}, copy, err));
        TRY(convert(&part, first, out + first, err));
    } while ((first += part.shape[0]) < view->shape[0]);
    return STOKER_OK;
}

static stoker_status convert_file(const mapped_file *file, converter convert, void **values,
                                  int64_t *count, stoker_error *err)
{
    array_view view;
    size_t surplus;
    TRY(array_file_view_npy(file, &view, &surplus, err));
    if (view.ndim != 1)
        return FAIL(err, STOKER_ERROR_DATA, "has the shape %s; expected one axis",
                    format_shape(view.shape, view.ndim).text);
    if (!(*values = calloc((size_t)view.shape[0] + 1, sizeof(int64_t))))
        return FAIL_MEMORY(err);
    *count = view.shape[0];
    return convert_parts(file, &view, convert, *values, err);
}

static stoker_status read_numbers(const char *path, converter convert, void **values,
                                  int64_t *count, stoker_error *err)
{
    file_list list;
    mapped_file mapped = {0};
    TRY(file_list_of_one(path, &list, err));
    stoker_status status = mapped_file_open(&mapped, list.files, err);
    if (status == STOKER_OK)
        status =
            mapped_file_conclude(&mapped, convert_file(&mapped, convert, values, count, err), err);
    if (status != STOKER_OK) {
        free(*values);
        *values = NULL;
    }
    mapped_file_close(&mapped);
    file_list_free(&list);
    return status;
}

stoker_status array_file_read_int64s(const char *path, int64_t **values, int64_t *count,
                                     stoker_error *err)
{
    void *numbers = NULL;
    stoker_status status = read_numbers(path, to_int64s, &numbers, count, err);
    *values = numbers;
    return status;
}

stoker_status array_file_read_doubles(const char *path, double **values, int64_t *count,
                                      stoker_error *err)
{
    void *numbers = NULL;
    stoker_status status = read_numbers(path, to_doubles, &numbers, count, err);
    *values = numbers;
    return status;
}
