#include "ipc/notices.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/random.h"
#include "base/system/clock.h"

#define NUMBERS ((int64_t)1 << NOTICE_BITS)
#define TURN_PATIENCE SECOND

static struct flock range_of(short type, uint64_t topic, int64_t first, int64_t count)
{
    int64_t start = (int64_t)(topic >> (NOTICE_BITS + 2)) << NOTICE_BITS;
    return (struct flock){.l_type = type, .l_start = start + first, .l_len = count};
}

bool notice_post(int board, uint64_t topic, int64_t number)
{
    struct flock lock = range_of(F_RDLCK, topic, number, 1);
    return fcntl(board, F_OFD_SETLK, &lock) == 0;
}

/* The kernel names any one lock in a range, so the range narrows until there is none below. */
int64_t notice_next(int board, uint64_t topic, int64_t least)
{
    int64_t end = NUMBERS;
    while (least < end) {
        struct flock asked = range_of(F_WRLCK, topic, least, end - least), found = asked;
        if (fcntl(board, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK)
            break;
        end = least + (found.l_start > asked.l_start ? found.l_start - asked.l_start : 0);
    }
    return end < NUMBERS ? end : -1;
}

/* Each posts before it looks, so of two that come at once, at least one sees the other. */
bool notice_take_turn(int board, uint64_t topic)
{
    int64_t deadline = clock_now() + TURN_PATIENCE;
    rng random = {derive_seed((uint64_t)deadline, (uint64_t)getpid())};
    while (notice_post(board, topic, 0)) {
        if (notice_next(board, topic, 0) < 0 || clock_now() > deadline)
            return true;
        notice_end_turn(board, topic);
        poll_for(NULL, 0, (int64_t)rng_below(&random, 2 * MILLISECOND));
    }
    return false;
}

void notice_end_turn(int board, uint64_t topic)
{
    struct flock lock = range_of(F_UNLCK, topic, 0, 1);
    fcntl(board, F_OFD_SETLK, &lock);
}

void notices_withdraw(int board)
{
    fcntl(board, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}
