#include "pairs/law.h"

#include "digest.h"

#include <lammps/atom.h>
#include <lammps/exceptions.h>
#include <lammps/kspace.h>
#include <lammps/update.h>
#include <utility>

namespace coulombd {
namespace {

/* Even among soft particles, no pair of a long run comes closer than this share of a cutoff. */
constexpr double least_share = 0x1p-20;

constexpr double scan_ratio = 0.95;

double just_below(double r) {
    return r * (1 - 1e-14);
}

/* A TIP4P loop needs whole molecules, and a threaded one writes to LAMMPS's own arrays. */
bool can_run_loop(const Law &law) {
    return !law.style->tip4pflag && !(law.style->suffix_flag & OMP_SUFFIX);
}

bool have_same_bits(const std::vector<double> &a, const std::vector<double> &b) {
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(double)) == 0;
}

} // namespace

PairValue ewald_pair(const LAMMPS_NS::Force &force, Erfc form, double charge_product, int level,
                     double r) {
    const Screening share = screening(force.kspace->g_ewald * r, form);
    const double lacking = level ? 1 - force.special_coul[level] : 0;
    const double bare = force.qqrd2e * charge_product / r;
    return {bare * (share.energy - lacking), bare * (share.force - lacking) / r};
}

WithoutTables::WithoutTables(const std::vector<Pair *> &styles) {
    for (Pair *style : styles)
        bits.emplace_back(style, std::exchange(style->ncoultablebits, 0));
}

WithoutTables::~WithoutTables() {
    for (const auto &[style, own] : bits)
        style->ncoultablebits = own;
}

Probe::Probe(LAMMPS *lmp)
    : lmp(lmp), without_tables(sub_styles(lmp)), list(lmp),
      errors_were_shown(lmp->error->set_show_error(0)), activity(lmp->update->whichflag) {
    list.add({0, 1, 0});
    list.finish(2);
    swap_atoms();
}

Probe::~Probe() {
    swap_atoms();
    lmp->error->set_show_error(errors_were_shown);
    lmp->update->whichflag = activity; /* an error clears it */
}

void Probe::swap_atoms() {
    LAMMPS_NS::Atom &atom = *lmp->atom;
    std::swap(atom.x, positions);
    std::swap(atom.f, forces);
    std::swap(atom.mu, dipoles);
    std::swap(atom.torque, torques);
    std::swap(atom.q, charges);
    std::swap(atom.type, types);
    std::swap(atom.nlocal, owned);
    std::swap(atom.nghost, ghosts);
}

PairValue Probe::run_loop(Pair &style, double r) {
    struct Restorer {
        Pair &style;
        LAMMPS_NS::NeighList *list = style.list;
        double vdw = style.eng_vdwl, coulomb = style.eng_coul;
        ~Restorer() {
            style.list = list;
            style.eng_vdwl = vdw;
            style.eng_coul = coulomb;
        }
    } const restorer = {style};
    double **x = lmp->atom->x, **f = lmp->atom->f;
    x[1][0] = r;
    f[0][0] = f[1][0] = 0;
    style.list = list.get();
    style.compute(LAMMPS_NS::ENERGY_GLOBAL, LAMMPS_NS::VIRIAL_NONE);
    return {style.eng_vdwl + style.eng_coul, f[1][0]};
}

PairValue Probe::evaluate(const Law &law, double r, double charge, bool by_loop) {
    charge_values[0] = charge_values[1] = charge;
    type_values[0] = law.first_type;
    type_values[1] = law.second_type;
    try {
        if (by_loop)
            return run_loop(*law.style, r);
        double force_over_r = 0;
        const double energy =
            law.style->single(0, 1, law.first_type, law.second_type, r * r, 1, 1, force_over_r);
        return {energy, force_over_r * r};
    } catch (const LAMMPS_NS::LAMMPSException &) {
        return {NAN, NAN};
    }
}

bool Probe::single_is_wrong(const Law &law) {
    if (!can_run_loop(law))
        return false;
    const auto differ = [](double a, double b) {
        return std::fabs(a - b) > 1e-9 * std::fmax(std::fabs(a), std::fabs(b));
    };
    for (const double share : {0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97})
        for (const double charge : {0, 1}) {
            const PairValue single = evaluate(law, share * law.range, charge, false);
            const PairValue loop = evaluate(law, share * law.range, charge, true);
            if (differ(single.energy, loop.energy) || differ(single.force, loop.force))
                return true;
        }
    return false;
}

void Probe::find_ends(Law &law) {
    const auto is_defined = [&](double r) { return !std::isnan(at(law, r).energy); };
    const auto is_zero = [&](double r) {
        const PairValue value = at(law, r);
        return value.energy == 0 && value.force == 0;
    };
    law.nearest = least_share * law.range;
    if (!is_defined(law.nearest))
        law.nearest = boundary(law.nearest, law.range, is_defined) / just_below(1);

    /* Past the last four octaves a coarser scan will do: only a short cutoff can hide there. */
    double outer = law.range, inner = just_below(outer);
    while (inner > law.nearest && is_zero(inner)) {
        outer = inner;
        inner *= inner > law.range / 16 ? scan_ratio : 0.5;
    }
    law.cutoff = inner > law.nearest ? boundary(inner, outer, is_zero) : 0;
}

double Probe::find_deviation_range(const Law &law, double negligible) {
    const double coulomb_cutoff = *extract<double>(lmp->force->pair, "cut_coul");
    double outer = law.range, r = just_below(law.range);
    while (r > std::fmax(law.nearest, law.range / 256)) {
        const PairValue with = at(law, r, 1), without = at(law, r);
        const double bare = lmp->force->qqrd2e / r;
        const PairValue expected = law.screening && r < coulomb_cutoff
                                       ? ewald_pair(*lmp->force, *law.screening, 1, 0, r)
                                       : PairValue();
        const auto deviates = [&](double charged, double uncharged, double ewald, double unit) {
            return !(std::fabs(charged - uncharged - ewald) <=
                     negligible * unit + 1e-12 * std::fabs(uncharged));
        };
        if (deviates(with.energy, without.energy, expected.energy, bare) ||
            deviates(with.force, without.force, expected.force, bare / r))
            return outer;
        outer = r;
        r *= r > law.range / 8 ? scan_ratio : 0.7;
    }
    return 0;
}

/* Without charges it holds what is needed to see a cutoff move either way. It comes from the loop,
 * since a change may reach that and not `single`. */
std::vector<double> Probe::key(const Law &law, double charge) {
    std::vector<double> values;
    const auto note = [&](double r) {
        const PairValue value =
            r < law.range ? evaluate(law, r, charge, can_run_loop(law)) : PairValue();
        values.insert(values.end(), {value.energy, value.force});
    };
    const double top = charge == 0 && law.cutoff > 0 ? law.cutoff : law.range;
    for (const double share : {0.01, 0.03, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 0.95})
        note(share * top);
    note(just_below(top));
    note(top / just_below(1));
    return values;
}

uint64_t Probe::digest(const Law &law) {
    constexpr int samples = 256;
    uint64_t sum = 0;
    for (int k = 0; k < samples && law.cutoff > 0; k++) {
        const PairValue value =
            at(law, law.nearest + (law.cutoff - law.nearest) * (k + 0.5) / samples);
        sum = mix(mix(sum, bits_of(value.energy)), bits_of(value.force));
    }
    return sum;
}

void Probe::measure(Law &law, double negligible) {
    law.needs_loop = single_is_wrong(law);
    find_ends(law);
    law.deviation_range = find_deviation_range(law, negligible);
    law.uncharged_key = key(law, 0);
    law.charged_key = key(law, 1);
    law.digest = digest(law);
}

bool Probe::has_changed(const Law &law, bool is_thorough) {
    return !have_same_bits(law.uncharged_key, key(law, 0)) ||
           !have_same_bits(law.charged_key, key(law, 1)) ||
           (is_thorough && law.digest != digest(law));
}

} // namespace coulombd
