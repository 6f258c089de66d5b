/* Every built-in dataset gives the same from another store as from local files. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/io.h"
#include "test/storage/memory_store.h"
#include "test/support/array_fixtures.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"

/* Stands for the store's line in storage/stores.c. */
// NOLINTBEGIN(bugprone-reserved-identifier)
const object_store *__real_store_of(const char *path);
const object_store *__wrap_store_of(const char *path);
const object_store *__wrap_store_of(const char *path)
{
    bool is_ours = strncmp(path, memory_store.prefix, strlen(memory_store.prefix)) == 0;
    return is_ours ? &memory_store : __real_store_of(path);
}
// NOLINTEND(bugprone-reserved-identifier)

/* ---- The data ---- */

static uint16_t numbers[600];

/* One pixel, of any colour. */
static void write_bmp(const char *path, uint8_t blue)
{
    uint8_t file[58] = {'B',      'M',      sizeof file, [10] = 54, [14] = 40,
                        [18] = 1, [22] = 1, [26] = 1,    [28] = 24, [54] = blue};
    write_file(path, file, sizeof file);
}

static void write_images(void)
{
    static const char *const names[] = {"cat/0", "cat/1", "cat/deep/2", "dog/3", "dog/4"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        write_bmp(text("data/images/%s.bmp", names[i]), (uint8_t)i);
    write_text("data/images/cat/notes.txt", "no image");
    write_text("data/list.csv", "file,kind\nimages/cat/0.bmp,a\nimages/dog/3.bmp,b\n");
    write_text("data/list.jsonl", "{\"file\": \"cat/1.bmp\"}\n{\"file\": \"dog/4.bmp\"}\n");
    gzip_in_place("data/list.jsonl");
}

static void put_number(buffer *out, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        require(buffer_append(out, &(uint8_t){number >> 8 * i}, 1));
}

static void put_bytes(buffer *out, const void *data, size_t size)
{
    require(buffer_append(out, data, size));
}

static void finish(buffer *out, const char *path)
{
    write_file(path, out->data, out->size);
    buffer_free(out);
}

/* With the one stored member x.npy, and zero for all that a reader can do without. */
static void write_npz(const char *path, const char *npy)
{
    buffer member = {0}, zip = {0};
    assert_ok(file_read_all(npy, MIB, &member, &err));
    put_bytes(&zip, (char[30]){"PK\3\4"}, 30);
    put_bytes(&zip, member.data, member.size);
    size_t directory = zip.size;
    put_bytes(&zip, (char[20]){"PK\1\2"}, 20);
    put_number(&zip, member.size << 32 | member.size, 8);
    put_bytes(&zip, (char[18]){sizeof "x.npy" - 1}, 18);
    put_bytes(&zip, "x.npy", 5);
    put_bytes(&zip, (char[12]){"PK\5\6"}, 12);
    put_number(&zip, directory << 32 | (46 + 5), 8);
    put_number(&zip, 0, 2);
    finish(&zip, path);
    buffer_free(&member);
}

static void write_arrays(void)
{
    write_npy_file("data/x0.npy", "<u2", "(3, 100)", numbers, 600);
    write_npy_file("data/x1.npy", ">u2", "(3, 100)", numbers + 300, 600);
    write_npy_file("data/x2.npy", "<u2", "(2, 100)", numbers + 50, 400);
    gzip_in_place("data/x2.npy");
    write_npz("data/x.npz", "data/x0.npy");

    const char *header = "{\"x\":{\"dtype\":\"U16\",\"shape\":[6,100],\"data_offsets\":[0,1200]}}";
    buffer file = {0};
    put_number(&file, strlen(header), 8);
    put_bytes(&file, header, strlen(header));
    put_bytes(&file, numbers, sizeof numbers);
    finish(&file, "data/x.safetensors");
}

static void write_tokens(void)
{
    enum { DOCUMENTS = 6, EACH = 100 };
    write_file("data/plain.tokens", numbers, sizeof numbers);
    write_file("data/text.bin", numbers, sizeof numbers);
    buffer index = {0};
    put_bytes(&index, (char[18]){'M', 'M', 'I', 'D', 'I', 'D', 'X', [9] = 1, [17] = 8}, 18);
    put_number(&index, DOCUMENTS, 8);
    put_number(&index, DOCUMENTS + 1, 8);
    for (uint64_t i = 0; i < DOCUMENTS; i++)
        put_number(&index, EACH, 4);
    for (uint64_t i = 0; i < DOCUMENTS; i++)
        put_number(&index, i * EACH * sizeof *numbers, 8);
    for (uint64_t i = 0; i <= DOCUMENTS; i++)
        put_number(&index, i, 8);
    finish(&index, "data/text.idx");
}

static void write_data(void)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = (uint16_t)(i * 7919 % 50000);
    write_images();
    write_arrays();
    write_tokens();
    write_numbered_tar("data/shards/0.tar", 0, 5);
    write_numbered_tar("data/shards/more/1.tar", 5, 4);
    write_numbered_tar("data/2.tgz", 9, 6);
    gzip_in_place("data/2.tgz");
}

static int move_file(const char *path, const struct stat *info, int type, struct FTW *where)
{
    (void)info;
    (void)where;
    if (type == FTW_F)
        assert_ok(file_read_all(path, MIB, &memory_file_at(text("mem://%s", path))->bytes, &err));
    return remove(path);
}

static void move_data_into_memory(void)
{
    require(nftw("data", move_file, 8, FTW_DEPTH) == 0);
}

/* ---- The tests ---- */

/* Each has a dataset, in which @ stands for the folder of the data, and further options. */
static const char *const configs[][2] = {
    {"{type: images, path: '@/images/'}", ""},
    {"{type: table, path: '@/list.csv', fields: {x: {from: file, as: image}}}", ""},
    {"{type: table, path: '@/*.jsonl', root: '@/images', fields: {file: {as: bytes}}}", ""},
    {"{type: tar, path: '@/shards/**/*.tar', fields: {x: txt, y: cls}}", ""},
    {"{type: tar, path: ['@/shards/0.tar', '@/2.tgz'], fields: {x: txt, y: cls}}", ""},
    {"{type: arrays, path: '@/x{0..2}.npy'}", ""},
    {"{type: arrays, path: '@/x.npz'}", ""},
    {"{type: arrays, path: '@/x.safetensors'}", ""},
    {"{type: tokens, path: '@/plain.tokens', dtype: uint16, seq_len: 70}", ""},
    {"{type: tokens, path: '@/text', documents: true}", ""},
    {"{type: tokens, path: '@/text.idx', documents: true}", " pack.length=64"},
    {"{type: mix, datasets: [{type: arrays, path: '@/x0.npy', weight: 1}, "
     "{type: arrays, path: '@/x1.npy', weight: 2}]}",
     ""},
};

static stoker_loader *open_in(const char *folder, const char *const *config, int workers)
{
    buffer options = {0};
    require(buffer_printf(
        &options, "batch_size=2 shuffle=true cache_dir=cache workers=%d%s dataset=", workers,
        config[1]));
    for (const char *c = config[0]; *c; c++)
        require(buffer_printf(&options, "%s",
                              *c == '@'   ? folder
                              : *c == ' ' ? "~"
                                          : text("%c", *c)));
    stoker_loader *loader;
    assert_ok(try_open(&loader, NULL, (const char *)options.data));
    buffer_free(&options);
    return loader;
}

typedef struct outcome {
    uint64_t digest;
    char state[4096]; /* which holds the dataset's fingerprint */
} outcome;

static outcome run_in(const char *folder, const char *const *config, int workers)
{
    stoker_loader *loader = open_in(folder, config, workers);
    outcome out = {digest_next(loader, 9)};
    size_t size;
    assert_ok(stoker_state_save(loader, out.state, sizeof out.state, &size, &err));
    stoker_close(loader);
    return out;
}

START_TEST(a_store_that_cannot_map_gives_the_same_batches_and_states)
{
    const char *const *config = configs[_i / 2];
    int workers = _i % 2 * 2;
    write_data();
    outcome local = run_in("data", config, workers);
    move_data_into_memory();
    for (int pass = 0; pass < 2; pass++) { /* the second finds a kept index */
        outcome other = run_in("mem://data", config, workers);
        ck_assert_uint_eq(other.digest, local.digest);
        ck_assert_str_eq(other.state, local.state);
    }
}
END_TEST

START_TEST(a_new_version_is_noticed_during_a_run)
{
    static const char *const cases[][2] = {
        {"{type: arrays, path: 'mem://data/x0.npy'}", "mem://data/x0.npy"},
        {"{type: tokens, path: 'mem://data/text', seq_len: 5}", "mem://data/text.bin"},
        {"{type: tar, path: 'mem://data/shards/0.tar', fields: {y: cls}}",
         "mem://data/shards/0.tar"},
    };
    write_data();
    move_data_into_memory();
    dataset_rig rig;
    assert_ok(rig_open(&rig, cases[_i][0]));
    assert_ok(rig_fill(&rig, 0));
    memory_file_at(cases[_i][1])->version++;
    assert_fails(rig_fill(&rig, 1), STOKER_ERROR_IO, text("%s has changed", cases[_i][1]));
    rig_close(&rig);
}
END_TEST

START_TEST(a_new_version_makes_a_kept_index_stale)
{
    const char *yaml = "{type: table, path: 'mem://t.csv', fields: {n: {from: n, as: text}}}";
    memory_file *file = memory_file_at("mem://t.csv");
    put_bytes(&file->bytes, "n\na\n", 4);
    assert_samples(yaml, "a");
    file->bytes.data[2] = 'b';
    assert_samples(yaml, "a");
    file->version++;
    assert_samples(yaml, "b");
}
END_TEST

START_TEST(what_a_store_lacks_is_named)
{
    write_data();
    move_data_into_memory();
    assert_refused("{type: arrays, path: 'mem://data/y.npy'}", STOKER_ERROR_CONFIG,
                   "mem://data/y.npy: not in memory");
    assert_refused("{type: arrays, path: 'mem://data/y*'}", STOKER_ERROR_CONFIG,
                   "no file matches mem://data/y*");
    assert_refused("{type: images, path: 'mem://data/x0.npy'}", STOKER_ERROR_CONFIG,
                   "mem://data/x0.npy is not a folder");
}
END_TEST

START_TEST(a_glob_does_not_pass_over_a_file_that_cannot_be_looked_at)
{
    put_bytes(&memory_file_at("mem://d/0.csv")->bytes, "n\na\n", 4);
    memory_file_at("mem://d/1.csv")->is_out_of_reach = true;
    assert_refused("{type: table, path: 'mem://d/*.csv', fields: {n: {as: text}}}", STOKER_ERROR_IO,
                   "mem://d/1.csv: out of reach");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_glob_does_not_pass_over_a_file_that_cannot_be_looked_at);
    tcase_add_loop_test(tests, a_store_that_cannot_map_gives_the_same_batches_and_states, 0,
                        2 * COUNT_OF(configs));
    tcase_add_loop_test(tests, a_new_version_is_noticed_during_a_run, 0, 3);
    tcase_add_test(tests, a_new_version_makes_a_kept_index_stale);
    tcase_add_test(tests, what_a_store_lacks_is_named);
}
