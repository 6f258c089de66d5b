#include "test/support/tar_fixtures.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/sizes.h"
#include "base/system/io.h"

enum { BLOCK = 512, SIZE_AT = 124, CHECKSUM_AT = 148, TYPE_AT = 156, MAGIC_AT = 257 };

static char *put_zeros(buffer *tar, size_t size)
{
    char *room = buffer_extend(tar, size);
    require(room);
    return memset(room, 0, size);
}

void seal_tar_header(char *header)
{
    memset(header + CHECKSUM_AT, ' ', 8);
    unsigned sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += (uint8_t)header[i];
    snprintf(header + CHECKSUM_AT, 8, "%06o", sum);
}

char *put_tar_header(buffer *tar, const char *name, char type, uint64_t size)
{
    char *header = put_zeros(tar, BLOCK);
    snprintf(header, 100, "%s", name);
    snprintf(header + SIZE_AT, 12, "%011" PRIo64, size);
    header[TYPE_AT] = type;
    snprintf(header + MAGIC_AT, 6, "ustar");
    seal_tar_header(header);
    return header;
}

void put_tar_member(buffer *tar, const char *name, char type, const void *data, size_t size)
{
    put_tar_header(tar, name, type, size);
    memcpy(put_zeros(tar, round_up(size, BLOCK)), data, size);
}

void put_tar_files(buffer *tar, const char *members)
{
    char member[256];
    for (int used; sscanf(members, "%255s%n", member, &used) == 1; members += used) {
        char *content = strchr(member, '=');
        require(content);
        *content++ = '\0';
        put_tar_member(tar, member, '0', content, strlen(content));
    }
}

void finish_tar(buffer *tar, const char *path)
{
    put_zeros(tar, 2 * BLOCK);
    write_file(path, tar->data, tar->size);
    buffer_free(tar);
}

void write_tar(const char *path, const char *members)
{
    buffer tar = {0};
    put_tar_files(&tar, members);
    finish_tar(&tar, path);
}

void write_numbered_tar(const char *path, int first, int count)
{
    buffer tar = {0};
    for (int i = first; i < first + count; i++) {
        char members[64];
        snprintf(members, sizeof members, "%d.txt=%d %d.cls=%d", i, i, i, i);
        put_tar_files(&tar, members);
    }
    finish_tar(&tar, path);
}

void gzip_in_place(const char *path)
{
    buffer content = {0};
    assert_ok(file_read_all(path, GIB, &content, &err));
    gzFile file = gzopen(path, "wb");
    require(file && gzwrite(file, content.data, (unsigned)content.size) == (int)content.size);
    require(gzclose(file) == Z_OK);
    buffer_free(&content);
}
