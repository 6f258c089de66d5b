#include "transforms/video/clip_writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/sizes.h"
#include "transforms/pipeline_type.h"

typedef struct clip_place {
    int64_t number, place;
} clip_place;

static int compare_numbers(const void *a, const void *b)
{
    int64_t x = ((const clip_place *)a)->number, y = ((const clip_place *)b)->number;
    return (x > y) - (x < y);
}

static size_t place_count(const clip_writer *w)
{
    return w->places.size / sizeof(clip_place);
}

stoker_status clip_writer_open(clip_writer *w, const stoker_field *frame, step_list steps,
                               stoker_error *err)
{
    return pipeline_new_of_type(&w->steps, &image_pipeline_type, frame, steps,
                                (pipeline_options){.frame = &w->in_hand}, err);
}

stoker_status clip_writer_begin(clip_writer *w, const int64_t *numbers, int64_t count,
                                frame_choice *choice, stoker_error *err)
{
    w->places.size = w->distinct.size = w->written = 0;
    clip_place *places = buffer_extend(&w->places, (size_t)count * sizeof *places);
    int64_t *distinct = buffer_extend(&w->distinct, (size_t)count * sizeof *distinct);
    if (!places || !distinct)
        return FAIL_MEMORY(err);
    for (int64_t i = 0; i < count; i++)
        places[i] = (clip_place){numbers[i], i};
    qsort(places, (size_t)count, sizeof *places, compare_numbers);
    *choice = (frame_choice){distinct};
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || places[i].number != places[i - 1].number)
            distinct[choice->count++] = places[i].number;
    return STOKER_OK;
}

/* `frame_shape` becomes the shape of all frames. */
static stoker_status reserve_clip(clip_writer *w, const int64_t *frame_shape, stoker_error *err)
{
    int64_t shape[STOKER_MAX_DIMS] = {(int64_t)place_count(w)};
    memcpy(shape + 1, frame_shape, (size_t)w->frame.ndim * sizeof *shape);
    memcpy(w->frame.shape, shape + 1, (size_t)w->frame.ndim * sizeof *shape);
    shape_bytes(w->frame.dtype, w->frame.shape, w->frame.ndim, &w->frame_bytes);
    if (w->frame_bytes > MAX_CLIP_BYTES / place_count(w))
        return FAIL(
            err, STOKER_ERROR_DATA,
            "frames of the shape %s take more than the limit of %s; take fewer with `clip`, "
            "or resize them",
            format_shape(shape, w->frame.ndim + 1).text, format_bytes(MAX_CLIP_BYTES).text);
    return cell_reserve(w->output, shape, err);
}

static uint8_t *next_room(const clip_writer *w)
{
    const clip_place *next = (const clip_place *)w->places.data + w->written;
    return (uint8_t *)w->output->data + (size_t)next->place * w->frame_bytes;
}

/* The steps tell a frame's shape only by making it. */
static stoker_status put_first(clip_writer *w, stoker_error *err)
{
    cell made;
    w->first.size = 0;
    cell_init(&made, pipeline_output(w->steps), &w->first);
    TRY(pipeline_run(w->steps, &(cell){0}, w->seed, &made, err));
    TRY(reserve_clip(w, made.shape, err));
    memcpy(next_room(w), made.data, made.bytes);
    return STOKER_OK;
}

static stoker_status put_in_place(clip_writer *w, const image_input *frame, stoker_error *err)
{
    cell room;
    cell_init(&room, &w->frame, NULL);
    room.data = next_room(w);
    stoker_status status = pipeline_run(w->steps, &(cell){0}, w->seed, &room, err);
    if (status != STOKER_OK &&
        (frame->size.width != w->source.width || frame->size.height != w->source.height))
        return FAIL(err, STOKER_ERROR_DATA,
                    "the frames change from %" PRId64 "x%" PRId64 " to %" PRId64 "x%" PRId64
                    " within the clip; resize them to one [height, width]",
                    w->source.width, w->source.height, frame->size.width, frame->size.height);
    return status;
}

stoker_status clip_writer_put(clip_writer *w, const image_input *frame, stoker_error *err)
{
    w->in_hand = *frame;
    if (w->written == 0) {
        w->frame = *pipeline_output(w->steps);
        w->source = frame->size;
    }
    bool has_shape = shape_variable_axes(w->frame.shape, w->frame.ndim) == 0;
    if (w->written == 0 && has_shape)
        TRY(reserve_clip(w, w->frame.shape, err));
    TRY(has_shape ? put_in_place(w, frame, err) : put_first(w, err));

    const clip_place *places = (const clip_place *)w->places.data;
    const uint8_t *made = next_room(w);
    while (++w->written < place_count(w) &&
           places[w->written].number == places[w->written - 1].number)
        memcpy(next_room(w), made, w->frame_bytes);
    return STOKER_OK;
}

void clip_writer_free(clip_writer *w)
{
    pipeline_free(w->steps);
    buffer_free(&w->places);
    buffer_free(&w->distinct);
    buffer_free(&w->first);
}
