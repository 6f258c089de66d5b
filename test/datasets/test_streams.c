#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "datasets/dataset_type.h"
#include "test/support/tar_fixtures.h"

#define STREAM(rest) "{type: tar, stream: true, fields: {label: cls, text: txt}, " rest "}"

enum { MOST = 4096, BAD = -1 };

typedef struct lane_log {
    int count;
    int64_t labels[MOST];
    uint8_t positions[MOST][32]; /* before each sample, and after the last */
    size_t position_size;
} lane_log;

static lane_log whole, again;

static void read_lane(dataset_rig *rig, stoker_lane lane, lane_log *log)
{
    void *cursor;
    assert_ok(rig->dataset.open_lane(rig->dataset.user, &lane, &cursor, &err));
    for (log->count = 0;; log->count++) {
        require(log->count < MOST);
        log->position_size = rig->dataset.tell(cursor, log->positions[log->count]);
        require(log->position_size > 0 && log->position_size <= sizeof log->positions[0]);
        stoker_status status = rig_read(rig, cursor);
        if (status == STOKER_END)
            break;
        log->labels[log->count] = status == STOKER_OK ? *(int64_t *)rig->cells[0].data : BAD;
    }
    require(rig_read(rig, cursor) == STOKER_END);
    rig->dataset.close_lane(cursor);
}

static bool goes_on_from(int start)
{
    return again.count == whole.count - start &&
           memcmp(again.labels, whole.labels + start, (size_t)again.count * sizeof(int64_t)) == 0;
}

START_TEST(lanes_together_give_every_sample_once_in_an_order_set_by_the_seed)
{
    for (int shard = 0; shard < 7; shard++)
        write_numbered_tar(text("%d.tar", shard), 30 * shard, 30);
    dataset_rig rig;
    assert_ok(rig_open(&rig, STREAM("path: '*.tar', shuffle_buffer: 16")));
    int seen[210] = {0}, neighbours = 0;
    for (int id = 0; id < 3; id++) {
        stoker_lane lane = {id, 3, .seed = 5, .shuffle = true};
        read_lane(&rig, lane, &whole);
        for (int i = 0; i < whole.count; i++) {
            seen[whole.labels[i]]++;
            neighbours += i > 0 && whole.labels[i] == whole.labels[i - 1] + 1;
        }
        read_lane(&rig, lane, &again);
        ck_assert(goes_on_from(0));
        lane.seed++;
        read_lane(&rig, lane, &again);
        ck_assert(!goes_on_from(0));
    }
    for (int i = 0; i < 210; i++)
        require(seen[i] == 1);
    ck_assert_int_lt(neighbours, 30);
    rig_close(&rig);
}
END_TEST

START_TEST(the_buffer_is_bounded_in_bytes)
{
    write_numbered_tar("a.tar", 0, 500);
    dataset_rig rig;
    assert_ok(rig_open(&rig, STREAM("path: a.tar, shuffle_bytes: 2KiB")));
    read_lane(&rig, (stoker_lane){0, 1, .shuffle = true}, &whole);
    ck_assert_int_eq(whole.count, 500);
    for (int i = 0; i < whole.count; i++)
        require(whole.labels[i] > i - 20 && whole.labels[i] < i + 20);
    rig_close(&rig);
}
END_TEST

static void check_every_position(dataset_rig *rig, int count)
{
    for (int seed = 0; seed < 6; seed++) {
        stoker_lane lane = {0, 1, .seed = (uint64_t)seed, .shuffle = seed > 0};
        read_lane(rig, lane, &whole);
        ck_assert_int_eq(whole.count, count);
        for (int start = 0; start <= whole.count; start++) {
            lane.position = whole.positions[start];
            lane.position_size = whole.position_size;
            read_lane(rig, lane, &again);
            require(goes_on_from(start));
        }
    }
}

/* Plain, gzipped, empty and truncated shards, with scattered and missing members. */
START_TEST(every_position_resumes_exactly)
{
    write_numbered_tar("0.tar", 0, 13);
    write_numbered_tar("1.tar", 20, 9);
    gzip_in_place("1.tar");
    write_tar("2.tar", "");
    write_numbered_tar("3.tar", 40, 9);
    require(truncate("3.tar", 15000) == 0);
    write_tar("4.tar", "a.cls=50 b.cls=51 c.txt=x b.txt=x a.txt=x d.cls=53 d.txt=x");
    dataset_rig rig;
    assert_ok(rig_open(&rig, STREAM("path: '*.tar', shuffle_buffer: 5")));
    check_every_position(&rig, 13 + 9 + 8 + 4);
    void *cursor;
    stoker_lane foreign = {0, 1, .position = "junk", .position_size = 4};
    assert_fails(rig.dataset.open_lane(rig.dataset.user, &foreign, &cursor, &err),
                 STOKER_ERROR_STATE, "position");
    rig_close(&rig);
}
END_TEST

START_TEST(resuming_does_not_read_earlier_shards)
{
    write_numbered_tar("0.tar", 0, 10);
    write_numbered_tar("1.tar", 10, 10);
    dataset_rig rig;
    assert_ok(rig_open(&rig, STREAM("path: '*.tar'")));
    read_lane(&rig, (stoker_lane){0, 1}, &whole);
    require(unlink("0.tar") == 0);
    read_lane(
        &rig,
        (stoker_lane){0, 1, .position = whole.positions[14], .position_size = whole.position_size},
        &again);
    ck_assert(goes_on_from(14));
    rig_close(&rig);
}
END_TEST

START_TEST(members_too_far_apart_are_diagnosed)
{
    buffer tar = {0};
    put_tar_files(&tar, "far.cls=1");
    for (int i = 0; i < 1100; i++)
        put_tar_files(&tar, text("%d.cls=2 %d.txt=x", i, i));
    put_tar_files(&tar, "far.txt=x");
    finish_tar(&tar, "a.tar");
    dataset_rig rig;
    assert_ok(rig_open(&rig, STREAM("path: a.tar")));
    rig_all(&rig);
    assert_contains(err.message, "no member 'far.txt'");
    assert_contains(err.message, "must lie close together");
    rig_close(&rig);
}
END_TEST

START_TEST(gzipped_shards_stream_unasked_and_their_checksum_counts)
{
    write_numbered_tar("a.tar", 0, 2);
    write_numbered_tar("b.tgz", 2, 2);
    gzip_in_place("b.tgz");
    assert_samples("{type: tar, path: [a.tar, b.tgz], fields: {x: cls}}", "0 1 2 3");
    assert_refused("{type: tar, path: b.tgz, stream: false, fields: {x: cls}}", STOKER_ERROR_CONFIG,
                   "cannot be indexed");
    require(link("b.tgz", "b.tar") == 0);
    assert_refused("{type: tar, path: [a.tar, b.tar], fields: {x: cls}}", STOKER_ERROR_CONFIG,
                   "b.tar: a compressed shard cannot be indexed; set `stream: true`");
    assert_samples("{type: tar, path: 'pipe:head -c -4 b.tgz', fields: {x: cls}}", "2 3 !");
    assert_contains(err.message, "compressed data is truncated");
}
END_TEST

#define TABLES(fields, rest)                                                                       \
    "{type: table, path: 't*', stream: true, fields: {" fields "}, " rest "}"

/* With a title, blank and bad rows, cells of several lines, and a file that fails. */
START_TEST(tables_stream_shuffle_and_resume_too)
{
    write_text("t0", "A title\nn,x\n0,a\n\n1,\"b\n9,c\"\n2,d\nn,x\n3,e\nbad,f\n4,g\n5,h\n");
    write_text("t1", "{\"n\": 6}\n\n{\"n\": 7}\n{\n{\"n\": 8}\n{\"n\": 9}\n[\n");
    gzip_in_place("t1");
    write_text("t2", "");
    write_text("t3", "x;n\r\na;10\r\nb;11");
    dataset_rig rig;
    for (int i = 0; i < 64; i++) /* an open looks no further than these */
        write_text(text("t-%02d", i), "n\n20\n");
    assert_ok(rig_open(&rig, TABLES("n: {as: int}", "shuffle_buffer: 3")));
    read_lane(&rig, (stoker_lane){0, 1}, &whole);
    const int64_t expected[] = {0, 1, 2, 3, BAD, 4, 5, 6, 7, BAD, 8, 9, BAD, 10, 11};
    ck_assert_mem_eq(whole.labels + 64, expected, sizeof expected);
    check_every_position(&rig, 64 + COUNT_OF(expected));
    rig_close(&rig);
}
END_TEST

START_TEST(a_streamed_table_gives_what_an_indexed_one_gives)
{
    write_text("t", "c;m;a;x;f\ndog;a|b;[1 2];1,5;one\neel;;[3];2;one\n cat ;b;[];3;one\n");
    write_text("one", "A");
    for (int stream = 0; stream < 2; stream++) {
        assert_samples(text("{type: table, path: t, stream: %d, fields: {c: {as: class, classes: "
                            "[cat, dog]}, m: {as: classes, separator: '|', classes: [b, a]}, a: "
                            "{as: array}, x: {as: float}, f: {as: bytes}}}",
                            stream),
                       "1|[1 1]|[1 2]|1.5|A ! 0|[1 0]|[]|3|A");
        assert_contains(err.message, "t:3: 'eel' in column 'c' is not among");
    }
}
END_TEST

START_TEST(a_streamed_table_is_tried_when_it_is_opened)
{
    write_text("t", "f\toffset\n\"a\" b\t1\n");
    assert_refused(TABLES("f: {as: class}", ""), STOKER_ERROR_CONFIG, "list them under `classes`");
    assert_refused(TABLES("g: {as: text}", ""), STOKER_ERROR_CONFIG, "no column 'g'");
    assert_refused(TABLES("f: {as: text}", ""), STOKER_ERROR_DATA, "set `quotes: false`");
    dataset_rig rig;
    assert_ok(rig_open(&rig, TABLES("f: {as: audio}", "quotes: false")));
    assert_contains(rig.log, "no field reads the column 'offset'");
    rig_close(&rig);
    write_text("t", "f\n");
    assert_refused(TABLES("f: {as: text}", ""), STOKER_ERROR_DATA, "holds no samples");
    write_text("t", "{\"f\": 1}\n{\"f\": 2, \"h\": 3}\n");
    assert_refused(TABLES("g: {as: int}", ""), STOKER_ERROR_DATA, "t:1: no key 'g'");
    assert_samples(TABLES("h: {as: int}", ""), "! 3");
}
END_TEST

static bool always(void *user)
{
    (void)user;
    return true;
}

/* Without asking as it goes through the file, opening would find the broken quote. */
START_TEST(opening_a_streamed_table_can_be_interrupted)
{
    write_text("t", "f\n1\n\"2\n");
    value *config = parse_yaml(TABLES("f: {as: int}", ""));
    stoker_hooks hooks = {.interrupted = always};
    ck_assert_int_eq(table_dataset_type.open(config, &(dataset_context){NULL, &hooks},
                                             &(stoker_dataset){0}, &err),
                     STOKER_INTERRUPTED);
    value_free(config);
}
END_TEST

START_TEST(a_shard_that_fails_says_that_its_other_samples_are_lost)
{
    buffer rows = {0};
    for (int i = 0; i < 65; i++) /* an open looks no further */
        require(buffer_printf(&rows, "{\"n\": 0}\n"));
    write_text("t0", (char *)rows.data);
    buffer_free(&rows);
    write_text("t1", "m\n1\n2\n");
    dataset_rig rig;
    assert_ok(rig_open(&rig, TABLES("n: {as: int}", "")));
    assert_contains(rig_all(&rig), "0 0 !");
    assert_contains(err.message, "t1:1: no column 'n'");
    assert_contains(err.message, "the rest of this shard is not read");
    rig_close(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, lanes_together_give_every_sample_once_in_an_order_set_by_the_seed);
    tcase_add_test(tests, tables_stream_shuffle_and_resume_too);
    tcase_add_test(tests, a_streamed_table_gives_what_an_indexed_one_gives);
    tcase_add_test(tests, a_streamed_table_is_tried_when_it_is_opened);
    tcase_add_test(tests, opening_a_streamed_table_can_be_interrupted);
    tcase_add_test(tests, a_shard_that_fails_says_that_its_other_samples_are_lost);
    tcase_add_test(tests, the_buffer_is_bounded_in_bytes);
    tcase_add_test(tests, every_position_resumes_exactly);
    tcase_add_test(tests, resuming_does_not_read_earlier_shards);
    tcase_add_test(tests, members_too_far_apart_are_diagnosed);
    tcase_add_test(tests, gzipped_shards_stream_unasked_and_their_checksum_counts);
}
