#include "pairs/takeover.h"

#include "pairs/model_builder.h"
#include "pairs/verification.h"

#include <algorithm>
#include <lammps/kspace.h>
#include <lammps/modify.h>

namespace coulombd {
namespace {

/* A trial of two atoms would miss what these read beside them: random numbers, Drude partners,
 * variables, molecules, velocities or concentrations. */
bool cannot_be_tried(const std::string &name) {
    return name_has(name, {"dpd", "brownian", "thole", "coul/tt", "lepton", "python", "shield",
                           "hbond", "bpm", "rheo", "/rx"});
}

/* Any style but Ewald's own may read these. */
bool have_shapes(const LAMMPS_NS::Atom &atom) {
    return atom.radius_flag || atom.mu_flag || atom.ellipsoid_flag || atom.rho_flag;
}

bool has_compute_pair(LAMMPS *lmp) {
    return !lmp->modify->get_compute_by_style("^pair$").empty() ||
           !lmp->modify->get_compute_by_style("^ti$").empty();
}

bool may_adapt(LAMMPS *lmp) {
    return !lmp->modify->get_fix_by_style("^adapt").empty() ||
           !lmp->modify->get_compute_by_style("^fep$").empty();
}

/* A hybrid shows which types a sub-style has only by the cutoffs that it gives it. */
void clear_stale_cutoffs(LAMMPS *lmp) {
    Pair &pair = *lmp->force->pair;
    const int types = lmp->atom->ntypes;
    const std::vector<Pair *> styles = sub_styles(lmp);
    if (styles.front() == &pair)
        return;
    for (int a = 1; a <= types; a++)
        for (int b = a; b <= types; b++) {
            for (Pair *style : styles)
                if (style->cutsq)
                    style->cutsq[a][b] = style->cutsq[b][a] = 0;
            pair.init_one(a, b);
        }
}

bool has_same_pairs(const Part &a, const Part &b) {
    return a.style == b.style && a.name == b.name &&
           (a.role == Role::LEFT) == (b.role == Role::LEFT) &&
           std::equal(a.laws.begin(), a.laws.end(), b.laws.begin(), b.laws.end(),
                      [](const Law &x, const Law &y) {
                          return x.range == y.range && x.screening == y.screening;
                      });
}

bool is_tried(const Part &part) {
    return part.role != Role::LEFT && !cannot_be_tried(part.name);
}

void keep(Part &part, const char *reason) {
    part.role = Role::KEPT;
    part.reason = reason;
}

} // namespace

/* ---- The lists ---- */

/* Empty if there is none. */
std::string Takeover::reason_to_leave(Pair *style, const Sources &sources) const {
    const bool is_long_ranged = has_ewald_pairs(style) || style == sources.dispersion_style;
    if (style->manybody_flag || style->comm_forward || style->comm_reverse || style->ghostneigh ||
        style->finitecutflag || !(style->single_enable || is_long_ranged) ||
        (cannot_be_tried(name_of(lmp, style)) && !has_erfc_table(name_of(lmp, style))))
        return "its force depends on more than two atoms' types, charges and distance";
    if (!is_long_ranged && have_shapes(*lmp->atom))
        return "its force may depend on the atoms' sizes or orientations";
    if (!style->compute_flag)
        return "it is switched off";
    if (!is_long_ranged && has_compute_pair(lmp))
        return "compute pair or ti may ask for its energy";
    if (!is_long_ranged && sources.dispersion_style)
        return "the daemon's tables hold the dispersion";
    if (style->suffix_flag & ~(OPT_SUFFIX | OMP_SUFFIX) || !needs_plain_list(lmp, style))
        return "it needs a neighbour list of its own kind";
    return "";
}

std::vector<Part> Takeover::find_parts(const Sources &sources) const {
    clear_stale_cutoffs(lmp);
    const int types = lmp->atom->ntypes;
    std::vector<bool> is_screened(Part::place(types, types) + 1);
    std::vector<Part> parts;
    for (Pair *style : sub_styles(lmp)) {
        Part part = {
            style, name_of(lmp, style), Role::TAKEN, reason_to_leave(style, sources), types, {}};
        if (!part.reason.empty())
            part.role = Role::LEFT;
        else if (cannot_be_tried(part.name))
            keep(part, "its force depends on the atoms' Drude partners");
        const bool is_ewald = has_ewald_pairs(style) && style->compute_flag;
        for (int b = 1; b <= types; b++)
            for (int a = 1; a <= b; a++) {
                Law &law = part.laws.emplace_back();
                law.style = style;
                law.first_type = a;
                law.second_type = b;
                law.range = style->cutsq ? std::sqrt(style->cutsq[a][b]) : 0;
                if (is_ewald && law.range > 0 && !is_screened[Part::place(a, b)]) {
                    law.screening = erfc_of(part.name);
                    is_screened[Part::place(a, b)] = true;
                }
            }
        parts.push_back(std::move(part));
    }
    return parts;
}

void Takeover::claim_lists(const Sources &sources) {
    LAMMPS_NS::Neighbor &neighbor = *lmp->neighbor;
    marks.clear();
    std::vector<Part> found = find_parts(sources);
    if (!std::equal(all.begin(), all.end(), found.begin(), found.end(), has_same_pairs)) {
        all = std::move(found);
        is_new = true;
    }
    const auto is_long_ranged = [](const Part &part) { return has_ewald_pairs(part.style); };
    if (has_compute_pair(lmp) && std::count_if(all.begin(), all.end(), is_long_ranged) > 1)
        refuse(lmp, "with `pairs yes`, compute pair and ti cannot tell two Ewald sub-styles apart");
    for (const Part &part : all) {
        if (part.role == Role::LEFT)
            continue;
        /* There is none when rerun initialises the fixes again for a frame. */
        if (LAMMPS_NS::NeighRequest *request = neighbor.find_request(part.style))
            withdraw_request(neighbor, request);
        part.style->init_list(0, no_pairs.get());
    }
}

bool Takeover::has_claimed_lists() {
    const std::vector<Pair *> styles = sub_styles(lmp);
    return std::equal(all.begin(), all.end(), styles.begin(), styles.end(),
                      [this](const Part &part, const Pair *style) {
                          return part.style == style &&
                                 (part.role == Role::LEFT || style->list == no_pairs.get());
                      });
}

/* ---- The laws ---- */

/* A deviation from Ewald's pair, over Coulomb's bare one. An unknown style's own erfc may err by
 * the least of it. */
double Takeover::negligible() const {
    return std::fmax(0.03 * tolerance, 2e-7);
}

/* Whoever changes a coefficient in mid-run calls Pair::reinit, which works out the tail's pressure
 * anew. So that is marked, in its last bit. */
bool Takeover::were_coefficients_touched() {
    bool were_touched = false;
    const auto look = [&](Pair &style) {
        const auto [mark, is_first] = marks.emplace(&style, 0);
        if (!is_first && style.ptail == mark->second)
            return;
        were_touched = true;
        style.ptail = mark->second = std::nextafter(style.ptail, INFINITY);
    };
    look(*lmp->force->pair);
    for (const Part &part : all)
        look(*part.style);
    return were_touched;
}

/* Returns whether any has changed on this rank. Only a command can replace a table file. */
bool Takeover::measure_laws(bool is_setup) {
    Probe probe(lmp);
    bool has_changed = false;
    for (Part &part : all)
        for (Law &law : part.laws)
            if (is_tried(part) && law.range > 0 && probe.has_changed(law, is_setup)) {
                probe.measure(law, negligible());
                has_changed = true;
            }
    return has_changed;
}

/* Returns whether a role has changed. What is not in a law, such as a sub-style's own
 * special_bonds, shows on a few atoms. */
bool Takeover::verify(const Sources &sources, const Exclusions &exclusions, bool is_setup) {
    constexpr int many_atoms = 16, few_atoms = 2;
    const bool is_first = is_setup && !is_verified;
    bool has_changed = false;
    for (size_t k = 0; k < all.size(); k++) {
        if (is_first && is_tried(all[k]))
            all[k].role = Role::TAKEN;
        /* Its laws follow a change only as far as its `single` does. */
        const bool is_threaded = all[k].style->suffix_flag & OMP_SUFFIX;
        if (all[k].role == Role::TAKEN && (is_setup || is_threaded) &&
            !laws_match_loop(lmp, sources, exclusions, all, k, negligible(),
                             is_first ? many_atoms : few_atoms)) {
            keep(all[k], "its forces are not those of two atoms alone");
            has_changed = true;
        }
    }
    is_verified |= is_setup;
    return has_changed || is_first;
}

bool Takeover::find_split_dependence(const Part &part) const {
    const auto deviant = std::find_if(part.laws.begin(), part.laws.end(), [](const Law &law) {
        return law.screening && law.deviation_range > 0;
    });
    if (deviant == part.laws.end())
        return false;
    double &alpha = lmp->force->kspace->g_ewald;
    const double own_alpha = alpha, r = deviant->range / 8, bare = lmp->force->qqrd2e / r;
    const auto deviation = [&](double tried_alpha) {
        alpha = tried_alpha;
        initialise_again(lmp, part.style);
        Probe probe(lmp);
        return (probe.at(*deviant, r, 1).energy - probe.at(*deviant, r).energy) / bare -
               screening(alpha * r, *deviant->screening).energy;
    };
    const double other = deviation(1.5 * own_alpha);
    return std::fabs(deviation(own_alpha) - other) > 4 * negligible();
}

/* ---- The daemon's model ---- */

/* Collective. */
TableGoal Takeover::goal(const Sources &sources) const {
    double squares = 0;
    for (int i = 0; i < lmp->atom->nlocal; i++)
        squares += sources.charge(i) * sources.charge(i);
    const auto atoms = static_cast<double>(std::max<LAMMPS_NS::bigint>(lmp->atom->natoms, 1));
    const double density = number_density(*lmp->domain, atoms, sources.coulomb_cutoff());
    const double mean_square = sum_over_ranks(lmp, {squares}).front() / atoms;
    return {tolerance, 2 * force_floor(lmp->force->qqrd2e * mean_square, density), density,
            may_adapt(lmp) ? size_t{2} * lmp->atom->ntypes : 0};
}

void Takeover::update_model(const Sources &sources) {
    const TableGoal wanted = goal(sources);
    VdwModel built;
    for (;;) {
        const Law *failed =
            lmp->comm->me == 0
                ? build_model(lmp, all, wanted, sources.dispersion_style, model.get(), built)
                : nullptr;
        const auto owns = [failed](const Part &part) {
            return failed && part.style == failed->style;
        };
        const auto part = broadcast(lmp, std::find_if(all.begin(), all.end(), owns) - all.begin());
        if (static_cast<size_t>(part) == all.size())
            break;
        keep(all[part], "no table holds it to the tolerance");
    }
    built.form = broadcast(lmp, built.form);
    if (built.is_analytic()) {
        std::tie(built.cutoff, built.switch_start) =
            broadcast(lmp, std::pair(built.cutoff, built.switch_start));
        built.rows = broadcast(lmp, std::move(built.rows));
        built.sigmas = broadcast(lmp, std::move(built.sigmas));
        built.epsilons = broadcast(lmp, std::move(built.epsilons));
    }
    model = std::make_shared<const VdwModel>(std::move(built));
}

bool Takeover::update(const Sources &sources, const Exclusions &exclusions, bool is_setup) {
    if (!were_coefficients_touched() && !is_setup)
        return false;
    const bool have_laws_changed = on_any_rank(lmp, measure_laws(is_setup)) || is_new;
    is_new = false;
    is_verified &= !have_laws_changed;
    if (!verify(sources, exclusions, is_setup) && !have_laws_changed)
        return false;
    update_model(sources);
    if (!is_split_dependent)
        is_split_dependent = std::any_of(all.begin(), all.end(), [this](const Part &part) {
            return is_tried(part) && find_split_dependence(part);
        });
    if (is_setup)
        report();
    return true;
}

void Takeover::share_energies() const {
    Pair &whole = *lmp->force->pair;
    const auto ewald = std::find_if(all.begin(), all.end(), [](const Part &part) {
        return part.role != Role::LEFT && has_ewald_pairs(part.style);
    });
    if (ewald == all.end() || ewald->style == &whole)
        return;
    ewald->style->eng_vdwl = whole.eng_vdwl;
    ewald->style->eng_coul = whole.eng_coul;
    for (const Part &part : all)
        if (part.role == Role::LEFT && part.style->compute_flag) {
            ewald->style->eng_vdwl -= part.style->eng_vdwl;
            ewald->style->eng_coul -= part.style->eng_coul;
        }
}

void Takeover::report() {
    std::string text;
    for (const Part &part : all) {
        if (part.role != Role::TAKEN) {
            text += fmt::format("coulombd leaves {} with LAMMPS: {}\n", part.name, part.reason);
            continue;
        }
        text += "coulombd takes " + part.name;
        int deviant = 0;
        double range = 0;
        for (const Law &law : part.laws) {
            deviant += law.deviation_range > 0;
            range = std::fmax(range, law.deviation_range);
        }
        if (deviant)
            text += fmt::format(", but LAMMPS adds its own Coulomb term for {} of {} pairs of "
                                "types, out to {:.3g}",
                                deviant, part.laws.size(), range);
        text += "\n";
    }
    if (model->form == COULOMB_VDW_TABULATED)
        text += fmt::format("coulombd has {} pair tables of {} points\n", model->keys.size(),
                            model->points);
    else if (model->is_analytic())
        text += fmt::format("coulombd has Lennard-Jones as {}\n",
                            coulomb_value_name("vdw", model->form));
    if (text != last_report)
        log_line(lmp, text.substr(0, text.size() - 1));
    for (const Part &part : all)
        if (part.role != Role::TAKEN && has_ewald_pairs(part.style) && text != last_report)
            warn(lmp, fmt::format("`pairs yes` gains nothing for {}, which still sums all of its "
                                  "pairs, with gewald {:.6g}",
                                  part.name, lmp->force->kspace->g_ewald));
    last_report = text;
}

} // namespace coulombd
