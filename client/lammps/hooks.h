/* An internal fix and compute, through which LAMMPS calls the kspace style at moments when it calls
 * no kspace style. They do nothing while another one is in use. */
#ifndef COULOMB_LAMMPS_HOOKS_H
#define COULOMB_LAMMPS_HOOKS_H

#include <lammps/compute.h>
#include <lammps/fix.h>

namespace coulombd {

constexpr const char *hook_name = "COULOMBD";

/* Adds those that the script needs, unless they are there. */
void install_hooks(LAMMPS_NS::LAMMPS *lmp, bool with_pairs);

class FixHook : public LAMMPS_NS::Fix {
  public:
    using Fix::Fix;
    int setmask() override;

    /* Only a fix is called between the styles' requests for lists and the making of the lists. */
    void init() override;

    void setup_pre_force(int vflag) override;
    void pre_force(int vflag) override;
    void min_pre_force(int vflag) override;

  private:
    void before_forces(int vflag, int moment);
};

/* Compute fep calls the pair style alone, which tells only its tally computes. */
class ComputeHook : public LAMMPS_NS::Compute {
  public:
    using Compute::Compute;
    ~ComputeHook() override;
    void init() override;
    void pair_setup_callback(int eflag, int vflag) override;

  private:
    std::vector<LAMMPS_NS::Compute *> perturbations;
};

} // namespace coulombd

#endif
