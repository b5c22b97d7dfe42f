/* OpenMM's GPU platforms wrap molecules into the box, so that their floats stay precise, but only
 * if some force declares a periodic cutoff. They also check the box by those cutoffs, and that all
 * forces agree on the boundaries. */
#ifndef COULOMB_OPENMM_WRAPPING_H
#define COULOMB_OPENMM_WRAPPING_H

#include "model.h"

#include <openmm/common/ComputeContext.h>

namespace coulombd {

/* As the stock kernels would, but with no code and no pair list. */
inline void declare_cutoffs(OpenMM::ComputeContext &device, const Model &model) {
    const auto declare = [&](double cutoff, uint32_t group) {
        if (group)
            device.getNonbondedUtilities().addInteraction(cutoff != 0, model.settings.is_periodic,
                                                          false, cutoff, {}, "",
                                                          __builtin_ctz(group), false, true);
    };
    declare(model.settings.vdw.cutoff, model.settings.direct_group);
    declare(model.table_range.cutoff, model.table_group);
}

} // namespace coulombd

#endif
