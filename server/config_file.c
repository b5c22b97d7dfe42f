#include "server/config_file.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

typedef struct reading {
    FILE *file;
    setting_taker take;
    void *taker;
    int line;
    fault first;
} reading;

/* inih would cut a long line in two, and take an indented one to continue the one before. */
static char *next_line(char *line, int room, void *user) {
    reading *self = user;
    if (self->first.status != COULOMB_OK || !fgets(line, room, self->file))
        return NULL;
    self->line++;
    const size_t indent = strspn(line, " \t");
    const bool is_whole = strchr(line, '\n') || feof(self->file);
    if (!is_whole && line[indent] && strchr("#;", line[indent])) {
        for (int c = 0; c != '\n' && c != EOF;)
            c = fgetc(self->file);
    } else if (!is_whole) {
        fault_format(&self->first, COULOMB_E_INVALID,
                     "the line is longer than %d bytes, or not in ASCII or UTF-8", room - 2);
        return NULL;
    }
    return memmove(line, line + indent, strlen(line + indent) + 1);
}

static int take_line(void *user, const char *section, const char *name, const char *value) {
    reading *self = user;
    if (*section)
        return !FAIL(&self->first, COULOMB_E_UNSUPPORTED, "there is no section '%s'", section);
    return self->take(self->taker, name, value, &self->first) == COULOMB_OK;
}

coulomb_status config_file_read(const char *path, bool may_be_missing, setting_taker take,
                                void *taker, fault *why) {
    reading self = {fopen(path, "re"), take, taker, .line = 0};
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
    if (self.file)
        fclose(self.file);
    return status;
}
