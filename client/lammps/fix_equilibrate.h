/* fix ID GROUP coulombd/equilibrate: which charges the daemon solves for, and to what ends. */
#ifndef COULOMB_LAMMPS_FIX_EQUILIBRATE_H
#define COULOMB_LAMMPS_FIX_EQUILIBRATE_H

#include "ranks.h"

#include <coulomb.h>
#include <lammps/fix.h>
#include <optional>

namespace coulombd {

class FixEquilibrate : public LAMMPS_NS::Fix {
  public:
    static constexpr const char *style_name = "coulombd/equilibrate";

    /* Of an atom, in the units of the energy. */
    struct Traits {
        double width = 0, electronegativity = 0, hardness = 1;
        int32_t group = COULOMB_FIXED_CHARGE;
    };

    /* For each of the daemon's groups: the electrodes, and last the atoms that go by their type. */
    struct Targets {
        std::vector<double> potentials, charges;
        double total = 0;
    };

    FixEquilibrate(LAMMPS *lmp, int count, char **words);
    ~FixEquilibrate() override;

    int setmask() override {
        return 0;
    }
    void init() override;
    int pack_forward_comm(int count, int *list, double *buffer, int, int *) override;
    void unpack_forward_comm(int count, int first, double *buffer) override;
    double compute_scalar() override;
    double compute_vector(int electrode) override;

    size_t group_count() const {
        return electrodes.size() + 1;
    }
    Traits traits(int i) const;

    /* Evaluates the variables. Collective. */
    void update_targets();
    const Targets &targets() const {
        return wanted;
    }

    /* Call when the owned atoms have their solved charges. Collective. */
    void accept(double solver_energy);

  private:
    /* A number, or an equal-style variable. */
    struct Amount {
        double value = 0;
        std::string variable;
    };
    struct Electrode {
        int bit;
        bool has_charge; /* or else a potential */
        Amount amount;
        double width;
    };

    std::vector<Electrode> electrodes;
    std::vector<Traits> by_type;
    std::optional<double> total; /* by default what the atoms first had; NaN for none */
    Targets wanted;
    double energy = 0;
    std::vector<double> electrode_charges; /* empty until asked for */

    [[noreturn]] void fail(const std::string &cause) const;
    double number(const char *word) const;
    double width(const std::string &keyword, const char *word) const;
    void add_electrode(char **words);
    void add_types(char **words);
    double evaluate(const Amount &amount) const;
};

} // namespace coulombd

#endif
