/* Published indexes: the one file that `stoker index` writes and `dataset.index` names. It holds
 * every index that a config opens, such as one for each source of a mix, each with its proof.
 * Nothing in it rests on where the data lies, so one made from a local copy serves the uploaded
 * one.
 */
#ifndef STOKER_DATASETS_INDEX_PUBLISHED_H
#define STOKER_DATASETS_INDEX_PUBLISHED_H

#include "datasets/index/index_cache.h"

/* Gathers the indexes that are opened. A zeroed one is empty. */
typedef struct index_collector {
    buffer entries, bodies;
} index_collector;

stoker_status index_collector_add(index_collector *c, const index_recipe *recipe,
                                  const dataset_index *index, const stoker_hooks *hooks,
                                  stoker_error *err);
stoker_status index_collector_write(index_collector *c, const char *path, stoker_error *err);
void index_collector_free(index_collector *c);

/* The `index` of a dataset's map, or of a mix around it; or NULL. */
const value *published_index_of(const value *config);

/* Takes the recipe's index from the file that `where` names. Gives STOKER_END if the file lacks one
 * that is optional, and fails if none fits the data. */
stoker_status published_index_open(const value *where, const index_recipe *recipe,
                                   const stoker_hooks *hooks, dataset_index *out,
                                   stoker_error *err);

#endif
