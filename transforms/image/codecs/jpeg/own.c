#include "transforms/image/codecs/jpeg/own.h"

#ifndef __x86_64__
const image_decoder *own_jpeg_decoder(void)
{
    return NULL;
}

int64_t own_jpeg_decode(const image_file *file, region part, buffer *scratch, row_sink *sink)
{
    (void)file, (void)part, (void)scratch, (void)sink;
    return 0;
}
#else

#include "transforms/image/codecs/jpeg/braid/braid.h"
#include "transforms/image/codecs/jpeg/process.h"
#include "transforms/image/codecs/jpeg/survey/legs.h"
#include "transforms/image/resize/kernels.h"

static const jpeg_process *process_for(const jpeg_header *header)
{
    return header->partial_scan_count > 0 ? &progressive_process : &baseline_process;
}

static const jpeg_kernels avx2 = {idct_avx2, colour_convert_avx2, &legs_avx2, &braid_avx2,
                                  unstuff_avx2},
                          avx512 = {idct_avx512, colour_convert_avx512, &legs_avx512, &braid_avx512,
                                    unstuff_avx512};

static int64_t decode_share(const jpeg_kernels *kernels, const image_file *file, region part,
                            buffer *scratch, row_sink *sink)
{
    jpeg_header header;
    planes out;
    if (!jpeg_header_read(&header, file->bytes) ||
        !planes_init(&out, kernels, &header, file->halvings, part, sink) ||
        !planes_lay_out(&out, scratch, process_for(&header)->memory(&header)))
        return 0;
    process_for(&header)->decode(&out, scratch->data, file->seek_table);
    return out.next_row - part.top;
}

int64_t own_jpeg_decode(const image_file *file, region part, buffer *scratch, row_sink *sink)
{
    return decode_share(best_kernels() == avx512_kernels() ? &avx512 : &avx2, file, part, scratch,
                        sink);
}

static stoker_status read_header(image_file *file, stoker_error *err)
{
    jpeg_header header;
    if (!jpeg_header_read(&header, file->bytes))
        return jpeg_decoder.read_header(file, err);
    file->size = header.size;
    file->most_halvings = JPEG_HALVINGS;
    file->orientation = file->apply_exif ? header.orientation : 0;
    file->seek_points = process_for(&header)->seek_points(&header);
    return STOKER_OK;
}

static stoker_status decode(const jpeg_kernels *kernels, const image_file *file, region part,
                            buffer *scratch, row_sink *sink, stoker_error *err)
{
    int64_t done = decode_share(kernels, file, part, scratch, sink);
    region rest = {part.left, part.top + done, part.width, part.height - done};
    return rest.height == 0 ? STOKER_OK : jpeg_decoder.decode(file, rest, scratch, sink, err);
}

static stoker_status decode_avx2(const image_file *file, region part, buffer *scratch,
                                 row_sink *sink, stoker_error *err)
{
    return decode(&avx2, file, part, scratch, sink, err);
}

static stoker_status decode_avx512(const image_file *file, region part, buffer *scratch,
                                   row_sink *sink, stoker_error *err)
{
    return decode(&avx512, file, part, scratch, sink, err);
}

const image_decoder *own_jpeg_decoder(void)
{
    static const image_decoder narrow = {read_header, decode_avx2},
                               wide = {read_header, decode_avx512};
    const image_kernels *best = best_kernels();
    if (!jpeg_decoder.decode || best == &plain_kernels)
        return NULL;
    return best == avx512_kernels() ? &wide : &narrow;
}

#endif
