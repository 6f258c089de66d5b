#include "ipc/channel.h"

#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"

/* A message travels as packets of at most these sizes. 253 is the kernel's limit. */
enum { PACKET_BYTES = 32 * 1024, PACKET_FDS = 253 };

/* Starts every packet, so none is empty, which would read as the end. The totals are the message's.
 */
typedef struct packet_header {
    uint32_t type;
    uint32_t total_fds;
    uint64_t total_bytes;
} packet_header;

typedef union control_space {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(PACKET_FDS * sizeof(int))];
} control_space;

channel channel_from_fd(int fd)
{
    return (channel){.fd = fd, .in.owns_fds = true};
}

stoker_status channel_open_pair(channel *c, int *peer_fd, stoker_error *err)
{
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (ends[0] = fd_above_stdio(ends[0])) < 0 || (ends[1] = fd_above_stdio(ends[1])) < 0) {
        fd_close(&ends[0]);
        fd_close(&ends[1]);
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot create a channel (socketpair)");
    }
    *c = channel_from_fd(ends[0]);
    *peer_fd = ends[1];
    return STOKER_OK;
}

void channel_close(channel *c)
{
    if (c->fd >= 0)
        shutdown(c->fd, SHUT_RDWR);
    fd_close(&c->fd);
    message_free(&c->in);
    message_free(&c->out);
    *c = CHANNEL_CLOSED;
}

message *channel_compose(channel *c, uint32_t type)
{
    message_clear(&c->out);
    c->out.type = type;
    c->sending = true;
    c->sent_bytes = c->sent_fds = 0;
    return &c->out;
}

static ssize_t send_packet(const channel *c, size_t bytes, size_t fds)
{
    const message *m = &c->out;
    packet_header header = {m->type, (uint32_t)message_fd_count(m), m->body.size};
    struct iovec parts[] = {{&header, sizeof header},
                            {bytes ? m->body.data + c->sent_bytes : NULL, bytes}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    control_space control;
    if (fds > 0) {
        memset(&control, 0, sizeof control);
        control.aligned = (struct cmsghdr){.cmsg_len = CMSG_LEN(fds * sizeof(int)),
                                           .cmsg_level = SOL_SOCKET,
                                           .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), m->fds.data + c->sent_fds * sizeof(int),
               fds * sizeof(int));
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(fds * sizeof(int));
    }
    ssize_t sent;
    do
        sent = sendmsg(c->fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent;
}

stoker_status channel_flush(channel *c, stoker_error *err)
{
    c->congested = false;
    while (c->sending) {
        size_t bytes_left = c->out.body.size - c->sent_bytes;
        size_t fds_left = message_fd_count(&c->out) - c->sent_fds;
        size_t bytes = min_i64(bytes_left, PACKET_BYTES), fds = min_i64(fds_left, PACKET_FDS);
        if (send_packet(c, bytes, fds) < 0) {
            c->congested = errno == ETOOMANYREFS;
            if (errno == EAGAIN || c->congested)
                return STOKER_AGAIN;
            if (errno == EPIPE || errno == ECONNRESET)
                return STOKER_END;
            return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot send a message (sendmsg)");
        }
        c->sent_bytes += bytes;
        c->sent_fds += fds;
        c->sending = bytes < bytes_left || fds < fds_left;
    }
    return STOKER_OK;
}

/* Room was reserved, so every descriptor that arrived gets an owner. False if one was lost. */
static bool collect_fds(message *m, struct msghdr *packet)
{
    bool whole = !(packet->msg_flags & MSG_CTRUNC);
    for (struct cmsghdr *part = CMSG_FIRSTHDR(packet); part; part = CMSG_NXTHDR(packet, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        span fds = {CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0)};
        for (int fd; span_read(&fds, &fd, sizeof fd);) {
            fd = fd_above_stdio(fd);
            whole = buffer_append(&m->fds, &fd, sizeof fd) && whole && fd >= 0;
        }
    }
    return whole;
}

static stoker_status receive_packet(channel *c, packet_header *header, stoker_error *err)
{
    message *m = &c->in;
    if (!buffer_reserve(&m->body, m->body.size + PACKET_BYTES) ||
        !buffer_reserve(&m->fds, m->fds.size + sizeof(control_space)))
        return FAIL_MEMORY(err);
    control_space control;
    struct iovec parts[] = {{header, sizeof *header}, {m->body.data + m->body.size, PACKET_BYTES}};
    struct msghdr packet = {.msg_iov = parts,
                            .msg_iovlen = COUNT_OF(parts),
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t got;
    /* A peer that dies with unread input gives ECONNRESET first, and its last words after. */
    do
        got = recvmsg(c->fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    if (got < 0 && errno == EAGAIN)
        return STOKER_AGAIN;
    if (got < 0)
        return FAIL_ERRNO(err, STOKER_ERROR_SYSTEM, "cannot receive a message (recvmsg)");
    if (got == 0)
        return STOKER_END;
    if (!collect_fds(m, &packet))
        return FAIL(err, STOKER_ERROR_SYSTEM,
                    "a message's descriptors were truncated: too many files are open; "
                    "raise `ulimit -n`");
    if ((packet.msg_flags & MSG_TRUNC) || (size_t)got < sizeof *header)
        return FAIL(err, STOKER_ERROR_SYSTEM, "a message was truncated");
    m->body.size += (size_t)got - sizeof *header;
    if (m->body.size > header->total_bytes || message_fd_count(m) > header->total_fds)
        return FAIL(err, STOKER_ERROR_SYSTEM, "a message is longer than it says");
    return STOKER_OK;
}

stoker_status channel_receive(channel *c, stoker_error *err)
{
    if (!c->receiving)
        message_clear(&c->in);
    for (;;) {
        packet_header header;
        stoker_status status = receive_packet(c, &header, err);
        if (status == STOKER_AGAIN)
            return status;
        if (status != STOKER_OK) {
            c->receiving = false;
            message_clear(&c->in);
            return status;
        }
        c->in.type = header.type;
        c->receiving =
            c->in.body.size < header.total_bytes || message_fd_count(&c->in) < header.total_fds;
        if (!c->receiving)
            return STOKER_OK;
    }
}

static bool wait_for(const channel *c, short events, int stop_fd, int64_t timeout)
{
    struct pollfd fds[] = {{stop_fd, POLLIN, 0}, {c->fd, events, 0}};
    poll_for(fds, COUNT_OF(fds), timeout);
    return !fds[0].revents;
}

stoker_status channel_flush_waiting(channel *c, int stop_fd, stoker_error *err)
{
    stoker_status status;
    while ((status = channel_flush(c, err)) == STOKER_AGAIN)
        if (!wait_for(c, c->congested ? 0 : POLLOUT, stop_fd, c->congested ? MILLISECOND : SECOND))
            return STOKER_INTERRUPTED;
    return status;
}

stoker_status channel_receive_waiting(channel *c, int stop_fd, stoker_error *err)
{
    stoker_status status;
    while ((status = channel_receive(c, err)) == STOKER_AGAIN)
        if (!wait_for(c, POLLIN, stop_fd, 10 * SECOND))
            return STOKER_INTERRUPTED;
    return status;
}
