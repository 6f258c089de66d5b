/* Answering from a folder's files. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "test/servers/server.h"

void print_etag(const struct stat *info, char out[64])
{
    snprintf(out, 64, "\"%" PRIx64 "-%" PRIx64 "\"", (uint64_t)timespec_to_ns(info->st_mtim),
             (uint64_t)info->st_size);
}

/* Narrows the response to "bytes=A-B", "bytes=A-" or "bytes=-N". False if that lies outside. */
static bool apply_range(const char *range, int64_t size, response *out)
{
    char *end;
    int64_t first = strtoll(range + strlen("bytes="), &end, 10), last = size - 1;
    if (first < 0)
        first = size + first > 0 ? size + first : 0;
    else if (end[0] == '-' && end[1] != '\0')
        last = strtoll(end + 1, NULL, 10);
    last = last < size ? last : size - 1;
    if (first > last)
        return false;
    out->status = 206;
    out->offset = first;
    out->length = last - first + 1;
    size_t used = strlen(out->headers);
    snprintf(out->headers + used, sizeof out->headers - used,
             "Content-Range: bytes %" PRId64 "-%" PRId64 "/%" PRId64 "\r\n", first, last, size);
    return true;
}

/* False if it has answered with an error instead. */
static bool describe_file(const struct stat *info, const request *in, response *out)
{
    char etag[64], asked[128], date[64];
    struct tm time;
    print_etag(info, etag);
    if (header_of(in->text, "If-Match", asked, sizeof asked) && strcmp(asked, etag) != 0) {
        answer_error(out, 412, "PreconditionFailed");
        return false;
    }
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&info->st_mtime, &time));
    snprintf(out->headers, sizeof out->headers,
             "ETag: %s\r\nLast-Modified: %s\r\nAccept-Ranges: bytes\r\n", etag, date);
    out->status = 200;
    out->length = info->st_size;
    if (in->ignore_range || !header_of(in->text, "Range", asked, sizeof asked) ||
        strncmp(asked, "bytes=", strlen("bytes=")) != 0 || apply_range(asked, info->st_size, out))
        return true;
    snprintf(out->headers, sizeof out->headers, "Content-Range: bytes */%" PRId64 "\r\n",
             (int64_t)info->st_size);
    answer_error(out, 416, "InvalidRange");
    return false;
}

void folder_answer(const char *root, const request *in, response *out)
{
    char name[PATH_MAX], path[2 * PATH_MAX], version[8];
    percent_decode(in->target, strcspn(in->target, "?"), name, sizeof name);
    snprintf(path, sizeof path, "%s/%s", root, name);
    if (strstr(name, "/../") ||
        (strcmp(in->method, "GET") != 0 && strcmp(in->method, "HEAD") != 0)) {
        answer_error(out, 403, "AccessDenied");
        return;
    }
    if (parameter_of(in, "list-type", version, sizeof version)) {
        listing_answer(path, in, out);
        return;
    }
    struct stat info;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) {
        answer_error(out, 404, "NoSuchKey");
    } else if (describe_file(&info, in, out)) {
        out->body = fd;
        return;
    }
    if (fd >= 0)
        close(fd);
}
