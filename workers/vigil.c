#include "workers/vigil.h"

#include <sched.h>

static int shown(const atomic_int *entry)
{
    return atomic_load_explicit(entry, memory_order_relaxed);
}

/* Only a change is written, so that the line stays in its readers' caches. */
int vigil_show(atomic_int *entry)
{
    int cpu = sched_getcpu();
    if (shown(entry) != cpu)
        atomic_store_explicit(entry, cpu, memory_order_relaxed);
    return cpu;
}

void vigil_give_way(activity_table *table, int id)
{
    int host = shown(&table->host_cpu);
    if (host != NO_CPU && host == vigil_show(&table->workers[id].cpu))
        sched_yield();
}

bool vigil_may_spin(activity_table *table, int id, int count)
{
    int host = shown(&table->host_cpu);
    if (host == NO_CPU || table->never_spins)
        return false;
    int cpu = vigil_show(&table->workers[id].cpu);
    for (int other = 0; other < count; other++)
        if (other != id && shown(&table->workers[other].cpu) == cpu)
            return false;
    return cpu != host && cpu != NO_CPU;
}
