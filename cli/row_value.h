/* Where one row's value lies in a batch's tensor, whether that is stacked, joined or padded. */
#ifndef STOKER_CLI_ROW_VALUE_H
#define STOKER_CLI_ROW_VALUE_H

#include <stoker.h>

typedef struct row_value {
    int64_t start; /* in elements, as are the strides */
    int ndim;
    int64_t shape[STOKER_MAX_DIMS]; /* without padding */
    int64_t strides[STOKER_MAX_DIMS];
} row_value;

row_value row_value_of(const stoker_batch *batch, const stoker_tensor *t, int64_t row);

/* For the integers of which labels and masks are made. */
bool tensor_holds_integers(const stoker_tensor *t);
int64_t tensor_integer_at(const stoker_tensor *t, int64_t at); /* -1 for any other dtype */

#endif
