/* What bytes that come with no name are best read as. */
#ifndef STOKER_DATASETS_RECORDS_CONTENT_USE_H
#define STOKER_DATASETS_RECORDS_CONTENT_USE_H

#include "datasets/records/fields/field_set.h"

/* AS_IMAGE, AS_AUDIO, AS_ARRAY for a .npy file, AS_TEXT or AS_BYTES. */
field_use use_of_content(span content);

/* The word for it in a config. */
span field_use_word(field_use use);

#endif
