/* S3's ListObjectsV2 over a folder. The only delimiter is the slash. */
#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "test/servers/server.h"

typedef struct listing {
    const char *bucket;
    char prefix[1025], after[1025];
    bool by_folder, encoded;
    char **keys; /* those of folders end with a slash */
    size_t count;
} listing;

static bool stat_key(const listing *l, const char *key, struct stat *info)
{
    char path[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", l->bucket, key);
    return stat(path, info) == 0;
}

static void add_key(listing *l, const char *key)
{
    if (l->count % 1024 == 0 && !(l->keys = realloc(l->keys, (l->count + 1024) * sizeof *l->keys)))
        abort();
    l->keys[l->count++] = strdup(key);
}

static void gather(listing *l, const char *folder)
{
    char path[3 * PATH_MAX], key[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", l->bucket, folder);
    DIR *entries = opendir(path);
    if (!entries)
        return;
    for (const struct dirent *e; (e = readdir(entries));) {
        struct stat info;
        int size = snprintf(key, sizeof key - 1, "%s%s", folder, e->d_name);
        if (strcmp(e->d_name, ".") == 0 || strcmp(e->d_name, "..") == 0 || size > 1024 ||
            strncmp(key, l->prefix, strlen(l->prefix)) != 0)
            continue;
        bool is_folder = e->d_type != DT_REG && stat_key(l, key, &info) && S_ISDIR(info.st_mode);
        if (is_folder)
            memcpy(key + size, "/", 2);
        if (is_folder && !l->by_folder && strncmp(key, l->after, strlen(key)) >= 0)
            gather(l, key);
        else if (strcmp(key, l->after) > 0)
            add_key(l, key);
    }
    closedir(entries);
}

static void print_text(FILE *body, const char *element, const char *text, bool encoded)
{
    fprintf(body, "<%s>", element);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (encoded ? isalnum(*c) || strchr("/.-_", *c) : !strchr("<>&", *c))
            fputc(*c, body);
        else
            fprintf(body, encoded ? "%%%02X" : "&#%d;", *c);
    }
    fprintf(body, "</%s>", element);
}

static void print_key(FILE *body, const listing *l, const char *key)
{
    struct stat info;
    struct tm time;
    char etag[64], date[32];
    if (key[strlen(key) - 1] == '/') {
        fputs("<CommonPrefixes>", body);
        print_text(body, "Prefix", key, l->encoded);
        fputs("</CommonPrefixes>", body);
    } else if (stat_key(l, key, &info)) {
        print_etag(&info, etag);
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S.000Z", gmtime_r(&info.st_mtime, &time));
        fputs("<Contents>", body);
        print_text(body, "Key", key, l->encoded);
        fprintf(body,
                "<LastModified>%s</LastModified><ETag>%s</ETag><Size>%" PRId64 "</Size></Contents>",
                date, etag, (int64_t)info.st_size);
    }
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void print_page(const listing *l, size_t limit, response *out)
{
    size_t count = l->count < limit ? l->count : limit;
    FILE *body = body_begin(out, 200);
    fprintf(body,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">"
            "<KeyCount>%zu</KeyCount><IsTruncated>%s</IsTruncated>%s",
            count, count < l->count ? "true" : "false",
            l->encoded ? "<EncodingType>url</EncodingType>" : "");
    print_text(body, "Prefix", l->prefix, l->encoded);
    if (count > 0 && count < l->count)
        print_text(body, "NextContinuationToken", l->keys[count - 1], false);
    for (size_t i = 0; i < count; i++)
        print_key(body, l, l->keys[i]);
    fputs("</ListBucketResult>", body);
    fclose(body);
}

void listing_answer(const char *bucket, const request *in, response *out)
{
    char text[1025];
    struct stat info;
    listing l = {.bucket = bucket};
    if (!stat_key(&l, "", &info)) {
        answer_error(out, 404, "NoSuchBucket");
        return;
    }
    parameter_of(in, "prefix", l.prefix, sizeof l.prefix);
    if (!parameter_of(in, "continuation-token", l.after, sizeof l.after))
        parameter_of(in, "start-after", l.after, sizeof l.after);
    l.by_folder = parameter_of(in, "delimiter", text, sizeof text) && text[0];
    l.encoded = parameter_of(in, "encoding-type", text, sizeof text);

    const char *slash = strrchr(l.prefix, '/');
    snprintf(text, sizeof text, "%.*s", slash ? (int)(slash + 1 - l.prefix) : 0, l.prefix);
    if (!strstr(text, "../"))
        gather(&l, text);
    if (l.count > 0)
        qsort(l.keys, l.count, sizeof *l.keys, compare_keys);
    size_t limit = parameter_of(in, "max-keys", text, sizeof text) ? strtoul(text, NULL, 10) : 1000;
    print_page(&l, limit < 1000 ? limit : 1000, out);
    for (size_t i = 0; i < l.count; i++)
        free(l.keys[i]);
    free(l.keys);
}
