#include "workers/vigil.h"

#include <sched.h>

#define MOVING_INTERVAL (100 * MILLISECOND)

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

static bool has_worker(const vigil *v, int cpu, int first_ids)
{
    for (int id = 0; id < first_ids; id++)
        if (id != v->id && shown(&v->table->workers[id].cpu) == cpu)
            return true;
    return false;
}

/* Two workers on one processor and the host on another look balanced to the kernel, and run at half
 * the speed. The affinity is put back at once, so the kernel still has the last word. */
static void move_away(const vigil *v)
{
    cpu_set_t allowed, unused;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    unused = allowed;
    for (int id = 0; id < v->count; id++)
        CPU_CLR((size_t)shown(&v->table->workers[id].cpu), &unused); /* it ignores NO_CPU */
    if (CPU_COUNT(&allowed) >= v->count && sched_setaffinity(0, sizeof unused, &unused) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void vigil_give_way(vigil *v)
{
    int host = shown(&v->table->host_cpu);
    if (host == NO_CPU)
        return;
    atomic_int *own = &v->table->workers[v->id].cpu;
    if (has_worker(v, vigil_show(own), v->id) && clock_now() >= v->next_move) {
        move_away(v);
        v->next_move = clock_now() + MOVING_INTERVAL;
    }
    if (vigil_show(own) == host)
        sched_yield();
}

bool vigil_may_spin(const vigil *v)
{
    int host = shown(&v->table->host_cpu);
    if (host == NO_CPU || v->table->never_spins || v->last_wait >= VIGIL_SPIN)
        return false;
    int cpu = vigil_show(&v->table->workers[v->id].cpu);
    return cpu != host && cpu != NO_CPU && !has_worker(v, cpu, v->count);
}
