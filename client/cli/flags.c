#include "client/cli/flags.h"

#include <float.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FLAGS = 64, LONGEST_NAME = 32, FIRST_CODE = 256 };
enum { HELP_COLUMN = 31, HELP_WIDTH = 100 - HELP_COLUMN };

static const char *server, *backend, *timeout, *key, *server_key, *help;

static const flag connection_flags[] = {
    {"server", 0, "ENDPOINT",
     "unix:PATH, ipc://PATH, tcp://HOST:PORT, several with commas between, or private (default "
     "$COULOMB_SERVER, then the user's socket, then the machine's)",
     &server},
    {"backend", 0, "NAME",
     "auto, cuda or cpu: start a private daemon on it, or with --server refuse any other",
     &backend},
    {"timeout", 0, "SECONDS", "the longest wait for the daemon (default 600)", &timeout},
    {"key", 0, "FILE", "for tcp://, this client's secret key (default $COULOMB_KEY)", &key},
    {"server-key", 0, "FILE", "for tcp://, the daemon's public key (default $COULOMB_SERVER_KEY)",
     &server_key},
    {0},
};

/* An option's name with hyphens for underscores, or the other way round. */
static const char *respell(const char *name, char from, char to, char spelling[LONGEST_NAME]) {
    snprintf(spelling, LONGEST_NAME, "%s", name);
    for (char *c = spelling; (c = strchr(c, from));)
        *c = to;
    return spelling;
}

static const char *argument_of(const char *option) {
    const char *first = coulomb_value_name(option, 1);
    return !first ? "VALUE" : strcmp(first, "on") == 0 ? "SWITCH" : "NAME";
}

static int gather(const command_line *line, flag all[MOST_FLAGS]) {
    static char names[MOST_FLAGS][LONGEST_NAME];
    int count = 0;
    for (const flag *each = line->own; each->name; each++)
        all[count++] = *each;
    all[count++] = (flag){"help", 'h', NULL, "show this text", &help};
    for (uint32_t i = 0; line->options && coulomb_option_name(i); i++)
        all[count++] = (flag){respell(coulomb_option_name(i), '_', '-', names[i]), 0,
                              argument_of(coulomb_option_name(i)), coulomb_option_help(i), NULL};
    for (const flag *each = connection_flags; each->name && !line->is_offline; each++)
        all[count++] = *each;
    return count;
}

static void print_wrapped(const char *text, int used) {
    while (*text) {
        const char *space = strlen(text) > HELP_WIDTH ? memrchr(text, ' ', HELP_WIDTH + 1) : NULL;
        const int length = (int)(space ? (size_t)(space - text) : strlen(text));
        printf("%*s%.*s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", length, text);
        text += length + (space != NULL);
        used = 0;
    }
}

static void print_help(const command_line *line, const flag *all, int count) {
    printf("%s\n\n", line->usage);
    for (const flag *each = all; each < all + count; each++) {
        if (each > all && !each->value && each[-1].value)
            printf("\nHow to compute; the daemon chooses whatever is not given. A SWITCH is on or "
                   "off.\n");
        if (each->value == &server)
            printf("\nWhich daemon to use:\n");
        const int used =
            printf("  %s%c%s--%s %s", each->letter ? "-" : " ", each->letter ? each->letter : ' ',
                   each->letter ? ", " : "  ", each->name, each->argument ? each->argument : "");
        print_wrapped(each->help, used);
    }
}

static double number_within(const char *name, const char *value, double least, double most,
                            const char *wanted) {
    char *end = NULL;
    const double number = strtod(value, &end);
    if (end != value && *end == '\0' && number >= least && number <= most)
        return number;
    say("--%s takes %s, not '%s'", name, wanted, value);
    exit(EXIT_USAGE);
}

double flag_number(const char *name, const char *value) {
    return number_within(name, value, DBL_MIN, DBL_MAX, "a positive number");
}

double flag_fraction(const char *name, const char *value) {
    return number_within(name, value, 0, 1, "a number from 0 to 1");
}

double flag_signed(const char *name, const char *value) {
    return number_within(name, value, -1e9, 1e9, "a number from -1e9 to 1e9");
}

static bool choose_connection(coulomb_connect_options *out) {
    *out = (coulomb_connect_options)COULOMB_INIT(coulomb_connect_options);
    out->endpoint = server ? server : backend ? "private" : NULL;
    out->key_file = key;
    out->server_key_file = server_key;
    out->timeout = timeout ? flag_number("timeout", timeout) : 0;
    for (; backend && coulomb_value_name("backend", out->backend); out->backend++)
        if (strcmp(backend, coulomb_value_name("backend", out->backend)) == 0)
            return true;
    return !backend ||
           COMPLAIN("backend '%s' is not supported; the choices are: auto, cuda, cpu", backend);
}

/* getopt takes any unique start of a name, which the next new flag could make ambiguous. */
static bool is_spelt_out(const char *word, const char *name) {
    const int length = (int)strcspn(word, "=");
    return (size_t)length == strlen("--") + strlen(name) ||
           COMPLAIN("write the option '%.*s' in full, as '--%s'", length, word, name);
}

/* Leaves each flag's last value in given. */
static bool scan(int argc, char **argv, const flag *all, int count, const char **given) {
    struct option table[MOST_FLAGS + 1] = {{0}};
    char letters[2 * MOST_FLAGS + 2] = ":", *next_letter = letters + 1;
    for (int i = 0; i < count; i++) {
        table[i] = (struct option){all[i].name, all[i].argument ? required_argument : no_argument,
                                   NULL, all[i].letter ? all[i].letter : FIRST_CODE + i};
        if (all[i].letter)
            *next_letter++ = all[i].letter;
        if (all[i].letter && all[i].argument)
            *next_letter++ = ':';
    }
    for (int code, named = -1; (code = getopt_long(argc, argv, letters, table, &named)) != -1;
         named = -1) {
        if (code == '?' && optopt >= FIRST_CODE)
            return COMPLAIN("the option '--%s' takes no value", all[optopt - FIRST_CODE].name);
        if (code == '?' && optopt > 0)
            return COMPLAIN("the option '-%c' is not supported; see --help", optopt);
        if (code == '?' || code == ':')
            return COMPLAIN("the option '%s' %s; see --help", argv[optind - 1],
                            code == ':' ? "needs a value" : "is not supported");
        if (named >= 0 &&
            !is_spelt_out(argv[optind - 1 - (optarg == argv[optind - 1])], all[named].name))
            return false;
        for (int i = 0; i < count; i++)
            if (table[i].val == code)
                given[i] = optarg ? optarg : "";
    }
    return true;
}

void flags_parse(int argc, char **argv, command_line *line) {
    flag all[MOST_FLAGS];
    char name[LONGEST_NAME];
    const char *given[MOST_FLAGS] = {NULL};
    const int count = gather(line, all);
    bool is_valid = scan(argc, argv, all, count, given);
    for (int i = 0; i < count && is_valid; i++)
        if (given[i] && all[i].value)
            *all[i].value = given[i];
        else if (given[i])
            is_valid = succeeded(
                coulomb_set_option(line->options, respell(all[i].name, '-', '_', name), given[i]));
    if (is_valid && help) {
        print_help(line, all, count);
        exit(EXIT_SUCCESS);
    }
    line->operands = argv + optind;
    if (is_valid && argc - optind < line->wanted_operands)
        is_valid =
            COMPLAIN("no %s is given; see --help", line->operand ? line->operand : "input file");
    if (is_valid && argc - optind > line->wanted_operands)
        is_valid =
            COMPLAIN("unexpected argument '%s'; see --help", argv[optind + line->wanted_operands]);
    if (!is_valid || !choose_connection(&line->connect))
        exit(EXIT_USAGE);
}

bool connect_as_told(const command_line *line, bool may_start, coulomb_connection **out) {
    coulomb_connect_options options = line->connect;
    options.flags = may_start ? COULOMB_CONNECT_OR_START : 0;
    if (!succeeded(coulomb_connect(&options, out)))
        return false;
    const char *named = options.endpoint ? options.endpoint : getenv("COULOMB_SERVER");
    if (!(named && *named) && strcmp(coulomb_endpoint(*out), "private") == 0)
        say("no daemon is running, so this uses a private one");
    return true;
}
