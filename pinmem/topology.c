#include "pinmem/topology.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/numbers.h"

enum { LINE_MAX_BYTES = 4096 };

/* Leaves `line` empty if the file cannot be read. */
static void read_line(const char *path, char line[LINE_MAX_BYTES])
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, LINE_MAX_BYTES, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    line[strcspn(line, "\n")] = '\0';
}

/* The kernel's list format: numbers and ranges, with commas between. */
static void read_set(const char *path, cpu_set_t *set)
{
    char line[LINE_MAX_BYTES];
    read_line(path, line);
    CPU_ZERO(set);
    for (char *at = line; isdigit((unsigned char)*at); at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        for (unsigned long i = first; i <= last && i < CPU_SETSIZE; i++)
            CPU_SET(i, set);
    }
}

void topology_nodes(const char *sysfs, cpu_set_t *nodes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/devices/system/node/online", sysfs);
    read_set(path, nodes);
}

void topology_node_cpus(const char *sysfs, int node, cpu_set_t *cpus)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/devices/system/node/node%d/cpulist", sysfs, node);
    read_set(path, cpus);
}

int topology_pci_node(const char *sysfs, const char *bus_id)
{
    /* Drivers write capitals, and up to eight digits for the domain; sysfs does neither. */
    unsigned long parts[4];
    const char *at = bus_id;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end;
        parts[i] = strtoul(at, &end, 16);
        if (end == at || *end != "::."[i])
            return -1;
        at = end + 1;
    }
    char path[PATH_MAX], line[LINE_MAX_BYTES];
    snprintf(path, sizeof path, "%s/bus/pci/devices/%04lx:%02lx:%02lx.%lx/numa_node", sysfs,
             parts[0], parts[1], parts[2], parts[3]);
    read_line(path, line);
    int64_t node;
    return parse_integer(line, &node) && node >= 0 && node < CPU_SETSIZE ? (int)node : -1;
}

short_text format_cpu_set(const cpu_set_t *set)
{
    short_text out = {"none"};
    size_t length = 0;
    for (int first = 0; first < CPU_SETSIZE && length < sizeof out.text; first++) {
        if (!CPU_ISSET(first, set))
            continue;
        int last = first;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, set))
            last++;
        length +=
            (size_t)snprintf(out.text + length, sizeof out.text - length,
                             last > first ? "%s%d-%d" : "%s%d", length ? "," : "", first, last);
        first = last;
    }
    if (length >= sizeof out.text)
        memcpy(out.text + sizeof out.text - sizeof "...", "...", sizeof "...");
    return out;
}
