/* The segments of a JPEG file around its coded data (ITU-T T.81, annex B). */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_HEADER_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_HEADER_H

#include "transforms/image/picture.h"

enum {
    BLOCK_SIDE = 8,
    BLOCK_VALUES = 64,
    MAX_COMPONENTS = 3,
    MAX_MCU_BLOCKS = 6,
    MAX_CODE_BITS = 16,
    MAX_PARTIAL_SCANS = 20, /* encoders write about 10 */
    /* libjpeg does not smooth the chroma of narrower images. */
    MIN_SUBSAMPLED_WIDTH = 5
};

/* As the file has it. */
typedef struct huffman_spec {
    uint8_t counts[MAX_CODE_BITS]; /* of the codes of 1 bit, 2 bits and so on */
    uint8_t symbols[];
} huffman_spec;

typedef struct jpeg_component {
    int across, down;     /* its blocks in an MCU, the unit in which the components take turns */
    const uint8_t *steps; /* of quantisation, in zigzag order */
    const huffman_spec *dc, *ac;
} jpeg_component;

/* One scan of a progressive file. It has some bits of the DCs of any components, or of a band of
 * one component's other coefficients. */
typedef struct partial_scan {
    unsigned components; /* a bit for each */
    int first, last;     /* in zigzag order */
    int low_bit;
    bool refines; /* with that bit alone; otherwise it has all that are higher too */
    const huffman_spec *codes[MAX_COMPONENTS];
    span data; /* with the marker after it */
} partial_scan;

static inline bool has_component(const partial_scan *scan, int component)
{
    return scan->components >> component & 1;
}

/* It points into the file. */
typedef struct jpeg_header {
    extent size;
    int orientation;
    int component_count; /* grey, or Y, Cb and Cr */
    jpeg_component components[MAX_COMPONENTS];
    extent mcu_size;          /* in pixels */
    extent mcus;              /* in the image */
    int64_t restart_interval; /* in MCUs; all of them if the file has no restart markers */
    span rest;                /* from the coded data to the file's end */
    int partial_scan_count;   /* 0 unless the file is progressive */
    partial_scan partial_scans[MAX_PARTIAL_SCANS];
} jpeg_header;

/* True only for a flawless header of an 8-bit Huffman-coded image: grey, or YCbCr at 4:4:4, 4:2:2
 * or 4:2:0. It has one scan, or is progressive, complete and without restart markers. libjpeg reads
 * every such header without an error, and to the same effect. */
bool jpeg_header_read(jpeg_header *header, span file);

/* Those that hold pixels. The MCUs at the edges may have more. */
extent blocks_of_component(const jpeg_header *header, int component);

#endif
