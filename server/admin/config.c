#include "server/admin/config.h"

#include "protocol/model/bounds.h"
#include "protocol/model/schema.h"
#include "server/admin/config_file.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>

static const word access_words[] = {{"user", 0600}, {"group", 0660}, {"all", 0666}, {0}};
static const word auth_words[] = {{"curve", TCP_AUTH_CURVE}, {"none", TCP_AUTH_NONE}, {0}};
static const word level_words[] = {
    {"error", LOG_ERR}, {"warning", LOG_WARNING}, {"notice", LOG_NOTICE},
    {"info", LOG_INFO}, {"debug", LOG_DEBUG},     {0},
};

typedef struct setting {
    const char *argument; /* its name in the help, which also tells a FILE and a SIZE */
    field value;
} setting;

#define AT(member, field_kind) offsetof(config, member), .kind = (field_kind)
#define TEXT_AT(member) AT(member, FIELD_TEXT), .count = sizeof((config *)0)->member
#define LIMIT_AT(extent, what) AT(most[extent][what], FIELD_UINT64), .min = 1, .max = 0x1p60

/* clang-format off */
static const setting settings[] = {
    {"ENDPOINT", {"listen", AT(fixed.listen, FIELD_RECORD),
     .help = "unix:PATH, ipc://PATH or tcp://HOST:PORT; repeatable (default: the user's socket)"}},
    {"NAME", {"backend", AT(fixed.backend, FIELD_CHOICE), .words = backend_words,
     .help = "auto (the default), cuda or cpu"}},
    {"N", {"device", AT(fixed.device, FIELD_INT), .min = 0, .max = 1023,
     .help = "the GPU's number (default 0)"}},
    {"WHO", {"socket-access", AT(fixed.socket_mode, FIELD_CHOICE), .words = access_words,
     .help = "who may use local sockets: user (the default), group or all"}},
    {"NAME", {"socket-group", TEXT_AT(fixed.socket_group),
     .help = "opens local sockets to this group"}},
    {"KIND", {"tcp-auth", AT(fixed.tcp_auth, FIELD_CHOICE), .words = auth_words,
     .help = "curve (the default), or none to serve anyone in clear text"}},
    {"FILE", {"secret-key", TEXT_AT(secret_key),
     .help = "the daemon's secret key, from coulomb keygen"}},
    {"FILE", {"allowed-keys", TEXT_AT(allowed_keys),
     .help = "the public keys of the clients that may use tcp://"}},
    {"[HOST:]PORT", {"metrics", TEXT_AT(fixed.metrics),
     .help = "serves /metrics and /health; the host defaults to 127.0.0.1"}},
    {"LEVEL", {"log-level", AT(log_level, FIELD_CHOICE), .words = level_words,
     .help = "error, warning, notice, info (the default) or debug"}},
    {"S", {"stall-seconds", AT(stall_seconds, FIELD_REAL), .min = 0.01, .max = 1e6,
     .help = "a longer step on a GPU counts as a stall (default 60)"}},
    {"N", {"max-atoms", AT(max_atoms, FIELD_UINT64), .min = 1, .max = MAX_ATOMS,
     .help = "the largest system or batch (default 16777216)"}},
    {"SIZE", {"max-message-bytes", AT(max_message_bytes, FIELD_UINT64),
     .min = MAX_HEADER_BYTES, .max = MAX_MESSAGE_BYTES,
     .help = "the largest request, such as 64M (default 1G)"}},
    {"N", {"max-clients", LIMIT_AT(SCOPE_DAEMON, RESOURCE_CLIENTS),
     .help = "connections in all (default 1024)"}},
    {"N", {"max-systems", LIMIT_AT(SCOPE_DAEMON, RESOURCE_SYSTEMS),
     .help = "systems in all (default 16384)"}},
    {"SIZE", {"max-device-memory", LIMIT_AT(SCOPE_DAEMON, RESOURCE_DEVICE_MEMORY),
     .help = "for all systems on the back end (default: all of a GPU's)"}},
    {"SIZE", {"max-pinned-memory", LIMIT_AT(SCOPE_DAEMON, RESOURCE_PINNED_MEMORY),
     .help = "for all systems and batches on the host (default: half of it)"}},
    {"N", {"max-clients-per-user", LIMIT_AT(SCOPE_USER, RESOURCE_CLIENTS),
     .help = "connections of one user or key"}},
    {"N", {"max-systems-per-user", LIMIT_AT(SCOPE_USER, RESOURCE_SYSTEMS),
     .help = "systems of one user or key"}},
    {"SIZE", {"max-device-memory-per-user", LIMIT_AT(SCOPE_USER, RESOURCE_DEVICE_MEMORY),
     .help = "on the back end, for one user or key"}},
    {"SIZE", {"max-pinned-memory-per-user", LIMIT_AT(SCOPE_USER, RESOURCE_PINNED_MEMORY),
     .help = "on the host, for one user or key"}},
};
/* clang-format on */

enum { SETTINGS = sizeof settings / sizeof *settings };

static const field private_fd = {"private-fd", AT(private_fd, FIELD_INT), .min = 3,
                                 .max = INT32_MAX};

enum {
    FLAG_CONFIG = 1,
    FLAG_CONFIG_IF_EXISTS,
    FLAG_CHECK,
    FLAG_PRIVATE_FD,
    FLAG_VERSION,
    FLAG_HELP = 'h',
    FLAG_SETTING = 256, /* and up: getopt calls a prefix ambiguous only if the codes differ */
};

static const struct option other_flags[] = {
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"config-if-exists", required_argument, NULL, FLAG_CONFIG_IF_EXISTS},
    {"check", no_argument, NULL, FLAG_CHECK},
    {"private-fd", required_argument, NULL, FLAG_PRIVATE_FD},
    {"help", no_argument, NULL, FLAG_HELP},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

static void print_flag(const char *name, const char *argument, const char *help) {
    const int used = printf("  --%s %s", name, argument);
    printf("%*s%s\n", used < 36 ? 37 - used : 2, "", help);
}

static void print_usage(void) {
    puts("usage: coulombd [OPTION]...\n"
         "Computes electrostatic and Lennard-Jones forces for the clients of libcoulomb.\n");
    print_flag("config", "FILE", "read 'name = value' lines; later files and flags override");
    print_flag("config-if-exists", "FILE", "the same, for a file that may be missing");
    print_flag("check", "", "only read the settings and the keys");
    for (const setting *each = settings; each < settings + SETTINGS; each++)
        print_flag(each->value.name, each->argument, each->value.help);
    print_flag("help", "", "show this text");
    print_flag("version", "", "show the version");
}

const char *config_limit_name(scope extent, resource what) {
    const size_t offset = offsetof(config, most) + (extent * RESOURCES + what) * sizeof(uint64_t);
    const setting *each = settings;
    while (each->value.offset != offset)
        each++;
    return each->value.name;
}

/* A file, or the flags. */
typedef struct source {
    config *out;
    const char *path;
    bool has_listened;
} source;

static coulomb_status add_listener(source *from, const char *text, fault *why) {
    fixed_config *out = &from->out->fixed;
    if (!from->has_listened) { /* these replace an earlier source's */
        memset(out->listen, 0, sizeof out->listen);
        out->listeners = 0;
    }
    from->has_listened = true;
    if (out->listeners == MAX_LISTENERS)
        return FAIL(why, COULOMB_E_LIMIT, "the limit is %d endpoints", MAX_LISTENERS);
    TRY(endpoint_parse(text, &out->listen[out->listeners], why));
    if (out->listen[out->listeners].kind >= ENDPOINT_PRIVATE)
        return FAIL(why, COULOMB_E_INVALID, "only a client can ask for the endpoint '%s'", text);
    out->listeners++;
    return COULOMB_OK;
}

static coulomb_status parse_amount(const setting *which, const char *text, uint64_t *out,
                                   fault *why) {
    static const char prefixes[] = "KMGT";
    const bool is_size = strcmp(which->argument, "SIZE") == 0;
    const field *range = &which->value;
    char *end = NULL;
    double amount = strtod(text, &end);
    end += strspn(end, " ");
    const char *prefix = is_size && *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    if (prefix) {
        amount = floor(ldexp(amount, 10 * (int)(prefix - prefixes + 1)));
        end += strcmp(end + 1, "iB") == 0 ? 3 : 1;
    }
    if (*end || amount != floor(amount) || amount < range->min || amount > range->max)
        return FAIL(why, COULOMB_E_INVALID, "%s takes %s from %.0f to %.0f, not '%s'", range->name,
                    is_size ? "bytes, or a number with K, M, G or T," : "a whole number",
                    range->min, range->max, excerpt_of(text, strlen(text)).text);
    *out = (uint64_t)amount;
    return COULOMB_OK;
}

/* A file names other files from its own folder. */
static coulomb_status parse_text(const source *from, const setting *which, const char *text,
                                 char *out, fault *why) {
    const bool is_relative = strcmp(which->argument, "FILE") == 0 && *text && *text != '/';
    const char *slash = is_relative && from->path ? strrchr(from->path, '/') : NULL;
    const int room = which->value.count;
    memset(out, 0, (size_t)room);
    return snprintf(out, (size_t)room, "%.*s%s", slash ? (int)(slash - from->path + 1) : 0,
                    slash ? from->path : "", text) < room
               ? COULOMB_OK
               : FAIL(why, COULOMB_E_LIMIT, "%s has %d bytes at most", which->value.name, room - 1);
}

static coulomb_status apply(void *taker, const char *name, const char *text, fault *why) {
    source *from = taker;
    for (const setting *each = settings; each < settings + SETTINGS; each++) {
        void *member = (char *)from->out + each->value.offset;
        if (strcmp(each->value.name, name) != 0)
            continue;
        switch (each->value.kind) {
        case FIELD_RECORD:
            return add_listener(from, text, why);
        case FIELD_UINT64:
            return parse_amount(each, text, member, why);
        case FIELD_TEXT:
            return parse_text(from, each, text, member, why);
        default:
            return field_parse(&each->value, text, from->out, why);
        }
    }
    return FAIL(why, COULOMB_E_UNSUPPORTED, "there is no setting '%s'", name);
}

static coulomb_status take_first(int flag, config *out, fault *why) {
    if (flag == FLAG_CONFIG || flag == FLAG_CONFIG_IF_EXISTS)
        return config_file_read(optarg, flag == FLAG_CONFIG_IF_EXISTS, apply,
                                &(source){.out = out, .path = optarg}, why);
    if (flag == FLAG_HELP)
        print_usage();
    if (flag == FLAG_VERSION)
        puts("coulombd " COULOMB_VERSION);
    out->is_finished = flag == FLAG_HELP || flag == FLAG_VERSION;
    out->is_check |= flag == FLAG_CHECK;
    return flag == FLAG_PRIVATE_FD ? field_parse(&private_fd, optarg, out, why) : COULOMB_OK;
}

/* The first pass takes the files, and the second the settings that override them. */
static coulomb_status read_flags(int argc, char **argv, bool is_first_pass, config *out,
                                 fault *why) {
    struct option flags[SETTINGS + sizeof other_flags / sizeof *other_flags];
    for (int i = 0; i < SETTINGS; i++)
        flags[i] =
            (struct option){settings[i].value.name, required_argument, NULL, FLAG_SETTING + i};
    memcpy(flags + SETTINGS, other_flags, sizeof other_flags);
    source from = {.out = out};
    optind = 0;
    for (int flag, which = -1;
         !out->is_finished && (flag = getopt_long(argc, argv, ":h", flags, &which)) != -1;
         which = -1) {
        if (flag == '?' || flag == ':')
            return FAIL(why, COULOMB_E_INVALID, "the option '%s' %s; see --help", argv[optind - 1],
                        flag == ':' ? "needs a value" : "is unknown");
        /* getopt takes any unique start of a name, which the next new flag could make ambiguous. */
        const char *typed = argv[optind - 1 - (optarg == argv[optind - 1])];
        if (which >= 0 && strcspn(typed, "=") != strlen("--") + strlen(flags[which].name))
            return FAIL(why, COULOMB_E_INVALID, "write the option '--%s' in full",
                        flags[which].name);
        if (is_first_pass)
            TRY(take_first(flag, out, why));
        else if (flag >= FLAG_SETTING)
            TRY(apply(&from, flags[which].name, optarg, why));
    }
    if (optind < argc && !out->is_finished)
        return FAIL(why, COULOMB_E_INVALID, "unexpected argument '%s'; see --help", argv[optind]);
    return COULOMB_OK;
}

coulomb_status config_load(int argc, char **argv, config *out, fault *why) {
    *out = (config){
        .log_level = LOG_INFO,
        .stall_seconds = 60,
        .max_atoms = MAX_ATOMS,
        .max_message_bytes = MAX_MESSAGE_BYTES,
        .most[SCOPE_DAEMON] = {[RESOURCE_CLIENTS] = 1024, [RESOURCE_SYSTEMS] = 16384},
    };
    TRY(read_flags(argc, argv, true, out, why));
    TRY(read_flags(argc, argv, false, out, why));
    if (!out->fixed.socket_mode)
        out->fixed.socket_mode = *out->fixed.socket_group ? 0660 : 0600;
    if (out->private_fd) /* it shares its client's terminal */
        out->log_level = LOG_CRIT;
    return COULOMB_OK;
}
