/* The settings, the draws of faults, the counters and the log. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/clock.h"
#include "test/servers/server.h"

static const char *const FAULT_NAMES[FAULT_COUNT] = {"-",   "reset", "stall",        "short", "429",
                                                     "500", "503",   "ignore_range", "slow"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *log_file;
static double delay_ms, rate, fault_share, fault_next, stall_ms = 600000;
static fault faults[FAULT_COUNT], outage;
static int fault_count;
static int64_t outage_end, in_flight;
static char match[256];
static unsigned short draws[3];
static struct counters {
    int64_t requests, gets, heads, lists, body_bytes, faults, connections, most_in_flight;
} counted;

static fault fault_named(const char *name, size_t size)
{
    for (int i = 1; i < FAULT_COUNT; i++)
        if (strlen(FAULT_NAMES[i]) == size && memcmp(FAULT_NAMES[i], name, size) == 0)
            return (fault)i;
    return FAULT_NONE;
}

static bool set_faults(const char *names)
{
    for (fault_count = 0; *names && fault_count < FAULT_COUNT; fault_count++) {
        size_t size = strcspn(names, ",");
        if ((faults[fault_count] = fault_named(names, size)) == FAULT_NONE)
            return false;
        names += size + (names[size] == ',');
    }
    return true;
}

static bool set_number(const char *name, double number)
{
    if (strcmp(name, "delay_ms") == 0)
        delay_ms = number;
    else if (strcmp(name, "rate") == 0)
        rate = number;
    else if (strcmp(name, "fault_share") == 0)
        fault_share = number;
    else if (strcmp(name, "fault_next") == 0)
        fault_next = number;
    else if (strcmp(name, "stall_ms") == 0)
        stall_ms = number;
    else if (strcmp(name, "outage_ms") == 0)
        outage_end = clock_now() + (int64_t)(number * MILLISECOND);
    else if (strcmp(name, "seed") == 0)
        memcpy(draws, (unsigned short[]){0x330e, (unsigned short)number, 0}, sizeof draws);
    else if (strcmp(name, "clear") == 0)
        counted = (struct counters){0};
    else
        return false;
    return true;
}

bool control_set(const char *name, const char *value)
{
    if (strcmp(name, "faults") == 0)
        return set_faults(value);
    if (strcmp(name, "match") == 0)
        return snprintf(match, sizeof match, "%s", value) < (int)sizeof match;
    if (strcmp(name, "log") == 0)
        return (log_file = fopen(value, "ae")) != NULL;
    if (strcmp(name, "outage") == 0) {
        outage_end = INT64_MAX;
        outage = fault_named(value, strlen(value));
        return outage != FAULT_NONE || strcmp(value, "off") == 0;
    }
    return set_number(name, strtod(value, NULL));
}

void control_answer(const request *in, response *out)
{
    bool known = true;
    pthread_mutex_lock(&lock);
    for (const char *at = strchr(in->target, '?'); at && at[1]; at = strchr(at + 1, '&')) {
        char name[32], value[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(at + 1, "=&"), at + 1);
        parameter_of(in, name, value, sizeof value);
        known = known && strcmp(name, "log") != 0 && control_set(name, value);
    }
    struct counters c = counted;
    pthread_mutex_unlock(&lock);

    FILE *body = body_begin(out, known ? 200 : 400);
    fprintf(body,
            "{\"requests\": %" PRId64 ", \"gets\": %" PRId64 ", \"heads\": %" PRId64
            ", \"lists\": %" PRId64 ", \"body_bytes\": %" PRId64 ", \"faults\": %" PRId64
            ", \"connections\": %" PRId64 ", \"most_in_flight\": %" PRId64 "}\n",
            c.requests, c.gets, c.heads, c.lists, c.body_bytes, c.faults, c.connections,
            c.most_in_flight);
    fclose(body);
}

static fault draw_fault(const request *in)
{
    if (outage != FAULT_NONE && clock_now() < outage_end)
        return outage;
    if (fault_count == 0 || !strstr(in->target, match))
        return FAULT_NONE;
    if (fault_next > 0)
        fault_next--;
    else if (erand48(draws) >= fault_share)
        return FAULT_NONE;
    return faults[(int)(erand48(draws) * fault_count)];
}

treatment control_begin(const request *in)
{
    pthread_mutex_lock(&lock);
    if (++in_flight > counted.most_in_flight)
        counted.most_in_flight = in_flight;
    treatment given = {draw_fault(in), (int64_t)(delay_ms * MILLISECOND),
                       (int64_t)(stall_ms * MILLISECOND), rate};
    pthread_mutex_unlock(&lock);
    return given;
}

void control_record(const request *in, int status, int64_t bytes, fault met)
{
    bool is_list = strstr(in->target, "list-type=") != NULL;
    bool is_head = strcmp(in->method, "HEAD") == 0;
    pthread_mutex_lock(&lock);
    counted.requests++;
    counted.lists += is_list;
    counted.heads += is_head;
    counted.gets += !is_list && !is_head;
    counted.faults += met != FAULT_NONE;
    if (!is_list && status / 100 == 2)
        counted.body_bytes += bytes;
    if (log_file) {
        char range[64];
        fprintf(log_file, "%s %s %s %d %" PRId64 " %s\n", in->method, in->target,
                header_of(in->text, "Range", range, sizeof range) ? range : "-", status, bytes,
                FAULT_NAMES[met]);
        fflush(log_file);
    }
    pthread_mutex_unlock(&lock);
}

void control_end(void)
{
    pthread_mutex_lock(&lock);
    in_flight--;
    pthread_mutex_unlock(&lock);
}

void control_count_connection(void)
{
    pthread_mutex_lock(&lock);
    counted.connections++;
    pthread_mutex_unlock(&lock);
}
