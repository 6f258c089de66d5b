/* Whole configs made at random from the reference's own keys, and taken through open and a batch.
 * A fuzzer shares this, so it does not use Check. It works in the current folder. */
#ifndef STOKER_TEST_ANY_CONFIG_H
#define STOKER_TEST_ANY_CONFIG_H

#include "base/buffer.h"

/* The fields of a dataset that has one of every kind; up to a NULL. */
extern const char *const any_field_names[];

/* Writes the data, and reads the reference. Call it first. */
void any_config_prepare(void);

/* All built-in steps for samples, each as a list item that is right for some field. */
const char *any_step(int number); /* NULL past the last */

/* `settings` is lines of "key=value"; without a `dataset` the one of every kind is read. It aborts
 * on a failure that has no message, or that blames the runtime. */
stoker_status any_config_try(const char *settings, stoker_error *err);

/* Grows a config by the given choices, keeping each change that still gives a batch. Returns how
 * many it kept. */
int any_config_explore(span choices);

#endif
