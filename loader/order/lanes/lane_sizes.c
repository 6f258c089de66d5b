#include "loader/order/lanes/lane_sizes.h"

#include "base/sizes.h"

enum { USUAL_LANES = 64, FEW_LANES = 16, LANES_PER_RANK = 8, MOST_LANES = 1 << 16 };

/* For the windows of the usual lanes together. */
#define WINDOW_BYTES (128 * MIB)
#define LEAST_WINDOW_BYTES (256 * KIB)

/* A lane holds a window of at least two grains, and one more at each end. Mixing suffers with fewer
 * than FEW_LANES, so more memory is spent to keep those. */
enum { GRAINS_PER_WINDOW = 2, GRAINS_PER_LANE = GRAINS_PER_WINDOW + 2 };
#define GRAIN_BYTES (512 * MIB)
#define MOST_GRAIN_BYTES (2 * GIB)

static bool are_too_many(lane_load all, int lanes, int sharers)
{
    int64_t per_rank = divide_up(lanes, sharers);
    if (all.grain_bytes > MOST_GRAIN_BYTES / GRAINS_PER_LANE / per_rank)
        return true;
    /* The grain in which a lane ends is unpacked again for the next, unless all is held. */
    bool wastes = all.bytes > WINDOW_BYTES && all.grain_bytes > all.bytes / 8 / lanes;
    return lanes > FEW_LANES &&
           (wastes || all.grain_bytes > GRAIN_BYTES / GRAINS_PER_LANE / per_rank);
}

int lanes_auto_count(lane_load all, int world_size, bool in_bands)
{
    bool is_usual = world_size <= LANES_PER_RANK || (!in_bands && USUAL_LANES % world_size == 0);
    int lanes =
        is_usual ? USUAL_LANES : (int)min_i64((int64_t)world_size * LANES_PER_RANK, MOST_LANES);
    while (lanes / 2 >= world_size && are_too_many(all, lanes, is_usual ? 1 : world_size))
        lanes /= 2;
    return lanes;
}

int64_t lanes_auto_window(lane_load source, int sources, int lanes)
{
    int64_t bytes = max_i64(WINDOW_BYTES / min_i64(lanes, USUAL_LANES) / sources,
                            max_i64(LEAST_WINDOW_BYTES, GRAINS_PER_WINDOW * source.grain_bytes));
    return bytes >= source.bytes ? source.members : mul_div_up(bytes, source.members, source.bytes);
}

int64_t lanes_working_set(lane_load source, int lanes, int64_t window)
{
    int64_t members = min_i64(window, divide_up(source.members, lanes));
    return mul_div_up(members, source.bytes, source.members) + 2 * source.grain_bytes;
}
