/* Reading over HTTP: ranges, hints, faults, changes and interruptions. */
#include <sys/wait.h>

#include "test/storage/remote_rig.h"

START_TEST(secrets_are_taken_out_of_urls)
{
    static const char *const cases[][2] = {
        {"https://me:p@ss@host/a@b: gone", "https://host/a@b: gone"},
        {"'http://h/x.tar?Sig=a%2F&b=c', then", "'http://h/x.tar?...', then"},
        {"http://h/a b.jpg?k=secret: x http://u:p@h", "http://h/a b.jpg?...: x http://h"},
        {"s3://b/a?=1 and http://h/a?.tar", "s3://b/a?=1 and http://h/a?.tar"},
        {"hf://datasets/a/b@main/c", "hf://datasets/a/b@main/c"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stoker_fail(&err, STOKER_ERROR_IO, "%s", cases[i][0]);
        ck_assert_str_eq(err.message, cases[i][1]);
    }
}

#ifdef HAVE_CURL

static const int64_t caches[] = {DISK_CACHE_OFF, DISK_CACHE_AUTO, 300 * KIB};

START_TEST(any_range_gives_the_right_bytes)
{
    served_file f;
    begin(caches[_i]);
    serve_file(&f, "big", 17 * MIB + 123, 1);
    read_at_random(&f, 300, (uint64_t)_i);
    assert_ok(read_part(&f, 15 * MIB + 1, 2 * MIB + 122));
    assert_fails(read_part(&f, f.file.size - 1, 2), STOKER_ERROR_IO, "ends early");
    ck_assert_int_eq(served("heads"), 0);
    ck_assert_int_le(counted(TALLY_FETCHED_BYTES), served("body_bytes"));
    end();
}

START_TEST(a_file_of_unknown_size_takes_no_look)
{
    static const int64_t sizes[] = {0, 1, 4096, 70000, 5 * MIB};
    begin(caches[_i]);
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        served_file f;
        open_object object;
        object_info info;
        serve_file(&f, text("%zu", i), sizes[i / 2], i);
        if (i % 2)
            object_read_ahead(f.url, 0, 0);
        assert_ok(object_open(f.url, &object, &info, &err));
        ck_assert_int_eq(info.size, f.file.size);
        assert_ok(read_open(&object, i, 0, info.size));
        object_close(&object);
    }
    ck_assert_int_eq(served("heads"), 0);
    end();
}

START_TEST(hints_are_fetched_at_once_and_only_once)
{
    enum { COUNT = 40 };
    static served_file files[COUNT];
    begin(caches[_i]);
    for (int i = 0; i < COUNT; i++)
        serve_file(&files[i], text("%d", i), 5000, (uint64_t)i);
    store_server_set(&server, "delay_ms=200");
    for (int i = 0; i < COUNT; i++)
        object_expect(&files[i].file, 0, 0);
    for (int i = 0; i < COUNT; i++)
        assert_ok(read_whole(&files[i]));
    ck_assert_int_ge(served("most_in_flight"), COUNT / 4);
    ck_assert_int_eq(counted(TALLY_REQUESTS) - counted(TALLY_RETRIES), COUNT);
    end();
}

START_TEST(neighbouring_hints_are_joined)
{
    served_file f;
    begin(caches[_i]);
    serve_file(&f, "f", 3 * MIB, 1);
    for (int i = 0; i < 200; i++)
        object_expect(&f.file, i * 7 % 200 * 15000, 9000);
    for (int i = 0; i < 200; i++)
        assert_ok(read_part(&f, i * 15000, 9000));
    ck_assert_int_le(served("gets"), 100);
    end();
}

START_TEST(a_stream_is_fetched_ahead_in_few_requests)
{
    served_file f;
    open_object object;
    begin(caches[_i]);
    serve_file(&f, "f", 20 * MIB + 5, 1);
    store_server_set(&server, "delay_ms=30");
    assert_ok(object_open_listed(&f.file, &object, &err));
    object_will_stream(&object, f.file.size);
    for (int64_t at = 0; at < f.file.size; at += 50000)
        assert_ok(read_open(&object, 1, at, min_i64(50000, f.file.size - at)));
    object_close(&object);
    ck_assert_int_le(served("gets"), 25);
    ck_assert_int_ge(served("most_in_flight"), 3);
    require(counted(TALLY_RETRIES) > 0 || served("body_bytes") == f.file.size);
    end();
}

START_TEST(a_stream_is_not_fetched_past_its_end)
{
    served_file f;
    open_object object;
    begin(DISK_CACHE_OFF);
    serve_file(&f, "f", 8 * MIB, 1);
    assert_ok(object_open_listed(&f.file, &object, &err));
    object_will_stream(&object, 2 * MIB);
    for (int64_t at = 0; at < 2 * MIB; at += MIB / 8)
        assert_ok(read_open(&object, 1, at, MIB / 8));
    object_close(&object);
    require(counted(TALLY_RETRIES) > 0 || served("body_bytes") == 2 * MIB);
    end();
}

START_TEST(many_are_looked_at_together_and_remembered)
{
    enum { COUNT = 30 };
    static served_file files[COUNT];
    const char *paths[COUNT];
    object_info infos[COUNT], info;
    begin(DISK_CACHE_OFF);
    for (int i = 0; i < COUNT; i++) {
        serve_file(&files[i], text("%d", i), i, 0);
        paths[i] = files[i].url;
    }
    unlink("root/7");
    store_server_set(&server, "delay_ms=200");
    assert_ok(object_look_many(paths, COUNT, infos, &err));
    for (int i = 0; i < COUNT; i++)
        require(i == 7 ? infos[i].type == OBJECT_ABSENT : infos[i].size == i && infos[i].version);
    ck_assert_int_ge(served("most_in_flight"), COUNT / 4);
    int64_t before = served("requests");
    assert_ok(object_look(paths[3], &info, &err));
    ck_assert_int_eq(served("requests"), before);
    assert_fails(object_look(paths[7], &info, &err), STOKER_ERROR_IO, "/7: there is no such file");
    ck_assert_int_eq(err.system_errno, ENOENT);
    end();
}

START_TEST(faults_change_no_byte)
{
    served_file f;
    begin(caches[_i]);
    serve_file(&f, "f", 9 * MIB, 1);
    store_server_set(&server,
                     "faults=reset,short,500,503,stall&stall_ms=20&fault_share=0.3&seed=1");
    read_at_random(&f, 100, 5);
    require(served("faults") > 3 && counted(TALLY_RETRIES) > 3);
    end();
}

START_TEST(a_long_read_that_is_cut_goes_on_where_it_was)
{
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 4 * MIB, 1);
    store_server_set(&server, "faults=short&fault_next=2");
    assert_ok(read_whole(&f));
    ck_assert_int_eq(served("faults"), 2);
    ck_assert_int_le(served("body_bytes"), 5 * MIB);
    end();
}

/* The first request trickles, and has given some pieces when the second overtakes it. */
START_TEST(two_requests_for_one_range_give_each_byte_once)
{
    served_file warm, f;
    begin(caches[_i]);
    serve_file(&warm, "warm", 4 * MIB, 2);
    serve_file(&f, "f", 4 * MIB, 1);
    assert_ok(read_whole(&warm));
    store_server_set(&server, "rate=1000000&clear=1");
    object_expect(&f.file, 0, 0);
    while (served("gets") == 0)
        poll_for(NULL, 0, MILLISECOND);
    store_server_set(&server, "rate=0");
    assert_ok(read_whole(&f));
    assert_ok(read_whole(&f));
    end();
}

START_TEST(an_outage_fails_after_retry_for_and_loses_nothing)
{
    static const char *const outages[][2] = {{"outage=503", "HTTP 503); gave up after"},
                                             {"outage=reset", "gave up after"}};
    served_file f;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 5000, 1);
    begin_session(DISK_CACHE_AUTO, 300 * MILLISECOND);
    store_server_set(&server, outages[_i][0]);
    int64_t start = clock_now();
    assert_fails(read_whole(&f), STOKER_ERROR_UNAVAILABLE, outages[_i][1]);
    ck_assert_int_ge(clock_now() - start, 300 * MILLISECOND);
    ck_assert_int_le(served("requests"), 12);
    store_server_set(&server, "outage=off");
    assert_ok(read_whole(&f));
    end();
}

START_TEST(a_silent_server_is_an_outage)
{
    served_file f;
    begin(DISK_CACHE_OFF);
    serve_file(&f, "f", MIB, 1);
    begin_session(DISK_CACHE_OFF, 0);
    assert_ok(read_part(&f, 0, 10));
    store_server_set(&server, "outage=stall&stall_ms=600000");
    assert_fails(read_part(&f, MIB / 2, 10), STOKER_ERROR_UNAVAILABLE, "sent nothing");
    ck_assert_int_le(served("requests"), 8);
    end();
}

/* Without the second request this would take the 20 s after which silence counts as a failure. */
START_TEST(a_straggler_is_asked_for_again)
{
    served_file f;
    begin(DISK_CACHE_OFF);
    serve_file(&f, "f", MIB, 1);
    assert_ok(read_part(&f, 0, 10));
    store_server_set(&server, "faults=stall&stall_ms=600000&fault_next=2");
    int64_t start = clock_now();
    assert_ok(read_part(&f, MIB / 2, 10));
    ck_assert_int_lt(clock_now() - start, 15 * SECOND);
    ck_assert_int_ge(counted(TALLY_RETRIES), 2);
    end();
}

START_TEST(a_changed_object_is_never_mixed_with_its_older_bytes)
{
    served_file f, newer;
    begin(caches[_i % 2]);
    serve_file(&f, "f", MIB, 1);
    if (_i / 2 == 1)
        learn_version(&f);
    assert_ok(read_part(&f, 0, 10));
    if (_i / 2 == 1) /* so that no If-Match is sent */
        remote_session_rest(session);
    serve_file(&newer, "f", MIB, 2);
    assert_fails(read_part(&f, MIB / 2, 10), STOKER_ERROR_IO, "has changed since");
    begin_session(caches[_i % 2], 0);
    assert_ok(read_whole(&newer));
    begin_session(DISK_CACHE_OFF, 0);
    newer.file.size--;
    assert_fails(read_whole(&newer), STOKER_ERROR_IO, "had 1048575 bytes and now has 1048576");
    end();
}

START_TEST(a_server_that_ignores_range_serves_only_whole_files)
{
    served_file small, big;
    begin(DISK_CACHE_OFF);
    serve_file(&small, "small", 100000, 1);
    serve_file(&big, "big", MIB, 1);
    store_server_set(&server, "outage=ignore_range");
    assert_ok(read_whole(&small));
    assert_fails(read_part(&big, 0, 10), STOKER_ERROR_SYSTEM, "ignores Range");
    assert_fails(read_part(&big, 8192, 10), STOKER_ERROR_SYSTEM, "ignores Range");
    end();
}

static bool waits_until_trouble(void *user, const char *trouble)
{
    return user ? clock_now() < *(int64_t *)user : !trouble || !strstr(trouble, "/f: ");
}

START_TEST(every_wait_can_be_ended)
{
    served_file f;
    object_info info;
    begin(DISK_CACHE_AUTO);
    serve_file(&f, "f", 5000, 1);
    store_server_set(&server, _i ? "outage=503" : "outage=stall&stall_ms=600000");
    for (int call = 0; call < 2; call++) {
        int64_t deadline = clock_now() + 50 * MILLISECOND;
        remote_enter((remote_scope){session, waits_until_trouble, _i ? NULL : &deadline});
        ck_assert_int_eq(call ? read_whole(&f) : object_look(f.url, &info, &err),
                         STOKER_INTERRUPTED);
    }
    remote_session_rest(session);
    store_server_set(&server, "outage=off");
    remote_enter((remote_scope){session});
    assert_ok(read_whole(&f));
    end();
}

START_TEST(a_child_has_its_own_connections_and_counts)
{
    served_file f;
    begin(DISK_CACHE_OFF);
    serve_file(&f, "f", 4 * MIB, 1);
    resources at_rest = count_resources();
    assert_ok(read_part(&f, 0, 10));
    object_expect(&f.file, MIB, MIB);
    pid_t child = fork();
    if (child == 0)
        _exit(counted(TALLY_REQUESTS) != 0 || read_whole(&f) != STOKER_OK);
    assert_ok(read_whole(&f));
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
    remote_session_rest(session);
    assert_resources(at_rest);
    end();
}

static stoker_loader *open_tokens(const served_file *f, const char *retry_for, const char *cache)
{
    const char *const options[][2] = {
        {"dataset", text("{type: tokens, path: '%s', dtype: uint16, seq_len: 512}", f->url)},
        {"workers", "0"},
        {"read_ahead", "false"},
        {"retry_for", retry_for},
        {"cache_dir", cache}};
    stoker_config *config;
    stoker_loader *loader;
    assert_ok(stoker_config_new(&config, &err));
    for (size_t i = 0; i < COUNT_OF(options); i++)
        assert_ok(stoker_config_set(config, options[i][0], options[i][1], &err));
    assert_ok(stoker_open(&loader, config, &err));
    stoker_config_free(config);
    assert_ok(stoker_seek(loader, 0, 3333, &err));
    return loader;
}

START_TEST(two_loaders_keep_their_own_settings)
{
    served_file f;
    stoker_batch *batch;
    begin(DISK_CACHE_OFF);
    end_session();
    serve_file(&f, "f.bin", 8 * MIB, 1);
    stoker_loader *hasty = open_tokens(&f, "0", "off"), *patient = open_tokens(&f, "1min", "cache");
    store_server_set(&server, "faults=503&fault_next=3");
    assert_fails(stoker_next(hasty, &batch, &err), STOKER_ERROR_UNAVAILABLE, "HTTP 503");
    assert_ok(stoker_next(patient, &batch, &err));
    stoker_batch_release(batch);
    require(stoker_get_stats(hasty)->retries == 0 && stoker_get_stats(patient)->retries >= 1);
    store_server_set(&server, "clear=1&fault_next=0");
    assert_ok(stoker_next(hasty, &batch, &err));
    stoker_batch_release(batch);
    ck_assert_int_ge(served("gets"), 1); /* though the other's cache holds those bytes */
    stoker_close(hasty);
    stoker_close(patient);
    end();
}

#endif

static bool hides_libraries;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags);
void *__wrap_dlopen(const char *name, int flags)
{
    return __real_dlopen(hides_libraries ? "./absent.so" : name, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

START_TEST(a_missing_libcurl_is_named)
{
    served_file f;
    hides_libraries = true;
    begin(DISK_CACHE_OFF);
    serve_file(&f, "f", 1, 1);
    assert_fails(read_whole(&f), STOKER_ERROR_UNSUPPORTED, "needs libcurl");
    end();
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, secrets_are_taken_out_of_urls);
    tcase_add_test(tests, a_missing_libcurl_is_named);
#ifdef HAVE_CURL
    tcase_add_loop_test(tests, any_range_gives_the_right_bytes, 0, 3);
    tcase_add_loop_test(tests, a_file_of_unknown_size_takes_no_look, 0, 3);
    tcase_add_loop_test(tests, hints_are_fetched_at_once_and_only_once, 0, 2);
    tcase_add_loop_test(tests, neighbouring_hints_are_joined, 0, 2);
    tcase_add_loop_test(tests, a_stream_is_fetched_ahead_in_few_requests, 0, 2);
    tcase_add_test(tests, a_stream_is_not_fetched_past_its_end);
    tcase_add_test(tests, many_are_looked_at_together_and_remembered);
    tcase_add_loop_test(tests, faults_change_no_byte, 0, 2);
    tcase_add_test(tests, a_long_read_that_is_cut_goes_on_where_it_was);
    tcase_add_loop_test(tests, two_requests_for_one_range_give_each_byte_once, 0, 2);
    tcase_add_loop_test(tests, an_outage_fails_after_retry_for_and_loses_nothing, 0, 2);
    tcase_add_test(tests, a_silent_server_is_an_outage);
    tcase_add_test(tests, a_straggler_is_asked_for_again);
    tcase_add_loop_test(tests, a_changed_object_is_never_mixed_with_its_older_bytes, 0, 4);
    tcase_add_test(tests, a_server_that_ignores_range_serves_only_whole_files);
    tcase_add_loop_test(tests, every_wait_can_be_ended, 0, 2);
    tcase_add_test(tests, two_loaders_keep_their_own_settings);
    tcase_add_test(tests, a_child_has_its_own_connections_and_counts);
#endif
}
