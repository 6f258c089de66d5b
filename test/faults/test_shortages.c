/* Running out of descriptors is never a bad sample, and many files cost no more of anything. */
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/late_library.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"

static void allow_descriptors(rlim_t count)
{
    struct rlimit limit;
    require(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = count;
    require(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

/* Half of the sources are mixes of their own. */
static stoker_loader *open_large_mix(int workers)
{
    buffer yaml = {0};
    for (int i = 0; i < 150; i++)
        require(buffer_printf(&yaml, "%s%s{type: tar, path: %d.tar, fields: {n: cls}, weight: 1}%s",
                              i ? ", " : "[", i % 2 ? "{type: mix, weight: 1, datasets: [" : "", i,
                              i % 2 ? "]}" : ""));
    require(buffer_printf(&yaml, "]"));
    stoker_config *config;
    stoker_loader *loader;
    assert_ok(try_config(&config, NULL,
                         text("dataset.type=mix cache_dir=off batch_size=50 on_error=replace "
                              "shuffle=true workers=%d",
                              workers)));
    assert_ok(stoker_config_set(config, "dataset.datasets", (char *)yaml.data, &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    buffer_free(&yaml);
    return loader;
}

START_TEST(the_sources_of_a_mix_share_their_descriptors)
{
    for (int i = 0; i < 150; i++)
        write_numbered_tar(text("%d.tar", i), 4 * i, 4);
    allow_descriptors(64);
    int before = count_resources().descriptors;
    uint64_t digests[3];
    for (int workers = 0; workers < 3; workers++) {
        stoker_loader *loader = open_large_mix(workers);
        digests[workers] = digest_next(loader, 24);
        ck_assert_int_eq(stoker_get_stats(loader)->replaced_samples, 0);
        ck_assert_int_le(count_resources().descriptors, before + 24);
        stoker_close(loader);
    }
    ck_assert(digests[0] == digests[1] && digests[0] == digests[2]);
}
END_TEST

static const char *const datasets[] = {
    "{type:~tar,~path:~'{0..3}.tar',~fields:~{n:~cls}}",
    "{type:~tar,~path:~'{0..3}.tar',~fields:~{n:~cls},~stream:~true,~shuffle_buffer:~6} lanes=1",
    "{type:~table,~path:~t.csv,~fields:~{f:~{as:~bytes}}}",
};

START_TEST(a_shortage_fails_its_batch_and_leaves_the_later_ones_as_they_were)
{
    for (int i = 0; i < 4; i++)
        write_numbered_tar(text("%d.tar", i), 4 * i, 4);
    write_text("t.csv", "f\n0.tar\n1.tar\n2.tar\n3.tar\n0.tar\n1.tar\n2.tar\n3.tar\n");
    const char *options = text("dataset=%s batch_size=2 shuffle=true on_error=replace "
                               "max_errors=100 cache_dir=off workers=0",
                               datasets[_i]);
    stoker_loader *usual = open_toy(NULL, options), *starved = open_toy(NULL, options);
    assert_ok(skip_batch(usual));
    allow_descriptors(0);
    stoker_status status = skip_batch(starved);
    allow_descriptors(256);
    assert_fails(status, STOKER_ERROR_SYSTEM, "Too many open files");
    ck_assert(digest_next(starved, 3) == digest_next(usual, 3));
    ck_assert_int_eq(stoker_get_stats(starved)->replaced_samples, 0);
    stoker_close(usual);
    stoker_close(starved);
}
END_TEST

START_TEST(a_shortage_is_not_taken_for_a_missing_library)
{
    void *_Atomic library = NULL;
    allow_descriptors(0);
    stoker_status status = library_load("libresolv.so.2", "install it", &library, &err);
    allow_descriptors(256);
    assert_fails(status, STOKER_ERROR_SYSTEM, "Too many open files");
    assert_fails(library_load("libabsent.so", "install it", &library, &err),
                 STOKER_ERROR_UNSUPPORTED, "install it");
    assert_ok(library_load("libresolv.so.2", "install it", &library, &err));
}
END_TEST

static atomic_int *hook_calls;

static stoker_status count_init(void *user, const stoker_worker_info *info, stoker_error *error)
{
    (void)user, (void)info, (void)error;
    hook_calls[0]++;
    return STOKER_OK;
}

static void count_exit(void *user, const stoker_worker_info *info)
{
    (void)user;
    sleep_ms(info->id == 0 ? 100 : 0);
    hook_calls[1]++;
}

/* Clearing these away goes on after the close, and the test's end checks that it is completed. */
START_TEST(closing_waits_for_every_exit_hook_however_much_is_mapped)
{
    enum { WORKERS = 24 };
    for (int i = 0; i < 2000; i++)
        write_file(text("%d.bin", i), (uint16_t[]){1, 2, 3}, 6);
    hook_calls = shared_memory(2 * sizeof *hook_calls);
    stoker_hooks hooks = {sizeof hooks, .worker_init = count_init, .worker_exit = count_exit};
    stoker_config *config;
    stoker_loader *loader;
    assert_ok(try_config(&config, NULL,
                         text("dataset={type:~tokens,~path:~'*.bin',~dtype:~uint16,~seq_len:~2} "
                              "workers=%d",
                              WORKERS)));
    assert_ok(stoker_config_set_hooks(config, &hooks, &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    await(hook_calls[0] == WORKERS);
    stoker_close(loader);
    ck_assert_int_eq(hook_calls[1], WORKERS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_sources_of_a_mix_share_their_descriptors);
    tcase_add_loop_test(tests, a_shortage_fails_its_batch_and_leaves_the_later_ones_as_they_were, 0,
                        COUNT_OF(datasets));
    tcase_add_test(tests, a_shortage_is_not_taken_for_a_missing_library);
    tcase_add_test(tests, closing_waits_for_every_exit_hook_however_much_is_mapped);
}
