#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/system/clock.h"

#define PROGRESS_INTERVAL (200 * MILLISECOND)

void log_event(const stoker_hooks *hooks, const stoker_event *event)
{
    if (!hooks || !hooks->log)
        return;
    stoker_error text; /* whose rules for a message hold here too */
    stoker_fail(&text, STOKER_OK, "%s", event->message);
    stoker_event shown = *event;
    shown.message = text.message;
    hooks->log(hooks->user, &shown);
}

void log_message(const stoker_hooks *hooks, stoker_event_type type, const char *format, ...)
{
    char text[8 * sizeof((stoker_error *)0)->message];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    log_event(hooks, &(stoker_event){.type = type, .message = text, .worker = -1, .sample = -1});
}

static void report(progress *p)
{
    p->reported = true;
    log_event(p->asker.hooks, &(stoker_event){.type = STOKER_EVENT_PROGRESS,
                                              .message = p->label,
                                              .worker = -1,
                                              .sample = -1,
                                              .done = p->done,
                                              .total = p->total});
}

progress progress_begin(const stoker_hooks *hooks, const char *label, int64_t total)
{
    return (progress){.asker = {hooks},
                      .label = label,
                      .total = total,
                      .next_report = clock_now() + PROGRESS_INTERVAL};
}

stoker_status progress_advance(progress *p, int64_t amount, stoker_error *err)
{
    p->done += amount;
    int64_t now = clock_now();
    /* Only progress_end may say done == total. */
    if (now >= p->next_report && p->done != p->total) {
        p->next_report = now + PROGRESS_INTERVAL;
        report(p);
    }
    return asker_is_interrupted(&p->asker) ? FAIL(err, STOKER_INTERRUPTED, "interrupted")
                                           : STOKER_OK;
}

void progress_end(progress *p)
{
    p->total = p->done;
    if (p->reported)
        report(p);
}
