#include "client/cli/solver_flags.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A count of 0 stands for any. */
static bool read_list(number_list *list, const char *flag, size_t count, bool may_be_free,
                      const char *wanted) {
    if (!list->text)
        return true;
    const size_t length = strlen(list->text);
    char *copy = memcpy(resize(NULL, length + 1, 1), list->text, length + 1);
    list->values = resize(NULL, length + 1, sizeof *list->values);
    bool is_read = true;
    for (char *rest = copy, *word; is_read && (word = strsep(&rest, ",")); list->count++) {
        list->values[list->count] = NAN;
        is_read = (may_be_free && strcmp(word, "free") == 0) ||
                  parse_number(word, &list->values[list->count]);
    }
    free(copy);
    return (is_read && (!count || list->count == count)) ||
           COMPLAIN("--%s takes %s, not '%s'", flag, wanted, list->text);
}

bool solver_flags_check(solver_flags *flags, const coulomb_options *options) {
    const char *of_charges = flags->total_charge.text       ? "total-charge"
                             : flags->group_charges.text    ? "group-charges"
                             : flags->group_potentials.text ? "group-potentials"
                                                            : NULL;
    const char *of_either = flags->external_field.text ? "external-field"
                            : options->max_iterations  ? "max-iterations"
                                                       : NULL;
    if (flags->equilibrate && flags->polarize)
        return COMPLAIN("a run has one solver: give --equilibrate or --polarize, but not both");
    if (of_charges && !flags->equilibrate)
        return COMPLAIN("--%s needs --equilibrate", of_charges);
    if (of_either && !flags->equilibrate && !flags->polarize)
        return COMPLAIN("--%s needs --equilibrate or --polarize", of_either);
    if (flags->equilibrate && !flags->total_charge.text)
        flags->total_charge.text = "0";
    return read_list(&flags->total_charge, "total-charge", 1, true, "a number or 'free'") &&
           read_list(&flags->group_charges, "group-charges", 0, true,
                     "a number or 'free' for each group, with commas between") &&
           read_list(&flags->group_potentials, "group-potentials", 0, false,
                     "a number for each group, with commas between") &&
           read_list(&flags->external_field, "external-field", 3, false,
                     "3 numbers with commas between");
}

static bool read_groups(const char *path, const xyz_frame *frame, int32_t *groups, size_t *count) {
    *count = 1;
    for (size_t i = 0; i < frame->atoms; i++) {
        const double group = frame->values[XYZ_GROUP][i];
        if (group != floor(group) || group < COULOMB_FIXED_CHARGE || group >= (double)frame->atoms)
            return COMPLAIN("%s: the group of atom %zu is %g, but must be a whole number from 0 to "
                            "%zu, or -1 for a fixed charge",
                            path, i, group, frame->atoms - 1);
        if (group < 0 && frame->column[XYZ_CHARGE] < 0)
            return COMPLAIN("%s: atom %zu keeps its charge (group -1), but Properties has no "
                            "charge column",
                            path, i);
        groups[i] = (int32_t)group;
        if (group >= (double)*count)
            *count = (size_t)group + 1;
    }
    return true;
}

static bool check_count(const char *path, const number_list *list, const char *flag, size_t count) {
    return !list->text || list->count == count ||
           COMPLAIN(
               "%s: the column 'group' counts from 0 to %zu, so --%s needs %zu value%s, not %zu",
               path, count - 1, flag, count, count == 1 ? "" : "s", list->count);
}

bool solver_describe(solver_flags *flags, const char *path, const xyz_frame *frame,
                     coulomb_description *out) {
    out->total_charge = flags->total_charge.values;
    out->external_field = flags->external_field.values;
    if (frame->column[XYZ_GROUP] < 0 || !frame->atoms)
        return true;
    size_t count;
    flags->groups = resize(flags->groups, frame->atoms, sizeof *flags->groups);
    if (!read_groups(path, frame, flags->groups, &count))
        return false;
    out->group_count = count;
    out->groups = flags->groups;
    out->group_charges = flags->group_charges.values;
    out->group_potentials = flags->group_potentials.values;
    return check_count(path, &flags->group_charges, "group-charges", count) &&
           check_count(path, &flags->group_potentials, "group-potentials", count);
}

void solver_flags_free(solver_flags *flags) {
    free(flags->total_charge.values);
    free(flags->group_charges.values);
    free(flags->group_potentials.values);
    free(flags->external_field.values);
    free(flags->groups);
}
