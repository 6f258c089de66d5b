/* Prints the reference with each table's rows in full: with their choices and their ranges. */
#include <float.h>
#include <stdio.h>

#include "base/config/options.h"

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
bool __wrap_options_describe(const option *table, buffer *out);

bool __wrap_options_describe(const option *table, buffer *out)
{
    bool ok = true;
    for (const option *row = table; ok && row->name; row++)
        ok = buffer_printf(out, "\nrow\t%s\t%d\t%s\t%s\t%.17g\t%.17g\n", row->name, row->required,
                           row->fallback ? row->fallback : "", row->words ? row->words : "",
                           row->min, row->min == 0 && row->max == 0 ? DBL_MAX : row->max);
    return ok;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static int64_t print(void *file, const void *data, size_t size)
{
    return (int64_t)fwrite(data, 1, size, file);
}

int main(void)
{
    return stoker_write_reference(print, stdout, NULL) != STOKER_OK;
}
