/* Making a text safe to print, whatever a file's name or a table's cell has put into it. */
#ifndef STOKER_BASE_TEXT_PRINTABLE_H
#define STOKER_BASE_TEXT_PRINTABLE_H

#include <stddef.h>

/* Copies `text` with what a terminal would obey written as \n, \x1b or \u202e. All else stays, so
 * doing it twice changes nothing. A text that is too long loses its middle, since a message's cause
 * comes last, after a path of any length. `capacity` is at least 32, and the two do not overlap. */
void printable_copy(char *out, size_t capacity, const char *text);

#endif
