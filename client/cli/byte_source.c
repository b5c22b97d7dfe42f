#include "client/cli/byte_source.h"

#include "client/cli/report.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 4096 };

struct byte_source {
    gzFile stream;
    double file_bytes; /* 0 if unknown */
    bool has_started;
    iconv_t decoder; /* NULL unless the file is UTF-16 */
    const char *failure;
    size_t raw_size, text_size, text_used;
    char raw[CHUNK], text[2 * CHUNK];
};

byte_source *source_open(const char *path) {
    const int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    gzFile stream = gzdopen(fd, "rb");
    if (!stream) {
        close(fd);
        return NULL;
    }
    struct stat file;
    const bool has_size = fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
    byte_source *source = resize(NULL, 1, sizeof *source);
    *source = (byte_source){.stream = stream, .file_bytes = has_size ? (double)file.st_size : 0};
    return source;
}

void source_close(byte_source *source) {
    if (source->decoder)
        iconv_close(source->decoder);
    gzclose(source->stream);
    free(source);
}

static const char *zlib_failure(gzFile stream) {
    int error = Z_OK;
    gzerror(stream, &error);
    return error == Z_OK          ? NULL
           : error == Z_ERRNO     ? strerror(errno)
           : error == Z_BUF_ERROR ? "the gzipped file is truncated"
                                  : "the gzipped file is damaged";
}

static void heed_mark(byte_source *source) {
    if (memcmp(source->raw, "\xff\xfe", 2) != 0 && memcmp(source->raw, "\xfe\xff", 2) != 0)
        return;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        source->failure = "this host cannot decode UTF-16; save the file as UTF-8";
    else
        source->decoder = decoder;
}

/* Half of a character stays in raw, until the next chunk completes it. */
static void decode(byte_source *source) {
    char *from = source->raw, *to = source->text + source->text_size;
    size_t room = sizeof source->text - source->text_size;
    if (iconv(source->decoder, &from, &source->raw_size, &to, &room) == (size_t)-1 &&
        errno != EINVAL)
        source->failure = "the file starts as UTF-16, but does not go on so; save it as UTF-8";
    memmove(source->raw, from, source->raw_size);
    source->text_size = (size_t)(to - source->text);
}

/* Adds to the few bytes of text that are left. Returns false if the file has no more. */
static bool refill(byte_source *source) {
    if (source->failure)
        return false;
    source->text_size -= source->text_used;
    memmove(source->text, source->text + source->text_used, source->text_size);
    source->text_used = 0;
    const int got =
        gzread(source->stream, source->raw + source->raw_size, CHUNK - (unsigned)source->raw_size);
    if (got <= 0) {
        source->failure = zlib_failure(source->stream);
        if (!source->failure && source->raw_size)
            source->failure = "the file is truncated within a UTF-16 character";
        return false;
    }
    source->raw_size += (size_t)got;
    if (!source->has_started)
        heed_mark(source);
    source->has_started = true;
    if (source->decoder) {
        decode(source);
    } else if (!source->failure) {
        memcpy(source->text + source->text_size, source->raw, source->raw_size);
        source->text_size += source->raw_size;
        source->raw_size = 0;
    }
    return true;
}

static bool has_bytes(byte_source *source, size_t count) {
    while (source->text_size - source->text_used < count)
        if (!refill(source))
            return false;
    return true;
}

int source_next(byte_source *source) {
    return has_bytes(source, 1) ? (unsigned char)source->text[source->text_used++] : -1;
}

bool source_skip(byte_source *source, const char *text) {
    const size_t length = strlen(text);
    if (!has_bytes(source, length) || memcmp(source->text + source->text_used, text, length) != 0)
        return false;
    source->text_used += length;
    return true;
}

const char *source_failure(const byte_source *source) {
    return source->failure;
}

double source_share_read(const byte_source *source) {
    if (source->file_bytes == 0)
        return -1;
    const z_off_t unread = (z_off_t)(source->text_size - source->text_used);
    const z_off_t place =
        gzdirect(source->stream) ? gztell(source->stream) - unread : gzoffset(source->stream);
    return fmax(0, fmin((double)place / source->file_bytes, 1));
}
