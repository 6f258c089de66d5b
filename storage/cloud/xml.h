/* The XML that S3 and its relatives answer with, in which only the leaves hold text. */
#ifndef STOKER_STORAGE_CLOUD_XML_H
#define STOKER_STORAGE_CLOUD_XML_H

#include "base/buffer.h"

/* Is told of each element as it ends. The root has depth 0. False means that memory ran out. */
typedef bool (*xml_taker)(void *user, int depth, const char *name, const char *text);

/* What is not XML is STOKER_ERROR_DATA. */
stoker_status xml_read(span document, void *user, xml_taker take, stoker_error *err);

/* Makes `out` the text of the first element of that name, and returns it; or NULL. */
const char *xml_find(span document, const char *name, buffer *out);

#endif
