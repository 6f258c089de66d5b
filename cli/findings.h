/* What `stoker check` finds: printed as it comes, or gathered to be printed as JSON at the end. */
#ifndef STOKER_CLI_FINDINGS_H
#define STOKER_CLI_FINDINGS_H

#include "cli/class_counts.h"

typedef struct findings {
    json_t *all, *part; /* NULL unless they are gathered */
    bool is_reopening;  /* so notes and warnings would only be repeats */
} findings;

findings findings_begin(bool as_json);
void findings_begin_validation(findings *f);
/* Passes the exit status on. */
int findings_end(findings *f, int status);

/* A log hook, whose `user` is the findings. */
void findings_add_event(void *user, const stoker_event *event);
/* As report_error. */
int findings_add_error(findings *f, const stoker_error *err);
void findings_add_schema(findings *f, const stoker_loader *loader);
void findings_add_totals(findings *f, const stoker_stats *stats, bool packed,
                         const class_counts *classes);

#endif
