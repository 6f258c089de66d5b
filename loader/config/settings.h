/* The top-level options: their one table, and the struct that it fills. */
#ifndef STOKER_LOADER_CONFIG_SETTINGS_H
#define STOKER_LOADER_CONFIG_SETTINGS_H

#include "base/config/options.h"

enum { TAIL_KEEP, TAIL_DROP, TAIL_PAD };
enum { ON_ERROR_FAIL, ON_ERROR_REPLACE };
enum { PART_TRAIN, PART_VALIDATION };
enum { FINISH_CPU, FINISH_DEVICE };
enum { START_FORK, START_SPAWN };
enum { CACHE_SCOPE_MACHINE, CACHE_SCOPE_LOADER };
enum { JPEG_DECODER_AUTO, JPEG_DECODER_LIBJPEG };

/* For the numbers that take a word, and those without a default. */
enum { SETTING_AUTO = OPTION_FIRST_WORD, SETTING_OFF = OPTION_FIRST_WORD, SETTING_UNSET = -9 };
enum { JOB_LANES_OFF = OPTION_FIRST_WORD - 1, MAX_JOB_LANES = 1 << 16 };

/* The values point into the tree that was read. */
typedef struct settings {
    const value *root;
    const value *dataset, *transforms, *collate, *subset, *weights, *cache_dir;
    const value *trace, *batch_transforms, *plugins, *bucket, *pack, *split, *validation;
    int64_t seek_cache, pixel_cache, repeats;
    int64_t batch_size, seed, shuffle_block, epoch_steps, lanes, job_lanes, shuffle_window;
    bool shuffle, read_ahead, reduced_decoding;
    int part, tail, on_error, start, jpeg_decoder, cache_scope;
    int64_t workers, prefetch, memory_limit;
    int64_t rank, world_size;
    int pin; /* a pin_request */
    bool to_device;
    int device_index; /* or PIN_LOCAL_DEVICE */
    int finish;
    int64_t numa;
    int64_t max_error_count; /* or -1 for a share */
    double max_error_share;
    int64_t max_restarts, timeout, sample_timeout, status_interval, shutdown_grace;
    int64_t disk_cache, retry_for;
    const value *device_text, *max_errors_text;
} settings;

extern const option settings_table[];

/* Checks each option by itself; how they go together is checked at open. */
stoker_status settings_read(const value *root, settings *out, stoker_error *err);

/* `weights: off`, which also reads a mix's sources end to end. */
bool settings_weights_are_off(const settings *s);

/* Where to point an error about an option: at it, or at the config if it was left out. */
const value *settings_node(const settings *s, const char *key);

#endif
