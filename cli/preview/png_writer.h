/* Writing a PNG file with zlib alone, so that it works in a build without the media libraries. */
#ifndef STOKER_CLI_PREVIEW_PNG_WRITER_H
#define STOKER_CLI_PREVIEW_PNG_WRITER_H

#include <stoker.h>

stoker_status write_png(const char *path, const uint8_t *rgb, uint32_t width, uint32_t height,
                        stoker_error *err);

#endif
