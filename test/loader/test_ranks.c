/* What each launcher's environment makes of `rank: auto`. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "loader/config/ranks.h"
#include "test/support/toy.h"

#define SBATCH "SLURM_JOB_ID=7 SLURM_NTASKS=8 SLURM_TASKS_PER_NODE=4(x2) "
#define SRUN SBATCH "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_TASKS_PER_NODE=4(x2) "
#define TASK_0 "SLURM_PROCID=0 SLURM_LOCALID=0 "
#define TASK_6 "SLURM_PROCID=6 SLURM_LOCALID=2 "

static const struct {
    const char *environment, *options;
    ranks expected;
    const char *warning;
} jobs[] = {
    {SBATCH TASK_0, "rank: auto", {0, 1, 0, 1}, "srun did not start this process"},
    {SBATCH, "rank: auto", {0, 1, 0, 1}, "srun did not start this process"},
    {SBATCH TASK_0 "SLURM_STEP_ID=4294967290", "rank: auto", {0, 1, 0, 1}, "reads all samples"},
    {SBATCH TASK_0, "seed: 1", {0, 1, 0, 1}},
    {SRUN TASK_0, "rank: auto", {0, 8, 0, 4}},
    {SRUN TASK_6, "rank: auto", {6, 8, 2, 4}},
    {SBATCH TASK_0 "SLURM_STEPID=3", "rank: auto", {0, 8, 0, 4}},
    {SBATCH TASK_6, "rank: auto", {6, 8, 2, 4}},
    {SRUN TASK_0 "SLURM_STEP_NUM_TASKS=1 SLURM_STEP_TASKS_PER_NODE=1", "rank: auto", {0, 1, 0, 1}},
    {SRUN TASK_6 "PMI_RANK=6 PMI_SIZE=8", "{rank: auto, device: cuda}", {6, 8, 2, 4}},
    {SRUN TASK_6 "RANK=6 WORLD_SIZE=8", "rank: auto", {6, 8, 2, 4}},
    {SRUN TASK_6 "RANK=6 WORLD_SIZE=8 LOCAL_RANK=2", "rank: auto", {6, 8, 2, 4}},
    {SRUN TASK_0 "RANK=3 WORLD_SIZE=4 LOCAL_RANK=1 LOCAL_WORLD_SIZE=2", "rank: auto", {3, 4, 1, 2}},
    {SBATCH TASK_0 "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2",
     "rank: auto",
     {1, 2, 1, 2}},
    {"PMI_RANK=5 PMI_SIZE=8 PMI_LOCAL_RANK=1 PMI_LOCAL_SIZE=4", "rank: auto", {5, 8, 1, 4}},
    {"LOCAL_RANK=3", "{rank: 3, world_size: 4, device: cuda}", {3, 4, 3, 4}},
    {"RANK=1 WORLD_SIZE=2", "{rank: auto, device: cuda}", {1, 2, 0, 1}, "cuda:0 on all 2 ranks"},
    {"RANK=1 WORLD_SIZE=2 CUDA_VISIBLE_DEVICES=1", "{rank: auto, device: cuda}", {1, 2, 0, 1}},
};

static void set_environment(const char *assignments)
{
    char *copy = strdup(assignments), *rest = copy;
    clearenv();
    for (char *item; (item = strtok_r(rest, " ", &rest));) {
        char *equals = strchr(item, '=');
        *equals = '\0';
        setenv(item, equals + 1, 1);
    }
    free(copy);
}

static void keep_message(void *user, const stoker_event *event)
{
    *(const char **)user = text("%s", event->message);
}

START_TEST(each_process_finds_its_rank_and_its_gpu)
{
    const char *warning = NULL;
    value *root = parse_yaml(jobs[_i].options);
    settings s;
    ranks got, expected = jobs[_i].expected;
    set_environment(jobs[_i].environment);
    assert_ok(settings_read(root, &s, &err));
    assert_ok(
        ranks_resolve(&got, &s, &(stoker_hooks){.user = &warning, .log = keep_message}, &err));
    ck_assert_int_eq(got.rank, expected.rank);
    ck_assert_int_eq(got.world_size, expected.world_size);
    ck_assert_int_eq(got.local_rank, expected.local_rank);
    ck_assert_int_eq(got.local_size, expected.local_size);
    if (jobs[_i].warning)
        ck_assert(warning && strstr(warning, jobs[_i].warning));
    else
        ck_assert_pstr_eq(warning, NULL);
    value_free(root);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_process_finds_its_rank_and_its_gpu, 0, COUNT_OF(jobs));
}
