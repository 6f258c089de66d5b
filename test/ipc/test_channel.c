#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "ipc/channel.h"
#include "ipc/event.h"
#include "ipc/segment.h"
#include "test/support/support.h"

static channel near, far;

static void open_both(void)
{
    int fd;
    assert_ok(channel_open_pair(&near, &fd, &err));
    far = channel_from_fd(fd);
}

static void close_both(void)
{
    channel_close(&near);
    channel_close(&far);
}

/* Takes turns at both ends, since a large message does not fit the socket. */
static stoker_status deliver(void)
{
    stoker_status status;
    do
        require(channel_flush(&near, &err) >= 0);
    while ((status = channel_receive(&far, &err)) == STOKER_AGAIN);
    return status;
}

static const size_t sizes[] = {0, 1, 32768, 32769, 5 * MIB};

START_TEST(a_message_of_any_size_arrives_whole)
{
    open_both();
    uint8_t *bytes = buffer_extend(&channel_compose(&near, 7)->body, sizes[_i]);
    for (size_t i = 0; i < sizes[_i]; i++)
        bytes[i] = (uint8_t)(i % 251);
    assert_ok(deliver());
    ck_assert_uint_eq(far.in.type, 7);
    ck_assert_uint_eq(far.in.body.size, sizes[_i]);
    require(memcmp(far.in.body.data, bytes, sizes[_i]) == 0);
    ck_assert_int_eq(channel_receive(&far, &err), STOKER_AGAIN);
    close_both();
}
END_TEST

START_TEST(hundreds_of_descriptors_arrive_once_each_and_in_order)
{
    enum { COUNT = 400 };
    int fds[COUNT];
    open_both();
    message *m = channel_compose(&near, 1);
    for (int i = 0; i < COUNT; i++) {
        fds[i] = eventfd(i + 1, 0);
        require(message_add_fd(m, fds[i]) == i && message_add_fd(m, fds[i / 2]) == i / 2);
    }
    assert_ok(deliver());
    ck_assert_uint_eq(message_fd_count(&far.in), COUNT);
    for (int i = 0; i < COUNT; i += 2) { /* the others are closed with the message */
        int fd = message_take_fd(&far.in, i);
        eventfd_t number;
        require(eventfd_read(fd, &number) == 0 && number == (eventfd_t)i + 1);
        require(fcntl(fd, F_GETFD) == FD_CLOEXEC && message_take_fd(&far.in, i) == -1);
        close(fd);
    }
    for (int i = 0; i < COUNT; i++)
        close(fds[i]);
    close_both();
}
END_TEST

START_TEST(truncated_descriptors_are_an_error_and_leak_nothing)
{
    int fds[20];
    open_both();
    message *m = channel_compose(&near, 1);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        message_add_fd(m, fds[i] = eventfd(0, 0));
    assert_ok(channel_flush(&near, &err));
    resources before = count_resources();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){fds[19] + 6, limit.rlim_max});
    assert_fails(channel_receive(&far, &err), STOKER_ERROR_SYSTEM, "ulimit -n");
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_resources(before);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close(fds[i]);
    close_both();
}
END_TEST

START_TEST(truncated_bytes_are_an_error)
{
    static const char oversized[50000];
    open_both();
    require(send(near.fd, oversized, _i ? sizeof oversized : 3, 0) > 0);
    assert_fails(channel_receive(&far, &err), STOKER_ERROR_SYSTEM, "truncated");
    close_both();
}
END_TEST

START_TEST(last_words_survive_a_peer_that_left_input_unread)
{
    open_both();
    channel_compose(&far, 1);
    assert_ok(channel_flush(&far, &err));
    channel_compose(&near, 2);
    assert_ok(channel_flush(&near, &err));
    close(near.fd);
    near.fd = -1;
    assert_ok(channel_receive(&far, &err));
    ck_assert_uint_eq(far.in.type, 2);
    ck_assert_int_eq(channel_receive(&far, &err), STOKER_END);
    channel_compose(&far, 1);
    ck_assert_int_eq(channel_flush(&far, &err), STOKER_END);
    close_both();
}
END_TEST

START_TEST(closing_ends_the_channel_although_a_copy_is_open)
{
    open_both();
    int copy = dup(near.fd);
    channel_close(&near);
    ck_assert_int_eq(channel_receive(&far, &err), STOKER_END);
    close(copy);
    close_both();
}
END_TEST

START_TEST(an_event_stays_readable_and_ends_a_wait)
{
    event done;
    open_both();
    assert_ok(event_open(&done, &err));
    struct pollfd watch = {done.fd, POLLIN, 0};
    ck_assert_int_eq(poll_for(&watch, 1, 0), 0);
    event_set(&done);
    ck_assert_int_eq(channel_receive_waiting(&far, done.fd, &err), STOKER_INTERRUPTED);
    memset(buffer_extend(&channel_compose(&near, 1)->body, 8 * MIB), 0, 8 * MIB);
    ck_assert_int_eq(channel_flush_waiting(&near, done.fd, &err), STOKER_INTERRUPTED);
    event_clear(&done);
    ck_assert_int_eq(poll_for(&watch, 1, 0), 0);
    event_close(&done);
    close_both();
}
END_TEST

START_TEST(a_segment_is_shared_and_cannot_change_size)
{
    segment *made, *adopted;
    assert_ok(segment_create(&made, "test", 5000, &err));
    assert_ok(segment_adopt(&adopted, dup(made->fd), &err));
    made->data[4999] = 42;
    require(adopted->data[4999] == 42 && adopted->size == made->size);
    require(ftruncate(made->fd, 0) != 0 && ftruncate(made->fd, GIB) != 0);
    segment_release(made);
    segment_release(adopted);
    assert_fails(segment_adopt(&adopted, memfd_create("loose", 0), &err), STOKER_ERROR_SYSTEM,
                 "not sealed");
}
END_TEST

START_TEST(asking_for_huge_pages_keeps_the_content)
{
    segment *s;
    assert_ok(segment_create(&s, "test", 2 * HUGE_PAGE + 1, &err));
    require((uintptr_t)s->data % HUGE_PAGE == 0);
    s->data[HUGE_PAGE + 5] = 42;
    segment_make_huge(s, HUGE_PAGE + 5); /* which older kernels refuse */
    ck_assert(s->data[HUGE_PAGE + 5] == 42 && !segment_make_huge(s, 2 * HUGE_PAGE));
    segment_release(s);
}
END_TEST

START_TEST(a_file_size_limit_is_an_error_and_no_signal)
{
    segment *s;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){64 * MIB, 64 * MIB});
    assert_fails(segment_create(&s, "test", GIB, &err), STOKER_ERROR_MEMORY, "ulimit -f");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_message_of_any_size_arrives_whole, 0, COUNT_OF(sizes));
    tcase_add_test(tests, hundreds_of_descriptors_arrive_once_each_and_in_order);
    tcase_add_test(tests, truncated_descriptors_are_an_error_and_leak_nothing);
    tcase_add_loop_test(tests, truncated_bytes_are_an_error, 0, 2);
    tcase_add_test(tests, last_words_survive_a_peer_that_left_input_unread);
    tcase_add_test(tests, closing_ends_the_channel_although_a_copy_is_open);
    tcase_add_test(tests, an_event_stays_readable_and_ends_a_wait);
    tcase_add_test(tests, a_segment_is_shared_and_cannot_change_size);
    tcase_add_test(tests, asking_for_huge_pages_keeps_the_content);
    tcase_add_test(tests, a_file_size_limit_is_an_error_and_no_signal);
}
