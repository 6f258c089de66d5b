/* The shortest honest way to name some files in a config. */
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#include "datasets/records/file_names.h"
#include "datasets/survey/census.h"

/* What all the texts begin with, short of a number that they may be counting. */
static size_t shared_start(const file_choice *files, bool of_names)
{
    span first = text_of(files->paths[0]);
    first = of_names ? after_last(first, '/') : first;
    for (size_t i = 1; i < files->count; i++) {
        span other = text_of(files->paths[i]);
        other = of_names ? after_last(other, '/') : other;
        size_t size = 0;
        while (size < first.size && size < other.size && first.data[size] == other.data[size])
            size++;
        first.size = size;
    }
    while (first.size > 0 &&
           (isdigit(first.data[first.size - 1]) || first.data[first.size - 1] > 127))
        first.size--;
    return first.size;
}

/* What all the names end with, after their first `start` bytes. */
static const char *shared_end(const file_choice *files, size_t start)
{
    span first = text_from(after_last(text_of(files->paths[0]), '/'), start);
    for (size_t i = 1; i < files->count; i++) {
        span other = text_from(after_last(text_of(files->paths[i]), '/'), start);
        size_t size = 0;
        while (size < first.size && size < other.size &&
               first.data[first.size - size - 1] == other.data[other.size - size - 1])
            size++;
        first = text_from(first, first.size - size);
    }
    while (first.size > 0 && (isdigit(first.data[0]) || first.data[0] > 127))
        first = text_from(first, 1);
    return (const char *)first.data;
}

typedef struct file_pattern {
    span folder; /* with its slash */
    bool is_deep;
    char name[PATH_MAX];
} file_pattern;

static bool matches(const file_pattern *pattern, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return strncmp(path, (const char *)pattern->folder.data, pattern->folder.size) == 0 &&
           (pattern->is_deep || name == path + pattern->folder.size) &&
           fnmatch(pattern->name, name, 0) == 0;
}

/* False if it would take in other files, or if the names hold a pattern's own marks. */
static bool find_pattern(const file_choice *files, file_pattern *out)
{
    const char *first = files->paths[0];
    out->folder = (span){(const uint8_t *)first, shared_start(files, false)};
    out->folder.size -= after_last(out->folder, '/').size;
    for (size_t i = 0; i < files->count; i++) {
        if (strpbrk(files->paths[i], "*?[{\\"))
            return false;
        out->is_deep |= strchr(files->paths[i] + out->folder.size, '/') != NULL;
    }
    size_t start = shared_start(files, true), matched = 0;
    const char *end = shared_end(files, start);
    snprintf(out->name, sizeof out->name, "%.*s*%s", (int)start, strrchr(first, '/') + 1, end);
    for (size_t i = 0; i < files->family->count; i++)
        matched += matches(out, files->family->items[i]);
    bool keeps_to_family =
        strchr(end, '.') || file_extension(text_of(first)).size == 0 || start > 0;
    return matched == files->count && keeps_to_family;
}

void propose_files(proposal *p, const file_choice *files)
{
    file_pattern pattern = {0};
    char text[2 * PATH_MAX];
    if (files->count == 1) {
        propose(p, "%q", text_of(files->paths[0]));
    } else if (!files->census->is_folder && files->count == files->family->count &&
               !text_ends_with(text_of(files->census->given), "*")) {
        propose(p, "%q", text_of(files->census->given));
    } else if (files->census->is_folder && find_pattern(files, &pattern)) {
        snprintf(text, sizeof text, "%.*s%s%s", (int)pattern.folder.size, pattern.folder.data,
                 pattern.is_deep ? "**/" : "", pattern.name);
        propose(p, "%q", text_of(text));
    } else {
        for (size_t i = 0; i < files->count; i++)
            propose(p, "%s%q", i == 0 ? "[" : ",\n      ", text_of(files->paths[i]));
        propose(p, "]");
    }
}
