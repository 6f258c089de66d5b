#include "cli/preview/png_writer.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { RGB = 3, TRUE_COLOUR = 2 };

static void put_chunk(FILE *file, const char *type, const void *content, uint32_t size)
{
    uint32_t length = htobe32(size);
    uint32_t check = htobe32((uint32_t)crc32(crc32(0, (const Bytef *)type, 4), content, size));
    fwrite(&length, sizeof length, 1, file);
    fputs(type, file);
    fwrite(content, 1, size, file);
    fwrite(&check, sizeof check, 1, file);
}

static bool save(const char *path, uint32_t width, uint32_t height, const uint8_t *coded,
                 uint32_t size)
{
    uint8_t header[13] = {[8] = 8, [9] = TRUE_COLOUR};
    memcpy(header, (uint32_t[]){htobe32(width), htobe32(height)}, 2 * sizeof width);
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    fputs("\x89PNG\r\n\x1a\n", file);
    put_chunk(file, "IHDR", header, sizeof header);
    put_chunk(file, "IDAT", coded, size);
    put_chunk(file, "IEND", "", 0);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

stoker_status write_png(const char *path, const uint8_t *rgb, uint32_t width, uint32_t height,
                        stoker_error *err)
{
    /* Each row follows a zero, which says that it is not filtered. */
    size_t row_bytes = (size_t)width * RGB, plain_size = (row_bytes + 1) * height;
    uLongf coded_size = compressBound(plain_size);
    uint8_t *plain = calloc(1, plain_size + coded_size);
    for (size_t y = 0; plain && y < height; y++)
        memcpy(plain + y * (row_bytes + 1) + 1, rgb + y * row_bytes, row_bytes);

    stoker_status status = STOKER_OK;
    if (!plain ||
        compress2(plain + plain_size, &coded_size, plain, plain_size, Z_BEST_SPEED) != Z_OK)
        status = stoker_fail(err, STOKER_ERROR_MEMORY, "out of memory");
    else if (!save(path, width, height, plain + plain_size, (uint32_t)coded_size))
        status = stoker_fail(err, STOKER_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    free(plain);
    return status;
}
