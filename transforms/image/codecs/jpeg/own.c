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

#include "transforms/image/codecs/jpeg/process.h"
#include "transforms/image/resize/kernels.h"

static const jpeg_process *process_for(const jpeg_header *header)
{
    return header->partial_scan_count > 0 ? &progressive_process : &baseline_process;
}

int64_t own_jpeg_decode(const image_file *file, region part, buffer *scratch, row_sink *sink)
{
    jpeg_header header;
    planes out;
    if (!jpeg_header_read(&header, file->bytes) ||
        !planes_open(&out, &header, part, sink, scratch, process_for(&header)->memory(&header)))
        return 0;
    process_for(&header)->decode(&out, scratch->data, file->seek_table);
    return out.next_row - part.top;
}

static stoker_status read_header(image_file *file, stoker_error *err)
{
    jpeg_header header;
    if (!jpeg_header_read(&header, file->bytes))
        return jpeg_decoder.read_header(file, err);
    file->size = header.size;
    file->orientation = file->apply_exif ? header.orientation : 0;
    file->seek_points = process_for(&header)->seek_points(&header);
    return STOKER_OK;
}

static stoker_status decode(const image_file *file, region part, buffer *scratch, row_sink *sink,
                            stoker_error *err)
{
    int64_t done = own_jpeg_decode(file, part, scratch, sink);
    region rest = {part.left, part.top + done, part.width, part.height - done};
    return rest.height == 0 ? STOKER_OK : jpeg_decoder.decode(file, rest, scratch, sink, err);
}

const image_decoder *own_jpeg_decoder(void)
{
    static const image_decoder decoder = {read_header, decode};
    return jpeg_decoder.decode && best_kernels() != &plain_kernels ? &decoder : NULL;
}

#endif
