/* What the commands share. The command line is a client: it uses only stoker.h. */
#ifndef STOKER_CLI_H
#define STOKER_CLI_H

#include <stoker.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Each gets the arguments after its name, and returns the exit status. */
int run_bench(int argc, char **argv);
int run_check(int argc, char **argv);
int run_doctor(int argc, char **argv);
int run_dump(int argc, char **argv);
int run_index(int argc, char **argv);
int run_init(int argc, char **argv);
int run_preview(int argc, char **argv);
int run_tokenize(int argc, char **argv);

/* ---- arguments.c ---- */

/* One of a command's flags; it sets the one target that is not NULL. A table ends with no name. */
typedef struct flag {
    const char *name; /* "--seconds" */
    bool *present;
    const char **text;
    double *number; /* not negative */
    int64_t *count; /* likewise */
} flag;

/* Reads `CONFIG [key=value...]` and the flags, in any order, and has the loader's events printed.
 * Returns 0, or prints why not and returns the exit status. */
int read_arguments(int argc, char **argv, const flag *flags, stoker_config **config);

/* The same, but the path or URL of some data may stand for the config. */
int read_arguments_or_data(int argc, char **argv, const flag *flags, stoker_config **config);

/* Opens the loader and frees the config, with the same result. */
int open_loader(stoker_config *config, stoker_loader **loader);

/* ---- console.c ---- */

/* Both print to stderr and return the exit status. */
int report_error(const stoker_error *err);
int report_usage(const char *format, ...) STOKER_PRINTF(1, 2);

/* For a name from the data or the config: its `message` is the text, with control characters
 * written out as in the library's own messages. */
stoker_error printable(const char *text);

void print_event(void *unused, const stoker_event *event);

/* On a terminal only. `total` is 0 if unknown; done == total clears the bar. */
void show_progress(const char *label, int64_t done, int64_t total);
void clear_progress(void);

void print_schema(const stoker_loader *loader);
int64_t write_to_stdout(void *unused, const void *data, size_t size); /* a stoker_write_fn */

/* ---- pacing.c ---- */

double seconds_now(void);
void sleep_ms(double milliseconds);

/* As stoker_next, but goes on past the end of an epoch. */
stoker_status next_across_epochs(stoker_loader *loader, stoker_batch **batch, stoker_error *err);

#endif
