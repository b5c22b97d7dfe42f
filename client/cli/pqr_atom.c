#include "client/cli/pqr_atom.h"

#include "client/cli/species.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Five names and five numbers, an insertion code, a segment and an element. */
enum { MOST_WORDS = 13, MOST_TRAILING_WORDS = 2 };

/* PDB's layout; columns count from 0. */
enum { NAME_WIDTH = 4, CHAIN_COLUMN = 21, X_POINT_COLUMN = 34 };
enum { COORDINATE_WIDTH = 8, COORDINATE_DECIMALS = 3, OCCUPANCY_COLUMN = 54 };

static const char form[] = "serial name residue [chain] number x y z charge radius";
static const char *const number_names[PQR_NUMBERS] = {"x", "y", "z", "charge", "radius"};

typedef struct words {
    char *word[MOST_WORDS];
    int count;
} words;

static bool starts_number(const char *c) {
    return (*c == '-' || *c == '+') && !strchr("eEdD", c[-1]);
}

/* Numbers that fill their fields run together, as in -45.751-100.406 or 12.3451234.567. */
static char *last_number_in(char *word, int which) {
    char *end = rawmemchr(word, '\0'), *start = end - 1;
    while (start > word && !starts_number(start))
        start--;
    char *point = strrchr(start, '.');
    char *earlier = point ? memrchr(start, '.', (size_t)(point - start)) : NULL;
    if (!earlier)
        return start;
    /* A charge has as many decimals as its radius. */
    const ptrdiff_t decimals = which == PQR_RADIUS ? end - point - 1 : COORDINATE_DECIMALS;
    if (decimals < 2 || earlier + 1 + decimals >= point)
        return start;
    char *cut = earlier + 1 + decimals;
    const bool is_full = which == PQR_RADIUS ? point - cut > 1 : end - cut == COORDINATE_WIDTH;
    return is_full && *cut != '0' ? cut : start;
}

static bool refuse_columns(text_file *file, const char *amount) {
    return TEXT_FAIL(file, "the atom's line has too %s columns: expected '%s'", amount, form);
}

/* Takes the five numbers off the end of the words. */
static bool cut_numbers(text_file *file, words *line, double *numbers, bool *is_x_whole) {
    for (int which = PQR_RADIUS; which >= PQR_X; which--) {
        if (line->count == 0)
            return refuse_columns(file, "few");
        char *word = line->word[line->count - 1], *text = last_number_in(word, which);
        *is_x_whole = !strchr(text, '.');
        if (!parse_number(text, &numbers[which]))
            return TEXT_FAIL(file, "the %s, '%.40s', is not a finite number%s; expected '%s'",
                             number_names[which], text, number_advice(text), form);
        *text = '\0';
        line->count -= text == word;
    }
    return true;
}

static bool is_residue_number(const char *word) {
    word += isalpha((unsigned char)*word) != 0; /* the chain */
    word += *word == '-';
    const size_t digits = strspn(word, "0123456789");
    return digits && (!word[digits] || (isalpha((unsigned char)word[digits]) && !word[digits + 1]));
}

/* A number too many leaves x among the names, and one too few puts the residue's number in x. */
static bool check_names(text_file *file, const words *names, bool is_x_whole) {
    for (int i = 2; i < names->count; i++) {
        double number;
        if (strchr(names->word[i], '.') && parse_number(names->word[i], &number))
            return refuse_columns(file, "many");
    }
    if (names->count < 3 ||
        (is_x_whole && (names->count < 4 || !is_residue_number(names->word[names->count - 1]))))
        return refuse_columns(file, "few");
    int whole_numbers = 0;
    for (int i = 3; i < names->count; i++)
        whole_numbers += is_residue_number(names->word[i]);
    return whole_numbers <= 2 || refuse_columns(file, "many");
}

static bool has_occupancy_layout(const char *line) {
    static const char layout[] = "  9.99???.99";
    if (strlen(line) < OCCUPANCY_COLUMN + strlen(layout))
        return false;
    const char *c = line + OCCUPANCY_COLUMN;
    for (const char *wanted = layout; *wanted; wanted++, c++)
        if (*wanted == '9' ? !isdigit((unsigned char)*c) : *wanted != '?' && *wanted != *c)
            return false;
    return !isdigit((unsigned char)*c);
}

/* A word for the output, where readers split at spaces and take UTF-8 alone. */
static void copy_name(const char *word, pqr_atom *out) {
    const bool has_residue = strlen(word) >= sizeof out->name - 1; /* as in HD11NLEU */
    snprintf(out->name, sizeof out->name, "%.*s", has_residue ? NAME_WIDTH : (int)strlen(word),
             word);
    for (char *c = out->name; *c; c++)
        if (*c <= ' ' || *c > '~' || (*c == '"' && c == out->name))
            *c = '?';
}

bool pqr_atom_parse(text_file *file, char *line, size_t record_length, pqr_atom *out) {
    const bool has_numbered_chain = strlen(line) > X_POINT_COLUMN &&
                                    isdigit((unsigned char)line[CHAIN_COLUMN]) &&
                                    line[CHAIN_COLUMN + 1] == ' ' && line[X_POINT_COLUMN] == '.';
    out->could_be_pdb = has_occupancy_layout(line);
    words all = {0};
    for (char *rest = line + record_length, *word; (word = next_word(&rest)) && *word != '#';) {
        if (all.count == MOST_WORDS)
            return refuse_columns(file, "many");
        all.word[all.count++] = word;
    }
    static const char *const not_finite[] = {"nan", "inf", NULL};
    const char *element = "";
    for (int k = 0; k < MOST_TRAILING_WORDS && all.count; k++) {
        const char *last = all.word[all.count - 1];
        if (!isalpha((unsigned char)*last) || is_among(last, not_finite))
            break;
        element = k ? element : last;
        all.count--;
    }
    bool is_x_whole = false;
    if (!cut_numbers(file, &all, out->number, &is_x_whole) || !check_names(file, &all, is_x_whole))
        return false;
    if (is_x_whole && has_numbered_chain)
        return refuse_columns(file, "few");
    if (out->number[PQR_RADIUS] < 0)
        return TEXT_FAIL(file, "the radius, %g, is negative; expected '%s'",
                         out->number[PQR_RADIUS], form);
    out->could_be_pdb &= out->number[PQR_CHARGE] <= 1;
    copy_name(all.word[1], out);
    out->species = species_of(element, out->name, all.word[2]);
    return true;
}
