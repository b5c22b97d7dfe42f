#include "server/config.h"

#include "protocol/bounds.h"
#include "protocol/schema.h"

#include <errno.h>
#include <getopt.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: coulombd [OPTION]...\n"
    "Computes electrostatic and Lennard-Jones forces for the clients of libcoulomb.\n\n"
    "  --config FILE          read 'name = value' lines; flags override them\n"
    "  --listen ENDPOINT      unix:PATH, ipc://PATH or tcp://HOST:PORT; repeatable\n"
    "                         (default: the user's socket)\n"
    "  --backend NAME         auto, cuda or cpu (default auto)\n"
    "  --device N             the GPU's number (default 0)\n"
    "  --socket-access WHO    user, group or all (default user)\n"
    "  --max-atoms N          the largest system to accept\n"
    "  --help, --version\n";

static const word access_words[] = {{"user", 0600}, {"group", 0660}, {"all", 0666}, {0}};

static const field settings[] = {
    FIELD_OF(config, backend, FIELD_CHOICE, .words = backend_words),
    FIELD_OF(config, device, FIELD_INT, .min = 0, .max = 1023),
    {"socket-access", offsetof(config, socket_mode), .kind = FIELD_CHOICE, .words = access_words},
    {"max-atoms", offsetof(config, max_atoms), .kind = FIELD_INT, .min = 1, .max = MAX_ATOMS},
    {0},
};

static const field private_fd = {"private-fd", offsetof(config, private_fd), .kind = FIELD_INT,
                                 .min = 3, .max = INT32_MAX};

enum { FLAG_SETTING = 1, FLAG_LISTEN, FLAG_CONFIG, FLAG_PRIVATE_FD, FLAG_HELP, FLAG_VERSION };

static const struct option flags[] = {
    {"listen", required_argument, NULL, FLAG_LISTEN},
    {"backend", required_argument, NULL, FLAG_SETTING},
    {"device", required_argument, NULL, FLAG_SETTING},
    {"socket-access", required_argument, NULL, FLAG_SETTING},
    {"max-atoms", required_argument, NULL, FLAG_SETTING},
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"private-fd", required_argument, NULL, FLAG_PRIVATE_FD},
    {"help", no_argument, NULL, FLAG_HELP},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

static coulomb_status add_listener(config *out, const char *text, fault *why) {
    if (out->listeners == MAX_LISTENERS)
        return FAIL(why, COULOMB_E_LIMIT, "the limit is %d endpoints", MAX_LISTENERS);
    TRY(endpoint_parse(text, &out->listen[out->listeners], why));
    if (out->listen[out->listeners].kind == ENDPOINT_PRIVATE)
        return FAIL(why, COULOMB_E_INVALID, "only a client can ask for the endpoint 'private'");
    out->listeners++;
    return COULOMB_OK;
}

static coulomb_status apply(config *out, const char *name, const char *value, fault *why) {
    if (strcmp(name, "listen") == 0)
        return add_listener(out, value, why);
    const field *setting = field_find(settings, name, strlen(name));
    if (!setting)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "there is no setting '%s'", name);
    return field_parse(setting, value, out, why);
}

typedef struct file_reading {
    config *out;
    fault first;
} file_reading;

static int take_line(void *user, const char *section, const char *name, const char *value) {
    file_reading *reading = user;
    if (reading->first.status != COULOMB_OK)
        return 1;
    if (*section)
        return !FAIL(&reading->first, COULOMB_E_UNSUPPORTED, "there is no section '%s'", section);
    return apply(reading->out, name, value, &reading->first) == COULOMB_OK;
}

static coulomb_status read_file(const char *path, config *out, fault *why) {
    file_reading reading = {.out = out};
    const int bad_line = ini_parse(path, take_line, &reading);
    if (bad_line < 0)
        return FAIL(why, COULOMB_E_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    if (bad_line > 0)
        return FAIL(why, COULOMB_E_INVALID, "%s:%d: %s", path, bad_line,
                    reading.first.status ? reading.first.text : "expected 'name = value'");
    return COULOMB_OK;
}

static coulomb_status read_flags(int argc, char **argv, config *out, const char **file,
                                 fault *why) {
    bool has_listened = false;
    optind = 0;
    for (int flag, which = 0; (flag = getopt_long(argc, argv, ":", flags, &which)) != -1;) {
        if (flag == '?' || flag == ':')
            return FAIL(why, COULOMB_E_INVALID, "the option '%s' %s; see --help", argv[optind - 1],
                        flag == ':' ? "needs a value" : "is unknown");
        if (flag == FLAG_HELP || flag == FLAG_VERSION) {
            fputs(flag == FLAG_HELP ? usage : "coulombd " COULOMB_VERSION "\n", stdout);
            out->is_finished = true;
            return COULOMB_OK;
        }
        if (flag == FLAG_LISTEN && !has_listened) {
            out->listeners = 0; /* these replace the file's */
            has_listened = true;
        }
        if (flag == FLAG_CONFIG)
            *file = optarg;
        else if (flag == FLAG_PRIVATE_FD)
            TRY(field_parse(&private_fd, optarg, out, why));
        else
            TRY(apply(out, flags[which].name, optarg, why));
    }
    if (optind < argc)
        return FAIL(why, COULOMB_E_INVALID, "unexpected argument '%s'; see --help", argv[optind]);
    return COULOMB_OK;
}

coulomb_status config_load(int argc, char **argv, config *out, fault *why) {
    const char *file = NULL;
    *out = (config){.max_atoms = MAX_ATOMS, .socket_mode = 0600};
    TRY(read_flags(argc, argv, out, &file, why));
    if (file && !out->is_finished) {
        out->listeners = 0;
        TRY(read_file(file, out, why));
        TRY(read_flags(argc, argv, out, &file, why));
    }
    if (out->listeners == 0 && !out->private_fd)
        TRY(endpoint_of_user(&out->listen[out->listeners++], why));
    return COULOMB_OK;
}
