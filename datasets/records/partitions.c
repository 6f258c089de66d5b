#include "datasets/records/partitions.h"

#include <stdio.h>

#include "storage/cloud/requests.h"
#include "storage/paths/path_join.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

bool is_partition_name(span folder)
{
    return text_has(folder, '=') && folder.data[0] != '=';
}

bool folder_may_name_split(span folder)
{
    return !is_partition_name(folder) || text_starts_with(folder, "split=");
}

/* Writers escape what a file's name cannot hold, as a URL does. */
static partition take_apart(char *folder)
{
    char *text = strchr(folder, '=');
    *text++ = '\0';
    percent_decode(folder, false);
    percent_decode(text, false);
    return (partition){text_of(folder), strcmp(text, NULL_VALUE) == 0
                                            ? value_of_bytes(HOLDS_NOTHING, text_of(""))
                                            : value_of_bytes(HOLDS_TEXT, text_of(text))};
}

void partitions_of_path(const char *path, partitions *out)
{
    char *folders[MAX_PARTITIONS];
    bool is_escaped = is_web_address(path);
    snprintf(out->text, sizeof out->text, "%.*s", (int)strcspn(path, is_escaped ? "?" : ""), path);
    if (is_escaped)
        percent_decode(out->text, false);
    out->count = 0;
    for (char *end = strrchr(out->text, '/'); end && out->count < MAX_PARTITIONS;) {
        *end = '\0';
        end = strrchr(out->text, '/');
        if (!end || !is_partition_name(text_of(end + 1)))
            break;
        folders[out->count++] = end + 1;
    }
    for (int i = 0; i < out->count; i++)
        out->items[i] = take_apart(folders[out->count - 1 - i]);
}

const partition *partition_find(const partitions *p, span name)
{
    for (int exact = 1; exact >= 0; exact--)
        for (int i = p->count - 1; i >= 0; i--)
            if ((exact ? text_equals : names_are_alike)(p->items[i].name, name))
                return &p->items[i];
    return NULL;
}
