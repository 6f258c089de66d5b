#include "loader/order/lanes/dealing.h"

#include <string.h>

#include "base/sizes.h"

/* Of one lane's items, counted down as they come. */
typedef struct lane_share {
    int64_t count;
    int64_t kept;       /* the first ones, which its home takes */
    int64_t first_left; /* where the others begin among all that are left over */
} lane_share;

/* This rank's part of what is left over. */
typedef struct leftovers {
    int64_t first, end;
} leftovers;

static leftovers share_out(lane_share *shares, int lanes, int64_t count, ranks r)
{
    leftovers mine = {0};
    int64_t left = 0, rooms = 0;
    for (int rank = 0, lane = 0; rank < r.world_size; rank++) {
        int64_t room = count / r.world_size + (rank < count % r.world_size);
        for (; lane < lanes && lane_home(lane, lanes, r.world_size) == rank; lane++) {
            lane_share *s = &shares[lane];
            room -= s->kept = min_i64(s->count, room);
            s->first_left = left;
            left += s->count - s->kept;
        }
        if (rank == r.rank)
            mine = (leftovers){rooms, rooms + room};
        rooms += room;
    }
    return mine;
}

bool dealer_deal(dealer *d, const int *lane_of, int64_t count, int lanes, ranks r)
{
    if (!buffer_reserve(&d->counts, lanes * sizeof(lane_share)) ||
        !buffer_reserve(&d->chosen, divide_up(count, r.world_size) * sizeof(int64_t)))
        return false;
    lane_share *shares = memset(d->counts.data, 0, lanes * sizeof *shares);
    int64_t *chosen = (int64_t *)d->chosen.data, taken = 0;
    for (int64_t i = 0; i < count; i++)
        shares[lane_of[i]].count++;
    leftovers mine = share_out(shares, lanes, count, r);
    for (int64_t i = 0; i < count; i++) {
        lane_share *s = &shares[lane_of[i]];
        bool stays = s->kept-- > 0;
        if (stays ? lane_home(lane_of[i], lanes, r.world_size) == r.rank
                  : s->first_left >= mine.first && s->first_left < mine.end)
            chosen[taken++] = i;
        s->first_left += !stays;
    }
    d->chosen.size = taken * sizeof *chosen;
    return true;
}

void dealer_free(dealer *d)
{
    buffer_free(&d->counts);
    buffer_free(&d->chosen);
}
