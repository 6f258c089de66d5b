#include "cli/findings.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"

static json_t *new_part(void)
{
    return json_pack("{s:[], s:[], s:[], s:[]}", "batch", "bad", "warnings", "errors");
}

static void append(findings *f, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(f->part, list), item);
}

findings findings_begin(bool as_json)
{
    json_t *part = as_json ? new_part() : NULL;
    return (findings){part, part};
}

void findings_begin_validation(findings *f)
{
    if (f->all)
        json_object_set_new(f->all, "validation", f->part = new_part());
    else
        printf("\npart          validation\n");
}

int findings_end(findings *f, int status)
{
    if (f->all) {
        json_object_set_new(f->all, "ok", json_boolean(status == 0));
        json_dumpf(f->all, stdout, JSON_ENSURE_ASCII);
        putchar('\n');
        json_decref(f->all);
    }
    return status;
}

void findings_add_event(void *user, const stoker_event *event)
{
    findings *f = user;
    if (event->type == STOKER_EVENT_REPLACED && f->all) {
        append(f, "bad", json_string(printable(event->message).message));
    } else if (event->type == STOKER_EVENT_REPLACED) {
        clear_progress();
        printf("bad           %s\n", event->message);
        fflush(stdout);
    } else if (!f->is_reopening || event->type == STOKER_EVENT_PROGRESS) {
        if (f->all && event->type == STOKER_EVENT_WARNING)
            append(f, "warnings", json_string(printable(event->message).message));
        print_event(NULL, event);
    }
}

int findings_add_error(findings *f, const stoker_error *err)
{
    if (f->all)
        append(f, "errors", json_string(printable(err->message).message));
    return report_error(err);
}

void findings_add_schema(findings *f, const stoker_loader *loader)
{
    const stoker_tensor *t;
    if (!f->all) {
        print_schema(loader);
        fflush(stdout);
    }
    for (int i = 0; f->all && (t = stoker_schema(loader, i)); i++) {
        json_t *shape = json_array();
        for (const int64_t *axis = t->shape; axis < t->shape + t->ndim; axis++)
            json_array_append_new(shape,
                                  *axis == STOKER_VARIABLE ? json_null() : json_integer(*axis));
        append(f, "batch",
               json_pack("{s:s, s:s, s:o}", "name", printable(t->name).message, "dtype",
                         stoker_dtype_name(t->dtype), "shape", shape));
    }
}

void findings_add_totals(findings *f, const stoker_stats *stats, bool packed,
                         const class_counts *classes)
{
    if (f->all) {
        json_object_set_new(f->part, packed ? "packed_rows" : "samples",
                            json_integer(stats->samples));
        json_object_set_new(f->part, "classes", class_counts_as_json(classes));
        return;
    }
    class_counts_print(classes);
    printf("%-14s%" PRId64 " read, %" PRId64 " bad\n", packed ? "packed rows" : "samples",
           stats->samples, stats->replaced_samples);
    if (stats->failed_batches > 0)
        printf("batches       %" PRId64 " could not be read\n", stats->failed_batches);
}
