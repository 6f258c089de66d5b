#include "ipc/message.h"

#include "base/system/io.h"

static int *fds_of(const message *m)
{
    return (int *)m->fds.data;
}

size_t message_fd_count(const message *m)
{
    return m->fds.size / sizeof(int);
}

int message_add_fd(message *m, int fd)
{
    size_t count = message_fd_count(m);
    for (size_t i = 0; i < count; i++)
        if (fds_of(m)[i] == fd)
            return (int)i;
    return buffer_append(&m->fds, &fd, sizeof fd) ? (int)count : -1;
}

int message_take_fd(message *m, int index)
{
    if (index < 0 || (size_t)index >= message_fd_count(m))
        return -1;
    int fd = fds_of(m)[index];
    fds_of(m)[index] = -1;
    return fd;
}

bool message_read(const message *m, void *out, size_t size)
{
    span body = message_span(m);
    return body.size == size && span_read(&body, out, size);
}

void fd_close_all(buffer *fds)
{
    for (size_t i = 0; i < fds->size / sizeof(int); i++)
        fd_close((int *)fds->data + i);
    fds->size = 0;
}

void message_clear(message *m)
{
    if (m->owns_fds)
        fd_close_all(&m->fds);
    m->fds.size = 0;
    m->body.size = 0;
}

void message_free(message *m)
{
    message_clear(m);
    buffer_free(&m->body);
    buffer_free(&m->fds);
}
