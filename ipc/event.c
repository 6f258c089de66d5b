#include "ipc/event.h"

#include <sys/eventfd.h>

#include "base/error.h"
#include "base/system/io.h"

stoker_status event_open(event *e, stoker_error *err)
{
    e->fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (e->fd < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot create an event (eventfd)");
    return STOKER_OK;
}

void event_set(const event *e)
{
    int saved = errno;
    eventfd_write(e->fd, 1);
    errno = saved;
}

void event_clear(const event *e)
{
    eventfd_t count;
    eventfd_read(e->fd, &count);
}

void event_close(event *e)
{
    fd_close(&e->fd);
}
