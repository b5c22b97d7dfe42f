#include "pairs/model_builder.h"

#include "pairs/lennard_jones.h"

#include <algorithm>
#include <map>

namespace coulombd {
namespace {

/* The style with the Coulomb pairs goes last, since it would take them along. */
std::pair<bool, double> cost_of_keeping(const Law &law) {
    return {law.screening.has_value(), law.cutoff};
}

} // namespace

const Law *build_model(LAMMPS *lmp, const std::vector<Part> &parts, const TableGoal &goal,
                       bool needs_tables, const VdwModel *earlier, VdwModel &built) {
    std::vector<Potential> potentials;
    std::vector<int32_t> rows;
    std::map<std::string, int32_t> row_of_key;
    bool may_soften = false;
    for (size_t place = 0; place < parts.front().laws.size(); place++) {
        Potential sum;
        for (const Part &part : parts) {
            const Law &law = part.laws[place];
            if (part.role != Role::TAKEN || law.cutoff == 0)
                continue;
            sum.terms.push_back(&law);
            sum.nearest = std::fmax(sum.nearest, law.nearest);
            sum.cutoff = std::fmax(sum.cutoff, law.cutoff);
            sum.key.insert(sum.key.end(), law.uncharged_key.begin(), law.uncharged_key.end());
            sum.key.push_back(static_cast<double>(law.digest >> 11));
            may_soften |= goal.spares && extract<double *>(part.style, "lambda");
        }
        sum.key.insert(sum.key.end(), {sum.nearest, sum.cutoff});
        const std::string bytes(reinterpret_cast<const char *>(sum.key.data()),
                                sum.key.size() * sizeof(double));
        const auto row = static_cast<int32_t>(potentials.size());
        rows.push_back(sum.terms.empty() ? COULOMB_NO_TABLE
                                         : row_of_key.emplace(bytes, row).first->second);
        if (rows.back() == row)
            potentials.push_back(std::move(sum));
    }

    /* A model keeps its form if it can, since a new one means a new plan. */
    const bool had_tables = earlier && earlier->form == COULOMB_VDW_TABULATED && goal.spares;
    Probe probe(lmp);
    std::optional<VdwModel> fitted;
    if (potentials.empty() && !had_tables)
        fitted = earlier && earlier->is_analytic() ? *earlier : VdwModel();
    else if (!had_tables && !may_soften && !needs_tables)
        fitted = fit_lennard_jones(probe, potentials);
    if (!fitted) {
        auto outcome = tabulate(probe, potentials, goal, had_tables ? earlier : nullptr);
        if (auto *const *failed = std::get_if<const Potential *>(&outcome))
            return *std::min_element((*failed)->terms.rbegin(), (*failed)->terms.rend(),
                                     [](const Law *a, const Law *b) {
                                         return cost_of_keeping(*a) < cost_of_keeping(*b);
                                     });
        fitted = std::get<VdwModel>(std::move(outcome));
    }
    built = std::move(*fitted);
    built.rows = std::move(rows);
    return nullptr;
}

} // namespace coulombd
