#include "transforms/image/framing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "transforms/pipeline_type.h"

enum { FRAMING_NUMBERS = 6 };

typedef struct framing_pipeline {
    pipeline base;
    size_t count;
    const geometry *geometries[];
} framing_pipeline;

/* Along one axis, in the pixels so far: how much of the whole image lies beyond each edge. */
typedef struct margins {
    double before, after;
    int64_t length;
} margins;

static margins cropped(margins m, int64_t start, int64_t length)
{
    return (margins){m.before + (double)start, m.after + (double)(m.length - start - length),
                     length};
}

static margins resized(margins m, int64_t length)
{
    double scale = (double)length / (double)m.length;
    return (margins){m.before * scale, m.after * scale, length};
}

static void follow_move(const pixel_move *move, margins *x, margins *y)
{
    if (move->type == MOVE_CROP) {
        *x = cropped(*x, move->crop.part.left, move->crop.part.width);
        *y = cropped(*y, move->crop.part.top, move->crop.part.height);
    } else if (move->type == MOVE_RESIZE) {
        *x = resized(*x, move->size.width);
        *y = resized(*y, move->size.height);
    } else if (move->type == MOVE_FLIP) {
        margins *m = move->vertical ? y : x;
        *m = (margins){m->after, m->before, m->length};
    }
}

static stoker_status run_framing(pipeline *p, const cell *input, uint64_t seed, cell *output,
                                 stoker_error *err)
{
    (void)input, (void)seed;
    const framing_pipeline *f = (framing_pipeline *)p;
    extent from = f->geometries[0]->from;
    margins x = {.length = from.width}, y = {.length = from.height};
    for (size_t i = 0; i < f->count; i++) {
        const buffer *moves = &f->geometries[i]->moves;
        for (size_t k = 0; k < moves->size / sizeof(pixel_move); k++)
            follow_move((const pixel_move *)moves->data + k, &x, &y);
    }
    int64_t numbers[FRAMING_NUMBERS] = {from.height,       from.width, llround(y.before),
                                        llround(x.before), y.length,   x.length};
    TRY(cell_reserve(output, p->output.shape, err));
    memcpy(output->data, numbers, sizeof numbers);
    return STOKER_OK;
}

pipeline *framing_pipeline_new(const char *name, const geometry *const *geometries, size_t count)
{
    static const pipeline_type type = {.run = run_framing};
    framing_pipeline *f = calloc(1, sizeof *f + count * sizeof(geometry *));
    if (!f)
        return NULL;
    f->base.type = &type;
    f->base.output = (stoker_field){sizeof(stoker_field), name, STOKER_INT64, 1, {FRAMING_NUMBERS}};
    f->count = count;
    memcpy((void *)f->geometries, (const void *)geometries, count * sizeof(geometry *));
    return &f->base;
}
