#include "client/cli/text_file.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_ROOM = 64, LONGEST_LINE = 1 << 20 };

static const char blanks[] = " \t\f\v";

bool text_open(const char *path, text_file *out) {
    *out = (text_file){.path = path, .stream = gzopen(path, "rbe")};
    if (!out->stream)
        return COMPLAIN("cannot read %s: %s", path, strerror(errno));
    struct stat file;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
        out->bytes = (double)file.st_size;
    out->line = resize(NULL, out->line_room = FIRST_ROOM, 1);
    return true;
}

void text_close(text_file *file) {
    if (file->stream)
        gzclose(file->stream);
    free(file->line);
    *file = (text_file){0};
}

double text_share_read(const text_file *file) {
    if (file->bytes == 0)
        return -1;
    const z_off_t place = gzdirect(file->stream) ? gztell(file->stream) : gzoffset(file->stream);
    return fmin((double)place / file->bytes, 1);
}

void text_note_failure(text_file *file, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!file->has_failed)
        say("%s:%ld: %s", file->path, file->line_number, text);
    file->has_failed = true;
}

static bool ended_well(text_file *file) {
    int error = Z_OK;
    const char *cause = gzerror(file->stream, &error);
    if (error == Z_OK)
        return true;
    file->has_failed = true;
    return COMPLAIN("cannot read %s%s", cause, error == Z_BUF_ERROR ? "; it is truncated" : "");
}

/* Takes \n, \r\n and \r, and the \r\r\n that a second conversion leaves. */
static void skip_rest_of_ending(gzFile stream) {
    int next = gzgetc(stream);
    if (next == '\r') {
        const int third = gzgetc(stream);
        if (third == '\n')
            return;
        gzungetc(third, stream);
    }
    if (next != '\n')
        gzungetc(next, stream);
}

static bool read_line(text_file *file) {
    size_t length = 0;
    int c;
    file->line_number++;
    while ((c = gzgetc(file->stream)) >= 0 && c != '\n' && c != '\r') {
        if (c == '\0')
            return TEXT_FAIL(file, "a NUL byte: the file is binary or UTF-16; save it as UTF-8");
        if (length == LONGEST_LINE)
            return TEXT_FAIL(file, "the line is past the limit of %d bytes", LONGEST_LINE);
        file->line[length++] = (char)c;
        if (length == file->line_room)
            file->line = resize(file->line, file->line_room *= 2, 1);
    }
    file->line[length] = '\0';
    if (c == '\r')
        skip_rest_of_ending(file->stream);
    return c >= 0 || (ended_well(file) && length > 0);
}

char *text_next_line(text_file *file) {
    if (file->has_failed || !read_line(file))
        return NULL;
    /* Files that were joined have a mark at each seam. */
    const size_t mark = strlen(BYTE_ORDER_MARK);
    return file->line + (strncmp(file->line, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
}

char *text_next_content(text_file *file) {
    for (char *line; (line = text_next_line(file));) {
        line += strspn(line, blanks);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

char *next_word(char **rest) {
    char *word = *rest + strspn(*rest, blanks);
    if (!*word)
        return NULL;
    char *end = *word == '"' && strchr(word + 1, '"') ? strchr(word + 1, '"') : word;
    end += strcspn(end, blanks);
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

bool is_among(const char *word, const char *const *list) {
    for (; *list; list++)
        if (strcasecmp(word, *list) == 0)
            return true;
    return false;
}

bool parse_number(char *word, double *value) {
    if (word[strspn(word, "0123456789+-.eEdD")] != '\0')
        return false;
    char *fortran = strpbrk(word, "dD"), *end = NULL;
    if (fortran && fortran != word)
        *fortran = 'E';
    *value = strtod(word, &end);
    return end != word && *end == '\0' && isfinite(*value);
}

int text_numbers(text_file *file, char *line, const char *form, int fewest, int most,
                 double *values) {
    int count = 0;
    for (char *word; (word = next_word(&line)) && *word != '#'; count++) {
        if (count == most)
            return TEXT_FAIL(file, "too many columns: expected '%s'", form);
        if (!parse_number(word, &values[count]))
            return TEXT_FAIL(file, "'%.40s' is not a finite number; expected '%s'", word, form);
    }
    return count == fewest || count == most
               ? count
               : TEXT_FAIL(file, "the line is truncated: expected '%s'", form);
}
