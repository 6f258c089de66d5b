/* The step that joins a sample's image with those of three others. */
#include "base/sizes.h"
#include "transforms/image/steps/common.h"
#include "transforms/sample_context.h"

static const option mosaic_options[] = {
    SIZE_OPTION,
    {"center", OPTION_VALUE, UNREAD(scale), "[0.25, 0.75]",
     "the least and the most of each side that lies before the point where the images meet"},
    FILL_OPTION("114"),
    RESIZE_FILTER_OPTION("bilinear"),
    P_OPTION("1"),
    {"until_epoch", OPTION_INT, IN_STEP(until_epoch), .min = 1, .max = INT32_MAX,
     .help = "the first epoch that has no mosaics, counted from 0"},
    {0},
};

static stoker_status configure_mosaic(image_step *step, const step_options *options,
                                      stoker_error *err)
{
    step->scale = (interval){0.25, 0.75};
    step->leaves_size_random = step->probability < 1 || step->until_epoch > 0;
    TRY(read_interval(options->scale, 0, 1, &step->scale, err));
    TRY(configure_canvas(step, options, err));
    if (step->size.width == 1 || step->size.height == 1)
        return FAIL_AT(options->size, err, "a mosaic needs at least 2 pixels on a side");
    return STOKER_OK;
}

static stoker_status predict_mosaic(const image_step *step, extent *size, stoker_error *err)
{
    (void)err;
    *size = step->leaves_size_random ? (extent){STOKER_VARIABLE, STOKER_VARIABLE} : step->size;
    return STOKER_OK;
}

static int64_t draw_meeting(const image_step *step, int64_t side, rng *random)
{
    return clamp_i64((int64_t)(random_in(random, step->scale) * (double)side), 1, side - 1);
}

/* Along one axis: an image ends at the meeting point, or starts there. */
static void lay(int64_t length, int64_t meeting, int64_t side, bool is_after, int64_t *start,
                int64_t *kept, int64_t *place)
{
    *kept = min_i64(length, is_after ? side - meeting : meeting);
    *start = is_after ? 0 : length - *kept;
    *place = is_after ? meeting : meeting - *kept;
}

static tile lay_tile(extent size, extent canvas, extent meeting, int64_t quarter)
{
    extent half = {max_i64(canvas.width / 2, 1), max_i64(canvas.height / 2, 1)};
    tile t = {.from = size, .scaled = fitted_within(size, half)};
    lay(t.scaled.width, meeting.width, canvas.width, quarter & 1, &t.part.left, &t.part.width,
        &t.left);
    lay(t.scaled.height, meeting.height, canvas.height, quarter & 2, &t.part.top, &t.part.height,
        &t.top);
    return t;
}

static stoker_status draw_tiles(const image_step *step, workpiece *work, picture canvas,
                                geometry *g, rng *random, stoker_error *err)
{
    extent meeting;
    meeting.width = draw_meeting(step, canvas.width, random);
    meeting.height = draw_meeting(step, canvas.height, random);
    int64_t own_quarter = random_up_to(random, SOURCES - 1);
    interpolation filter = choose_filter(step, random);
    for (int source = 0, orientation = g->orientation; source < SOURCES; source++) {
        if (source > 0)
            TRY(work->begin_partner(work, source, &orientation, err));
        tile *t = &g->tiles[source];
        *t =
            lay_tile(view_size(&work->view), step->size, meeting, (own_quarter + source) % SOURCES);
        t->orientation = orientation;
        TRY(tile_draw(t, &work->view, filter, canvas, err));
    }
    work->context->in_hand = 0;
    return STOKER_OK;
}

static stoker_status apply_mosaic(const image_step *step, workpiece *work, rng *random,
                                  stoker_error *err)
{
    geometry unused = {0}, *g = work->geometry ? work->geometry : &unused;
    picture canvas;
    if (!work->context || !work->context->read_partners || !work->begin_partner)
        return FAIL(err, STOKER_ERROR_CONFIG, "there are no other images here to make a mosaic of");
    if (step->until_epoch > 0 && work->context->sources[0]->epoch >= step->until_epoch)
        return STOKER_OK;
    TRY(picture_in(&work->view.collage, step->size, work->view.input.channels, &canvas, err));
    picture_fill(canvas, step->fill);
    TRY(draw_tiles(step, work, canvas, g, random, err));
    view_go_on_from(&work->view, canvas);
    g->is_mosaic = true;
    g->from = step->size;
    return STOKER_OK;
}

const image_step_type mosaic_steps[] = {
    {{"mosaic",
      "Joins an image and those of three other samples around a random point, each resized to fit "
      "within half of `size`. It must be the first step.",
      mosaic_options, .is_random = true},
     apply_mosaic,
     configure_mosaic,
     predict_mosaic},
    {{0}},
};
