#include "cli/tokenize/job.h"

#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cli/tokenize/spool.h"

/* A training config may be given as it is. */
static const char *const each_sample_once[][2] = {
    {"shuffle", "false"},
    {"shuffle_block", "null"},
    {"weights", "off"},
    {"repeats", "1"},
    {"tail", "keep"},
    {"job_lanes", "off"},
    {"pack", "null"},
    {"bucket", "null"},
    {"collate", "null"},
    {"batch_transforms", "null"},
    {"device", "cpu"},
    {"pin", "off"},
    {"batch_size", "1"},
    {"epoch_steps", "1"}, /* which a stream on ranks needs to open */
    {NULL}};

static const char *const as_one_rank[][2] = {
    {"rank", "0"}, {"world_size", "1"}, {"epoch_steps", "off"}, {NULL}};

static stoker_status override(stoker_config *config, const char *const settings[][2],
                              stoker_error *err)
{
    stoker_status status = STOKER_OK;
    for (size_t i = 0; status == STOKER_OK && settings[i][0]; i++)
        status = stoker_config_set(config, settings[i][0], settings[i][1], err);
    return status;
}

/* A mix has the order of its sources only if they are indexed. */
static stoker_status index_sources(stoker_config *config, stoker_error *err)
{
    stoker_status status = STOKER_OK;
    for (int i = 0; status == STOKER_OK; i++) {
        char source[48], stream[64];
        snprintf(source, sizeof source, "dataset.datasets.%d", i);
        snprintf(stream, sizeof stream, "%s.stream", source);
        if (!stoker_config_get(config, source))
            break;
        if (stoker_config_get(config, stream))
            status = stoker_config_set(config, stream, "null", err);
    }
    return status;
}

static stoker_status set_number(stoker_config *config, const char *key, int64_t number,
                                stoker_error *err)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, number);
    return stoker_config_set(config, key, text, err);
}

/* ---- The field ---- */

static bool holds_rows_of_integers(const stoker_tensor *t)
{
    return t->kind == STOKER_KIND_ARRAY && t->dtype >= STOKER_INT8 && t->dtype <= STOKER_UINT64 &&
           t->ndim == (t->shape[0] == STOKER_VARIABLE ? 1 : 2);
}

static bool is_offsets_of(const stoker_tensor *t, const stoker_tensor *before)
{
    size_t size = strlen(before->name);
    return strncmp(t->name, before->name, size) == 0 && strcmp(t->name + size, "_offsets") == 0;
}

/* 2 for a field that is asked for or tokenized, 1 for one that could be tokens, and else 0. */
static int fitness(const stoker_loader *loader, int index, const char *wanted)
{
    const stoker_tensor *t = stoker_schema(loader, index);
    if (!holds_rows_of_integers(t) ||
        (index > 0 && is_offsets_of(t, stoker_schema(loader, index - 1))))
        return 0;
    return wanted ? 2 * (strcmp(t->name, wanted) == 0)
                  : 1 + (stoker_vocab_size(loader, t->name) > 0);
}

static stoker_status choose_field(job *j, const stoker_loader *loader, const char *wanted,
                                  stoker_error *err)
{
    const stoker_tensor *best = NULL, *rival = NULL;
    for (int i = 0, most = 0; stoker_schema(loader, i); i++) {
        int found = fitness(loader, i, wanted);
        if (found > 0 && found >= most) {
            rival = found == most ? best : NULL;
            best = stoker_schema(loader, i);
            most = found;
        }
    }
    if (!best && wanted)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "no field '%s' holds tokens", wanted);
    if (!best)
        return stoker_fail(err, STOKER_ERROR_CONFIG,
                           "no field holds tokens; add the likes of "
                           "`transforms: {text: [tokenize: tokenizer.json]}`");
    if (rival)
        return stoker_fail(err, STOKER_ERROR_CONFIG,
                           "both '%s' and '%s' hold tokens; choose one with --field", rival->name,
                           best->name);
    snprintf(j->field, sizeof j->field, "%s", best->name);
    int64_t size = stoker_vocab_size(loader, best->name);
    bool is_narrow = size > 0 ? size <= 1 << 16 : best->dtype == STOKER_UINT16;
    j->dtype = is_narrow ? STOKER_UINT16 : STOKER_INT32;
    return STOKER_OK;
}

stoker_status job_survey(job *j, stoker_config *config, const char *field, const char *dtype,
                         stoker_error *err)
{
    if (dtype && strcmp(dtype, "uint16") != 0 && strcmp(dtype, "int32") != 0)
        return stoker_fail(err, STOKER_ERROR_CONFIG, "--dtype is uint16 or int32, not '%s'", dtype);
    stoker_loader *loader;
    stoker_status status = override(config, each_sample_once, err);
    if (status == STOKER_OK)
        status = index_sources(config, err);
    if (status != STOKER_OK || (status = stoker_open(&loader, config, err)) != STOKER_OK)
        return status;
    const stoker_info *info = stoker_get_info(loader);
    *j = (job){info->rank, info->world_size, info->samples < 0};
    status = choose_field(j, loader, field, err);
    stoker_close(loader);
    if (dtype)
        j->dtype = strcmp(dtype, "uint16") == 0 ? STOKER_UINT16 : STOKER_INT32;
    return status;
}

/* ---- The loader ---- */

static int64_t count_cores(void)
{
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_LANES;
    return count < MAX_LANES ? count : MAX_LANES;
}

/* Only shards can be dealt in runs. Any other stream has its order only in one lane. */
static stoker_status set_lanes(const job *j, stoker_config *config, int64_t *lanes,
                               stoker_error *err)
{
    const char *type = stoker_config_get(config, "dataset.type");
    bool has_shards = type && (strcmp(type, "table") == 0 || strcmp(type, "tar") == 0);
    if (!has_shards && j->world_size > 1)
        return stoker_fail(err, STOKER_ERROR_CONFIG,
                           "ranks can share a stream only if it is a `table` or a `tar`");
    *lanes = !has_shards ? 1 : *lanes > 0 ? *lanes : count_cores();
    stoker_status status = set_number(config, "lanes", *lanes, err);
    if (status == STOKER_OK && has_shards)
        status = set_number(config, "dataset.portions", j->world_size, err);
    if (status == STOKER_OK && has_shards)
        status = set_number(config, "dataset.portion", j->rank, err);
    return status;
}

static stoker_status take_share(job *j, stoker_error *err)
{
    int64_t rows = stoker_length(j->loader) * JOB_BATCH;
    if (rows > stoker_get_info(j->loader)->samples)
        rows = stoker_get_info(j->loader)->samples;
    j->first = rows * j->rank / j->world_size;
    j->end = rows * (j->rank + 1) / j->world_size;
    if (j->rank + 1 == j->world_size)
        j->end = stoker_length(j->loader) * JOB_BATCH;
    return stoker_seek(j->loader, 0, j->first / JOB_BATCH, err);
}

stoker_status job_open(job *j, stoker_config *config, int64_t *lanes, stoker_error *err)
{
    stoker_status status = override(config, as_one_rank, err);
    if (status == STOKER_OK)
        status = set_number(config, "batch_size", JOB_BATCH, err);
    if (status == STOKER_OK && j->is_stream)
        status = set_lanes(j, config, lanes, err);
    if (status != STOKER_OK || (status = stoker_open(&j->loader, config, err)) != STOKER_OK)
        return status;
    if (j->is_stream)
        return STOKER_OK;
    *lanes = 1;
    return take_share(j, err);
}
