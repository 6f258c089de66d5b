#include "loader/config/settings.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text/numbers.h"
#include "pinmem/pinner.h"
#include "workers/server.h"

#define AT(member) offsetof(settings, member)

const option settings_table[] = {
    {"dataset", OPTION_VALUE, AT(dataset), NULL, "what to read: a `type`, and that type's keys"},
    {"transforms", OPTION_VALUE, AT(transforms), NULL,
     "for each field, a list of steps; or `{from: field, steps: [...]}` for a view of another, or "
     "`{follow: image, fill: 255, steps: [...]}` for a mask"},
    {"batch_transforms", OPTION_VALUE, AT(batch_transforms), NULL,
     "a list of steps for whole batches, such as `mixup`"},
    {"plugins", OPTION_VALUE, AT(plugins), NULL,
     "shared libraries that export `stoker_plugin_transform`, for steps of your own"},
    {"collate", OPTION_VALUE, AT(collate), NULL,
     "for each field whose size varies, `ragged`, `pad`, or `{pad: {...}}`; the default is "
     "`ragged`, and `pad` under `bucket`"},
    {"bucket", OPTION_VALUE, AT(bucket), NULL,
     "batch samples of like length under a budget, such as `{budget: 16384}`, or images of like "
     "aspect ratio, such as `{resolution: 512}`"},
    {"pack", OPTION_VALUE, AT(pack), NULL,
     "pack documents into full rows, such as `{length: 2048}`"},
    {"seek_cache", OPTION_BYTES, AT(seek_cache), "auto",
     "memory for the seek tables of JPEG and PNG files, with which later epochs and runs decode "
     "less of what lies outside the crop; `auto` is 1/8 of what is free",
     .words = "auto|off"},
    {"pixel_cache", OPTION_BYTES, AT(pixel_cache), "off",
     "memory for decoded images, which later epochs then do not decode", .words = "off"},
    {"cache_scope", OPTION_CHOICE, AT(cache_scope), "machine",
     "who shares those two caches and their sizes: all of this user's loaders on the `machine` "
     "that "
     "have the same `cache_dir`, where seek tables then last, or one `loader`",
     .words = "machine|loader"},
    {"jpeg_decoder", OPTION_CHOICE, AT(jpeg_decoder), "auto",
     "`auto` uses stoker's own faster decoder where it applies, `libjpeg` never does; the pixels "
     "are the same",
     .words = "auto|libjpeg"},
    {"reduced_decoding", OPTION_BOOL, AT(reduced_decoding), "false",
     "decode a JPEG at 1/2, 1/4 or 1/8 scale where its crop is that much larger than the output; "
     "this changes the pixels a little"},
    {"batch_size", OPTION_INT, AT(batch_size), "1",
     "rows in a batch, on each rank; under `bucket` the most, with no limit by default", .min = 1,
     .max = 1 << 24},
    {"shuffle", OPTION_BOOL, AT(shuffle), "false", "a new order in each epoch"},
    {"shuffle_block", OPTION_INT, AT(shuffle_block), "off",
     "for slow disks: shuffle runs of this many neighbouring samples, and mix 8 runs at a time",
     .words = "off", .min = 1, .max = 1e12},
    {"seed", OPTION_INT, AT(seed), "0", "decides the order and every random transform",
     .min = -0x1p63, .max = 0x1p63},
    {"subset", OPTION_VALUE, AT(subset), NULL,
     "the samples to use: `{start, stop, step}` (negative counts from the end), a list of "
     "indices, or a .npy file of them"},
    {"split", OPTION_VALUE, AT(split), NULL,
     "a train and validation split, such as `{validation: 0.05}`"},
    {"part", OPTION_CHOICE, AT(part), "train",
     "`validation` reads the held-out samples of `split`, each once, and applies the `validation` "
     "block",
     .words = "train|validation"},
    {"validation", OPTION_VALUE, AT(validation), NULL,
     "top-level options that hold under `part: validation`"},
    {"repeats", OPTION_INT, AT(repeats), "1",
     "repeated augmentation: each sample drawn comes this often, on different ranks; an epoch "
     "keeps its length",
     .min = 1, .max = 1024},
    {"weights", OPTION_VALUE, AT(weights), NULL,
     "draw with replacement, by one weight for each sample: a list, or a .npy file; "
     "`balanced`, or `{balanced: FIELD}`, draws each class equally often; `off` "
     "reads the sources of a `mix` end to end"},
    {"tail", OPTION_CHOICE, AT(tail), "keep",
     "an epoch's short last batch: `keep` it, `drop` it, or `pad` it to full size",
     .words = "keep|drop|pad"},
    {"epoch_steps", OPTION_INT, AT(epoch_steps), "off",
     "an epoch is this many full batches, and the next goes on where it stopped", .words = "off",
     .min = 1, .max = 1e12},
    {"lanes", OPTION_INT, AT(lanes), "auto",
     "the parts in which each rank reads a stream, and so the most workers that it can use; "
     "`auto` is as many as the stream allows, up to 8",
     .words = "auto", .min = 1, .max = 1024},
    {"job_lanes", OPTION_INT, AT(job_lanes), "auto",
     "the parts in which all ranks together read the data, so that each rank keeps to its own; "
     "`auto` uses them for data that must be fetched or unpacked, and follows a loaded state",
     .words = "auto|off", .min = 1, .max = MAX_JOB_LANES},
    {"shuffle_window", OPTION_INT, AT(shuffle_window), "auto",
     "the samples that each of the `job_lanes` of an indexed dataset mixes at a time; `auto` is "
     "usually 2 MiB of them, and follows a loaded state",
     .words = "auto", .min = 1, .max = 1e12},
    {"workers", OPTION_INT, AT(workers), "auto",
     "worker processes; 0 works in the caller's thread; `auto` is this rank's share of the CPUs, "
     "up to 32",
     .words = "auto", .max = MAX_WORKERS},
    {"prefetch", OPTION_INT, AT(prefetch), "auto",
     "batches ahead, in all; `auto` keeps the workers busy, with more when batches are cheap",
     .words = "auto", .min = 1, .max = 4096},
    {"read_ahead", OPTION_BOOL, AT(read_ahead), "true",
     "ask the storage for later samples, while workers are seen to wait for it"},
    {"memory_limit", OPTION_BYTES, AT(memory_limit), "auto",
     "for all slots, held batches included, and if it is given for the unpacked pages of tables "
     "too; `auto` is this rank's share of 3/4 of what is free",
     .words = "auto"},
    {"rank", OPTION_INT, AT(rank), NULL,
     "this process among `world_size` (default 0); `auto` takes both from torchrun, MPI or Slurm",
     .words = "auto", .max = 1 << 20},
    {"world_size", OPTION_INT, AT(world_size), NULL, "processes that share the data (default 1)",
     .words = "auto", .min = 1, .max = 1 << 20},
    {"pin", OPTION_CHOICE, AT(pin), NULL,
     "`off`, `register`, `staging`, or `auto` for the first that works (default `off`, and `auto` "
     "with a GPU `device`)",
     .words = "off|auto|register|staging"},
    {"device", OPTION_VALUE, AT(device_text), "cpu",
     "where batches arrive: `cpu`, `cuda` (the local rank's GPU) or `cuda:N`"},
    {"finish", OPTION_CHOICE, AT(finish), "cpu",
     "with a GPU `device`, `device` sends images there as uint8, and does their `normalize` and "
     "`output` on it; the values are the same",
     .words = "cpu|device"},
    {"numa", OPTION_INT, AT(numa), "auto",
     "the node for slots and workers: `auto` (the GPU's), a number, or `off`", .words = "auto|off",
     .max = 1023},
    {"on_error", OPTION_CHOICE, AT(on_error), "fail",
     "a bad sample makes its batch `fail`, or `replace` puts another in its row",
     .words = "fail|replace"},
    {"max_errors", OPTION_VALUE, AT(max_errors_text), "1%",
     "replacements allowed in an epoch on each rank: a count, or a share of its samples"},
    {"max_restarts", OPTION_INT, AT(max_restarts), "3",
     "deaths of one worker in a row, with no progress between, that are made good"},
    {"timeout", OPTION_DURATION, AT(timeout), "off", "the longest wait for one batch",
     .words = "off"},
    {"sample_timeout", OPTION_DURATION, AT(sample_timeout), "off",
     "a worker that spends longer on one sample, or in its init hook, is replaced", .words = "off"},
    {"status_interval", OPTION_DURATION, AT(status_interval), "250ms",
     "how often processes are checked on", .min = MILLISECOND, .max = 0x1p61},
    {"shutdown_grace", OPTION_DURATION, AT(shutdown_grace), "1s",
     "how long workers get to leave before they are killed"},
    {"start", OPTION_CHOICE, AT(start), "fork",
     "`fork` the fork server, or `spawn` it as a fresh program (not with callbacks)",
     .words = "fork|spawn"},
    {"trace", OPTION_VALUE, AT(trace), NULL,
     "a file to write a timeline to, which Perfetto opens; ranks past 0 add `.N` to its name"},
    {"cache_dir", OPTION_VALUE, AT(cache_dir), "auto",
     "where indexes, seek tables and remote bytes are kept; `auto` is `stoker` in the user's cache "
     "folder; `off` keeps none"},
    {"disk_cache", OPTION_BYTES, AT(disk_cache), "auto",
     "the room for remote bytes under `cache_dir`, shared by a machine's ranks and runs; `auto` is "
     "half of what that disk has free",
     .words = "auto|off"},
    {"retry_for", OPTION_DURATION, AT(retry_for), "5min",
     "how long a store may stay down before `next` fails", .max = 0x1p61},
    {0}};

static stoker_status read_device(settings *s, stoker_error *err)
{
    const value *v = s->device_text;
    const char *text = !v ? "cpu" : v->type == VALUE_TEXT ? v->text : "";
    int64_t index = PIN_LOCAL_DEVICE;
    s->to_device = strcmp(text, "cuda") == 0 ||
                   (strncmp(text, "cuda:", 5) == 0 && parse_integer(text + 5, &index) &&
                    index >= 0 && index < 1024);
    s->device_index = (int)index;
    if (!s->to_device && strcmp(text, "cpu") != 0)
        return FAIL_AT(v, err, "expected cpu, cuda or cuda:N; got '%s'", text);
    if (s->pin == SETTING_UNSET)
        s->pin = s->to_device ? PIN_AUTO : PIN_OFF;
    return STOKER_OK;
}

static stoker_status read_max_errors(settings *s, stoker_error *err)
{
    const value *v = s->max_errors_text;
    const char *text = !v ? "1%" : v->type == VALUE_TEXT ? v->text : "";
    if (parse_integer(text, &s->max_error_count) && s->max_error_count >= 0)
        return STOKER_OK;
    char *rest;
    s->max_error_count = -1;
    s->max_error_share = strtod_plain(text, &rest) / 100;
    if (rest == text || strcmp(rest + (*rest == ' '), "%") != 0 ||
        !(s->max_error_share >= 0 && s->max_error_share <= 1))
        return FAIL_AT(v, err, "expected a count such as 100, or a share such as 0.5%%; got '%s'",
                       text);
    return STOKER_OK;
}

/* Now, so that a mistake does not wait for the first validation. */
static stoker_status check_validation(const value *block, stoker_error *err)
{
    settings unused;
    const value *part = value_get(block, "part"), *inner = value_get(block, "validation");
    if (part || inner)
        return FAIL_AT(part ? part : inner, err, "this belongs at the top level");
    return block ? settings_read(block, &unused, err) : STOKER_OK;
}

stoker_status settings_read(const value *root, settings *out, stoker_error *err)
{
    *out = (settings){
        .root = root, .rank = SETTING_UNSET, .world_size = SETTING_UNSET, .pin = SETTING_UNSET};
    TRY(options_read(settings_table, root, out, err));
    if (out->cache_dir && out->cache_dir->type != VALUE_TEXT)
        return FAIL_AT(out->cache_dir, err, "expected a folder, auto or off");
    TRY(check_validation(out->validation, err));
    TRY(read_device(out, err));
    return read_max_errors(out, err);
}

bool settings_weights_are_off(const settings *s)
{
    return value_is(s->weights, "off");
}

const value *settings_node(const settings *s, const char *key)
{
    const value *v = value_get(s->root, key);
    return v ? v : s->root;
}
