#include "datasets/records/file_names.h"

span after_last(span text, char mark)
{
    size_t start = text.size;
    while (start > 0 && text.data[start - 1] != (uint8_t)mark)
        start--;
    return text_from(text, start);
}

span file_extension(span path)
{
    span name = after_last(path, '/');
    return text_has(name, '.') ? after_last(name, '.') : text_from(name, name.size);
}

bool is_image_extension(span extension)
{
    return text_is_among(extension, "jpg jpeg png webp bmp jpe jfif dib gif tif tiff ppm pgm pbm "
                                    "pnm avif heic heif jxl jp2");
}

bool is_audio_extension(span extension)
{
    return text_is_among(extension,
                         "wav flac mp3 ogg oga opus aif aiff aifc au caf w64 rf64 sph m4a aac wma");
}

bool is_video_extension(span extension)
{
    return text_is_among(extension, "mp4 m4v mov mkv webm avi mpg mpeg ts mts m2ts flv wmv ogv 3gp "
                                    "mxf ivf y4m h264 h265 hevc");
}

bool is_litter(span name)
{
    return text_is_among(name, "__MACOSX Thumbs.db desktop.ini @eaDir $RECYCLE.BIN lost+found "
                               "__pycache__ .ipynb_checkpoints .AppleDouble .git");
}
