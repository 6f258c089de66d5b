/* What the commands print besides their results: errors, events and progress. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"

enum { BAR_WIDTH = 24, LABEL_WIDTH = 28 };

static bool bar_showing;

void clear_progress(void)
{
    if (bar_showing)
        fputs("\r\033[K", stderr);
    bar_showing = false;
}

void show_progress(const char *label, int64_t done, int64_t total)
{
    clear_progress();
    if (done == total || !isatty(STDERR_FILENO))
        return;
    bar_showing = true;
    if (total == 0) {
        fprintf(stderr, "%.*s: %" PRId64, 2 * LABEL_WIDTH, label, done);
        return;
    }
    double share = (double)done / (double)total;
    fprintf(stderr, "%.*s [", LABEL_WIDTH, label);
    for (int i = 0; i < BAR_WIDTH; i++)
        fputc(i < share * BAR_WIDTH ? '#' : '-', stderr);
    fprintf(stderr, "] %3.0f%%", 100 * share);
}

stoker_error printable(const char *text)
{
    stoker_error shown;
    stoker_fail(&shown, STOKER_OK, "%s", text);
    return shown;
}

int report_error(const stoker_error *err)
{
    clear_progress();
    fflush(stdout);
    fprintf(stderr, "stoker: %s\n", err->message);
    return err->status == STOKER_ERROR_CONFIG ? EXIT_USAGE : EXIT_FAILED;
}

int report_usage(const char *format, ...)
{
    char text[sizeof(stoker_error)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "stoker: %s; see 'stoker --help'\n", printable(text).message);
    return EXIT_USAGE;
}

void print_event(void *unused, const stoker_event *event)
{
    (void)unused;
    if (event->type == STOKER_EVENT_PROGRESS) {
        show_progress(event->message, event->done, event->total);
        return;
    }
    clear_progress();
    const char *kind = event->type == STOKER_EVENT_NOTE       ? "note"
                       : event->type == STOKER_EVENT_REPLACED ? "replaced"
                                                              : "warning";
    fprintf(stderr, "stoker: %s: %s\n", kind, event->message);
}

/* A number that the data skips has an empty name, and is no class. */
static void print_names(const stoker_loader *loader, const stoker_tensor *t)
{
    int64_t count, named = 0;
    const char *const *names = stoker_class_names(loader, t->name, &count), *first = "", *last = "";
    for (int64_t i = 0; i < count; i++) {
        if (!names[i][0])
            continue;
        first = named++ ? first : names[i];
        last = names[i];
    }
    const char *noun = t->kind == STOKER_KIND_KEYPOINTS ? "points"
                       : named == 1                     ? "class"
                                                        : "classes";
    if (named > 0)
        printf(", %" PRId64 " %s from '%s' to '%s'", named, noun, printable(first).message,
               printable(last).message);
}

void print_schema(const stoker_loader *loader)
{
    const stoker_tensor *t;
    for (int i = 0; (t = stoker_schema(loader, i)); i++) {
        printf("%-13s %s %s [", i ? "" : "batch", printable(t->name).message,
               stoker_dtype_name(t->dtype));
        for (int axis = 0; axis < t->ndim; axis++) {
            fputs(axis ? ", " : "", stdout);
            if (t->shape[axis] == STOKER_VARIABLE)
                putchar('*');
            else
                printf("%" PRId64, t->shape[axis]);
        }
        putchar(']');
        print_names(loader, t);
        putchar('\n');
    }
}

int64_t write_to_stdout(void *unused, const void *data, size_t size)
{
    (void)unused;
    size_t written = fwrite(data, 1, size, stdout);
    return written > 0 ? (int64_t)written : -1;
}
