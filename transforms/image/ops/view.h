/* An image part of the way through its steps. Crops, resizes, flips and padding are only noted, so
 * that all of them cost one pass over the pixels that they keep. Where a step cannot be folded into
 * that pass, such as a second resize, the pixels so far are made first. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_VIEW_H
#define STOKER_TRANSFORMS_IMAGE_OPS_VIEW_H

#include "transforms/image/resize/resample.h"

/* What lies around the view's pixels, all in one colour. Zeroed, there is none. */
typedef struct border {
    int64_t left, top, right, bottom;
    uint8_t fill[RGB];
} border;

typedef struct image_view {
    image_input input;
    axis_map x, y;
    border border;
    bool on_canvas; /* the input is one of `canvases` */

    /* Kept from one image to the next. */
    resampler resampler;
    pixel_format canvas_format;
    buffer canvases[2]; /* one may hold the input while the other is drawn */
    int next_canvas;
    buffer collage; /* for a picture on which several views are drawn */
} image_view;

void view_init(image_view *view);
void view_free(image_view *view);

void view_begin(image_view *view, const image_input *input);
/* Gives back the memory of an unusually large image. */
void view_end(image_view *view);

static inline extent view_size(const image_view *view)
{
    border b = view->border;
    return (extent){b.left + view->x.size + b.right, b.top + view->y.size + b.bottom};
}

/* Whatever `part` covers outside the image gets the colour `fill`. */
stoker_status view_crop(image_view *view, region part, const uint8_t fill[RGB], stoker_error *err);
stoker_status view_resize(image_view *view, extent size, interpolation filter, stoker_error *err);
void view_flip(image_view *view, bool vertical);

/* The pixels that the steps so far give, with no gap between rows. They may be changed in place. */
stoker_status view_pixels(image_view *view, picture *pixels, stoker_error *err);

/* An uninitialised picture that does not overlap the input; once drawn, go on from it. */
stoker_status view_new_canvas(image_view *view, extent size, int channels, picture *canvas,
                              stoker_error *err);
void view_go_on_from(image_view *view, picture canvas);

/* Draws all of the view at the top left of a picture that does not overlap its input. */
stoker_status view_draw(image_view *view, picture to, stoker_error *err);

/* Writes all of the view, contiguously. Its size must have passed extent_check. */
stoker_status view_render(image_view *view, const pixel_format *format, void *out,
                          stoker_error *err);

#endif
