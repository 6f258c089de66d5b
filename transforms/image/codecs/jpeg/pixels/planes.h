/* From a region's blocks to its rows of pixels. Needs AVX2. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_PLANES_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_PLANES_H

#include "transforms/image/codecs/jpeg/pixels/colour.h"
#include "transforms/image/codecs/jpeg/pixels/idct.h"
#include "transforms/image/codecs/jpeg/scan.h"

/* How many rows of MCUs may be unfinished at a time. */
enum { OPEN_MCU_ROWS = 7 };

/* The latest rows of one component, in the columns of MCUs that are decoded. */
typedef struct plane {
    uint8_t *data;
    int64_t stride;
    int64_t rows; /* a power of two; they are used in a ring */
    extent block; /* the samples that `idct` makes of one */
    idct_kernel *idct;
} plane;

typedef struct jpeg_kernels {
    idct_kernel *idct;
    colour_kernel *colour_convert;
    const struct leg_kernel *legs;
    const struct braid_kernel *braid;
    unstuff_kernel *unstuff;
} jpeg_kernels;

typedef struct planes {
    const jpeg_header *header;
    extent size, mcu_size; /* in pixels, at the scale that is decoded */
    chroma_kind chroma;    /* as the planes have it */
    region part;
    region mcus;      /* those that its pixels depend on */
    int64_t open_row; /* of MCUs; the first that is not finished */
    int64_t next_row; /* of pixels; the first that the sink has not had */
    row_sink *sink;
    const jpeg_kernels *kernels;
    plane components[MAX_COMPONENTS];
    picture strip;
    quantiser quantisers[MAX_COMPONENTS];
} planes;

/* `part` lies in the image with its sides halved so often. False if that is too narrow. */
bool planes_init(planes *p, const jpeg_kernels *kernels, const jpeg_header *header, int halvings,
                 region part, row_sink *sink);

/* Makes room in `scratch` after its first `kept` bytes. False when memory runs out. */
bool planes_lay_out(planes *p, buffer *scratch, size_t kept);

/* Whether a component's blocks become one level each, so that only their DCs count. */
static inline bool planes_want_only_dcs(const planes *p, int component)
{
    return p->components[component].block.height == 1;
}

/* Takes the blocks of `count` MCUs in a row, from the image's MCU `column`, and leaves them all
 * zeros. False if one is out of range. */
bool planes_put(planes *p, const jpeg_scan *scan, int64_t column, int64_t row, int64_t count,
                dct_block *blocks);

/* The same for one component's blocks, with `column` and `row` counted in those. */
bool planes_put_blocks(planes *p, int component, int64_t column, int64_t row, int64_t count,
                       dct_block *blocks);

/* Once all MCUs of `open_row` are put: gives the sink what is then complete. */
void planes_finish_row(planes *p);

#endif
