/* Reads a text file, gzipped or not, by lines, words and numbers. */
#ifndef CLI_TEXT_FILE_H
#define CLI_TEXT_FILE_H

#include "client/cli/report.h"

#include <zlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct text_file {
    const char *path;
    gzFile stream;
    double bytes; /* 0 if unknown */
    long line_number;
    char *line;
    size_t line_room;
    bool has_failed;
} text_file;

/* All of these say why they fail. */
bool text_open(const char *path, text_file *out);
void text_close(text_file *file);

/* The next line without its ending, free to be cut up. NULL at the end, or with has_failed set. */
char *text_next_line(text_file *file);

/* The same, passing over blank lines and lines that start with '#'. */
char *text_next_content(text_file *file);

/* From 0 to 1, or negative if the size is unknown. */
double text_share_read(const text_file *file);

/* Says what is wrong at the current line, and sets has_failed. */
void text_note_failure(text_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define TEXT_FAIL(...) (text_note_failure(__VA_ARGS__), false)

/* Cuts the next word off; one in double quotes may hold spaces. NULL if there is none. */
char *next_word(char **rest);

/* Whether the word, in any case, is in a list that ends with NULL. */
bool is_among(const char *word, const char *const *list);

/* Reads a finite decimal number. Rewrites a Fortran exponent, as in 5.0D-01, to E. */
bool parse_number(char *word, double *value);

/* Reads a line of either fewest or most numbers, up to any comment. form names them in a failure.
 * Returns how many there were, or 0. */
int text_numbers(text_file *file, char *line, const char *form, int fewest, int most,
                 double *values);

#endif
