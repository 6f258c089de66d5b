/* What a loader keeps for stoker_get_report: the counts at which the report began. */
#ifndef STOKER_LOADER_REPORT_H
#define STOKER_LOADER_REPORT_H

#include "base/histogram.h"
#include "stoker.h"

typedef struct reporter {
    int64_t start;
    stoker_stats before;
    histogram waits; /* one for each batch since */
    int64_t waited;  /* the engine's wait_time when the last batch was handed over */
    int64_t reducible, reducible_before; /* TALLY_REDUCIBLE_TIME, which stoker_stats lacks */
    stoker_report report;
    char verdict[256];
} reporter;

#endif
