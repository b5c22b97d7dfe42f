/* kspace_style coulombd TOLERANCE [KEYWORD VALUE]... */
#ifndef COULOMB_LAMMPS_KSPACE_COULOMBD_H
#define COULOMB_LAMMPS_KSPACE_COULOMBD_H

#include "far_specials.h"
#include "shared_system.h"
#include "whole_error.h"

#include <lammps/kspace.h>
#include <lammps/neigh_list.h>

namespace coulombd {

class KSpaceCoulombd : public LAMMPS_NS::KSpace {
  public:
    explicit KSpaceCoulombd(LAMMPS *lmp);

    void settings(int count, char **words) override;
    void init() override;
    void setup() override {} /* each step sends the cell */
    void compute(int eflag, int vflag) override;

    bool takes_pairs() const {
        return with_pairs;
    }
    LAMMPS_NS::NeighList *empty_list() {
        return &no_neighbours;
    }

  private:
    coulomb_options asked = COULOMB_INIT(coulomb_options);
    std::string endpoint;
    int32_t backend = COULOMB_BACKEND_AUTO;
    bool with_pairs = false;

    LAMMPS_NS::NeighList no_neighbours;
    std::optional<Connection> connection;
    std::optional<SharedSystem> system;
    std::optional<FarSpecials> far_specials; /* until this run has warned of them */
    bool may_be_outdated = true;             /* commands have run since the system was made */

    double daemon_tolerance = 0; /* what the pair style's error leaves of the script's */
    bool plan_is_new = false;    /* and not yet in the log */
    int check_interval = 0, steps_since_check = 0;

    void set_keyword(const std::string &keyword, const std::string &value);
    void check_modifiers() const;
    void check_requests() const;
    int32_t boundary() const;
    double pair_cutoff() const;
    Recipe recipe(bool alpha_is_free) const;
    void update_system(bool alpha_is_free);
    void make_system(bool alpha_is_free, Census census);
    bool try_step(bool with_totals, bool with_potentials);
    void step(bool with_totals, bool with_potentials);
    void add_results();
    bool is_split_fixed() const;
    WholeError measure_error();
    bool plan_again(const WholeError &error, bool may_change_alpha);
    double hold_tolerance();
    void hold_tolerance_in_run();
};

} // namespace coulombd

#endif
