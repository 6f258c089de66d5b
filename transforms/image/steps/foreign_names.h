/* Steps that people bring from other libraries, and that have another name or place here. */
#ifndef STOKER_TRANSFORMS_IMAGE_STEPS_FOREIGN_NAMES_H
#define STOKER_TRANSFORMS_IMAGE_STEPS_FOREIGN_NAMES_H

#include "base/config/value.h"

/* Fails for an item of an image's steps that is one of them, and says what to write. */
stoker_status refuse_foreign_name(const value *item, stoker_error *err);

#endif
