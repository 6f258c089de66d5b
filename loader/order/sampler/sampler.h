/* The order together with the tables that some samplers need: a list of indices, weights, the
 * sources of a mix, or lanes. Tables stay in the trainer, which draws from them and puts the
 * indices into the tickets. */
#ifndef STOKER_LOADER_ORDER_SAMPLER_SAMPLER_H
#define STOKER_LOADER_ORDER_SAMPLER_SAMPLER_H

#include "loader/config/config.h"
#include "loader/config/ranks.h"
#include "loader/order/lanes/lane_set.h"
#include "loader/order/mix/mixer.h"
#include "loader/schema/setup.h"

typedef struct mixed_source {
    int64_t start; /* of its samples in the mix */
    order order;
    int64_t branch; /* of the seed: its number in the mix that it first was in */
    json_t *files;  /* their summary, once a state needed it */
} mixed_source;

typedef struct sampler {
    const setup *setup;
    dataset_extras extras;
    ranks ranks;
    order order;
    int64_t samples;  /* in the dataset */
    int64_t *list;    /* the members' samples, or NULL for the order's range */
    double *weights;  /* one a sample of the dataset, or NULL */
    int64_t *classes; /* likewise, if they are balanced: a class then shares one weight */
    int64_t class_count;
    uint64_t *thresholds;   /* with weights: their running sum over the members */
    mixed_source *sources;  /* of a mix, or NULL; a list takes their place */
    int64_t *source_starts; /* the members of all sources lie end to end */
    int source_count;
    mixer mixer;     /* zeroed under `weights: off` */
    json_t *removed; /* a loaded state's sources that this mix lacks, or NULL */
    lane_set lanes;
    bool is_split;
    uint64_t fingerprint; /* of all but the seed, `shuffle` and the lanes that decides the order */
} sampler;

extern const option subset_table[];

/* Even after a failure, the sampler must be freed. It has no lanes until it is given them. */
stoker_status sampler_open(sampler *s, const setup *data, const stoker_config *config,
                           stoker_error *err);
void sampler_free(sampler *s);

/* For sampler_open, once the members are chosen: adds up their weights, and fingerprints them. */
stoker_status sampler_settle(sampler *s, stoker_error *err);

/* Of the options that decide the order of each source of a mix. */
uint64_t sampler_source_rules(const sampler *s);

/* Makes these the members. A failure changes nothing. */
stoker_status sampler_set_list(sampler *s, const int64_t *indices, int64_t count,
                               stoker_error *err);

static inline bool sampler_has_tables(const sampler *s)
{
    return s->list || s->weights || s->sources || s->lanes.count > 0;
}

static inline bool sampler_is_mixed(const sampler *s)
{
    return s->mixer.count > 0 && !s->list;
}

static inline uint64_t sampler_source_seed(const sampler *s, int64_t branch)
{
    return derive_seed(derive_seed(s->order.seed, SEED_SOURCES), branch);
}

/* Dataset indices at some positions. */
void sampler_draw(sampler *s, positions p, int64_t *out);

/* The dataset index that some random bits pick, by the weights that hold at a position. */
int64_t sampler_pick(const sampler *s, int64_t pass, int64_t position, uint64_t bits);

/* A draw in two halves, for a mix or for lanes: the first is cheap, and tells the lane. */
typedef struct spot {
    int source, lane;
    int64_t pass, position; /* in the source's own order */
    int64_t first, end;     /* as in an owed_turn */
} spot;

spot sampler_locate(sampler *s, int64_t pass, int64_t position);
int64_t sampler_sample_at(sampler *s, spot at);

/* The sample of a member below order.length. Without a list, they rise. */
int64_t sampler_sample(const sampler *s, int64_t member);

/* All that can be drawn: for each member below order.length its sample, or -1 if it never is. */
int64_t sampler_member(const sampler *s, int64_t member);

#endif
