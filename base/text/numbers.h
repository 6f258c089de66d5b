/* Numbers from text, whatever the host's locale. Each is false unless the whole text is one. */
#ifndef STOKER_BASE_TEXT_NUMBERS_H
#define STOKER_BASE_TEXT_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

bool parse_integer(const char *text, int64_t *out);  /* "-12", "1_000_000", "1e6" */
bool parse_real(const char *text, double *out);      /* finite only */
bool parse_duration(const char *text, int64_t *out); /* nanoseconds; a bare number is seconds */
bool parse_bytes(const char *text, int64_t *out);    /* "8GiB" and "8G" are binary, "8GB" decimal */

/* strtod with a full stop for the decimal point. */
double strtod_plain(const char *text, char **end);

#endif
