/* The report of `stoker doctor`: what this machine and this build have to offer a loader. */
#include "base/error.h"
#include "base/sizes.h"
#include "base/system/clock.h"
#include "base/system/io.h"
#include "base/system/limits.h"
#include "engine/engine.h"
#include "storage/http/curl_api.h"
#include "storage/streams/codec.h"
#include "transforms/pipeline.h"

#define CLOSING_PATIENCE (5 * SECOND)

static bool describe_limits(buffer *out)
{
    limits here = limits_read("");
    bool ok =
        buffer_printf(out, "CPUs: %d to use; affinity allows %d", here.cpus, here.affinity_cpus);
    if (here.quota_cpus > 0)
        ok = ok && buffer_printf(out, ", and the cgroup's quota %.3g", here.quota_cpus);
    ok = ok && buffer_printf(out, "\nmemory: %s available", format_bytes(here.machine_bytes).text);
    if (here.cgroup_bytes >= 0)
        ok = ok && buffer_printf(out, "; the cgroup allows %s, of which %s is free",
                                 format_bytes(here.cgroup_bytes).text,
                                 format_bytes(here.cgroup_free).text);
    return ok && buffer_printf(out, "\n");
}

/* Makes the round trip that a loader would make at open. */
static bool try_pinning(pin_request mode, pin_report *report)
{
    pinner *p;
    pin_options options = {.mode = mode, .to_device = true, .status_interval = SECOND};
    bool works = pinner_open(&p, &options, report, NULL) == STOKER_OK;
    pinner_close(p, CLOSING_PATIENCE);
    return works;
}

static bool describe_mode(buffer *out, const char *name, pin_request mode)
{
    pin_report report;
    return buffer_printf(out, "pin %s: %s\n", name,
                         try_pinning(mode, &report) ? "works" : report.reason);
}

static bool describe_gpu(buffer *out)
{
    pin_report report;
    bool copies = try_pinning(PIN_OFF, &report);
    if (report.device_count == 0)
        return buffer_printf(out, "GPU: none to use: %s\npin modes: only off\n", report.reason) &&
               placement_describe(-1, out);
    return buffer_printf(out, "GPU: %d visible; cuda:0 is %s\ncopies to cuda:0: %s\n",
                         report.device_count, report.description,
                         copies ? "work" : report.reason) &&
           describe_mode(out, "register", PIN_REGISTER) &&
           describe_mode(out, "staging", PIN_STAGING) && placement_describe(report.numa_node, out);
}

stoker_status stoker_write_diagnosis(stoker_write_fn write, void *user, stoker_error *err)
{
    buffer text = {0};
    bool ok = buffer_printf(&text, "stoker %s\n", stoker_version()) && describe_limits(&text) &&
              describe_gpu(&text) && curl_describe(&text) && codecs_describe(&text) &&
              pipeline_describe_build(&text);
    stoker_status status =
        ok ? write_exact(write, user, text.data, text.size, err) : FAIL_MEMORY(err);
    buffer_free(&text);
    return status;
}
