/* The pipeline for video files, and for frames that are given as uint8. It chooses a clip, and runs
 * an image pipeline on each frame with the same seed, so that all get the same random choices. */
#include "transforms/video/video_pipeline.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system/clock.h"
#include "transforms/ending.h"
#include "transforms/image/codecs/orientation.h"
#include "transforms/pipeline_type.h"
#include "transforms/video/clip.h"
#include "transforms/video/clip_writer.h"
#include "transforms/video/ffmpeg.h"

enum { CLIP_SEED, STEPS_SEED };

typedef struct video_pipeline {
    pipeline base;
    clip clip;
    clip_writer writer;
    const ffmpeg_module *module; /* these two only for files */
    video_reader *reader;
    buffer numbers;
} video_pipeline;

/* ---- Opening ---- */

static bool holds_files(const stoker_field *field)
{
    return field->kind == STOKER_KIND_ENCODED_VIDEO || field->kind == STOKER_KIND_BYTES;
}

static bool holds_frames(const stoker_field *field)
{
    return field->dtype == STOKER_UINT8 && field->ndim == 4 &&
           (field->shape[3] == 1 || field->shape[3] == RGB);
}

static bool takes_video(const stoker_field *input)
{
    return input->kind == STOKER_KIND_ENCODED_VIDEO ||
           (input->kind == STOKER_KIND_VIDEO && holds_frames(input));
}

bool video_is_meant(const stoker_field *input, const value *first_step)
{
    return step_find(clip_steps, first_step) ||
           (holds_frames(input) && step_find(image_pipeline_type.steps, first_step) &&
            !is_ending_step(first_step));
}

/* Leaves the steps for images in `steps`. */
static stoker_status read_clip(video_pipeline *video, step_list *steps, stoker_error *err)
{
    const stoker_field *input = &video->base.input;
    for (size_t i = 1; i < steps->count; i++)
        if (step_find(clip_steps, steps->items[i]))
            return FAIL_AT(steps->items[i], err, "there is one `clip`, and it is the first step");
    if (steps->count == 0 || !step_find(clip_steps, steps->items[0]))
        return STOKER_OK;
    const value *item = steps->items[0];
    *steps = (step_list){steps->written, steps->items + 1, steps->count - 1};
    TRY(clip_read(item, &video->clip, err));
    if (!holds_files(input) && !holds_frames(input))
        return FAIL_AT(item, err,
                       "`clip` needs video files or uint8 [frames, height, width, 3], and field "
                       "'%s' holds %s; in a table, read the files `as: video`",
                       input->name, kind_of(input)->name);
    if (!holds_files(input) && video->clip.fps > 0)
        return FAIL_AT(item, err, "decoded frames have no times, so `fps` cannot go by them");
    return STOKER_OK;
}

static stoker_field frame_field(const stoker_field *input)
{
    stoker_field frame = {.name = input->name, .kind = STOKER_KIND_ENCODED_IMAGE};
    if (holds_files(input))
        return frame;
    frame.kind = STOKER_KIND_IMAGE;
    frame.dtype = STOKER_UINT8;
    frame.ndim = 3;
    memcpy(frame.shape, input->shape + 1, 3 * sizeof *frame.shape);
    return frame;
}

static int64_t frames_out(const video_pipeline *video, const int64_t *input_shape)
{
    return video->clip.frames                ? video->clip.frames
           : holds_files(&video->base.input) ? STOKER_VARIABLE
                                             : input_shape[0];
}

static stoker_status open_video(pipeline *p, step_list steps, stoker_error *err)
{
    video_pipeline *video = (video_pipeline *)p;
    TRY(read_clip(video, &steps, err));
    stoker_field frame = frame_field(&p->input);
    TRY(clip_writer_open(&video->writer, &frame, steps, err));
    frame = *pipeline_output(video->writer.steps);
    p->sized_by = pipeline_sized_by(video->writer.steps);
    p->cannot_measure = !holds_files(&p->input) || !video->clip.frames ||
                        !pipeline_can_measure(video->writer.steps);
    p->output.kind = STOKER_KIND_VIDEO;
    p->output.flags = 0;
    p->output.dtype = frame.dtype;
    p->output.ndim = 4;
    p->output.shape[0] = frames_out(video, p->input.shape);
    memcpy(p->output.shape + 1, frame.shape, 3 * sizeof *frame.shape);
    if (!holds_files(&p->input))
        return STOKER_OK;
    TRY(ffmpeg_load("decoding video", &video->module, err));
    video->reader = video->module->reader_new(p->input.flags & STOKER_FIELD_ALLOW_TRUNCATED);
    return video->reader ? STOKER_OK : FAIL_MEMORY(err);
}

static void close_video(pipeline *p)
{
    video_pipeline *video = (video_pipeline *)p;
    if (video->reader)
        video->module->reader_free(video->reader);
    clip_writer_free(&video->writer);
    buffer_free(&video->numbers);
}

static stoker_status settle_video(pipeline *p, size_terms terms, const int64_t *input,
                                  int64_t *output, stoker_error *err)
{
    video_pipeline *video = (video_pipeline *)p;
    output[0] = frames_out(video, input);
    return pipeline_settle(video->writer.steps, terms, input + 1, output + 1, err);
}

static int64_t next_change(const pipeline *p, int64_t epoch)
{
    return pipeline_next_change(((const video_pipeline *)p)->writer.steps, epoch);
}

static ending_use find_ending(const pipeline *p, pixel_ending *found)
{
    ending_use use = pipeline_ending(((const video_pipeline *)p)->writer.steps, found);
    found->images_per_row = (int)p->output.shape[0];
    return use;
}

static void leave_ending(pipeline *p, bool leaves)
{
    pipeline *steps = ((video_pipeline *)p)->writer.steps;
    pipeline_leave_ending(steps, leaves);
    p->output.dtype = pipeline_output(steps)->dtype;
}

/* ---- Running ---- */

/* Numbers the frames from `first`. */
static stoker_status begin_clip(video_pipeline *video, timeline frames, int64_t first,
                                uint64_t seed, frame_choice *choice, stoker_error *err)
{
    int64_t count = clip_length(&video->clip, frames);
    video->numbers.size = 0;
    int64_t *numbers = buffer_extend(&video->numbers, (size_t)count * sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY(err);
    TRY(clip_choose(&video->clip, frames, &(rng){derive_seed(seed, CLIP_SEED)}, numbers, err));
    for (int64_t i = 0; i < count; i++)
        numbers[i] += first;
    video->writer.seed = derive_seed(seed, STEPS_SEED);
    return clip_writer_begin(&video->writer, numbers, count, choice, err);
}

typedef struct file_run {
    frame_taker taker;
    video_pipeline *video;
    const file_source *file;
    uint64_t seed;
    int64_t steps_time;
} file_run;

static stoker_status choose_frames(frame_taker *self, timeline frames, frame_choice *choice,
                                   stoker_error *err)
{
    file_run *run = (file_run *)self;
    int64_t first;
    TRY(timeline_narrow(&frames, run->file->offset, run->file->duration, &first, err));
    return begin_clip(run->video, frames, first, run->seed, choice, err);
}

/* The steps ask only for the part that they keep, so no more is converted to RGB. */
static stoker_status send_frame(const image_file *file, region part, buffer *scratch,
                                row_sink *sink, stoker_error *err)
{
    (void)scratch;
    const video_frame *frame = (const video_frame *)(const void *)file->bytes.data;
    return frame->send(frame, part, sink, err);
}

static image_input input_of(const video_frame *frame)
{
    static const image_decoder converter = {.decode = send_frame};
    return (image_input){.size = upright_size(frame->orientation, frame->size),
                         .channels = RGB,
                         .decoder = &converter,
                         .file = {.bytes.data = (const uint8_t *)frame,
                                  .size = frame->size,
                                  .orientation = frame->orientation}};
}

static stoker_status take_frame(frame_taker *self, const video_frame *frame, stoker_error *err)
{
    file_run *run = (file_run *)self;
    image_input input = input_of(frame);
    int64_t start = clock_now();
    stoker_status status = clip_writer_put(&run->video->writer, &input, err);
    run->steps_time += clock_now() - start;
    return status;
}

static stoker_status run_on_file(video_pipeline *video, const cell *input, uint64_t seed,
                                 stoker_error *err)
{
    file_source in_memory = source_of_bytes((span){input->data, input->bytes});
    file_source *file = input->source ? input->source : &in_memory;
    file_run run = {{choose_frames, take_frame}, video, file, seed};
    int64_t start = clock_now();
    stoker_status status = video->module->read_video(video->reader, file, &run.taker, err);
    tally_add(video->base.options.tally, TALLY_DECODE_TIME, clock_now() - start - run.steps_time);
    return status;
}

static stoker_status measure_video(pipeline *p, const cell *input, int64_t *shape,
                                   stoker_error *err)
{
    video_pipeline *video = (video_pipeline *)p;
    file_source in_memory = source_of_bytes((span){input->data, input->bytes});
    video_frame frame = {0};
    TRY(video->module->read_header(input->source ? input->source : &in_memory, &frame, err));
    TRY(extent_check(frame.size, err));
    video->writer.in_hand = input_of(&frame);
    shape[0] = video->clip.frames;
    return pipeline_measure(video->writer.steps, input, shape + 1, err);
}

static stoker_status run_on_frames(video_pipeline *video, const cell *input, uint64_t seed,
                                   stoker_error *err)
{
    int64_t height = input->shape[1], width = input->shape[2], channels = input->shape[3];
    if (input->shape[0] == 0)
        return FAIL(err, STOKER_ERROR_DATA, "the video has no frames");
    TRY(extent_check((extent){width, height}, err));
    frame_choice choice;
    TRY(begin_clip(video, (timeline){input->shape[0]}, 0, seed, &choice, err));
    for (int64_t i = 0; i < choice.count; i++) {
        uint8_t *pixels = (uint8_t *)input->data + choice.numbers[i] * height * width * channels;
        image_input frame = image_input_from_picture(
            (picture){pixels, width, height, width * channels, (int)channels});
        frame.lacks_slack = true;
        TRY(clip_writer_put(&video->writer, &frame, err));
    }
    return STOKER_OK;
}

static stoker_status run_video(pipeline *p, const cell *input, uint64_t seed, cell *output,
                               stoker_error *err)
{
    video_pipeline *video = (video_pipeline *)p;
    video->writer.output = output;
    return holds_files(&p->input) ? run_on_file(video, input, seed, err)
                                  : run_on_frames(video, input, seed, err);
}

stoker_status video_read_whole(cell *c, stoker_error *err)
{
    file_source *file = c->source;
    c->source = NULL;
    if (file->offset > 0 || isfinite(file->duration))
        return FAIL(err, STOKER_ERROR_DATA,
                    "a segment of a video has no file of its own to give to a function; put the "
                    "function after `clip`");
    if (file->bytes)
        return STOKER_OK;
    if (file->size > GIB)
        return FAIL(err, STOKER_ERROR_DATA,
                    "the video is larger than the limit of %s for a file that a function takes",
                    format_bytes(GIB).text);
    TRY(cell_reserve(c, &file->size, err));
    return file->read(file, 0, c->data, c->bytes, err);
}

const pipeline_type video_pipeline_type = {
    .size = sizeof(video_pipeline),
    .takes = takes_video,
    .open = open_video,
    .close = close_video,
    .run = run_video,
    .measure = measure_video,
    .settle = settle_video,
    .next_change = next_change,
    .ending = find_ending,
    .leave_ending = leave_ending,
    .steps = clip_steps,
    .describe_build = ffmpeg_describe,
};
