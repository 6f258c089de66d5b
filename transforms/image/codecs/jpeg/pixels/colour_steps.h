/* The arithmetic of a colour kernel, written once for vectors of any width.
 *
 * The file that includes this first defines `vector`, PIXELS, INLINE, OP(name) for its intrinsics,
 * and the steps that differ by width: factors, widen, stretch, green_share and store_pixels. */
#ifndef STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_COLOUR_STEPS_H
#define STOKER_TRANSFORMS_IMAGE_CODECS_JPEG_PIXELS_COLOUR_STEPS_H

/* Even and odd pixels round halves in opposite directions, so that the errors cancel. */
static INLINE vector chroma_at(chroma_kind kind, chroma_rows rows, int64_t x)
{
    if (kind == CHROMA_444)
        return widen(rows.near + x);
    if (kind == CHROMA_422)
        return OP(srli_epi16)(OP(add_epi16)(stretch(rows.near + x / 2, 1), factors(1, 2)), 2);
    vector sum = OP(add_epi16)(stretch(rows.near + x / 2, 3), stretch(rows.far + x / 2, 1));
    return OP(srli_epi16)(OP(add_epi16)(sum, factors(8, 7)), 4);
}

static INLINE vector plus_fraction(vector values, short fraction)
{
    return OP(add_epi16)(values, OP(mulhrs_epi16)(values, OP(set1_epi16)(fraction)));
}

static INLINE void convert_row(chroma_kind kind, component_rows rows, int64_t width, uint8_t *rgb)
{
    for (int64_t x = 0; x < width; x += PIXELS, rgb += PIXELS * RGB) {
        vector luma = widen(rows.luma + x);
        if (kind == CHROMA_NONE) {
            store_pixels(rgb, luma, luma, luma);
            continue;
        }
        vector cb = OP(sub_epi16)(chroma_at(kind, rows.blue, x), OP(set1_epi16)(NO_CHROMA));
        vector cr = OP(sub_epi16)(chroma_at(kind, rows.red, x), OP(set1_epi16)(NO_CHROMA));
        vector green = OP(packs_epi32)(green_share(OP(unpacklo_epi16)(cb, cr)),
                                       green_share(OP(unpackhi_epi16)(cb, cr)));
        store_pixels(rgb, OP(add_epi16)(luma, plus_fraction(cr, RED_FROM_CR)),
                     OP(add_epi16)(luma, green),
                     OP(add_epi16)(luma, plus_fraction(cb, BLUE_FROM_CB)));
    }
}

/* Each kind gets a loop of its own. */
static INLINE void convert(chroma_kind kind, component_rows rows, int64_t width, uint8_t *rgb)
{
    if (kind == CHROMA_444)
        convert_row(CHROMA_444, rows, width, rgb);
    else if (kind == CHROMA_422)
        convert_row(CHROMA_422, rows, width, rgb);
    else if (kind == CHROMA_420)
        convert_row(CHROMA_420, rows, width, rgb);
    else
        convert_row(CHROMA_NONE, rows, width, rgb);
}

#endif
