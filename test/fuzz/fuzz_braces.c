#include <stdlib.h>
#include <string.h>

#include "storage/paths/braces.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A list that is nearly full already reaches its limit quickly. */
    static char *items[BRACES_MAX_TEXTS];
    const size_t first = BRACES_MAX_TEXTS - 100;
    text_list list = {items, first, BRACES_MAX_TEXTS};
    char *pattern = strndup((const char *)data, size);
    braces_expand(pattern, &list, NULL);
    for (size_t i = first; i < list.count; i++)
        free(items[i]);
    free(pattern);
    return 0;
}
