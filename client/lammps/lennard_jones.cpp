#include "lennard_jones.h"

#include "census.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <lammps/domain.h>
#include <lammps/pair.h>

namespace coulombd {
namespace {

using LAMMPS_NS::Pair;

/* A pair style shows its cutoffs and most coefficients only in what it writes to a restart file. */
class RestartRecord {
  public:
    explicit RestartRecord(LAMMPS *lmp) : lmp(lmp) {
        FILE *stream = open_memstream(&bytes, &size);
        if (!stream)
            throw std::bad_alloc();
        lmp->force->pair->write_restart(stream);
        fclose(stream);
    }
    RestartRecord(const RestartRecord &) = delete;
    RestartRecord &operator=(const RestartRecord &) = delete;
    ~RestartRecord() {
        free(bytes);
    }

    template <typename Value>
    Value take() {
        Value value;
        expect(size - taken >= sizeof value);
        std::memcpy(&value, bytes + taken, sizeof value);
        taken += sizeof value;
        return value;
    }

    template <typename... Values>
    void skip() {
        (take<Values>(), ...);
    }

    void expect_end() const {
        expect(taken == size);
    }

  private:
    LAMMPS *lmp;
    char *bytes = nullptr;
    size_t size = 0, taken = 0;

    void expect(bool condition) const {
        if (!condition)
            refuse(lmp, fmt::format("cannot read pair_style {} of this release of LAMMPS",
                                    lmp->force->pair_style));
    }
};

bool is_charmm(const std::string &style) {
    return style.rfind("lj/charmm/", 0) == 0;
}

void read_settings(RestartRecord &record, bool charmm, LennardJones &law) {
    if (charmm) {
        law.form = COULOMB_VDW_CHARMM_SWITCH;
        const auto inner = record.take<double>();
        law.cutoff = record.take<double>();
        /* The daemon reads 0 as not given. Only the square counts, and this one's rounds away. */
        law.switch_start = std::fmax(std::fabs(inner), 1e-9 * law.cutoff);
        record.skip<double, int, int>(); /* Coulomb cutoff, a shift that it ignores, mixing */
    } else {
        record.skip<double, double>(); /* default and Coulomb cutoffs */
        law.form = record.take<int>() ? COULOMB_VDW_POTENTIAL_SHIFT : COULOMB_VDW_CUTOFF;
        record.skip<int, int>(); /* mixing, and the tail, which LAMMPS still adds itself */
    }
    record.skip<int, double>(); /* of the Coulomb table */
}

} // namespace

bool LennardJones::knows(const std::string &style) {
    for (const std::string plain : {"lj/cut/coul/long", "lj/charmm/coul/long"})
        if (style == plain || style == plain + "/opt" || style == plain + "/omp")
            return true;
    return false;
}

LennardJones LennardJones::read(LAMMPS *lmp) {
    const bool charmm = is_charmm(lmp->force->pair_style);
    RestartRecord record(lmp);
    LennardJones law;
    read_settings(record, charmm, law);

    const size_t types = lmp->atom->ntypes;
    law.table.resize(2 * types * types);
    const auto entry = [&](size_t i, size_t j) { return &law.table[2 * (i * types + j)]; };
    const auto set = [&](size_t i, size_t j, double sigma, double epsilon) {
        entry(i, j)[0] = entry(j, i)[0] = sigma;
        entry(i, j)[1] = entry(j, i)[1] = epsilon;
    };
    const auto take_cutoff = [&](size_t i, size_t j, double cutoff) {
        if (charmm || entry(i, j)[0] == 0 || entry(i, j)[1] == 0)
            return;
        if (cutoff == 0) {
            law.switched_off.insert(law.switched_off.end(), {i * types + j, j * types + i});
            return;
        }
        if (!(cutoff > 0))
            refuse(lmp, fmt::format("`pairs yes` needs a Lennard-Jones cutoff of 0 or more, but "
                                    "pair_coeff {} {} has {}",
                                    i + 1, j + 1, cutoff));
        if (law.cutoff != 0 && std::fabs(cutoff / law.cutoff - 1) > 1e-14) /* a mean is rounded */
            refuse(lmp, fmt::format("`pairs yes` needs one Lennard-Jones cutoff, but pair_coeff "
                                    "{} {} has {} and others have {}",
                                    i + 1, j + 1, cutoff, law.cutoff));
        law.cutoff = law.cutoff != 0 ? law.cutoff : cutoff;
    };
    std::vector<double> own_cutoffs(types);
    std::vector<std::pair<size_t, size_t>> mixed;
    for (size_t i = 0; i < types; i++)
        for (size_t j = i; j < types; j++) {
            if (!record.take<int>()) {
                mixed.emplace_back(i, j);
                continue;
            }
            const auto epsilon = record.take<double>(), sigma = record.take<double>();
            set(i, j, sigma, epsilon);
            if (charmm) {
                record.skip<double, double>(); /* the 1-4 pair's, which are the dihedral's job */
                continue;
            }
            const auto cutoff = record.take<double>();
            take_cutoff(i, j, cutoff);
            if (i == j)
                own_cutoffs[i] = cutoff;
        }
    record.expect_end();

    Pair &pair = *lmp->force->pair;
    for (const auto &[i, j] : mixed) {
        const double *a = entry(i, i), *b = entry(j, j);
        set(i, j, pair.mix_distance(a[0], b[0]), pair.mix_energy(a[1], b[1], a[0], b[0]));
        take_cutoff(i, j, pair.mix_distance(own_cutoffs[i], own_cutoffs[j]));
    }
    if (law.cutoff == 0)
        law.form = COULOMB_VDW_NONE;
    return law;
}

std::vector<double> LennardJones::type_table() const {
    std::vector<double> made = table;
    for (const size_t pair : switched_off)
        made[2 * pair + 1] = 0;
    return made;
}

bool LennardJones::is_current(LAMMPS *lmp) const {
    int dimension = 0;
    auto **sigmas = static_cast<double **>(lmp->force->pair->extract("sigma", dimension));
    auto **epsilons = static_cast<double **>(lmp->force->pair->extract("epsilon", dimension));
    if (!sigmas || !epsilons)
        return true; /* then no fix can reach them either */
    const size_t types = lmp->atom->ntypes;
    for (size_t i = 0; i < types; i++)
        for (size_t j = i; j < types; j++)
            if (table[2 * (i * types + j)] != sigmas[i + 1][j + 1] ||
                table[2 * (i * types + j) + 1] != epsilons[i + 1][j + 1])
                return false;
    return true;
}

void add_special_lennard_jones(LAMMPS *lmp, bool energy, bool virial) {
    const double *weights = lmp->force->special_lj;
    if (weights[1] == 0 && weights[2] == 0 && weights[3] == 0)
        return;
    LAMMPS_NS::Atom &atom = *lmp->atom;
    Pair &pair = *lmp->force->pair;
    /* Each atom takes its own force and half of the rest, so no ghost needs any. */
    for (int i = 0; i < atom.nlocal; i++)
        for_each_special(lmp, i, [&](tagint partner, int level) {
            if (weights[level] == 0)
                return;
            const int j = lmp->domain->closest_image(i, atom.map(partner));
            if (j < 0)
                return; /* not even a ghost, and so past the cutoff */
            const double *a = atom.x[i], *b = atom.x[j];
            const double d[] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
            const double square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            double with = 0, without = 0;
            const double difference =
                pair.single(i, j, atom.type[i], atom.type[j], square, 1, weights[level], with) -
                pair.single(i, j, atom.type[i], atom.type[j], square, 1, 0, without);
            const double force = with - without;
            for (int axis = 0; axis < 3; axis++)
                atom.f[i][axis] += force * d[axis];
            if (energy)
                pair.eng_vdwl += difference / 2;
            const double products[] = {d[0] * d[0], d[1] * d[1], d[2] * d[2],
                                       d[0] * d[1], d[0] * d[2], d[1] * d[2]};
            for (int k = 0; virial && k < 6; k++)
                pair.virial[k] += force * products[k] / 2;
        });
}

} // namespace coulombd
