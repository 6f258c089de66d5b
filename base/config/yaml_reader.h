/* Reading YAML, and so JSON, into a tree of values. */
#ifndef STOKER_BASE_CONFIG_YAML_READER_H
#define STOKER_BASE_CONFIG_YAML_READER_H

#include "base/config/value.h"

/* Takes one document in UTF-8 or UTF-16; comments may be in any 8-bit code. Follows aliases and
 * merge keys, and refuses a repeated key. An empty text gives a null. `origin.line` plays no part.
 */
stoker_status yaml_read(const void *text, size_t size, value_origin origin, value **root,
                        stoker_error *err);

#endif
