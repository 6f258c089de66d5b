/* stoker check: opens the config as it is written, and then reads every sample once, through its
 * transforms, and lists the bad ones. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

#define PROGRESS_SECONDS 0.2

/* The whole dataset in order, whatever the config says of training. */
static const char *const for_reading[][2] = {
    {"on_error", "replace"},
    {"max_errors", "9e15"},
    {"shuffle", "false"},
    {"tail", "keep"},
    {"epoch_steps", "off"},
    {"weights", "off"},
    {"bucket", "null"},
    {"repeats", "1"},
    {"batch_transforms", "null"},
    {"rank", "0"},
    {"world_size", "1"},
    {"trace", "null"},
    {NULL},
};

static const char *const without_gpu[][2] = {{"device", "cpu"}, {"pin", "off"}, {NULL}};

static stoker_status override(stoker_config *config, const char *const settings[][2],
                              stoker_error *err)
{
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && settings[i][0]; i++)
        status = stoker_config_set(config, settings[i][0], settings[i][1], err);
    return status;
}

/* Data is often checked on a machine without the GPU, so the lack of one is no failure. */
static int describe_as_written(stoker_config *config, stoker_error *err)
{
    stoker_loader *loader;
    stoker_status status = stoker_open(&loader, config, err);
    if (status == STOKER_ERROR_DEVICE) {
        fprintf(stderr, "stoker: note: checking without the GPU: %s\n", err->message);
        if ((status = override(config, without_gpu, err)) == STOKER_OK)
            status = stoker_open(&loader, config, err);
    }
    if (status != STOKER_OK)
        return report_error(err);
    print_schema(loader);
    fflush(stdout);
    stoker_close(loader);
    return 0;
}

/* `user` points to a flag that is set while notes and warnings would only be repeats. */
static void list_bad_sample(void *user, const stoker_event *event)
{
    const bool *reopening = user;
    if (event->type == STOKER_EVENT_REPLACED) {
        clear_progress();
        printf("bad           %s\n", event->message);
        fflush(stdout);
    } else if (!*reopening || event->type == STOKER_EVENT_PROGRESS) {
        print_event(NULL, event);
    }
}

/* An error that spoils one batch, such as a shard that will not open, does not end the check. */
static int read_everything(stoker_loader *loader, const char *what)
{
    int64_t steps = stoker_length(loader), failures = 0;
    double next_report = seconds_now() + PROGRESS_SECONDS;
    stoker_batch *batch;
    stoker_error err;
    for (stoker_status status; (status = stoker_next(loader, &batch, &err)) != STOKER_END;) {
        stoker_batch_release(batch);
        if (status != STOKER_OK) {
            report_error(&err);
            if (stoker_get_stats(loader)->failed_batches == failures++)
                return EXIT_FAILED;
        }
        if (seconds_now() >= next_report) {
            const stoker_stats *stats = stoker_get_stats(loader);
            show_progress("checking", steps > 0 ? stats->step : stats->samples,
                          steps > 0 ? steps : 0);
            next_report = seconds_now() + PROGRESS_SECONDS;
        }
    }
    clear_progress();
    const stoker_stats *stats = stoker_get_stats(loader);
    printf("%-14s%" PRId64 " read, %" PRId64 " bad\n", what, stats->samples,
           stats->replaced_samples);
    if (failures > 0)
        printf("batches       %" PRId64 " could not be read\n", failures);
    return failures > 0 || stats->replaced_samples > 0 ? EXIT_FAILED : 0;
}

static bool is_validating(const stoker_config *config)
{
    const char *part = stoker_config_get(config, "part");
    return part && strcasecmp(part, "validation") == 0;
}

static stoker_status prepare_reading(stoker_config *config, bool packed, stoker_error *err)
{
    stoker_status status = override(config, for_reading, err);
    if (status == STOKER_OK && !packed)
        status = stoker_config_set(config, "pack", "null", err);
    if (status == STOKER_OK && !is_validating(config))
        status = stoker_config_set(config, "split", "null", err);
    return status == STOKER_OK ? override(config, without_gpu, err) : status;
}

static int check_samples(stoker_config *config, bool packed, const stoker_error *reported)
{
    bool reopening = true;
    stoker_hooks hooks = {.struct_size = sizeof hooks, .user = &reopening, .log = list_bad_sample};
    stoker_loader *loader;
    stoker_error err;
    if (stoker_config_set_hooks(config, &hooks, &err) != STOKER_OK ||
        prepare_reading(config, packed, &err) != STOKER_OK ||
        stoker_open(&loader, config, &err) != STOKER_OK)
        return strcmp(err.message, reported->message) == 0 ? EXIT_FAILED : report_error(&err);
    reopening = false;
    int status = read_everything(loader, packed ? "packed rows" : "samples");
    stoker_close(loader);
    return status;
}

static int check_part(stoker_config *config)
{
    stoker_error err = {0};
    bool has_targets =
        stoker_config_get(config, "pack.mask") || stoker_config_get(config, "pack.labels");
    int status = describe_as_written(config, &err);
    /* Only packing can tell whether a mask or labels fit their tokens. */
    if (status == 0 && has_targets)
        status = check_samples(config, true, &err);
    /* It may be a bad sample that kept the config from opening, and then there may be more. */
    int outcome = status == EXIT_USAGE ? 0 : check_samples(config, false, &err);
    return status != 0 ? status : outcome;
}

/* It reads the arguments again, since checking has changed the config. */
static int check_validation(int argc, char **argv)
{
    stoker_config *config;
    stoker_error err;
    int status = read_arguments(argc, argv, (flag[]){{0}}, &config);
    if (status != 0)
        return status;
    printf("\npart          validation\n");
    status = stoker_config_set(config, "part", "validation", &err) == STOKER_OK
                 ? check_part(config)
                 : report_error(&err);
    stoker_config_free(config);
    return status;
}

int run_check(int argc, char **argv)
{
    stoker_config *config;
    int status = read_arguments(argc, argv, (flag[]){{0}}, &config);
    if (status != 0)
        return status;
    bool has_both = stoker_config_get(config, "validation") && !stoker_config_get(config, "part");
    status = check_part(config);
    stoker_config_free(config);
    int outcome = has_both && status != EXIT_USAGE ? check_validation(argc, argv) : 0;
    return status != 0 ? status : outcome;
}
