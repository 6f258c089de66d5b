/* The files that records leave in their shards: fetching them ahead, and sealing them.
 *
 * A seal is a digest of the bytes before each of a record's files, which in a tar are the member's
 * header. A published index has one for each record, so that a shard which was written anew is
 * noticed at the very sample, even if its size is the same. */
#ifndef STOKER_DATASETS_RECORDS_RECORD_EXTENTS_H
#define STOKER_DATASETS_RECORDS_RECORD_EXTENTS_H

#include "datasets/records/index/record_index.h"

bool record_has_extents(const record *r, int field_count);

/* Starts fetching those of the records from `first` on, in one range for each shard. */
void record_extents_expect(const dataset_index *index, const record_files *files, int64_t first,
                           int64_t count);

/* ---- For a stream ---- */

/* The shard in which a lane last read such a file. A zeroed one is closed. */
typedef struct extent_source {
    const data_file *file;
    open_object object;
} extent_source;

/* Both search `shards`, the lane's numbers from the block's start on; where files are left, no
 * shard is cut into parts. The first has anything fetched again that the disk cache has lost. */
void block_extents_expect(const record_block *b, const record_files *files, const uint32_t *shards);
stoker_status extent_source_turn_to(extent_source *s, const record *r, const record_files *files,
                                    const uint32_t *shards, stoker_error *err);

/* ---- Seals ---- */

/* The `seal` of an index_recipe whose user is the record_files. */
stoker_status record_extents_seal(void *user, const dataset_index *index, buffer *seals,
                                  progress *sealing, stoker_error *err);

/* Passes if the index has no seals. */
stoker_status record_extents_check(const dataset_index *index, int64_t number, const record *r,
                                   int field_count, const open_object *shard, stoker_error *err);

#endif
