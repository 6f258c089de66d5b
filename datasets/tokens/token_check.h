/* Whether a file with no header can be tokens of the type that the config claims. */
#ifndef STOKER_DATASETS_TOKENS_TOKEN_CHECK_H
#define STOKER_DATASETS_TOKENS_TOKEN_CHECK_H

#include "base/buffer.h"
#include "base/sizes.h"

/* So much of a file's start tells its format. */
enum { TOKEN_CHECK_BYTES = 4096 };

/* Fails, saying what the file is, if it surely holds something else. `dtype` may be 0. */
stoker_status token_check_format(const char *path, span head, size_t file_size, stoker_dtype dtype,
                                 stoker_error *err);

/* Why these bytes may be something else, for a warning; or an empty text. They start at a multiple
 * of 8 in their file. */
short_text token_check_values(span sample, stoker_dtype dtype);

#endif
