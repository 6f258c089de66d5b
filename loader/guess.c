/* stoker_config_guess: a whole config around the dataset that a survey proposes. */
#include <limits.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "datasets/survey/survey.h"
#include "loader/config/config.h"
#include "storage/remote/session.h"

#define IMAGE_ENDING(indent)                                                                       \
    indent "- normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}\n" indent       \
           "- output: {dtype: float32, layout: chw}\n"

static void propose_for_each(proposal *out, const text_list *fields, const char *format)
{
    for (size_t i = 0; i < fields->count; i++)
        propose(out, format, text_of(fields->items[i]));
}

static void propose_steps(proposal *out, const proposal *data)
{
    const text_list *images = &data->fields[ROLE_IMAGE], *sounds = &data->fields[ROLE_SOUND];
    const text_list *greys = &data->fields[ROLE_GREY_IMAGE];
    const text_list *annotated = &data->fields[ROLE_ANNOTATED_IMAGE];
    const text_list *videos = &data->fields[ROLE_VIDEO];
    if (images->count + greys->count + annotated->count + sounds->count + videos->count > 0)
        propose(out, "transforms:\n");
    propose_for_each(out, annotated,
                     "  %q:  # the boxes follow these steps\n"
                     "    - letterbox: {size: 640}\n"
                     "    - random_flip: {p: 0.5}\n"
                     "    - output: {dtype: float32, layout: chw}\n");
    propose_for_each(out, images,
                     "  %q:  # the usual recipe for photographs\n"
                     "    - random_resized_crop: {size: 224}\n"
                     "    - random_flip: {p: 0.5}\n" IMAGE_ENDING("    "));
    propose_for_each(
        out, videos,
        "  %q:\n"
        "    - clip: {frames: 16, stride: 4, start: random, pad: last}\n"
        "    - random_resized_crop: {size: 224, scale: [0.3, 1.0]}\n" IMAGE_ENDING("    "));
    propose_for_each(out, greys,
                     "  %q: [resize: {size: [224, 224]}, output: {dtype: float32, layout: chw}]\n");
    propose_for_each(out, sounds, "  %q: [mono, resample: {rate: 16000}]\n");
    if (sounds->count > 0)
        propose(out, "collate:  # sounds differ in length\n");
    propose_for_each(out, sounds, "  %q: pad\n");
    if (data->fields[ROLE_DOCUMENTS].count > 0)
        propose(out, "pack: {length: 2048}  # several documents to a row\n");
    if (data->fields[ROLE_TEXT].count == 0 || images->count + sounds->count + videos->count > 0)
        return;
    span text = text_of(data->fields[ROLE_TEXT].items[0]);
    propose(out,
            "# For a language model, name its tokenizer and pack the tokens into rows:\n"
            "# transforms: {%q: [tokenize: {tokenizer: gpt2}]}\n"
            "# pack: {length: 1024, field: %q, eos: 50256}\n",
            text, text);
}

static void propose_validation(proposal *out, const proposal *data)
{
    if (data->validation.size == 0)
        return;
    propose(out, "validation:  # what `part: validation` changes\n  dataset:\n%s  shuffle: false\n",
            (const char *)data->validation.data);
    if (data->fields[ROLE_IMAGE].count + data->fields[ROLE_ANNOTATED_IMAGE].count +
            data->fields[ROLE_VIDEO].count >
        0)
        propose(out, "  transforms:\n");
    propose_for_each(out, &data->fields[ROLE_ANNOTATED_IMAGE],
                     "    %q: [letterbox: {size: 640}, output: {dtype: float32, layout: chw}]\n");
    propose_for_each(out, &data->fields[ROLE_VIDEO],
                     "    %q:\n"
                     "      - clip: {frames: 16, stride: 4, start: center, pad: last}\n"
                     "      - resize: {size: 256}\n"
                     "      - center_crop: {size: 224}\n" IMAGE_ENDING("      "));
    propose_for_each(out, &data->fields[ROLE_IMAGE],
                     "    %q:\n"
                     "      - resize: {size: 256}\n"
                     "      - center_crop: {size: 224}\n" IMAGE_ENDING("      "));
}

/* Somebody is waiting, so a store that is down is given up on soon. */
static stoker_status survey_in_a_session(const value *path, proposal *data, stoker_error *err)
{
    remote_session *session;
    TRY(remote_session_new(&session, (remote_settings){NULL, DISK_CACHE_OFF, 10 * SECOND}, err));
    remote_scope outer = remote_enter((remote_scope){session});
    stoker_status status =
        survey_data(path, &(dataset_context){.hooks = &(stoker_hooks){0}}, data, err);
    remote_enter(outer);
    remote_session_free(session);
    return status;
}

static stoker_status propose_config(const value *path, proposal *out, stoker_error *err)
{
    proposal data = {0};
    stoker_status status = survey_in_a_session(path, &data, err);
    if (status == STOKER_OK) {
        propose(out,
                "# `stoker check` tries this config on every sample, and `stoker options` lists "
                "all keys.\ndataset:\n%s",
                (const char *)data.text.data);
        propose_steps(out, &data);
        propose(out, "batch_size: 32  # on each rank\nshuffle: true\n"
                     "rank: auto  # under torchrun, Slurm or MPI, each process reads its share\n");
        propose_validation(out, &data);
        status = error_copy(err, &out->failure);
    }
    proposal_free(&data);
    return status;
}

stoker_status stoker_config_guess(stoker_config **config, const char *path, stoker_write_fn write,
                                  void *user, stoker_error *err)
{
    if (!config || !path)
        return FAIL(err, STOKER_ERROR_ARGUMENT, "stoker_config_guess: an argument is NULL");
    *config = NULL;
    proposal all = {0};
    char here[PATH_MAX];
    value *written =
        value_new(VALUE_TEXT, path, (value_origin){.directory = getcwd(here, sizeof here)});
    stoker_status status = written ? propose_config(written, &all, err) : FAIL_MEMORY(err);
    span text = {all.text.data, all.text.size};
    if (status == STOKER_OK)
        status = config_parse(config, text, (value_origin){"the guessed config", 1, "/"}, err);
    if (status == STOKER_OK && write &&
        (status = write_exact(write, user, text.data, text.size, err)) != STOKER_OK) {
        stoker_config_free(*config);
        *config = NULL;
    }
    proposal_free(&all);
    value_free(written);
    return status;
}
