#include "base/config/yaml_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    value *root;
    stoker_error err;
    if (yaml_read(data, size, (value_origin){"fuzz.yaml", 1, "/"}, &root, &err) == STOKER_OK)
        value_free(root);
    return 0;
}
