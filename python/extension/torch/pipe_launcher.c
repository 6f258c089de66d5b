#include "python/extension/torch/pipe_launcher.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/io.h"

typedef struct pipe_launcher {
    launcher base;
    int requests_fd;
} pipe_launcher;

static bool request(launcher *l, int id, int fd)
{
    int words[] = {id, fd};
    return write(((pipe_launcher *)l)->requests_fd, words, sizeof words) == sizeof words;
}

static stoker_status start_worker(launcher *l, int id, int channel_fd, stoker_error *err)
{
    int copy = fcntl(channel_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot pass on a channel (dup)");
    if (request(l, id, copy))
        return STOKER_OK;
    fd_close(&copy);
    return STOKER_AGAIN;
}

static void kill_worker(launcher *l, int id)
{
    request(l, id, -1);
}

static stoker_status next_news(launcher *l, worker_news *news, stoker_error *err)
{
    (void)err;
    return read(l->fd, news, sizeof *news) == sizeof *news ? STOKER_OK : STOKER_AGAIN;
}

static stoker_status check(launcher *l, int64_t awaited, stoker_error *err)
{
    (void)l, (void)awaited, (void)err;
    return STOKER_OK;
}

static void close_launcher(launcher *l, int64_t grace)
{
    (void)grace;
    free(l);
}

launcher *pipe_launcher_new(int requests_fd, int news_fd)
{
    pipe_launcher *p = malloc(sizeof *p);
    if (!p)
        return NULL;
    *p = (pipe_launcher){{news_fd, start_worker, kill_worker, next_news, check, close_launcher},
                         requests_fd};
    return &p->base;
}
