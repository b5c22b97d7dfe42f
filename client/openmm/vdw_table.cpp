#include "vdw_table.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace coulombd {
namespace {

using OpenMM::CustomNonbondedForce;

/* The energy C12/r^12 - C6/r^6, by pairs of types. */
struct Coefficients {
    int type_count = 0;
    std::vector<int32_t> types;
    std::vector<double> c12, c6;
};

std::string bare_expression(const CustomNonbondedForce &force) {
    std::string text = force.getEnergyFunction();
    text.erase(std::remove_if(text.begin(), text.end(), [](unsigned char c) { return isspace(c); }),
               text.end());
    text.erase(text.find_last_not_of(';') + 1);
    return text;
}

bool has_parameters(const CustomNonbondedForce &force, const std::vector<std::string> &names) {
    std::vector<std::string> own(force.getNumPerParticleParameters());
    for (size_t i = 0; i < own.size(); i++)
        own[i] = force.getPerParticleParameterName(int(i));
    return own == names;
}

/* Empty unless the function is a square table. */
std::vector<double> square_function(const CustomNonbondedForce &force, const std::string &name) {
    std::vector<double> values;
    int columns = 0, rows = 0;
    for (int i = 0; i < force.getNumTabulatedFunctions(); i++) {
        const auto *function =
            dynamic_cast<const OpenMM::Discrete2DFunction *>(&force.getTabulatedFunction(i));
        if (function && force.getTabulatedFunctionName(i) == name)
            function->getFunctionParameters(columns, rows, values);
    }
    return columns == rows ? values : std::vector<double>();
}

std::optional<Coefficients> read_by_types(const CustomNonbondedForce &force, bool holds_roots) {
    Coefficients read{0, {}, square_function(force, "acoef"), square_function(force, "bcoef")};
    if (!has_parameters(force, {"type"}) || read.c12.size() != read.c6.size())
        return {};
    read.type_count = int(std::lround(std::sqrt(read.c6.size())));
    for (double &c12 : read.c12)
        c12 *= holds_roots ? c12 : 1;
    std::vector<double> own;
    for (int i = 0; i < force.getNumParticles(); i++) {
        force.getParticleParameters(i, own);
        if (own.size() != 1 || !(own[0] >= 0 && own[0] < read.type_count) ||
            own[0] != std::floor(own[0]))
            return {};
        read.types.push_back(int32_t(own[0]));
    }
    return read;
}

/* Each particle has the roots of its C6 and C12. Those that are alike become a type. */
std::optional<Coefficients> read_geometric(const CustomNonbondedForce &force) {
    if (!has_parameters(force, {"C", "A"}))
        return {};
    Coefficients read;
    std::map<std::vector<double>, int32_t> known;
    std::vector<std::vector<double>> roots;
    std::vector<double> own;
    for (int i = 0; i < force.getNumParticles(); i++) {
        force.getParticleParameters(i, own);
        if (own.size() != 2 || std::isnan(own[0] + own[1]) || roots.size() > COULOMB_MAX_TYPES)
            return {};
        const auto [entry, is_new] = known.try_emplace(own, int32_t(roots.size()));
        if (is_new)
            roots.push_back(own);
        read.types.push_back(entry->second);
    }
    read.type_count = int(roots.size());
    for (const std::vector<double> &first : roots)
        for (const std::vector<double> &second : roots) {
            read.c6.push_back(first[0] * second[0]);
            read.c12.push_back(first[1] * second[1]);
        }
    return read;
}

std::optional<Coefficients> read_coefficients(const CustomNonbondedForce &force) {
    const std::string expression = bare_expression(force);
    if (expression == "acoef(type1,type2)/r^12-bcoef(type1,type2)/r^6")
        return read_by_types(force, false);
    if (expression == "(a/r6)^2-b/r6;r6=r^6;a=acoef(type1,type2);b=bcoef(type1,type2)")
        return read_by_types(force, true);
    if (expression == "A1*A2/r^12-C1*C2/r^6")
        return read_geometric(force);
    return {};
}

bool is_close(double a, double b) {
    return std::fabs(a - b) <= 1e-12 * std::fabs(a);
}

using PairList = std::vector<std::pair<int, int>>;

PairList sorted_pairs(int count, const std::function<void(int, int &, int &)> &get) {
    PairList pairs(count);
    for (int i = 0; i < count; i++) {
        int first = 0, second = 0;
        get(i, first, second);
        pairs[i] = std::minmax(first, second);
    }
    std::sort(pairs.begin(), pairs.end());
    return pairs;
}

bool excludes_alike(const CustomNonbondedForce &table, const OpenMM::NonbondedForce &force) {
    const auto exclusion = [&](int i, int &a, int &b) { table.getExclusionParticles(i, a, b); };
    const auto exception = [&](int i, int &a, int &b) {
        double unused = 0;
        force.getExceptionParameters(i, a, b, unused, unused, unused);
    };
    return sorted_pairs(table.getNumExclusions(), exclusion) ==
           sorted_pairs(force.getNumExceptions(), exception);
}

/* Of r^2 times what the cutoff and the switch leave out of r^-power. The second is by Simpson. */
double left_out_integral(const VdwRange &range, int power) {
    constexpr int intervals = 1000;
    const double width = range.switch_start != 0 ? range.cutoff - range.switch_start : 0;
    double sum = 0;
    for (int node = 1; node <= intervals; node++) {
        const double x = double(node) / intervals, r = range.cutoff - (1 - x) * width;
        const int weight = node == intervals ? 1 : node % 2 ? 4 : 2;
        sum += weight * x * x * x * (10 + x * (6 * x - 15)) * std::pow(r, 2 - power);
    }
    return sum * width / (3 * intervals) + std::pow(range.cutoff, 3 - power) / (power - 3);
}

} // namespace

std::optional<VdwTable> read_table(const CustomNonbondedForce &force) {
    if (force.getNumInteractionGroups() || force.getNumGlobalParameters() ||
        force.getNumComputedValues())
        return {};
    const std::optional<Coefficients> read = read_coefficients(force);
    if (!read || read->type_count < 1 || read->type_count > COULOMB_MAX_TYPES)
        return {};
    const size_t count = read->type_count;
    VdwTable table{read->type_count, read->types, std::vector<double>(2 * count * count)};
    for (size_t entry = 0; entry < count * count; entry++) {
        const size_t lower = std::max(entry, entry % count * count + entry / count);
        const double c12 = read->c12[lower], c6 = read->c6[lower];
        if (!is_close(c12, read->c12[entry]) || !is_close(c6, read->c6[entry]))
            return {};
        if (c12 == 0 && c6 == 0)
            continue;
        if (!(c12 > 0 && c6 > 0))
            return {};
        table.entries[2 * entry] = std::pow(c12 / c6, 1.0 / 6);
        table.entries[2 * entry + 1] = c6 * c6 / (4 * c12);
    }
    return table;
}

/* OpenMM averages over the N (N + 1) / 2 pairs that include a particle with itself. */
double long_range_correction(const VdwTable &table, const VdwRange &range) {
    const size_t types = table.type_count;
    std::vector<double> of_type(types);
    for (const int32_t type : table.types)
        of_type[type]++;
    const double repulsion = left_out_integral(range, 12), attraction = left_out_integral(range, 6);
    double sum = 0;
    for (size_t a = 0; a < types; a++)
        for (size_t b = 0; b < types; b++) {
            const double *entry = &table.entries[2 * (a * types + b)];
            const double pairs = of_type[a] * (of_type[b] + (a == b)),
                         sigma6 = std::pow(entry[0], 6);
            sum += pairs * 4 * entry[1] * sigma6 * (sigma6 * repulsion - attraction);
        }
    const auto particles = double(table.types.size());
    return 2 * M_PI * particles / (particles + 1) * sum;
}

const CustomNonbondedForce *table_to_take(const OpenMM::System &system) {
    const OpenMM::NonbondedForce *marked = first_marked_force(system);
    for (int i = 0; marked && i < system.getNumForces(); i++) {
        const auto *force = dynamic_cast<const CustomNonbondedForce *>(&system.getForce(i));
        if (force && force->getNumParticles() == system.getNumParticles() &&
            force->usesPeriodicBoundaryConditions() == marked->usesPeriodicBoundaryConditions() &&
            read_table(*force) && excludes_alike(*force, *marked))
            return force;
    }
    return nullptr;
}

} // namespace coulombd
