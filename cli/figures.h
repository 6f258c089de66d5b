/* What `stoker bench` found, and its two ways of printing it. */
#ifndef STOKER_CLI_FIGURES_H
#define STOKER_CLI_FIGURES_H

#include "cli/cli.h"

typedef struct figures {
    stoker_report report;
    stoker_stats stats;
    double open_ms, first_batch_ms, close_ms, bytes_per_s;
    double cpu_s_per_sample; /* with the command's own threads */
    int workers, prefetch;
    char pin[16], pin_reason[256], verdict[256];
    char cache_scope[16], cache_reason[320];
    stoker_source_stats *sources; /* with their names; NULL if there are none */
    int source_count;
} figures;

/* Copies the statistics of a mix's sources. Free `sources` afterwards. */
void keep_sources(figures *f, stoker_loader *loader);

void print_figures(const figures *f);
void print_figures_as_json(const figures *f);

#endif
