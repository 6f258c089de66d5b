/* stoker doctor: what this machine and this build can do, or how well they can read a URL. */
#include "cli/cli.h"

int run_doctor(int argc, char **argv)
{
    stoker_error err;
    if (argc > 1)
        return report_usage("doctor takes one URL at most, and no '%s'", argv[1]);
    stoker_status status = argc ? stoker_write_url_diagnosis(argv[0], write_to_stdout, NULL, &err)
                                : stoker_write_diagnosis(write_to_stdout, NULL, &err);
    return status == STOKER_OK ? 0 : report_error(&err);
}
