/* The input is cut into records, which get right checksums; and is also tried as it is. */
#include "datasets/tfrecord/crc32c.h"
#include "test/fuzz/dataset_driver.h"

#define TABLE(rest) "{type: table, path: a.tfrecord" rest "}"

static void append_checked(buffer *file, span bytes)
{
    uint32_t checksum = masked_crc32c(bytes);
    if (checksum != masked_crc32c_plain(bytes) || !buffer_append(file, bytes.data, bytes.size) ||
        !buffer_append(file, &checksum, sizeof checksum))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_whole(scratch_path("a.tfrecord").text, data, size);
    drive_dataset(TABLE(", stream: true, fields: {b: {as: bytes}}"), NULL);
    buffer file = {0};
    for (span rest = {data, size}; rest.size > 0;) {
        uint64_t length = *(const uint8_t *)span_skip(&rest, 1);
        length = length < rest.size ? length : rest.size;
        append_checked(&file, (span){(const uint8_t *)&length, sizeof length});
        append_checked(&file, (span){span_skip(&rest, length), length});
    }
    write_whole(scratch_path("a.tfrecord").text, file.data, file.size);
    buffer_free(&file);
    drive_dataset(TABLE(""), NULL);
    drive_dataset(TABLE(", where: {i.0: {min: 1}}, fields: {b: {as: classes}, f: {as: text}, "
                        "v: {from: [i.0, f.1], as: float, default: 0}}"),
                  NULL);
    return 0;
}
