/* The input is a list of changes to a file of seek tables: two bytes of offset and one of value
 * each. Whatever is then loaded must be what was saved. */
#include <fcntl.h>
#include <unistd.h>

#include "base/random.h"
#include "test/fuzz/dataset_driver.h"
#include "transforms/image/cache/table_file.h"

enum { TABLES = 12, POINTS = 20, BUDGET = 4096 };

static store_key key_number(uint64_t number)
{
    return (store_key){derive_seed(1, number), derive_seed(2, number)};
}

static void load_and_save(int count)
{
    table_file file;
    table_file_state state = {0};
    if (table_file_prepare(&file, scratch_path(".").text, BUDGET, 1) != TABLES_KEPT)
        abort();
    file.state = &state;
    for (int number = 0; number < count; number++) {
        seek_point points[POINTS] = {0};
        table_file_load(&file, key_number(number), points, POINTS);
        for (int i = 0; i < POINTS; i++) {
            if (points[i] && points[i] != derive_seed(number, i))
                abort();
            points[i] = derive_seed(number, i);
        }
        table_file_save(&file, key_number(number), points, POINTS);
    }
    table_file_close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unlink(scratch_path("seek-tables").text);
    load_and_save(TABLES);
    int fd = open(scratch_path("seek-tables").text, O_WRONLY);
    for (; size >= 3; data += 3, size -= 3)
        if (pwrite(fd, &data[2], 1, unpack_integer(data, 2, false) % BUDGET) != 1)
            abort();
    if (size > 0 && ftruncate(fd, data[0] * BUDGET / 256) != 0)
        abort();
    close(fd);
    load_and_save(2 * TABLES);
    load_and_save(2 * TABLES);
    return 0;
}
