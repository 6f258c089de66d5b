/* Configs, ranks and budgets: what is accepted, and what a mistake is told. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "loader/feed/budget.h"
#include "test/support/tar_fixtures.h"
#include "test/support/toy.h"

static stoker_status load_text(stoker_config **config, const char *content)
{
    write_text("dir/c.yaml", content);
    return stoker_config_load(config, "dir/c.yaml", &err);
}

static const char *const bad_files[][2] = {
    {"seed: 1\nbatchsize: 3\n",
     "dir/c.yaml:2: batchsize: unknown key 'batchsize'; did you mean 'batch_size'?"},
    {"num_workers: 3", "did you mean 'workers'?"},
    {"\n\nbatch_size: 0",
     "c.yaml:3: batch_size: expected a whole number from 1 to 16777216; got '0'"},
    {"batch_size: 1.5", "got '1.5'"},
    {"seed: 99999999999999999999", "expected a whole number"},
    {"workers: -1", "or auto; got '-1'"},
    {"tail: [drop]", "one of keep, drop, pad; got a list"},
    {"seed: 18446744073709551615", "from -2^63 to 2^63 - 1"},
    {"shuffle: maybe", "true or false"},
    {"timeout: 5 fortnights", "a duration such as 5s"},
    {"memory_limit: lots", "a size such as"},
    {"max_errors: 200%", "a share such as 0.5%"},
    {"device: tpu", "cpu, cuda or cuda:N"},
    {"seed: 1\nseed: 2", "c.yaml:2: this key is given twice: seed"},
    {"dataset:\n\ttype: images", "c.yaml:2: a tab cannot indent"},
    {"shuffle: true\nseed:\u00a01\nrank: 0", "line 2 has a no-break space"},
    {"seed: [1\nshuffle: true", "not valid YAML"},
    {"dataset: {path: *.tar}", "c.yaml:1"},
    {"- 1\n- 2", "c.yaml:1: expected keys with values"},
    {"seed: 1\n---\nseed: 2", "a second document"},
    {"# caf\xe9\ndataset: {path: caf\xe9}", "c.yaml:2: this text is not in UTF-8"},
    {"\x7f\x01\x02", "not a text file"},
    {"a: &a [[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]\nb: [[[[[[[[[[[[[[[[*a]]]]]]]]]]]]]]]]",
     "nested too deeply"},
};

START_TEST(a_wrong_file_gives_its_line_and_the_cause)
{
    stoker_config *config;
    assert_fails(load_text(&config, bad_files[_i][0]), STOKER_ERROR_CONFIG, bad_files[_i][1]);
    ck_assert_ptr_null(config);
}
END_TEST

START_TEST(aliases_cannot_blow_up)
{
    buffer yaml = {0};
    buffer_printf(&yaml, "k0: &k0 [x, x]\n");
    for (int i = 1; i < 30; i++)
        buffer_printf(&yaml, "k%d: &k%d [*k%d, *k%d]\n", i, i, i - 1, i - 1);
    stoker_config *config;
    assert_fails(load_text(&config, (char *)yaml.data), STOKER_ERROR_CONFIG, "too many values");
    buffer_free(&yaml);
}
END_TEST

static const char *const same_files[] = {
    "batch_size: 1000\ntimeout: 1.5s\nmemory_limit: 2GiB\nshuffle: true\n",
    "\xef\xbb\xbf"
    "batch_size: 1_000\r\ntimeout: 1500 ms # note\r\nmemory_limit: 2G\r\nshuffle: Yes",
    "{\n\t\"batch_size\": 1e3,\n\t\"timeout\": 1.5, \"memory_limit\": 2147483648, \"shuffle\": "
    "true, \"seed\": null}",
    "<<: {batch_size: 5, shuffle: on, timeout: 1.5s}\nbatch_size: '1000'\nmemory_limit: 2048 MiB",
};

START_TEST(the_same_options_may_be_written_many_ways)
{
    stoker_config *config;
    settings s;
    assert_ok(load_text(&config, same_files[_i]));
    assert_ok(settings_read(config->root, &s, &err));
    ck_assert(s.batch_size == 1000 && s.timeout == 1500 * MILLISECOND && s.shuffle);
    ck_assert_int_eq(s.memory_limit, 2 * GIB);
    stoker_config_free(config);
}
END_TEST

static const char *path_in(const stoker_config *config, const char *key)
{
    char *path = value_path(value_get(value_get(config->root, "dataset"), key));
    char *here = getcwd(NULL, 0);
    const char *relative = text("%s", path + strlen(here));
    free(here);
    free(path);
    return relative;
}

START_TEST(setting_reaches_any_depth_and_keeps_text_as_it_is)
{
    stoker_config *config;
    assert_ok(load_text(&config, "dataset: {path: a}\ntransforms: {image: [{resize: {size: 1}}]}"));
    assert_ok(stoker_config_set(config, "dataset.root", "{a,b}: #1 %s.tar", &err));
    ck_assert_str_eq(path_in(config, "path"), "/dir/a");
    ck_assert_str_eq(path_in(config, "root"), "/{a,b}: #1 %s.tar");
    assert_ok(stoker_config_set(config, "transforms.image.0.resize.size", "[4, 5]", &err));
    const value *step = value_get(value_get(config->root, "transforms"), "image")->items[0];
    ck_assert_str_eq(value_get(value_get(step, "resize"), "size")->items[1]->text, "5");
    assert_fails(stoker_config_set(config, "transforms.image.1.x", "1", &err), STOKER_ERROR_CONFIG,
                 "no item '1'");
    assert_fails(stoker_config_set(config, "seed", "x", &err), STOKER_ERROR_CONFIG,
                 "seed: expected");
    ck_assert_ptr_null(stoker_config_get(config, "seed"));
    assert_ok(stoker_config_set(config, "dataset.classes", "{0..11}", &err));
    ck_assert_str_eq(stoker_config_get(config, "dataset.classes"), "{0..11}");
    ck_assert_str_eq(stoker_config_get(config, "dataset"), "");
    ck_assert_ptr_null(stoker_config_get(config, "dataset.path.more"));
    ck_assert_str_eq(stoker_config_get(config, "transforms.image.0.resize.size.1"), "5");
    ck_assert_ptr_null(stoker_config_get(config, "transforms.image.1"));
    stoker_config_free(config);
}
END_TEST

static const struct {
    toy toy;
    const char *options, *message;
} bad_mixes[] = {
    {{10}, "batch_size=11 tail=drop", "`drop` leaves no batch"},
    {{10}, "rank=2 world_size=2", "2 is not below world_size"},
    {{10}, "subset.stop=11", "outside the 10 samples"},
    {{10}, "subset=[]", "empty"},
    {{10}, "weights=[1,2]", "2 weights for 10 samples"},
    {{2}, "weights=[0,0]", "all weights are 0"},
    {{10}, "transforms.y=[]", "unknown field 'y'"},
    {{10, .text_scale = 1}, "collate={meta.text:~stack}", "one of ragged, pad"},
    {{0}, "", "no samples"},
    {{10, .lanes = 2}, "world_size=2", "needs `epoch_steps`"},
    {{10, .lanes = 2}, "world_size=3 epoch_steps=1", "the stream has 2"},
    {{10, .lanes = 2}, "subset=[1]", "a stream cannot"},
};

START_TEST(options_that_cannot_go_together_are_refused_at_open)
{
    stoker_loader *loader;
    toy t = bad_mixes[_i].toy;
    assert_fails(try_open(&loader, &t, bad_mixes[_i].options), STOKER_ERROR_CONFIG,
                 bad_mixes[_i].message);
}
END_TEST

START_TEST(structs_of_other_releases_are_told_apart_by_size)
{
    stoker_config *config;
    struct {
        stoker_hooks hooks;
        void *later;
    } newer = {{sizeof newer}};
    assert_ok(stoker_config_new(&config, &err));
    assert_ok(stoker_config_set_hooks(config, &newer.hooks, &err));
    newer.later = config;
    assert_fails(stoker_config_set_hooks(config, &newer.hooks, &err), STOKER_ERROR_UNSUPPORTED,
                 "does not have");
    assert_fails(stoker_config_set_dataset(config, &(stoker_dataset){0}, &err),
                 STOKER_ERROR_ARGUMENT, "sizeof(stoker_dataset)");
    stoker_config_free(config);
}
END_TEST

static const char *const launchers[][2] = {{"RANK", "WORLD_SIZE"},
                                           {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"SLURM_PROCID", "SLURM_NTASKS"}};

START_TEST(rank_auto_reads_the_launcher)
{
    toy t = {10};
    stoker_loader *loader;
    clearenv();
    setenv(launchers[_i][0], "2", 1);
    assert_fails(try_open(&loader, &t, "rank=auto"), STOKER_ERROR_CONFIG,
                 text("%s is not", launchers[_i][1]));
    setenv(launchers[_i][1], "3", 1);
    loader = open_toy(&t, "rank=auto");
    ck_assert(stoker_get_info(loader)->rank == 2 && stoker_get_info(loader)->world_size == 3);
    stoker_close(loader);
    stoker_close(open_toy(&t, "rank=0"));
    ck_assert_str_eq(toy_log, "");
    stoker_close(open_toy(&t, ""));
    ck_assert(strstr(toy_log, "all will read the same samples"));
}
END_TEST

static void write_cgroup(bool v2)
{
    write_text("proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:   8388608 kB\n");
    write_text("proc/self/cgroup",
               v2 ? "0::/job/step\n" : "4:memory:/job/step\n2:cpu,cpuacct:/job\n0::/\n");
    if (v2) {
        write_text("sys/fs/cgroup/job/step/memory.max", "max\n");
        write_text("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
        write_text("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
        write_text("sys/fs/cgroup/job/memory.max", "104857600\n");
        write_text("sys/fs/cgroup/job/memory.current", "73400320\n");
        write_text("sys/fs/cgroup/job/memory.stat",
                   "inactive_file 20971520\nactive_file 10485760\n");
        return;
    }
    write_text("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
    write_text("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    write_text("sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
    write_text("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "104857600\n");
    write_text("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "73400320\n");
    write_text("sys/fs/cgroup/memory/job/memory.stat",
               "active_file 1\ntotal_inactive_file 20971520\ntotal_active_file 10485760\n");
}

static stoker_status plan_for(const limits *machine, const char *options, int local_size, budget *b)
{
    toy t = {100};
    stoker_config *config;
    setup s;
    assert_ok(try_config(&config, &t, options));
    assert_ok(setup_open(&s, config, &err));
    stoker_status status =
        budget_plan(b, &(feed){.setup = &s, .ranks.local_size = local_size}, machine, &err);
    setup_close(&s);
    stoker_config_free(config);
    return status;
}

START_TEST(the_cgroup_bounds_workers_and_slots)
{
    write_cgroup(_i);
    limits machine = limits_read(".");
    ck_assert(machine.cpus == 1 && machine.machine_bytes == 8 * GIB);
    ck_assert(machine.cgroup_bytes == 100 * MIB && machine.cgroup_free == 60 * MIB);
    budget b;
    assert_ok(plan_for(&machine, "batch_size=600000", 1, &b));
    ck_assert(b.workers == 1 && b.max_depth == 1);
    assert_fails(plan_for(&machine, "batch_size=600000 prefetch=4", 1, &b), STOKER_ERROR_MEMORY,
                 "5 slots of 18.9 MiB need 94.4 MiB, and the cgroup's free memory is 60.0 MiB");
    assert_fails(plan_for(&machine, "batch_size=900000", 1, &b), STOKER_ERROR_MEMORY,
                 "Each worker needs about 8.0 MiB more, and the cgroup's limit is 100.0 MiB");
    machine = (limits){24, 0, 24, GIB, -1, -1};
    assert_ok(plan_for(&machine, "", 4, &b));
    ck_assert(b.workers == 6 && b.has_spare_time);
    machine = (limits){24, 4, 4, GIB, -1, -1};
    assert_ok(plan_for(&machine, "", 1, &b));
    ck_assert(b.workers == 4 && !b.has_spare_time);
    assert_ok(plan_for(&machine, "workers=3", 1, &b));
    ck_assert(b.has_spare_time);
}
END_TEST

static const struct {
    const char *options, *warning;
} sizes[] = {
    {"pixel_cache=100", "pixel_cache: a size with no unit is in bytes"},
    {"disk_cache=50", "write 50MiB or 50GiB"},
    {"dataset={type:~tar,~path:~a.tar,~fields:~{n:~cls},~stream:~true,~shuffle_bytes:~512}",
     "shuffle_bytes: a size with no unit"},
    {"pixel_cache=100B seek_cache=0 disk_cache=1000000", NULL},
};

START_TEST(a_small_size_with_no_unit_gets_a_warning)
{
    write_numbered_tar("a.tar", 0, 4);
    toy t = {8};
    stoker_close(open_toy(strstr(sizes[_i].options, "dataset=") ? NULL : &t, sizes[_i].options));
    if (sizes[_i].warning)
        assert_contains(toy_log, sizes[_i].warning);
    else
        ck_assert_str_eq(toy_log, "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_wrong_file_gives_its_line_and_the_cause, 0, COUNT_OF(bad_files));
    tcase_add_test(tests, aliases_cannot_blow_up);
    tcase_add_loop_test(tests, the_same_options_may_be_written_many_ways, 0, COUNT_OF(same_files));
    tcase_add_test(tests, setting_reaches_any_depth_and_keeps_text_as_it_is);
    tcase_add_loop_test(tests, options_that_cannot_go_together_are_refused_at_open, 0,
                        COUNT_OF(bad_mixes));
    tcase_add_loop_test(tests, a_small_size_with_no_unit_gets_a_warning, 0, COUNT_OF(sizes));
    tcase_add_test(tests, structs_of_other_releases_are_told_apart_by_size);
    tcase_add_loop_test(tests, rank_auto_reads_the_launcher, 0, COUNT_OF(launchers));
    tcase_add_loop_test(tests, the_cgroup_bounds_workers_and_slots, 0, 2);
}
