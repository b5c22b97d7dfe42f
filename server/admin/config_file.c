#include "server/admin/config_file.h"

#include "protocol/model/line_end.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct reading {
    FILE *file;
    setting_taker take;
    void *taker;
    int line;
    fault first;
} reading;

/* Cuts off a comment, which starts with # or ; at the line's start or after a blank. */
static bool cut_comment(char *text) {
    for (char *mark = text; (mark = strpbrk(mark, "#;")); mark++)
        if (mark == text || isspace((unsigned char)mark[-1])) {
            *mark = '\0';
            return true;
        }
    return false;
}

/* Text that is pasted from a page has non-breaking spaces where it seems to have plain ones. */
static void make_spaces_plain(char *text) {
    for (char *space = text; (space = strstr(space, u8"\u00a0"));) {
        *space = ' ';
        memmove(space + 1, space + 2, strlen(space + 2) + 1);
    }
}

/* inih would cut a long line in two, take an indented one to continue the one before, and keep a
 * comment after # in the value. */
static char *next_line(char *line, int room, void *user) {
    reading *self = user;
    if (self->first.status != COULOMB_OK || !fgets(line, room, self->file))
        return NULL;
    self->line++;
    if (check_line_end(line, &self->first) != COULOMB_OK)
        return NULL;
    make_spaces_plain(line);
    const size_t mark = self->line == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *text = line + mark + strspn(line + mark, " \t");
    const bool is_whole = strchr(line, '\n') || feof(self->file);
    if (cut_comment(text) && !is_whole) {
        for (int c = 0; c != '\n' && c != EOF;)
            c = fgetc(self->file);
    } else if (!is_whole) {
        fault_format(&self->first, COULOMB_E_INVALID,
                     "the line is longer than %d bytes, or not in ASCII or UTF-8", room - 2);
        return NULL;
    }
    if (strstr(text, "# ") || strstr(text, "#\t")) {
        fault_format(
            &self->first, COULOMB_E_INVALID,
            "'#' may be a comment or part of the value; a comment needs a space before it");
        return NULL;
    }
    return memmove(line, text, strlen(text) + 1);
}

static int take_line(void *user, const char *section, const char *name, const char *value) {
    reading *self = user;
    if (*section)
        return !FAIL(&self->first, COULOMB_E_UNSUPPORTED, "there is no section '%s'", section);
    const int length = (int)strlen(value);
    const int quotes =
        length >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == value + length - 1;
    char *bare = strndup(value + quotes, (size_t)(length - 2 * quotes));
    const coulomb_status status =
        bare ? self->take(self->taker, name, bare, &self->first) : FAIL_MEMORY(&self->first);
    free(bare);
    return status == COULOMB_OK;
}

/* Unlike fopen, it does not wait for a named pipe to get a writer. */
static FILE *open_at_once(const char *path) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = fd >= 0 && fcntl(fd, F_SETFL, 0) == 0 ? fdopen(fd, "r") : NULL;
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

static bool is_pipe(FILE *file) {
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISFIFO(status.st_mode);
}

coulomb_status config_file_read(const char *path, bool may_be_missing, setting_taker take,
                                void *taker, fault *why) {
    reading self = {open_at_once(path), take, taker, .line = 0};
    if (!self.file && may_be_missing && errno == ENOENT)
        return COULOMB_OK;
    const int bad_line = self.file ? ini_parse_stream(next_line, &self, take_line, &self) : -1;
    coulomb_status status = COULOMB_OK;
    if (bad_line < 0 || ferror(self.file))
        status = FAIL(why, COULOMB_E_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    else if (bad_line > 0 && !(bad_line == self.line && self.first.status))
        status = FAIL(why, COULOMB_E_INVALID, "%s:%d: expected 'name = value'", path, bad_line);
    else if (self.first.status != COULOMB_OK)
        status = FAIL(why, COULOMB_E_INVALID, "%s:%d: %s", path, self.line, self.first.text);
    else if (self.line == 0 && is_pipe(self.file)) /* or a second reading would drop every limit */
        status = FAIL(why, COULOMB_E_INVALID,
                      "%s is an empty pipe. A pipe can be read only once; use a file", path);
    if (self.file)
        fclose(self.file);
    return status;
}
