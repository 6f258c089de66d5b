#include "loader/config/ranks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/text/numbers.h"

enum { MAX_WORLD = 1 << 20 };

/* Slurm's numbers from here on are those of a batch script or a shell, which is one process. */
#define FIRST_SPECIAL_SLURM_STEP 0xfffffff0

typedef struct launcher_variables {
    const char *name;
    const char *rank, *world_size, *local_rank, *local_size;
    bool binds_cpus;
    bool (*applies)(void); /* optional: where the variables alone do not show that */
} launcher_variables;

static const char *variable(const char *name)
{
    const char *text = name ? getenv(name) : NULL;
    return text && *text ? text : NULL;
}

/* Slurm writes "4(x2)", so only the first number counts. */
static int leading_number(const char *name, int fallback, int least)
{
    const char *text = variable(name);
    return text ? (int)clamp_i64(strtoll(text, NULL, 10), least, MAX_WORLD) : fallback;
}

static bool srun_counts_tasks(void)
{
    const char *step = variable("SLURM_STEP_ID");
    return variable("SLURM_STEP_NUM_TASKS") &&
           (!step || strtoll(step, NULL, 10) < FIRST_SPECIAL_SLURM_STEP);
}

/* A batch script has the variables of task 0, although it is the only process. */
static bool started_by_srun(void)
{
    const char *step = variable("SLURM_STEP_ID");
    step = step ? step : variable("SLURM_STEPID");
    return step ? strtoll(step, NULL, 10) < FIRST_SPECIAL_SLURM_STEP
                : leading_number("SLURM_PROCID", 0, 0) > 0;
}

/* The innermost first: torchrun and mpirun often run inside a Slurm job. Some tell only the ranks
 * of the whole job, or only those on this machine. */
static const launcher_variables launchers[] = {
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", false},
    {"Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE", true},
    {"MPI", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", true},
    {"MVAPICH", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
     "MV2_COMM_WORLD_LOCAL_SIZE", true},
    {"Cray MPI", NULL, NULL, "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE", true},
    {"Slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE",
     true, srun_counts_tasks},
    {"Slurm", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_TASKS_PER_NODE", true,
     started_by_srun},
};

static bool applies(const launcher_variables *l)
{
    return !l->applies || l->applies();
}

static const launcher_variables *find_launcher(void)
{
    for (const launcher_variables *l = launchers; l < launchers + COUNT_OF(launchers); l++)
        if (applies(l) && (variable(l->rank) || variable(l->world_size)))
            return l;
    return NULL;
}

/* One launcher may give the rank, and an outer one the rest. False if none gives a local rank. */
static bool read_local_ranks(ranks *out)
{
    bool has_rank = false;
    for (const launcher_variables *l = launchers; l < launchers + COUNT_OF(launchers); l++) {
        if (!applies(l))
            continue;
        if (!has_rank && (has_rank = variable(l->local_rank) != NULL))
            out->local_rank = leading_number(l->local_rank, 0, 0);
        if (variable(l->local_size)) {
            out->local_size = leading_number(l->local_size, 1, 1);
            out->may_be_bound = l->binds_cpus;
            break;
        }
    }
    out->local_size = (int)max_i64(out->local_size, out->local_rank + 1);
    return has_rank;
}

static stoker_status read_launcher(const launcher_variables *l, const value *where, ranks *out,
                                   stoker_error *err)
{
    const char *rank_text = variable(l->rank), *size_text = variable(l->world_size);
    if (!rank_text || !size_text)
        return FAIL_AT(where, err, "%s is set but %s is not; %s sets both",
                       rank_text ? l->rank : l->world_size, rank_text ? l->world_size : l->rank,
                       l->name);
    int64_t rank, size;
    if (!parse_integer(rank_text, &rank) || !parse_integer(size_text, &size) || rank < 0 ||
        rank >= size || size > MAX_WORLD)
        return FAIL_AT(where, err, "%s=%s and %s=%s are not a rank among that many", l->rank,
                       rank_text, l->world_size, size_text);
    out->rank = (int)rank;
    out->world_size = (int)size;
    return STOKER_OK;
}

static void warn_of_unused_ranks(const launcher_variables *l, const settings *s,
                                 const stoker_hooks *hooks)
{
    bool automatic = s->rank == SETTING_AUTO || s->world_size == SETTING_AUTO;
    if (l && s->rank == SETTING_UNSET && !automatic && s->world_size != 1 &&
        leading_number(l->world_size, 1, 1) > 1)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "%s started %s processes, but `rank` is not set, so all will read the same "
                    "samples; set `rank: auto`, or `rank: 0` if that is meant",
                    l->name, variable(l->world_size));
    if (!l && automatic && leading_number("SLURM_NTASKS", 1, 1) > 1)
        log_message(hooks, STOKER_EVENT_WARNING,
                    "the Slurm job has %s tasks, but srun did not start this process "
                    "(SLURM_STEP_ID names no step), so it is the only rank and reads all samples; "
                    "start it with srun or torchrun to share them",
                    variable("SLURM_NTASKS"));
}

static void warn_of_shared_gpu(const ranks *r, const settings *s, const stoker_hooks *hooks)
{
    const char *visible = variable("CUDA_VISIBLE_DEVICES");
    if (r->world_size > 1 && s->to_device && s->device_index < 0 &&
        (!visible || strchr(visible, ',')))
        log_message(hooks, STOKER_EVENT_WARNING,
                    "no launcher gives a local rank, so `device: cuda` is cuda:0 on all %d ranks; "
                    "set LOCAL_RANK, or `device: cuda:N`",
                    r->world_size);
}

stoker_status ranks_resolve(ranks *out, const settings *s, const stoker_hooks *hooks,
                            stoker_error *err)
{
    const launcher_variables *l = find_launcher();
    *out = (ranks){0, 1, 0, 1, false};
    bool has_local_rank = read_local_ranks(out);
    if (l && (s->rank == SETTING_AUTO || s->world_size == SETTING_AUTO))
        TRY(read_launcher(l, settings_node(s, "rank"), out, err));
    if (s->rank == SETTING_AUTO && s->world_size > 0 && s->world_size != out->world_size)
        return FAIL_AT(settings_node(s, "world_size"), err,
                       "this is %" PRId64 ", but `rank: auto` finds %d; leave it out",
                       s->world_size, out->world_size);
    if (s->rank >= 0)
        out->rank = (int)s->rank;
    if (s->world_size > 0)
        out->world_size = (int)s->world_size;
    if (out->rank >= out->world_size)
        return FAIL_AT(settings_node(s, "rank"), err,
                       "%d is not below world_size, which is %d; ranks count from 0", out->rank,
                       out->world_size);
    warn_of_unused_ranks(l, s, hooks);
    if (!has_local_rank)
        warn_of_shared_gpu(out, s, hooks);
    return STOKER_OK;
}
