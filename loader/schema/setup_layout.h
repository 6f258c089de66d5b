/* A setup's layout, which is made from its stages, and made anew when the batch changes. */
#ifndef STOKER_LOADER_SCHEMA_SETUP_LAYOUT_H
#define STOKER_LOADER_SCHEMA_SETUP_LAYOUT_H

#include "loader/schema/setup.h"

/* For opening and closing the setup. The first needs all steps to be planned. */
stoker_status setup_make_first_layout(setup *s, stoker_error *err);
void setup_release_layouts(setup *s);

/* Sets the option and the layout. Earlier layouts stay valid, and going back to one cannot fail. A
 * failure changes nothing. */
stoker_status setup_set_batch_size(setup *s, int64_t size, stoker_error *err);

/* Takes back `finish: device`, and makes a new layout. Only before any batch is filled. */
stoker_status setup_finish_on_cpu(setup *s, stoker_error *err);

#endif
