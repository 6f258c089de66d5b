/* The options `bucket` and `pack`: how samples are grouped by their sizes. */
#ifndef STOKER_LOADER_SCHEMA_GROUPING_GROUPING_H
#define STOKER_LOADER_SCHEMA_GROUPING_GROUPING_H

#include "loader/config/settings.h"
#include "loader/schema/grouping/aspects.h"
#include "loader/schema/layout.h"
#include "loader/schema/stages/stages.h"

typedef enum grouping_kind { GROUP_NONE, GROUP_BUCKETS, GROUP_SPLIT, GROUP_BEST_FIT } grouping_kind;

/* In the field under `pack.labels`, as in Hugging Face's. */
enum { NO_LABEL = -100 };

/* The first fields of a packed batch. */
enum { PACK_INPUT, PACK_TARGET, PACK_SEGMENTS, PACK_POSITIONS, PACK_FIELDS };

/* What becomes of a sample that is longer than the capacity. Buckets take only the first two. */
typedef enum long_rule { LONG_FAIL, LONG_SKIP, LONG_CUT, LONG_SPLIT } long_rule;

/* What becomes of the images of a bucket that do not fill a last batch. */
typedef enum leftover_rule { LEFTOVERS_KEEP, LEFTOVERS_MERGE } leftover_rule;

enum { MAX_SUMMED_FIELDS = 8 };

/* One of the fields whose lengths a bucket adds up. */
typedef struct summed_field {
    int value;
    const char *name;
    padding padding;
} summed_field;

typedef struct grouping {
    grouping_kind kind;
    const value *config;
    stoker_field field; /* whose sizes count, */
    int value;          /* and its number among the values of the stages */
    int64_t capacity;   /* the budget, or a row's length */
    int64_t window;
    int64_t max_rows; /* in a batch */
    long_rule too_long;

    /* Buckets */
    int64_t scale; /* sizes that are real numbers count in thousandths, and so does their budget */
    bool sums;     /* nothing is padded, so a batch costs the sum of its sizes */
    padding padding;
    summed_field summed[MAX_SUMMED_FIELDS]; /* if `by` lists several; `field` is then the first */
    int summed_count;

    /* Buckets by aspect ratio. `value` is the image before its steps, a size is as aspects_pack
     * gives it, and each sample costs one of the `capacity` rows. */
    const aspects *aspects; /* else NULL */
    leftover_rule leftovers;
    bool drops_short;
    int side_values[2]; /* the fields with each image's height and width; or -1 for its header */

    /* Packs */
    stoker_dtype dtype;
    int mask_value;       /* the field that tells which tokens are targets, or -1 */
    bool mask_has_labels; /* it holds the targets themselves, and not 0 and 1 */
    int64_t eos;          /* or -1 */
    int64_t pad, ignore;
    /* The numbers of the fields `cu_seqlens` and `segment_indices`, or 0 if they are not wanted.
     * `max_seqlen` follows the first, and `segment_sources` the second. */
    int cu_seqlens_field, origins_field;
} grouping;

extern const option bucket_table[], pack_table[];

/* Comes before the stages' sizes are tried. It leaves `a` empty unless `bucket` is by aspect. */
stoker_status grouping_read_aspects(aspects *a, const settings *s, stoker_error *err);

/* Reads the options, and checks that the others go with them. For `pack`, it puts the packed fields
 * in the place of the stages' own. */
stoker_status grouping_read(grouping *g, const settings *s, const aspects *shapes, stages *steps,
                            const stoker_hooks *hooks, stoker_error *err);

/* Learns how the field is padded, and for buckets makes the schema say that rows vary. */
stoker_status grouping_meet_layout(grouping *g, const settings *s, layout *l, stoker_error *err);

static inline bool grouping_packs(const grouping *g)
{
    return g->kind == GROUP_SPLIT || g->kind == GROUP_BEST_FIT;
}

/* Whether the field is a number, which is the size. */
static inline bool grouping_is_by_number(const grouping *g)
{
    return g->field.ndim == 0;
}

/* What `tail: pad` fills a batch up to, if a full one has so many units. */
static inline int64_t grouping_padded_rows(const grouping *g, int64_t units)
{
    return g->aspects ? g->max_rows : units;
}

enum { SIZE_FILTERED = -2 };

/* The size of a sample whose stages have run; -1 for a number that cannot be one. */
int64_t grouping_size_of(const grouping *g, const stoker_sample *sample);

int64_t grouping_size_from_number(const grouping *g, const cell *c);

/* The room that a sample takes. One of unknown size takes the least, and fails at its turn. A
 * document that is cut takes a row, and one that is skipped or filtered nothing. Buckets leave
 * out what takes more than their capacity, as a filtered sample does. */
int64_t grouping_cost(const grouping *g, int64_t size);

/* Whether `too_long: fail` applies to a sample of this size. */
static inline bool grouping_refuses(const grouping *g, int64_t size)
{
    return g->too_long == LONG_FAIL && size != SIZE_FILTERED &&
           grouping_cost(g, size) > g->capacity;
}

/* For a sample that has been read: fails unless it fits the room planned for that size. */
stoker_status grouping_check_size(const grouping *g, const stoker_sample *sample, int64_t planned,
                                  stoker_error *err);

/* Of all that decides the groups. */
uint64_t grouping_fingerprint(const grouping *g);

/* The errors for a dataset that gives no group, and for a sample that grouping_refuses. */
stoker_status grouping_fail_empty(const grouping *g, stoker_error *err);
stoker_status grouping_fail_long(const grouping *g, int64_t index, const char *name, int64_t size,
                                 stoker_error *err);

#endif
