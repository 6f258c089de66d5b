/* What shows that a published index fits the files at hand, wherever those lie: their names, their
 * sizes, and digests of their content. It is laid out as an index of its own. */
#ifndef STOKER_DATASETS_INDEX_INDEX_PROOF_H
#define STOKER_DATASETS_INDEX_INDEX_PROOF_H

#include "datasets/index/index_cache.h"

enum { PROOF_FILES, PROOF_NAMES, PROOF_SEALS };

stoker_status index_proof_make(const index_recipe *recipe, const dataset_index *index,
                               const stoker_hooks *hooks, dataset_index *out, stoker_error *err);

/* A misfit is STOKER_ERROR_CONFIG, and says what differs. */
stoker_status index_proof_check(const dataset_index *proof, const file_list *files,
                                const stoker_hooks *hooks, stoker_error *err);

#endif
