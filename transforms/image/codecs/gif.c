/* The first frame of a GIF file, through giflib. */
#include "transforms/image/codecs/decoder.h"

#ifndef HAVE_GIF
const image_decoder gif_decoder = {0};
#else

#include <gif_lib.h>
#include <string.h>

#include "base/sizes.h"

enum { COLOURS = 256 };

typedef struct gif_reader {
    span rest;
    bool ran_out;
    GifFileType *gif;
    int transparent; /* an index, or NO_TRANSPARENT_COLOR */
} gif_reader;

static int read_bytes(GifFileType *gif, GifByteType *data, int size)
{
    gif_reader *r = gif->UserData;
    r->ran_out |= !span_read(&r->rest, data, (size_t)size);
    return r->ran_out ? 0 : size;
}

static stoker_status fail_gif(int code, stoker_error *err)
{
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM)
        return FAIL_MEMORY(err);
    return FAIL(err, STOKER_ERROR_DATA, "cannot decode the GIF file: %s",
                GifErrorString(code) ? GifErrorString(code) : "it has no image");
}

static bool read_extension(gif_reader *r)
{
    int code;
    GifByteType *block;
    GraphicsControlBlock control;
    bool ok = DGifGetExtension(r->gif, &code, &block) == GIF_OK;
    if (ok && block && code == GRAPHICS_EXT_FUNC_CODE &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK)
        r->transparent = control.TransparentColor;
    while (ok && block)
        ok = DGifGetExtensionNext(r->gif, &block) == GIF_OK;
    return ok;
}

/* Reads up to the first frame's pixels. Close the reader after a failure too. */
static stoker_status open_gif(gif_reader *r, span bytes, stoker_error *err)
{
    int code = 0;
    GifRecordType type = UNDEFINED_RECORD_TYPE;
    *r = (gif_reader){bytes, .transparent = NO_TRANSPARENT_COLOR};
    bool ok = (r->gif = DGifOpen(r, read_bytes, &code)) != NULL;
    while (ok && type != IMAGE_DESC_RECORD_TYPE)
        ok = DGifGetRecordType(r->gif, &type) == GIF_OK && type != TERMINATE_RECORD_TYPE &&
             (type == EXTENSION_RECORD_TYPE ? read_extension(r)
                                            : DGifGetImageDesc(r->gif) == GIF_OK);
    if (ok && r->gif->Image.Width > 0 && r->gif->Image.Height > 0)
        return STOKER_OK;
    return r->ran_out ? FAIL_SHORT_HEADER(err, "GIF")
                      : fail_gif(r->gif ? r->gif->Error : code, err);
}

static void close_gif(gif_reader *r)
{
    if (r->gif)
        DGifCloseFile(r->gif, NULL);
}

/* As in Pillow, a frame that sticks out enlarges the image. */
static stoker_status read_gif_header(image_file *file, stoker_error *err)
{
    gif_reader r;
    stoker_status status = open_gif(&r, file->bytes, err);
    if (status == STOKER_OK)
        file->size = (extent){max_i64(r.gif->SWidth, r.gif->Image.Left + r.gif->Image.Width),
                              max_i64(r.gif->SHeight, r.gif->Image.Top + r.gif->Image.Height)};
    close_gif(&r);
    return status;
}

/* Without a palette, the indices are levels of grey. */
static void make_palette(const gif_reader *r, const image_file *file, uint8_t colours[COLOURS][RGB])
{
    const ColorMapObject *map = r->gif->Image.ColorMap ? r->gif->Image.ColorMap : r->gif->SColorMap;
    for (int i = 0; i < COLOURS; i++) {
        GifColorType c = !map                  ? (GifColorType){i, i, i}
                         : i < map->ColorCount ? map->Colors[i]
                                               : (GifColorType){0};
        memcpy(colours[i], (uint8_t[]){c.Red, c.Green, c.Blue}, RGB);
    }
    if (file->has_background && r->transparent != NO_TRANSPARENT_COLOR)
        memcpy(colours[r->transparent], file->background, RGB);
}

/* The row that comes n-th in the file. */
static int64_t row_in_turn(const GifImageDesc *frame, int64_t n)
{
    static const int firsts[] = {0, 4, 2, 1}, steps[] = {8, 8, 4, 2};
    for (size_t pass = 0; frame->Interlace && pass < COUNT_OF(steps); pass++) {
        int64_t rows = (frame->Height - firsts[pass] + steps[pass] - 1) / steps[pass];
        if (n < rows)
            return firsts[pass] + n * steps[pass];
        n -= rows;
    }
    return n;
}

/* `out` holds `part`, and `line` has room for a row of the frame. */
static stoker_status read_frame(gif_reader *r, const image_file *file, region part, picture out,
                                uint8_t *line, stoker_error *err)
{
    const GifImageDesc *frame = &r->gif->Image;
    uint8_t colours[COLOURS][RGB];
    make_palette(r, file, colours);
    picture_fill(out, colours[max_i64(r->transparent, 0)]);
    int64_t left = max_i64(part.left, frame->Left);
    int64_t right = min_i64(part.left + part.width, frame->Left + frame->Width);
    for (int64_t n = 0; n < frame->Height; n++) {
        bool is_there = !r->ran_out && DGifGetLine(r->gif, line, frame->Width) == GIF_OK;
        if (!is_there && !r->ran_out)
            return fail_gif(r->gif->Error, err);
        if (!is_there && !file->allow_truncated)
            return FAIL_TRUNCATED(err, "GIF");
        int64_t y = frame->Top + row_in_turn(frame, n) - part.top;
        for (int64_t x = left; y >= 0 && y < part.height && x < right; x++)
            memcpy(picture_at(out, x - part.left, y),
                   is_there ? colours[line[x - frame->Left]] : (uint8_t[RGB]){0}, RGB);
    }
    return STOKER_OK;
}

static stoker_status decode_gif(const image_file *file, region part, buffer *scratch,
                                row_sink *sink, stoker_error *err)
{
    picture out;
    int64_t spare_rows = divide_up(file->size.width, part.width * RGB);
    TRY(picture_in(scratch, (extent){part.width, part.height + spare_rows}, RGB, &out, err));
    out.height = part.height;
    gif_reader r;
    stoker_status status = open_gif(&r, file->bytes, err);
    if (status == STOKER_OK)
        status = read_frame(&r, file, part, out, picture_at(out, 0, out.height), err);
    close_gif(&r);
    if (status == STOKER_OK)
        sink->take(sink, out);
    return status;
}

const image_decoder gif_decoder = {read_gif_header, decode_gif};

#endif
