/* Whole configs, through open and one batch. */
#include <unistd.h>

#include "test/fuzz/dataset_driver.h"
#include "test/support/any_config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool prepared;
    char home[4096];
    if (!getcwd(home, sizeof home) || chdir(scratch_path("").text) != 0)
        abort();
    if (!prepared)
        any_config_prepare();
    prepared = true;
    any_config_explore((span){data, min_i64((int64_t)size, 256)});
    return chdir(home);
}
