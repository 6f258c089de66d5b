/* `start: spawn`: the fork server is a fresh program, which opens the dataset anew from the config.
 */
#ifndef STOKER_LOADER_SPAWN_SPAWN_H
#define STOKER_LOADER_SPAWN_SPAWN_H

#include "loader/schema/setup.h"
#include "workers/launcher.h"
#include "workers/task.h"

/* In the trainer. */
stoker_status spawn_launcher(launcher **out, const setup *s, stoker_error *err);

/* In the server, for server_run_spawned. What it makes lasts as long as the process. */
stoker_status spawn_make_body(span recipe, worker_body *body, stoker_error *err);

#endif
