/* stoker init: prints a config for some data. */
#include <stddef.h>

#include "cli/cli.h"

int run_init(int argc, char **argv)
{
    stoker_config *config;
    stoker_error err;
    if (argc != 1 || argv[0][0] == '-')
        return report_usage("init takes one path or URL; put a pattern in quotes");
    if (stoker_config_guess(&config, argv[0], write_to_stdout, NULL, &err) != STOKER_OK)
        return report_error(&err);
    stoker_config_free(config);
    return 0;
}
