/* Finding the way that objects go, from the picture that they were drawn on to the batch. */
#include <inttypes.h>

#include "base/error.h"
#include "transforms/objects/object_pipeline.h"

static size_t lineage_length(const object_pipeline *p)
{
    return p->lineage.size / sizeof(const geometry *);
}

static const geometry *lineage_at(const object_pipeline *p, size_t i)
{
    return ((const geometry *const *)p->lineage.data)[i];
}

const geometry *objects_last_geometry(const object_pipeline *p)
{
    return lineage_length(p) > 0 && !p->terms.stays ? lineage_at(p, lineage_length(p) - 1) : NULL;
}

bool objects_pass_through(const object_pipeline *p, const geometry *g)
{
    for (size_t i = 0; !p->terms.stays && i < lineage_length(p); i++)
        if (lineage_at(p, i) == g)
            return true;
    return false;
}

bool objects_may_join(const object_pipeline *p)
{
    return objects_last_geometry(p) && lineage_at(p, 0)->may_be_mosaic;
}

int objects_source_count(const object_pipeline *p)
{
    return objects_last_geometry(p) && lineage_at(p, 0)->is_mosaic ? SOURCES : 1;
}

static bool is_same(extent a, extent b)
{
    return a.width == b.width && a.height == b.height;
}

/* `shown` is the size of the image as it was decoded, and so turned if `is_applied`. */
static stoker_status find_frame(annotated_frame frame, extent shown, int orientation,
                                bool is_applied, journey *j, stoker_error *err)
{
    extent other = upright_size(orientation, shown), stated = {frame.width, frame.height};
    bool is_stated = frame.width > 0;
    if (is_stated && !is_same(stated, shown) && !is_same(stated, other))
        return FAIL(err, STOKER_ERROR_DATA,
                    "it was drawn on a picture of %" PRId64 "x%" PRId64
                    ", and the image is %" PRId64 "x%" PRId64,
                    stated.width, stated.height, shown.width, shown.height);
    bool as_shown = is_stated && !is_same(shown, other) ? is_same(stated, shown)
                                                        : frame.is_upright == is_applied;
    j->drawn_on = as_shown ? shown : other;
    if (!as_shown)
        j->turn = is_applied ? turn_for(orientation) : turn_undone(turn_for(orientation));
    return STOKER_OK;
}

static stoker_status list_moves(object_pipeline *p, int source, const geometry *until,
                                stoker_error *err)
{
    const geometry *first = lineage_at(p, 0);
    extent size = first->from;
    if (first->is_mosaic && !tile_list_moves(&first->tiles[source], size, &p->moved.moves))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < lineage_length(p); i++) {
        const geometry *g = lineage_at(p, i);
        if (!is_same(g->from, size))
            return FAIL(err, STOKER_ERROR_DATA,
                        "a step of your own changed the image's size, so nothing can follow it");
        if (!buffer_append(&p->moved.moves, g->moves.data, g->moves.size))
            return FAIL_MEMORY(err);
        if (g == until)
            break;
        size = g->to;
    }
    return STOKER_OK;
}

stoker_status journey_find(object_pipeline *p, int source, annotated_frame frame,
                           const geometry *until, journey *j, stoker_error *err)
{
    *j = (journey){0};
    p->moved.moves.size = 0;
    if (lineage_length(p) == 0)
        return frame.in_fractions ? FAIL(err, STOKER_ERROR_DATA,
                                         "it is in fractions of an image, and the batch has none")
                                  : STOKER_OK;
    const geometry *first = lineage_at(p, 0);
    frame.is_upright |= p->terms.rules.is_upright;
    const tile *t = first->is_mosaic ? &first->tiles[source] : NULL;
    TRY(find_frame(frame, t ? t->from : first->from, t ? t->orientation : first->orientation,
                   first->applies_exif, j, err));
    if (p->terms.stays) {
        j->turn = turn_for(0);
        return STOKER_OK;
    }
    TRY(list_moves(p, source, until, err));
    j->moves = j->end = (const pixel_move *)p->moved.moves.data;
    if (j->moves)
        j->end += p->moved.moves.size / sizeof(pixel_move);
    return STOKER_OK;
}
