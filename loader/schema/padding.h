/* How a padded field is padded. */
#ifndef STOKER_LOADER_SCHEMA_PADDING_H
#define STOKER_LOADER_SCHEMA_PADDING_H

#include "base/config/options.h"
#include "base/kind.h"

/* Zeroed, it pads with zeros to the longest. */
typedef struct padding {
    uint8_t element[16]; /* the pad value, in the field's dtype */
    int64_t multiple, max_length;
    bool on_left;
} padding;

extern const option padding_table[];

/* `v` is the map under `pad`, a null or NULL. `fill` is the value to use if it names none. */
stoker_status padding_read(const value *v, const stoker_field *field, int64_t fill, padding *out,
                           stoker_error *err);

/* The length to which an axis is cut, and that to which it is padded if `longest` is the longest.
 */
int64_t padding_cut(const padding *p, int64_t length);
int64_t padding_extent(const padding *p, int64_t longest);

/* `bytes` is a multiple of `element_size`. */
void padding_write(const padding *p, size_t element_size, uint8_t *to, size_t bytes);

/* The same with an integer, or with zeros if the dtype cannot hold that. */
void padding_fill(stoker_dtype dtype, int64_t fill, uint8_t *to, size_t bytes);

#endif
