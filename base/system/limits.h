/* How much of the machine this process may use. */
#ifndef STOKER_BASE_SYSTEM_LIMITS_H
#define STOKER_BASE_SYSTEM_LIMITS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct limits {
    int affinity_cpus;
    double quota_cpus;     /* of the tightest cgroup, or 0 if none has a quota */
    int cpus;              /* the smaller of the two; at least 1 */
    int64_t machine_bytes; /* available now, by the kernel's estimate */
    int64_t cgroup_bytes;  /* the limit of the cgroup with the least room, or -1 if none has one */
    int64_t cgroup_free;   /* that room, with file cache counted as free; or -1 */
} limits;

/* Reads /proc and /sys/fs/cgroup (v1 and v2) below `root`, which is "" outside tests. What cannot
 * be read counts as no limit. */
limits limits_read(const char *root);

/* How many descriptors one use may take merely to go faster: an eighth of those allowed, or 1. */
int64_t limits_spare_descriptors(void);

/* Whether a cgroup leaves less memory than the machine does; and the lesser of the two. */
static inline bool limits_cgroup_binds(const limits *l)
{
    return l->cgroup_free >= 0 && l->cgroup_free < l->machine_bytes;
}

static inline int64_t limits_free_bytes(const limits *l)
{
    return limits_cgroup_binds(l) ? l->cgroup_free : l->machine_bytes;
}

#endif
