/* The command's one output. It replaces an existing file only once it is complete. */
#ifndef CLI_OUTPUT_FILE_H
#define CLI_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* "-" is standard output. Both say why they fail. */
FILE *output_open(const char *path);

/* Closes the stream, and puts the file in place if it is complete. Returns whether it was. */
bool output_close(FILE *stream, bool is_complete);

#endif
