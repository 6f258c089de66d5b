/* Reading one JSON document of any size from start to end, a value at a time. jansson would hold
 * all of it, in over ten times the size of its file.
 *
 * The first failure is kept. After it every loop ends and every value is empty, so callers need
 * only ask json_stream_status when they are done. */
#ifndef STOKER_DATASETS_DETECTION_COCO_JSON_STREAM_H
#define STOKER_DATASETS_DETECTION_COCO_JSON_STREAM_H

#include "datasets/records/fields/number_text.h"
#include "datasets/table/line_reader.h"

/* A zeroed one is closed. */
typedef struct json_stream {
    line_reader file;
    const uint8_t *at, *end; /* what is left of the piece in hand */
    int64_t end_offset;      /* of `end` in the text */
    int64_t line, line_offset;
    bool is_at_first; /* no comma comes before the next item */
    buffer token;
    stoker_error failure;
} json_stream;

void json_stream_open(json_stream *s, const data_file *file);
void json_stream_free(json_stream *s);
stoker_status json_stream_status(const json_stream *s, stoker_error *err);

/* The first fails with the file's name and the place in it, and the second as `cause` does. */
void json_fail(json_stream *s, const char *format, ...) STOKER_PRINTF(2, 3);
void json_fail_as(json_stream *s, const stoker_error *cause);
/* Fails for lack of memory unless `ok`, and passes that on. */
bool json_needs(json_stream *s, bool ok);

/* The next value's first character, or -1 at the end. */
int json_peek(json_stream *s);

/* Goes into the next value if `bracket` opens it. Otherwise passes over it, and gives false. */
bool json_enter(json_stream *s, char bracket);
/* Each moves to the next item of a list or an object, which the caller must then read or skip; or
 * else leaves that and gives false. A key lasts until its value is read. */
bool json_next_item(json_stream *s);
bool json_next_key(json_stream *s, span *key);

/* A string's text or a bare word, with a terminator, until the next call. It is empty for a null,
 * and for a list or an object, which it passes over. */
span json_read_text(json_stream *s);
/* Also takes a number in quotes, and true and false. False for anything else. */
bool json_read_number(json_stream *s, parsed_number *out);
void json_skip(json_stream *s);

#define KEY_IS(key, name) text_equals(key, (span){(const uint8_t *)(name), sizeof(name) - 1})

#endif
