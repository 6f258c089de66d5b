/* The input is a list of changes to a real index, whose checksum is then put right again. */
#include <glob.h>
#include <xxhash.h>

#include "base/system/io.h"
#include "test/fuzz/dataset_driver.h"

typedef struct subject {
    const char *yaml;
    short_text cache, path;
    buffer index;
} subject;

static subject subjects[] = {
    {"{type: images, path: images}"},
    {"{type: tar, path: [shard, shard], fields: {k: __key__, t: 'json;txt', c: cls}}"},
    {"{type: table, path: table, fields: {t: {as: text}, n: {as: int}, c: {as: class}}}"},
};

static void write_data(void)
{
    static const char table[] = "t,n,c\na,1,y\nb,bad,x\nc,3,x\n";
    static const char *const members[] = {"a.txt", "a.cls", "b.1.txt"};
    uint8_t tar[8][512] = {0};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        snprintf((char *)tar[2 * i], 100, "%s", members[i]);
        tar[2 * i][124] = tar[2 * i + 1][0] = '1'; /* the size, and the content */
        repair_checksum(tar[2 * i]);
    }
    write_whole(scratch_path("shard").text, tar, sizeof tar);
    write_whole(scratch_path("table").text, table, strlen(table));
    mkdir(scratch_path("images").text, 0700);
    mkdir(scratch_path("images/a").text, 0700);
    mkdir(scratch_path("images/empty").text, 0700);
    write_whole(scratch_path("images/a/1.jpg").text, "x", 1);
}

static void build_index(subject *s, char number)
{
    glob_t found;
    s->cache = scratch_path((char[]){number, '\0'});
    if (!drive_dataset(s->yaml, s->cache.text) ||
        glob(scratch_path((char[]){number, '/', '*', '\0'}).text, 0, NULL, &found) != 0)
        abort();
    snprintf(s->path.text, sizeof s->path.text, "%s", found.gl_pathv[0]);
    globfree(&found);
    if (file_read_all(s->path.text, MIB, &s->index, NULL) != STOKER_OK)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!subjects[0].index.data) {
        write_data();
        for (size_t i = 0; i < COUNT_OF(subjects); i++)
            build_index(&subjects[i], (char)('0' + i));
    }
    if (size == 0)
        return 0;
    const subject *s = &subjects[data[0] % COUNT_OF(subjects)];
    buffer changed = {0};
    if (!buffer_append(&changed, s->index.data, s->index.size))
        abort();
    for (size_t at = 1; at + 3 <= size; at += 3)
        changed.data[(data[at] | data[at + 1] << 8) % changed.size] = data[at + 2];
    uint64_t checksum = XXH3_64bits(changed.data + 8, changed.size - 8);
    memcpy(changed.data, &checksum, sizeof checksum);
    write_whole(s->path.text, changed.data, changed.size);
    buffer_free(&changed);
    drive_dataset(s->yaml, s->cache.text);
    return 0;
}
