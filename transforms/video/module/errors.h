/* The module is not linked with the library, so it has its own stoker_fail and error_copy. */
#ifndef STOKER_TRANSFORMS_VIDEO_MODULE_ERRORS_H
#define STOKER_TRANSFORMS_VIDEO_MODULE_ERRORS_H

#include "transforms/video/module.h"

/* Comes before any failure. */
void errors_start(error_setter *set);

#endif
