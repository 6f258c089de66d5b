/* stoker check: opens the config as it is written, and then reads every sample once, through its
 * transforms, and lists the bad ones. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "cli/findings.h"

#define PROGRESS_SECONDS 0.2

/* The whole dataset in order, whatever the config says of training. */
static const char *const for_reading[][2] = {
    {"on_error", "replace"}, {"max_errors", "9e15"},
    {"shuffle", "false"},    {"tail", "keep"},
    {"epoch_steps", "off"},  {"weights", "off"},
    {"repeats", "1"},        {"batch_transforms", "null"},
    {"rank", "0"},           {"world_size", "1"},
    {"trace", "null"},       {NULL},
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
static int describe_as_written(stoker_config *config, findings *f, stoker_error *err)
{
    stoker_loader *loader;
    stoker_status status = stoker_open(&loader, config, err);
    if (status == STOKER_ERROR_DEVICE) {
        fprintf(stderr, "stoker: note: checking without the GPU: %s\n", err->message);
        if ((status = override(config, without_gpu, err)) == STOKER_OK)
            status = stoker_open(&loader, config, err);
    }
    if (status != STOKER_OK)
        return findings_add_error(f, err);
    findings_add_schema(f, loader);
    stoker_close(loader);
    return 0;
}

/* An error that spoils one batch, such as a shard that will not open, does not end the check. */
static int read_everything(stoker_loader *loader, class_counts *classes, findings *f)
{
    int64_t steps = stoker_length(loader), failures = 0;
    double next_report = seconds_now() + PROGRESS_SECONDS;
    stoker_batch *batch;
    stoker_error err;
    for (stoker_status status; (status = stoker_next(loader, &batch, &err)) != STOKER_END;) {
        if (status == STOKER_OK) {
            class_counts_add(classes, batch);
            stoker_batch_release(batch);
        } else {
            findings_add_error(f, &err);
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
    return 0;
}

static int read_and_count(stoker_loader *loader, bool packed, findings *f)
{
    class_counts *classes = class_counts_new(loader);
    if (!classes)
        return findings_add_error(f,
                                  &(stoker_error){STOKER_ERROR_MEMORY, .message = "out of memory"});
    int status = read_everything(loader, classes, f);
    const stoker_stats *stats = stoker_get_stats(loader);
    if (status == 0)
        findings_add_totals(f, stats, packed, classes);
    class_counts_free(classes);
    return stats->failed_batches > 0 || stats->replaced_samples > 0 ? EXIT_FAILED : status;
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
    bool gives_shapes = stoker_config_get(config, "bucket.resolution") ||
                        stoker_config_get(config, "bucket.shapes");
    if (status == STOKER_OK && !gives_shapes)
        status = stoker_config_set(config, "bucket", "null", err);
    if (status == STOKER_OK && !is_validating(config))
        status = stoker_config_set(config, "split", "null", err);
    return status == STOKER_OK ? override(config, without_gpu, err) : status;
}

static int check_samples(stoker_config *config, bool packed, const stoker_error *reported,
                         findings *f)
{
    stoker_loader *loader;
    stoker_error err;
    f->is_reopening = true;
    bool opened = prepare_reading(config, packed, &err) == STOKER_OK &&
                  stoker_open(&loader, config, &err) == STOKER_OK;
    f->is_reopening = false;
    if (!opened)
        return strcmp(err.message, reported->message) == 0 ? EXIT_FAILED
                                                           : findings_add_error(f, &err);
    int status = read_and_count(loader, packed, f);
    stoker_close(loader);
    return status;
}

static int check_part(stoker_config *config, findings *f)
{
    stoker_error err = {0};
    stoker_hooks hooks = {.struct_size = sizeof hooks, .user = f, .log = findings_add_event};
    if (stoker_config_set_hooks(config, &hooks, &err) != STOKER_OK)
        return findings_add_error(f, &err);
    bool has_targets =
        stoker_config_get(config, "pack.mask") || stoker_config_get(config, "pack.labels");
    int status = describe_as_written(config, f, &err);
    /* Only packing can tell whether a mask or labels fit their tokens. */
    if (status == 0 && has_targets)
        status = check_samples(config, true, &err, f);
    /* It may be a bad sample that kept the config from opening, and then there may be more. */
    int outcome = status == EXIT_USAGE ? 0 : check_samples(config, false, &err, f);
    return status != 0 ? status : outcome;
}

/* It reads the arguments again, since checking has changed the config. */
static int check_validation(int argc, char **argv, findings *f)
{
    stoker_config *config;
    stoker_error err;
    int status = read_arguments_or_data(argc, argv, (flag[]){{0}}, &config);
    if (status != 0)
        return status;
    findings_begin_validation(f);
    status = stoker_config_set(config, "part", "validation", &err) == STOKER_OK
                 ? check_part(config, f)
                 : findings_add_error(f, &err);
    stoker_config_free(config);
    return status;
}

int run_check(int argc, char **argv)
{
    stoker_config *config;
    bool as_json = false;
    int status = read_arguments_or_data(argc, argv, (flag[]){{"--json", &as_json}, {0}}, &config);
    if (status != 0)
        return status;
    findings f = findings_begin(as_json);
    bool has_both = stoker_config_get(config, "validation") && !stoker_config_get(config, "part");
    status = check_part(config, &f);
    stoker_config_free(config);
    int outcome = has_both && status != EXIT_USAGE ? check_validation(argc, argv, &f) : 0;
    return findings_end(&f, status != 0 ? status : outcome);
}
