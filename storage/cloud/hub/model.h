/* Finding a file of a model on the Hugging Face hub, such as its tokenizer.json. */
#ifndef STOKER_STORAGE_CLOUD_HUB_MODEL_H
#define STOKER_STORAGE_CLOUD_HUB_MODEL_H

#include <limits.h>

#include "stoker.h"

/* Whether the text has the form "gpt2" or "owner/name", with or without "@REVISION". */
bool hub_is_model_name(const char *text);

/* Gives a path for object.h: the copy in the user's huggingface_hub cache if there is one, or else
 * the hf:// URL. It asks no server. With HF_HUB_OFFLINE set, a file that is not in that cache is
 * STOKER_ERROR_CONFIG. */
stoker_status hub_model_locate(const char *model, const char *file, char out[PATH_MAX],
                               stoker_error *err);

#endif
