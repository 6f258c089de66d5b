#include <stdlib.h>

#include "datasets/tokens/document_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    megatron_index index;
    token_run run;
    if (megatron_parse(NULL, (span){data, size}, &index, NULL) != STOKER_OK)
        return 0;
    document_table table = {0};
    for (int64_t i = 0; i < index.document_count; i++) {
        token_run copied;
        stoker_status status = megatron_document(&index, i, &run, NULL);
        if (document_table_find(&table, NULL, &index, i, &copied, NULL) != status)
            abort();
        if (status == STOKER_OK &&
            (run.first < 0 || run.count < 0 || run.first + run.count > index.token_count ||
             copied.first != run.first || copied.count != run.count))
            abort();
    }
    free(table.entries);
    return 0;
}
