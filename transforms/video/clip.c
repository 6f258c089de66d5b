#include "transforms/video/clip.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/sizes.h"

enum { START_RANDOM = OPTION_FIRST_WORD, START_CENTER = OPTION_FIRST_WORD - 1 };
enum { STRIDE_SPREAD = OPTION_FIRST_WORD };
enum { PAD_OFF, PAD_LAST, PAD_LOOP };

static const option clip_options[] = {
    {"frames", OPTION_INT, offsetof(clip, frames), "16", "how many it takes", .min = 1,
     .max = 1 << 16},
    {"stride", OPTION_INT, offsetof(clip, stride), "1",
     "take every so-many-th frame; `spread` takes them evenly over the whole video",
     .words = "spread", .min = 1, .max = MAX_VIDEO_FRAMES},
    {"fps", OPTION_REAL, offsetof(clip, fps),
     .help = "in place of `stride`: take the frames that are showing so many times a second",
     .min = 1e-3, .max = 1e4},
    {"start", OPTION_INT, offsetof(clip, start), "random",
     "`random`, `center`, or the number of the first frame, from 0", .words = "random|center",
     .max = MAX_VIDEO_FRAMES},
    {"pad", OPTION_CHOICE, offsetof(clip, pad), "off",
     "where the video ends before the clip: `last` repeats its last frame, `loop` goes on from its "
     "first, and with `off` it is a bad sample",
     .words = "off|last|loop"},
    {0},
};

const step_syntax *clip_steps(size_t position)
{
    static const step_syntax syntax = {
        "clip",
        "Takes some frames of a video, as uint8 [frames, height, width, 3]. It comes first, and "
        "steps for images may follow, with one random choice for all frames.",
        clip_options};
    return position == 0 ? &syntax : NULL;
}

stoker_status clip_read(const value *item, clip *out, stoker_error *err)
{
    const step_syntax *syntax;
    TRY(step_read(item, "video step", clip_steps, &syntax, out, err));
    if (out->fps > 0 && out->stride != 1)
        return FAIL_AT(item, err, "`stride` and `fps` both set the pace; keep one of them");
    return STOKER_OK;
}

/* How many of the frames begin before this time. */
static int64_t frames_before(timeline video, double time)
{
    int64_t low = 0, high = video.count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (video.times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

stoker_status timeline_narrow(timeline *video, double offset, double duration, int64_t *first,
                              stoker_error *err)
{
    *first = frames_before(*video, offset - video->slack);
    int64_t end = frames_before(*video, offset + duration - video->slack);
    if (end <= *first)
        return FAIL(err, STOKER_ERROR_DATA,
                    "no frame begins in the segment at %.10g s; the video lasts %.6g s", offset,
                    video->times[video->count]);
    video->times += *first;
    video->count = end - *first;
    return STOKER_OK;
}

/* `fitting` is the number of starts from which the clip stays within the video. */
static int64_t choose_start(const clip *c, int64_t fitting, rng *random)
{
    if (c->start >= 0 || fitting < 1)
        return max_i64(c->start, 0);
    return c->start == START_CENTER ? (fitting - 1) / 2
                                    : (int64_t)rng_below(random, (uint64_t)fitting);
}

#define PAD_ADVICE "; set `pad: last` or `pad: loop` on `clip`"

static stoker_status choose_by_stride(const clip *c, timeline video, rng *random, int64_t *numbers,
                                      stoker_error *err)
{
    int64_t reach = (c->frames - 1) * c->stride;
    int64_t start = choose_start(c, video.count - reach, random);
    if (start + reach >= video.count && c->pad == PAD_OFF)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video has %" PRId64 " frames, and the clip needs %" PRId64 PAD_ADVICE,
                    video.count, start + reach + 1);
    for (int64_t i = 0; i < c->frames; i++) {
        int64_t number = start + i * c->stride;
        numbers[i] = c->pad == PAD_LOOP ? number % video.count : min_i64(number, video.count - 1);
    }
    return STOKER_OK;
}

static stoker_status choose_by_rate(const clip *c, timeline video, rng *random, int64_t *numbers,
                                    stoker_error *err)
{
    double begin = video.times[0], length = video.times[video.count] - begin;
    double reach = (double)(c->frames - 1) / c->fps + video.slack;
    int64_t fitting = frames_before(video, begin + length - reach);
    int64_t start = choose_start(c, fitting, random);
    double from = video.times[start] - begin;
    if (start >= fitting && c->pad == PAD_OFF)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video lasts %.6g s, and the clip needs a frame at %.6g s" PAD_ADVICE,
                    length, from + reach - video.slack);
    for (int64_t i = 0; i < c->frames; i++) {
        double time = from + (double)i / c->fps + video.slack;
        time = c->pad == PAD_LOOP ? fmod(time, length) : time;
        numbers[i] = max_i64(frames_before(video, begin + time) - 1, 0);
    }
    return STOKER_OK;
}

/* One from each of as many equal stretches; or, from a given start, in equal steps to the last. */
static void choose_spread(const clip *c, int64_t count, rng *random, int64_t *numbers)
{
    for (int64_t i = 0, steps = max_i64(c->frames - 1, 1); i < c->frames; i++) {
        if (c->start >= 0)
            numbers[i] = c->start + (count - 1 - c->start) * i / steps;
        else if (c->start == START_CENTER)
            numbers[i] = (2 * i + 1) * count / (2 * c->frames);
        else
            numbers[i] = (i * count + (int64_t)rng_below(random, (uint64_t)count)) / c->frames;
    }
}

stoker_status clip_choose(const clip *c, timeline video, rng *random, int64_t *numbers,
                          stoker_error *err)
{
    if (c->frames == 0)
        return choose_by_stride(&(clip){video.count, 1}, video, random, numbers, err);
    if (c->start >= video.count)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video has %" PRId64 " frames, and the clip starts at frame %" PRId64,
                    video.count, c->start);
    if (c->fps > 0)
        return choose_by_rate(c, video, random, numbers, err);
    if (c->stride != STRIDE_SPREAD)
        return choose_by_stride(c, video, random, numbers, err);
    choose_spread(c, video.count, random, numbers);
    return STOKER_OK;
}
