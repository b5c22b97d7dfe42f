/* What `coulomb eval` prints for a reader. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "client/cli/xyz.h"

/* Over all frames so far. */
typedef struct run_facts {
    unit_system units;
    long frames;
    double planning_seconds, step_seconds;
    double worst_error, worst_vdw_error;
    coulomb_plan plan; /* these two are the latest frame's */
    int32_t boundary;
    bool has_mixed_boundaries;
    uint32_t sources; /* the XYZ_SOURCES of any frame */
} run_facts;

void summary_print_frame(const xyz_frame *frame, const xyz_results *results,
                         const coulomb_options *options);

/* For one of many frames: a row of a table, under its heading if it is the first. */
void summary_print_row(long number, const xyz_frame *frame, const xyz_results *results,
                       const coulomb_plan *plan);

void summary_print_run(const run_facts *facts, const coulomb_connection *connection);

/* One line on standard error, for when the results went to a file. */
void summary_say_written(const run_facts *facts, const coulomb_connection *connection,
                         const char *path);

#endif
