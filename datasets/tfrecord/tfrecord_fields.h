/* What a TFRecord file's first records say of its features, for a config that leaves that out. */
#ifndef STOKER_DATASETS_TFRECORD_TFRECORD_FIELDS_H
#define STOKER_DATASETS_TFRECORD_TFRECORD_FIELDS_H

#include "base/config/value.h"
#include "storage/store.h"

/* Makes a `fields` map in which each has its `as`, from the one in the `dataset` map: absent for
 * all features, a list of names, or a map. The caller frees `*out`, after a failure too. */
stoker_status tfrecord_complete_fields(const data_file *file, const value *dataset, value **out,
                                       stoker_error *err);

#endif
