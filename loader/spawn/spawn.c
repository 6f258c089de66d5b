#include "loader/spawn/spawn.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/random.h"
#include "base/system/server_path.h"
#include "loader/fill/filler.h"
#include "workers/server_launcher.h"

/* Trainer and server must agree on the samples, and on where they go in a slot. */
static uint64_t agreement(const setup *s)
{
    uint64_t print = setup_fingerprint(s) + stages_fingerprint(&s->stages);
    for (int i = 0; i < s->layout->column_count; i++)
        print = derive_seed(print + s->layout->columns[i].collate, s->layout->columns[i].row_bytes);
    return print;
}

stoker_status spawn_launcher(launcher **out, const setup *s, stoker_error *err)
{
    if (!s->type || s->hooks.worker_init || s->hooks.worker_exit)
        return FAIL_AT(settings_node(&s->settings, "start"), err,
                       "a spawned program cannot call your callbacks; use `fork`, or a `plugin`");
    char room[PATH_MAX];
    const char *named = getenv("STOKER_SERVER"), *program = named ? named : server_path(room);
    buffer recipe = {0};
    uint64_t expected = agreement(s);
    stoker_status status =
        buffer_append(&recipe, &expected, sizeof expected) && pins_pack(remote_pins(), &recipe) &&
                value_pack(s->root, &recipe)
            ? server_launcher_spawn(out, program, (span){recipe.data, recipe.size},
                                    s->settings.status_interval, err)
            : FAIL_MEMORY(err);
    if (status != STOKER_OK && access(program, X_OK) != 0)
        error_append(err, "; set STOKER_SERVER to the path of stoker-server");
    buffer_free(&recipe);
    return status;
}

stoker_status spawn_make_body(span recipe, worker_body *body, stoker_error *err)
{
    static setup the_setup;
    static filler the_filler;
    uint64_t expected;
    stoker_config config = {0};
    if (!span_read(&recipe, &expected, sizeof expected) || !pins_inherit(&recipe) ||
        !(config.root = value_unpack(&recipe)))
        return FAIL_MEMORY(err);
    stoker_status status = setup_open(&the_setup, &config, err);
    value_free(config.root);
    TRY(status);
    if (agreement(&the_setup) != expected)
        return FAIL(err, STOKER_ERROR_DATA, "the dataset changed while it was being opened");
    remote_session_rest(the_setup.access.session); /* since workers are forked from here */
    *body = filler_body(&the_filler, &the_setup);
    return STOKER_OK;
}
