/* Finding the messages of an Arrow file through its footer, or of a stream by going from each to
 * the next. Their bodies are not read. */
#ifndef STOKER_DATASETS_ARROW_ARROW_MESSAGES_H
#define STOKER_DATASETS_ARROW_ARROW_MESSAGES_H

#include "base/sizes.h"
#include "datasets/arrow/flatbuffer.h"
#include "storage/object.h"

#define MAX_MESSAGE_BYTES (64 * MIB)
#define MAX_ALL_MESSAGE_BYTES GIB

typedef enum message_type { MESSAGE_SCHEMA = 1, MESSAGE_DICTIONARY, MESSAGE_BATCH } message_type;

typedef struct arrow_message {
    message_type type;
    size_t start, size; /* among the headers */
    int64_t body, body_size;
} arrow_message;

/* A zeroed one is empty. */
typedef struct arrow_messages {
    buffer headers;
    buffer list; /* in the order in which they take effect; the first has the schema */
    bool has_footer;
    bool lacks_end; /* a stream may, but then it may also have been cut short */
    int64_t batch_count;
} arrow_messages;

bool arrow_recognises(span start);
void arrow_expect_messages(const data_file *file);
stoker_status arrow_follow_messages(const data_file *file, const open_object *object,
                                    int64_t *offset, stoker_error *err);

/* Free `out` after a failure too. */
stoker_status arrow_messages_read(const data_file *file, const open_object *object,
                                  arrow_messages *out, stoker_error *err);
void arrow_messages_free(arrow_messages *m);

static inline size_t arrow_message_count(const arrow_messages *m)
{
    return m->list.size / sizeof(arrow_message);
}

static inline const arrow_message *arrow_message_at(const arrow_messages *m, size_t number)
{
    return (const arrow_message *)m->list.data + number;
}

/* The schema, dictionary or batch that a message holds, which lasts as long as `flat` does. */
flat_table arrow_message_content(const arrow_messages *m, size_t number, flat_buffer *flat);
int64_t arrow_message_version(flat_buffer *flat);

/* The same for a schema's message as a stream has it, which may be empty. */
flat_table arrow_message_schema(span message, flat_buffer *flat);

#endif
