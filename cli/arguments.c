/* From a command's arguments to an open loader. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/cli.h"

#define LARGEST_NUMBER 1e9

static int set_flag(const flag *f, const char *text)
{
    char *end = NULL;
    errno = 0;
    if (f->text)
        *f->text = text;
    else if (f->number)
        *f->number = strtod(text, &end);
    else
        *f->count = strtoll(text, &end, 10);
    bool in_range =
        f->text || (f->number ? *f->number >= 0 && *f->number <= LARGEST_NUMBER : *f->count >= 0);
    if (!*text || (end && *end) || errno || !in_range)
        return report_usage("%s needs %s, not '%s'", f->name,
                            f->text     ? "a value"
                            : f->number ? "a number that is not negative"
                                        : "a whole number that is not negative",
                            text);
    return 0;
}

/* Takes "--name", "--name value" or "--name=value", and blanks what it used. */
static int read_flag(char **argument, const flag *flags)
{
    const char *text = argument[0];
    size_t length = strcspn(text, "=");
    argument[0] = NULL;
    const flag *f = flags;
    while (f->name && (strlen(f->name) != length || strncmp(f->name, text, length) != 0))
        f++;
    if (!f->name || (f->present && text[length]))
        return report_usage("unknown flag '%s'", text);
    if (f->present) {
        *f->present = true;
        return 0;
    }
    if (text[length])
        return set_flag(f, text + length + 1);
    const char *value = argument[1];
    if (!value)
        return report_usage("%s needs a value", f->name);
    argument[1] = NULL;
    return set_flag(f, value);
}

static int apply_setting(stoker_config *config, char *argument)
{
    char *equals = strchr(argument, '=');
    if (!equals || equals == argument)
        return report_usage("expected key=value, not '%s'", argument);
    stoker_error err;
    *equals = '\0';
    stoker_status status = stoker_config_set(config, argument, equals + 1, &err);
    *equals = '=';
    return status == STOKER_OK ? 0 : report_error(&err);
}

static bool has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

/* The only YAML that is data is YOLO's data.yaml. */
static stoker_status load_yaml(const char *path, stoker_config **config, stoker_error *err)
{
    stoker_status status = stoker_config_load(config, path, err);
    if (status == STOKER_OK ||
        stoker_config_guess(config, path, NULL, NULL, &(stoker_error){0}) != STOKER_OK)
        return status;
    if (strcmp(stoker_config_get(*config, "dataset.type"), "yolo") == 0)
        return STOKER_OK;
    stoker_config_free(*config);
    *config = NULL;
    return status;
}

/* A config may have any name, and JSON Lines are often named .json. So a file is data if it does
 * not load, and the guess does not take it for a config either. */
static stoker_status load_or_guess(const char *path, stoker_config **config, stoker_error *err)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return stoker_config_load(config, path, err);
    if (has_ending(path, ".yaml") || has_ending(path, ".yml"))
        return load_yaml(path, config, err);
    if (!exists || S_ISDIR(info.st_mode))
        return stoker_config_guess(config, path, NULL, NULL, err);
    stoker_error why;
    if (stoker_config_load(config, path, &why) == STOKER_OK)
        return STOKER_OK;
    stoker_status status = stoker_config_guess(config, path, NULL, NULL, err);
    if (status == STOKER_ERROR_ARGUMENT)
        *err = why;
    return status;
}

static int load_config(const char *path, bool may_be_data, stoker_config **config)
{
    stoker_hooks hooks = {.struct_size = sizeof hooks, .log = print_event};
    stoker_error err;
    stoker_status status =
        may_be_data ? load_or_guess(path, config, &err) : stoker_config_load(config, path, &err);
    if (status != STOKER_OK || stoker_config_set_hooks(*config, &hooks, &err) != STOKER_OK)
        return report_error(&err);
    return 0;
}

static int read_all(int argc, char **argv, const flag *flags, bool may_be_data,
                    stoker_config **config)
{
    int status = 0;
    *config = NULL;
    for (int i = 0; status == 0 && i < argc; i++)
        if (argv[i] && argv[i][0] == '-')
            status = read_flag(&argv[i], flags);
    for (int i = 0; status == 0 && i < argc; i++)
        if (argv[i])
            status = *config ? apply_setting(*config, argv[i])
                             : load_config(argv[i], may_be_data, config);
    if (status == 0 && !*config)
        status = report_usage("a config file is needed");
    if (status != 0) {
        stoker_config_free(*config);
        *config = NULL;
    }
    return status;
}

int read_arguments(int argc, char **argv, const flag *flags, stoker_config **config)
{
    return read_all(argc, argv, flags, false, config);
}

int read_arguments_or_data(int argc, char **argv, const flag *flags, stoker_config **config)
{
    return read_all(argc, argv, flags, true, config);
}

int open_loader(stoker_config *config, stoker_loader **loader)
{
    stoker_error err;
    stoker_status status = stoker_open(loader, config, &err);
    stoker_config_free(config);
    return status == STOKER_OK ? 0 : report_error(&err);
}
