/* Reading a file that a step names, such as a tokenizer, since steps know no storage. */
#ifndef STOKER_LOADER_SCHEMA_STAGES_STEP_FILES_H
#define STOKER_LOADER_SCHEMA_STAGES_STEP_FILES_H

#include "transforms/pipeline.h"

step_file_reader step_file_read;

#endif
