#include "storage/cloud/credentials/issuers.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/text/text.h"
#include "storage/cloud/environment.h"
#include "storage/streams/command.h"

enum { PROGRAM_SECONDS = 120 };

stoker_status query_send(query *x, stoker_error *err)
{
    stoker_status status = remote_send(&x->request, &x->reply, err);
    if (status != STOKER_OK)
        x->reply.status = 0;
    if (status != STOKER_OK || x->reply.status / 100 == 2)
        return status;
    error_code code = error_code_of(&x->reply);
    bool may_pass = status_is_passing(x->reply.status) ||
                    text_is_among(text_of(code.text), "Throttling IDPCommunicationError");
    return FAIL(err, (may_pass ? STOKER_ERROR_UNAVAILABLE : STOKER_ERROR_CONFIG),
                "%.*s answered %d%s%s", SHOWN(url_authority((const char *)x->request.url.data)),
                x->reply.status, code.text[0] ? " " : "", code.text);
}

stoker_status query_post(query *x, stoker_error *err)
{
    x->request.method = "POST";
    TRY(http_add_header(&x->request, "Content-Type", "application/x-www-form-urlencoded", err));
    return query_send(x, err);
}

void query_free(query *x)
{
    http_request_free(&x->request);
    http_reply_free(&x->reply);
}

void query_make_local(query *x)
{
    x->request.no_proxy = true;
    x->request.patience = SECOND;
}

static stoker_status read_output(command *c, int cancel_fd, buffer *out, stoker_error *err)
{
    for (size_t got = 1; got > 0; out->size += got) {
        if (out->size > MIB)
            return FAIL(err, STOKER_ERROR_CONFIG, "it prints without end");
        if (!buffer_reserve(out, out->size + 4096 + 1))
            return FAIL_MEMORY(err);
        TRY(command_read(c, out->data + out->size, 4096, cancel_fd, &got, err));
    }
    out->data[out->size] = '\0';
    return STOKER_OK;
}

static stoker_status run(const char *const *words, bool is_trusted, int cancel_fd, buffer *out,
                         stoker_error *err)
{
    command c = {0};
    TRY(command_start(&c, (char *const *)words, NULL, err));
    stoker_status status = read_output(&c, cancel_fd, out, err);
    if (status != STOKER_OK && poll_for(&(struct pollfd){cancel_fd, POLLIN}, 1, 0) > 0)
        status =
            FAIL(err, STOKER_ERROR_UNAVAILABLE, "it gave no answer within %d s", PROGRAM_SECONDS);
    else if (status != STOKER_OK && c.ended && !is_trusted)
        status =
            FAIL(err, STOKER_ERROR_CONFIG, "it ended with status %d; run it yourself to see why",
                 c.outcome.signal ? 128 + c.outcome.signal : c.outcome.status);
    command_close(&c);
    return status;
}

stoker_status program_output(const char *const *words, bool is_trusted, buffer *out,
                             stoker_error *err)
{
    /* One descriptor for both reasons to stop waiting. */
    int either = epoll_create1(EPOLL_CLOEXEC), timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN};
    struct itimerspec limit = {.it_value.tv_sec = PROGRAM_SECONDS};
    bool is_set = either >= 0 && timer >= 0 && timerfd_settime(timer, 0, &limit, NULL) == 0 &&
                  epoll_ctl(either, EPOLL_CTL_ADD, timer, &event) == 0 &&
                  epoll_ctl(either, EPOLL_CTL_ADD, remote_stop_fd(), &event) == 0;
    stoker_status status = is_set ? run(words, is_trusted, either, out, err)
                                  : FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot make a timer");
    fd_close(&either);
    fd_close(&timer);
    return status;
}

stoker_status token_file_read(const char *path, buffer *out, stoker_error *err)
{
    stoker_status status = settings_file_read(path, out, err);
    if (status == STOKER_END)
        return FAIL(err, STOKER_ERROR_CONFIG, "there is no file %s", path);
    TRY(status);
    span token = text_trimmed((span){out->data, out->size});
    memmove(out->data, token.data, token.size);
    out->data[out->size = token.size] = '\0';
    return STOKER_OK;
}
