/* kspace_style coulombd TOLERANCE [KEYWORD VALUE]... */
#ifndef COULOMB_LAMMPS_KSPACE_COULOMBD_H
#define COULOMB_LAMMPS_KSPACE_COULOMBD_H

#include "electrode_kspace.h"
#include "errors/whole_error.h"
#include "pairs/kept_pairs.h"
#include "pairs/special_pairs.h"
#include "pairs/takeover.h"
#include "partial_sums.h"
#include "system/shared_system.h"

#include <lammps/kspace.h>

namespace coulombd {

class KSpaceCoulombd : public LAMMPS_NS::KSpace, public LAMMPS_NS::ElectrodeKSpace {
  public:
    explicit KSpaceCoulombd(LAMMPS *lmp);

    void settings(int count, char **words) override;
    void init() override;
    void setup() override {} /* each step sends the cell */
    void compute(int eflag, int vflag) override;

    void compute_group_group(int first_bit, int second_bit, int only_shared) override;
    void compute_vector(double *sums, int sensor_bit, int source_bit, bool invert) override;
    void compute_matrix(LAMMPS_NS::bigint *rows, double **matrix, bool) override;
    /* The daemon's slabs and wires need no correction. */
    void compute_vector_corr(double *, int, int, bool) override {}
    void compute_matrix_corr(LAMMPS_NS::bigint *, double **) override {}

    bool takes_pairs() const {
        return with_pairs;
    }

    /* For the hooks. */
    void claim_lists();
    void before_forces(int vflag, bool is_final);
    void pair_style_starts(bool is_alone);

    void forget_solver();

  private:
    class Busy;

    /* Warnings, as bits. */
    enum Notice {
        FAR_SPECIALS = 1,
        UNSCREENED_PAIRS = 2,
        SOFT_CORES = 4,
        TOUCHING_SPECIALS = 8,
        DIPOLE_TERM = 16,
        ELECTRODE_PAIRS = 32
    };

    /* The script's settings. */
    coulomb_options asked = COULOMB_INIT(coulomb_options);
    std::string endpoint;
    int32_t backend = COULOMB_BACKEND_AUTO;
    bool with_pairs = false;

    /* What the script's other commands have set up. */
    std::optional<Sources> sources;
    Exclusions exclusions;
    Potentials potentials;
    uint32_t outputs = 0;
    int notices_given = 0; /* only the first is repeated in each run */
    bool is_setup = true;  /* commands have run since the last step */

    /* With `pairs yes`. */
    std::optional<Takeover> takeover;
    std::optional<KeptPairs> kept_pairs;
    std::optional<SpecialPairs> special_pairs;

    std::optional<Connection> connection;
    std::optional<SharedSystem> system;
    std::optional<PartialSums> partial_sums;
    bool is_outdated = true, was_alpha_free = false;
    LAMMPS_NS::bigint counted_atoms = 0;
    double alpha_at_init = 0;

    /* The latest step. */
    int wants = 0, sticky_wants = 0;
    bool has_ghosts = false, is_in_flight = false, has_overlap = false;
    bool is_ahead = false; /* it was begun before LAMMPS's own styles, and nothing has changed */
    bool is_busy = false;
    double lent_vdw = 0, lent_coulomb = 0; /* what pair_style_starts has added */

    double daemon_tolerance = 0; /* what the pair style's error leaves of the script's */
    double excess = 1;
    bool plan_is_new = false; /* and not yet in the log */
    int check_interval = 0, steps_since_check = 0;

    /* kspace_settings.cpp */
    void set_keyword(const std::string &keyword, const std::string &value);
    void check_modifiers();
    int32_t boundary() const;
    void drop_given_mesh();
    Recipe recipe(bool alpha_is_free) const;

    /* kspace_coulombd.cpp */
    void connect();
    int wants_of(bool energy_totals, bool atom_energies, int vflag) const;
    void update_system(bool alpha_is_free);
    void make_system(bool alpha_is_free, Census census);
    void follow_script();
    int new_notices() const;
    void give_notices();
    void submit();
    void begin_step(int wanted);
    bool finish_step();
    void take_solved_charges();

    /* kspace_results.cpp */
    void add_special_pairs(const Tally &tally);
    void add_forces();
    void add_atom_terms(const Tally &tally);
    void add_totals();
    void warn_of_dipole_term();

    /* kspace_groups.cpp */
    ReciprocalSum::Split split_for_groups(double share);

    /* kspace_tolerance.cpp */
    void restart_checks();
    double measure_excess();
    WholeError measure_error();
    bool plan_again(const WholeError &error, bool may_change_alpha);
    double hold_tolerance(bool may_change_alpha);
    void hold_tolerance_in_run();
};

} // namespace coulombd

#endif
