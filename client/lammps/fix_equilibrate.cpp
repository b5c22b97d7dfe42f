#include "fix_equilibrate.h"

#include "kspace_coulombd.h"

#include <algorithm>
#include <cmath>
#include <lammps/group.h>
#include <lammps/input.h>
#include <lammps/modify.h>
#include <lammps/update.h>
#include <lammps/variable.h>

namespace coulombd {

namespace utils = LAMMPS_NS::utils;

void FixEquilibrate::fail(const std::string &cause) const {
    error->all("coulombdplugin", 0, fmt::format("fix {}: {}", style_name, cause));
}

double FixEquilibrate::number(const char *word) const {
    if (!utils::is_double(word) || !std::isfinite(std::strtod(word, nullptr)))
        fail(fmt::format("expected a number, not {}", word));
    return std::strtod(word, nullptr);
}

/* ELECTRODE's eta is that of the density exp(-eta^2 r^2). */
double FixEquilibrate::width(const std::string &keyword, const char *word) const {
    if (keyword != "width" && keyword != "eta")
        fail("expected width or eta, not " + keyword);
    const double value = number(word);
    if (!(value > 0))
        fail(fmt::format("{} must be above 0, not {}", keyword, word));
    return keyword == "width" ? value : M_SQRT1_2 / value;
}

/* GROUP potential|charge AMOUNT width|eta VALUE */
void FixEquilibrate::add_electrode(char **words) {
    const int found = group->find(words[0]);
    if (found < 0)
        fail(fmt::format("there is no group {}", words[0]));
    const std::string kind = words[1];
    if (kind != "potential" && kind != "charge")
        fail("expected potential or charge, not " + kind);
    const Amount amount =
        utils::strmatch(words[2], "^v_") ? Amount{0, words[2] + 2} : Amount{number(words[2]), ""};
    electrodes.push_back(
        {group->bitmask[found], kind == "charge", amount, width(words[3], words[4])});
}

/* TYPES ELECTRONEGATIVITY HARDNESS width|eta VALUE */
void FixEquilibrate::add_types(char **words) {
    int low = 0, high = 0;
    utils::bounds_typelabel("coulombdplugin", 0, words[0], 1, atom->ntypes, low, high, lmp,
                            LAMMPS_NS::Atom::ATOM);
    if (!(number(words[2]) > 0))
        fail(fmt::format("a hardness must be above 0, not {}", words[2]));
    std::fill(by_type.begin() + low, by_type.begin() + high + 1,
              Traits{width(words[3], words[4]), force->qe2f * number(words[1]),
                     force->qe2f * number(words[2]), 0});
}

FixEquilibrate::FixEquilibrate(LAMMPS *lmp, int count, char **words)
    : Fix(lmp, count, words), by_type(atom->ntypes + 1) {
    if (!atom->q_flag)
        fail("needs an atom_style with charges");
    if (count == 3)
        fail("expected the keyword electrode or type");
    for (int k = 3; k < count;) {
        const std::string keyword = words[k++];
        const int values = keyword == "total" ? 1 : 5;
        if (keyword != "electrode" && keyword != "type" && keyword != "total")
            fail("unknown keyword " + keyword + "; there are electrode, type and total");
        if (k + values > count)
            fail(fmt::format("{} needs {} values", keyword, values));
        if (keyword == "electrode")
            add_electrode(words + k);
        else if (keyword == "type")
            add_types(words + k);
        else
            total = std::string(words[k]) == "none" ? NAN : number(words[k]);
        k += values;
    }
    scalar_flag = extscalar = energy_global_flag = thermo_energy = global_freq = comm_forward = 1;
    size_vector = static_cast<int>(electrodes.size());
    vector_flag = size_vector > 0;
    extvector = 0;
    dynamic_group_allow = 1;
}

FixEquilibrate::~FixEquilibrate() {
    if (auto *kspace = force ? dynamic_cast<KSpaceCoulombd *>(force->kspace) : nullptr)
        kspace->forget_solver();
}

void FixEquilibrate::init() {
    const auto *kspace = dynamic_cast<KSpaceCoulombd *>(force->kspace);
    if (!kspace || !kspace->takes_pairs())
        fail("needs kspace_style coulombd with `pairs yes`");
    double charge = 0, shared = 0;
    for (int i = 0; i < atom->nlocal; i++) {
        charge += atom->q[i];
        shared += std::count_if(electrodes.begin(), electrodes.end(), [&](const Electrode &each) {
                      return atom->mask[i] & each.bit;
                  }) > 1;
    }
    const std::vector<double> sums = sum_over_ranks(lmp, {charge, shared});
    if (sums[1] > 0)
        fail(fmt::format("{} atoms are in more than one electrode", sums[1]));
    /* Where every free atom has a total already, another would contradict it. */
    const bool is_any_unbound =
        std::any_of(electrodes.begin(), electrodes.end(),
                    [](const Electrode &each) { return !each.has_charge; }) ||
        std::any_of(by_type.begin(), by_type.end(),
                    [](const Traits &each) { return each.width > 0; });
    if (!total)
        total = is_any_unbound ? sums[0] : NAN;
}

/* An electrode's hardness is its Gaussian's self-energy alone. */
FixEquilibrate::Traits FixEquilibrate::traits(int i) const {
    for (size_t k = 0; k < electrodes.size(); k++)
        if (atom->mask[i] & electrodes[k].bit)
            return {electrodes[k].width, 0, force->qqrd2e / (electrodes[k].width * std::sqrt(M_PI)),
                    static_cast<int32_t>(k)};
    Traits found = atom->mask[i] & groupbit ? by_type[atom->type[i]] : Traits();
    if (found.width > 0)
        found.group = static_cast<int32_t>(electrodes.size());
    return found;
}

double FixEquilibrate::evaluate(const Amount &amount) const {
    if (amount.variable.empty())
        return amount.value;
    const int variable = input->variable->find(amount.variable.c_str());
    if (variable < 0 || !input->variable->equalstyle(variable))
        fail("there is no equal-style variable " + amount.variable);
    modify->clearstep_compute();
    const double value = input->variable->compute_equal(variable);
    modify->addstep_compute(update->ntimestep + 1);
    return value;
}

void FixEquilibrate::update_targets() {
    wanted = {std::vector<double>(group_count()), std::vector<double>(group_count(), NAN),
              total.value_or(NAN)};
    for (size_t k = 0; k < electrodes.size(); k++) {
        const double value = evaluate(electrodes[k].amount);
        if (electrodes[k].has_charge)
            wanted.charges[k] = value;
        else
            wanted.potentials[k] = force->qe2f * value;
    }
}

void FixEquilibrate::accept(double solver_energy) {
    energy = solver_energy;
    electrode_charges.clear();
    comm->forward_comm(this);
}

int FixEquilibrate::pack_forward_comm(int count, int *list, double *buffer, int, int *) {
    for (int k = 0; k < count; k++)
        buffer[k] = atom->q[list[k]];
    return count;
}

void FixEquilibrate::unpack_forward_comm(int count, int first, double *buffer) {
    std::copy_n(buffer, count, atom->q + first);
}

double FixEquilibrate::compute_scalar() {
    return energy;
}

double FixEquilibrate::compute_vector(int electrode) {
    if (electrode_charges.empty()) {
        std::vector<double> own(electrodes.size());
        for (int i = 0; i < atom->nlocal; i++)
            for (size_t k = 0; k < electrodes.size(); k++)
                own[k] += atom->mask[i] & electrodes[k].bit ? atom->q[i] : 0;
        electrode_charges = sum_over_ranks(lmp, std::move(own));
    }
    return electrode_charges[electrode];
}

} // namespace coulombd
