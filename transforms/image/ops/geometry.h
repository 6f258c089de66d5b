/* Where an image's steps took its pixels: the crops, resizes, flips and warps that were really
 * applied, with every random choice made. What follows the image applies the same moves. */
#ifndef STOKER_TRANSFORMS_IMAGE_OPS_GEOMETRY_H
#define STOKER_TRANSFORMS_IMAGE_OPS_GEOMETRY_H

#include "transforms/image/ops/padding.h"
#include "transforms/image/ops/tiles.h"
#include "transforms/image/ops/warp.h"

/* Its numbers are in pixels of the image that the moves before it left. */
typedef struct pixel_move {
    enum { MOVE_CROP, MOVE_RESIZE, MOVE_FLIP, MOVE_WARP } type;
    union {
        struct {
            region part; /* it pads where it reaches past an edge */
            padding_mode padding;
            bool drops_by_centre; /* a box whose centre lies outside it is gone */
        } crop;
        extent size;
        bool vertical;
        affine_map map;
    };
    interpolation filter; /* of a resize or a warp */
} pixel_move;

/* A zeroed one is empty. Free `moves`. */
typedef struct geometry {
    extent from, to; /* the upright image's size, and the result's */
    buffer moves;    /* of pixel_move, in order */
    int orientation; /* that the file's EXIF states */
    bool is_mosaic;  /* `from` is then a canvas, on which lie the images of four samples */
    tile tiles[4];

    /* These are known before the first run. */
    const char *lost_by; /* a step that moves pixels in a way that no moves describe; or NULL */
    bool applies_exif, may_be_mosaic;
    bool reflects; /* it may pad by PAD_REFLECT, which is another padding at another scale */
} geometry;

/* Each moves the pixels, and adds the move to `work->geometry` unless that is NULL. Steps move
 * pixels in no other way. */
stoker_status move_crop(workpiece *work, region part, padding_mode padding, const uint8_t fill[RGB],
                        stoker_error *err);
stoker_status move_crop_by_centres(workpiece *work, region inner_part, stoker_error *err);
stoker_status move_resize(workpiece *work, extent size, interpolation filter, stoker_error *err);
stoker_status move_flip(workpiece *work, bool vertical, stoker_error *err);
stoker_status move_warp(workpiece *work, affine_map map, interpolation filter,
                        const uint8_t fill[RGB], stoker_error *err);

/* Moves a picture of the size `g->from` as the image was moved. */
stoker_status geometry_apply(const geometry *g, workpiece *work, interpolation filter,
                             const uint8_t fill[RGB], stoker_error *err);

enum { SAME_FILTER = -1 };

/* The same for one that is `scale` times as wide and as high. `filter` may be SAME_FILTER. */
stoker_status geometry_apply_scaled(const geometry *g, int64_t scale, workpiece *work, int filter,
                                    const uint8_t fill[RGB], stoker_error *err);

#endif
