/* stoker index: an index to publish beside the data. */
#include "cli/cli.h"

int run_index(int argc, char **argv)
{
    const char *path = NULL;
    const flag flags[] = {{"--out", .text = &path}, {0}};
    stoker_config *config;
    stoker_error err;
    int status = read_arguments(argc, argv, flags, &config);
    if (status == 0 && !path)
        status = report_usage("index needs --out FILE");
    else if (status == 0 && stoker_write_index(config, path, &err) != STOKER_OK)
        status = report_error(&err);
    stoker_config_free(config);
    return status;
}
