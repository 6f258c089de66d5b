#include "datasets/arrays/idx.h"

#include "base/error.h"
#include "base/sizes.h"

static const stoker_dtype dtypes[] = {
    [0x08] = STOKER_UINT8, [0x09] = STOKER_INT8,    [0x0b] = STOKER_INT16,
    [0x0c] = STOKER_INT32, [0x0d] = STOKER_FLOAT32, [0x0e] = STOKER_FLOAT64,
};

bool idx_has_magic(span file)
{
    return file.size >= 4 && file.data[0] == 0 && file.data[1] == 0 &&
           file.data[2] < COUNT_OF(dtypes) && dtypes[file.data[2]] && file.data[3] > 0;
}

stoker_status idx_parse_header(span file, array_view *out, size_t *size, stoker_error *err)
{
    if (!idx_has_magic(file))
        return FAIL(err, STOKER_ERROR_DATA, "not an IDX file");
    *out = (array_view){
        .dtype = dtypes[file.data[2]], .ndim = file.data[3], .swapped = !HOST_IS_BIG_ENDIAN};
    if (out->ndim > STOKER_MAX_DIMS)
        return FAIL(err, STOKER_ERROR_DATA, "has more than the limit of %d axes", STOKER_MAX_DIMS);
    span_skip(&file, 4);
    for (int i = 0; i < out->ndim; i++) {
        const uint8_t *length = span_skip(&file, 4);
        if (!length)
            return FAIL(err, STOKER_ERROR_DATA, "truncated within the IDX header");
        out->shape[i] = __builtin_bswap32((uint32_t)load_little_endian(length, 4));
    }
    *size = 4 + 4 * (size_t)out->ndim;
    return STOKER_OK;
}
