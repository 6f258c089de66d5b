/* The INI files of AWS's and Google's tools. */
#ifndef STOKER_STORAGE_CLOUD_CREDENTIALS_INI_H
#define STOKER_STORAGE_CLOUD_CREDENTIALS_INI_H

#include <jansson.h>

#include "base/buffer.h"

/* Adds to `sections`, an object of objects of texts. Keys are in lower case, and one that is
 * indented below "s3 =" is "s3.KEY". A section such as [profile "a b"] is "profile a b". Errors
 * name the line and never quote it. */
stoker_status ini_parse(span text, json_t *sections, stoker_error *err);

/* Gives new sections, which are none if there is no such file. Free them after a failure too. */
stoker_status ini_read(const char *path, json_t **sections, stoker_error *err);

#endif
