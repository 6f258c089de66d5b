#include "base/system/limits.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"

enum { TEXT_SIZE = 8192, FOLDER_SIZE = 4096 };

/* cgroup v1 says "no limit" with a number near 2^63. */
#define UNLIMITED_FROM ((int64_t)1 << 60)

/* Leaves a newline before the content, so that every line can be found by "\nname". */
static void read_text(const char *folder, const char *name, char text[TEXT_SIZE])
{
    char path[FOLDER_SIZE + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text + 1, TEXT_SIZE - 2);
    text[0] = '\n';
    text[1 + max_i64(size, 0)] = '\0';
    if (fd >= 0)
        close(fd);
}

/* The number after the first `label` in a file, or -1. */
static int64_t read_number(const char *folder, const char *name, const char *label)
{
    char text[TEXT_SIZE], *end;
    read_text(folder, name, text);
    const char *at = strstr(text, label);
    if (!at)
        return -1;
    at += strlen(label);
    int64_t number = strtoll(at, &end, 10);
    return end == at || number >= UNLIMITED_FROM ? -1 : number;
}

static void note_quota(limits *l, int64_t quota, int64_t period)
{
    if (quota <= 0 || period <= 0)
        return;
    double cpus = (double)quota / (double)period;
    if (l->quota_cpus == 0 || cpus < l->quota_cpus)
        l->quota_cpus = cpus;
}

static void note_memory(limits *l, const char *folder, bool v2)
{
    int64_t limit = read_number(folder, v2 ? "memory.max" : "memory.limit_in_bytes", "");
    if (limit < 0)
        return;
    int64_t used = read_number(folder, v2 ? "memory.current" : "memory.usage_in_bytes", "");
    used -= read_number(folder, "memory.stat", v2 ? "\nactive_file " : "\ntotal_active_file ");
    used -= read_number(folder, "memory.stat", v2 ? "\ninactive_file " : "\ntotal_inactive_file ");
    int64_t room = limit - clamp_i64(used, 0, limit);
    if (l->cgroup_free < 0 || room < l->cgroup_free) {
        l->cgroup_bytes = limit;
        l->cgroup_free = room;
    }
}

static bool lists_controller(const char *controllers, const char *name)
{
    char padded[256], wanted[32];
    snprintf(padded, sizeof padded, ",%s,", controllers);
    snprintf(wanted, sizeof wanted, ",%s,", name);
    return strstr(padded, wanted) != NULL;
}

/* Goes up to the mount point, which in a container is often the only level that shows. */
static void read_hierarchy(limits *l, const char *root, const char *controllers, const char *path)
{
    bool v2 = !*controllers;
    char folder[FOLDER_SIZE];
    size_t mount = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
    if (mount >= sizeof folder)
        return;
    snprintf(folder + mount, sizeof folder - mount, "%s", path);
    for (;;) {
        if (v2)
            note_quota(l, read_number(folder, "cpu.max", ""), read_number(folder, "cpu.max", " "));
        if (lists_controller(controllers, "cpu"))
            note_quota(l, read_number(folder, "cpu.cfs_quota_us", ""),
                       read_number(folder, "cpu.cfs_period_us", ""));
        if (v2 || lists_controller(controllers, "memory"))
            note_memory(l, folder, v2);
        char *slash = strrchr(folder + mount, '/');
        if (!slash)
            return;
        *slash = '\0';
    }
}

static void read_cgroups(limits *l, const char *root)
{
    char text[TEXT_SIZE], *rest;
    read_text(root, "proc/self/cgroup", text);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (path) {
            *path++ = '\0';
            read_hierarchy(l, root, controllers, path);
        }
    }
}

limits limits_read(const char *root)
{
    limits l = {.cgroup_bytes = -1, .cgroup_free = -1};
    cpu_set_t allowed;
    l.affinity_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : (int)sysconf(_SC_NPROCESSORS_ONLN);
    int64_t available = read_number(root, "proc/meminfo", "\nMemAvailable:");
    l.machine_bytes =
        available >= 0 ? available * KIB : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    read_cgroups(&l, root);
    l.cpus = l.quota_cpus > 0 ? (int)fmin(ceil(l.quota_cpus), l.affinity_cpus) : l.affinity_cpus;
    l.cpus = (int)max_i64(l.cpus, 1);
    return l;
}

int64_t limits_spare_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < 8 ? 1 : (int64_t)(limit.rlim_cur / 8);
}
