#include "datasets/survey/feature_census.h"

#include "base/error.h"
#include "base/sizes.h"
#include "datasets/records/content_use.h"
#include "datasets/tfrecord/frames.h"

enum { RECORDS_READ = 2000, FIRST_FILES_BYTES = 8 << 20, LATER_FILES_BYTES = 1 << 20 };
enum { MOST_FEATURES = 1 << 16 };

typedef struct census_reader {
    feature_census *census;
    frame_reader frames;
    buffer features, values;
} census_reader;

static stoker_status note_feature(census_reader *r, const feature *f, stoker_error *err)
{
    static const feature_facts unseen = {.content = AS_TEXT, .fewest = INT64_MAX};
    feature_census *c = r->census;
    if (text_set_count(&c->names) == MOST_FEATURES && text_set_find(&c->names, f->name) < 0)
        return STOKER_OK;
    TRY(feature_list_values(f, &r->values, err));
    int64_t number = text_set_add(&c->names, f->name);
    if (number < 0 || ((size_t)number * sizeof(feature_facts) == c->facts.size &&
                       !buffer_append(&c->facts, &unseen, sizeof unseen)))
        return FAIL_MEMORY(err);
    feature_facts *facts = feature_census_at(c, number);
    facts->type = f->type ? f->type : facts->type;
    int64_t count = (int64_t)(r->values.size / feature_value_size(f->type));
    bool is_new = facts->last_record != c->records; /* a record may repeat a feature */
    facts->records += is_new;
    facts->filled_records += is_new && count > 0;
    facts->last_record = c->records;
    facts->fewest = min_i64(facts->fewest, count);
    facts->most = max_i64(facts->most, count);
    if (f->type == FEATURE_BYTES && count > 0 && facts->content == AS_TEXT)
        facts->content = use_of_content(*(const span *)r->values.data);
    return STOKER_OK;
}

static stoker_status read_start(census_reader *r, stoker_error *err)
{
    int64_t most_bytes = r->census->records == 0 ? FIRST_FILES_BYTES : LATER_FILES_BYTES;
    for (int i = 0; i < RECORDS_READ && r->frames.start < most_bytes; i++) {
        TRY(frame_next(&r->frames, err));
        if (!r->frames.is_intact)
            continue;
        TRY(example_list_features(r->frames.content, &r->features, err));
        r->census->records++;
        for (size_t at = 0; at < r->features.size; at += sizeof(feature))
            TRY(note_feature(r, (const feature *)(r->features.data + at), err));
    }
    return STOKER_OK;
}

stoker_status feature_census_add(feature_census *c, const char *path, stoker_error *err)
{
    census_reader r = {c, {.bytes.cancel_fd = -1}};
    file_list list = {0};
    stoker_status status = file_list_of_one(path, &list, err);
    if (status == STOKER_OK)
        status = byte_stream_open_file(&r.frames.bytes, list.files, err);
    if (status == STOKER_OK)
        status = error_name(read_start(&r, err), path, err);
    frame_reader_free(&r.frames);
    buffer_free(&r.features);
    buffer_free(&r.values);
    file_list_free(&list);
    return status == STOKER_END || (status == STOKER_ERROR_DATA && c->records > 0) ? STOKER_OK
                                                                                   : status;
}

void feature_census_free(feature_census *c)
{
    text_set_free(&c->names);
    buffer_free(&c->facts);
}
