/* Choosing the cases. */
#include "test/faults/sweep/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "test/faults/sweep/calls.h"
#include "test/faults/sweep/verdict.h"

static int places[MOST_CALLS], place_count; /* the number of the first call from each */

static void find_places(void)
{
    const call *calls = the_plan->calls;
    for (int number = 0; number < the_plan->recorded; number++) {
        int i = 0;
        while (i < place_count && calls[places[i]].place != calls[number].place)
            i++;
        if (i == place_count)
            places[place_count++] = number;
    }
}

static void aim_at(int number, bool lasting)
{
    plan *p = the_plan;
    p->victim = p->calls[number];
    p->lasting = lasting;
    p->nth = 0;
    for (int i = 0; i <= number; i++)
        p->nth += same_caller(&p->calls[i], &p->victim);
}

static int stride = 1;

static void aim_at_call(int number)
{
    aim_at(number * stride, false);
}

static void aim_at_place(int number)
{
    aim_at(places[number / 2], number % 2);
}

static void aim_at_random(int number)
{
    aim_at_place((int)(derive_seed(place_count, number) % (2 * (uint64_t)place_count)));
}

int sweep(void (*job)(void), const char *callers)
{
    if (!learn_results(job))
        return 1;
    calls_set_up(callers);
    if (play_cases(job, 1, NULL) > 0)
        return 1;
    find_places();
    const char *wanted = getenv("FAILING_CALLS") ?: "all";
    bool all = strcmp(wanted, "all") == 0;
    bool strides = strncmp(wanted, "every", strlen("every")) == 0;
    if (strides)
        stride = (int)strtol(wanted + strlen("every"), NULL, 10);
    int every = all || strides ? the_plan->recorded / stride : 0;
    int drawn = (int)strtol(wanted, NULL, 10);
    int placed = all || strcmp(wanted, "places") == 0 ? 2 * place_count : 0;
    int findings = play_cases(job, every, aim_at_call) + play_cases(job, placed, aim_at_place) +
                   play_cases(job, drawn, aim_at_random);
    int cases = every + placed + drawn, struck = cases - the_plan->cases_missed;
    dprintf(STDOUT_FILENO, "%d calls from %d places: %d cases, of which %d met their failure\n",
            the_plan->recorded, place_count, cases, struck);
    return findings + (struck == 0);
}
