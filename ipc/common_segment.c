/* Each user holds a read lock on the memory itself, and whoever can get a write lock is the last.
 */
#include "ipc/common_segment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/system/io.h"
#include "ipc/notices.h"

/* A pid has at most 22 bits. */
enum { FD_BITS = NOTICE_BITS - 22, MOST_TRIES = 256 };

static uint64_t topic_of(const char *label)
{
    return XXH3_64bits(label, strlen(label));
}

static bool set_lock(int fd, short type)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0;
}

static bool is_our_memory(const char *link, const char *label)
{
    char wanted[128], found[sizeof wanted] = "";
    snprintf(wanted, sizeof wanted, "/memfd:stoker-%s (deleted)", label);
    struct stat s;
    return readlink(link, found, sizeof found - 1) > 0 && strcmp(found, wanted) == 0 &&
           stat(link, &s) == 0 && s.st_uid == geteuid();
}

/* The descriptor may be anything by now, so it is examined through O_PATH, which opens nothing. */
static int open_offered(int64_t notice, const char *label)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)(notice >> FD_BITS),
             (int)(notice % (1 << FD_BITS)));
    int handle = open(link, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return -1;
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    int fd = is_our_memory(link, label) ? fd_above_stdio(open(link, O_RDWR | O_CLOEXEC)) : -1;
    close(handle);
    return fd;
}

segment *common_segment_find(int board, const char *label, bool *was_barred)
{
    uint64_t topic = topic_of(label);
    int64_t notice = -1;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if ((notice = notice_next(board, topic, notice + 1)) < 0)
            break;
        int fd = open_offered(notice, label);
        bool is_held = fd >= 0 && set_lock(fd, F_RDLCK);
        /* The last user takes its notice down before it drops the pages. */
        bool is_offered = notice_next(board, topic, notice) == notice;
        segment *found;
        if (!is_held || !is_offered)
            fd_close(&fd);
        else if (segment_adopt(&found, fd, NULL) == STOKER_OK)
            return found;
        *was_barred = *was_barred || is_offered;
    }
    return NULL;
}

bool common_segment_offer(const segment *s, int board, const char *label)
{
    errno = EMFILE;
    return s->fd < 1 << FD_BITS && fchmod(s->fd, 0600) == 0 && set_lock(s->fd, F_RDLCK) &&
           notice_post(board, topic_of(label), (int64_t)getpid() << FD_BITS | s->fd);
}

/* Each lets go before it tries, so of two that leave at once, one is the last. */
bool common_segment_leave(const segment *s)
{
    return set_lock(s->fd, F_UNLCK) && set_lock(s->fd, F_WRLCK);
}
