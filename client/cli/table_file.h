/* Reads rows of numbers, as a script or a spreadsheet writes them. */
#ifndef CLI_TABLE_FILE_H
#define CLI_TABLE_FILE_H

#include "client/cli/text_file.h"

enum { MOST_TABLE_NAMES = 6 };

typedef struct table_form {
    const char *shown; /* in messages */
    int required;      /* a row has the other columns all or not at all */
    const char *names[MOST_TABLE_NAMES + 1];
} table_form;

typedef struct table_file {
    text_file text;
    const table_form *form;
    int place[MOST_TABLE_NAMES]; /* of each name's cell; -1 if the heading lacks it */
    int width;                   /* the most cells in a row */
    bool is_strict;              /* a heading has fixed the width */
    char separator;              /* the heading's, or 0 */
    char unused[48];             /* a heading's name that is not the form's, or empty */
} table_file;

/* Says why it fails. Close its text when done. */
bool table_open(const char *path, const table_form *form, table_file *out);

/* Gives a number for each name of the form, and NaN for those that the row leaves out. Returns
 * false at the end of the file, or with its has_failed set. */
bool table_next_row(table_file *table, double values[MOST_TABLE_NAMES]);

#endif
