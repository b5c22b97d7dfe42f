#include "parameters.h"

#include "failure.h"

#include <algorithm>

namespace coulombd {

Columns::Columns(int rows) : base(rows) {
    for (std::vector<double> &column : now)
        column.resize(rows);
}

void Columns::set_now(int row, const Row &values) {
    for (int column = 0; column < COUNT; column++) {
        versions[column] += now[column][row] != values[column];
        now[column][row] = values[column];
    }
}

void Columns::set_base(int row, const Row &values) {
    base[row] = values;
    if (!offsets.count(row))
        set_now(row, values);
}

void Columns::set_offsets(Offsets given) {
    for (const auto &[row, by_name] : offsets)
        if (!given.count(row))
            set_now(row, base[row]);
    offsets = std::move(given);
}

void Columns::apply_offsets(const std::map<std::string, double> &globals) {
    for (const auto &[row, by_name] : offsets) {
        Row values = base[row];
        for (const auto &[name, scales] : by_name) {
            const double global = globals.at(name);
            for (int column = 0; column < COUNT; column++)
                values[column] += global * scales[column];
        }
        /* Offsets that cancel must not round to a negative sigma or epsilon. */
        for (int column = 0; column < COUNT; column++)
            if (std::fabs(values[column]) < 1e-14 * std::fabs(base[row][column]))
                values[column] = 0;
        set_now(row, values);
    }
}

bool Columns::are_alike(int row, int other) const {
    const auto own = offsets.find(row), theirs = offsets.find(other);
    if (own == offsets.end() || theirs == offsets.end())
        return own == theirs && base[row] == base[other];
    return base[row] == base[other] && own->second == theirs->second;
}

bool Columns::is_always_zero(int column) const {
    for (const auto &[row, by_name] : offsets)
        for (const auto &[name, scales] : by_name)
            if (scales[column] != 0)
                return false;
    return std::all_of(base.begin(), base.end(), [&](const Row &row) { return row[column] == 0; });
}

namespace {

Exception exception_of(const OpenMM::NonbondedForce &force, int index) {
    Exception own{};
    force.getExceptionParameters(index, own.particle[0], own.particle[1], own.charge_product,
                                 own.sigma, own.epsilon);
    return own;
}

using OffsetGetter = void (OpenMM::NonbondedForce::*)(int, std::string &, int &, double &, double &,
                                                      double &) const;

Columns::Offsets offsets_of(const OpenMM::NonbondedForce &force, OffsetGetter get, int count,
                            size_t rows) {
    Columns::Offsets offsets;
    for (int i = 0; i < count; i++) {
        std::string name;
        int row = 0;
        Columns::Row scales{};
        (force.*get)(i, name, row, scales[0], scales[1], scales[2]);
        if (size_t(row) >= rows)
            fail("an offset of '" + name + "' names the index " + std::to_string(row) +
                 ", which is out of range");
        Columns::Row &sum = offsets[row][name];
        for (int column = 0; column < Columns::COUNT; column++)
            sum[column] += scales[column];
    }
    return offsets;
}

} // namespace

Parameters::Parameters(const OpenMM::NonbondedForce &force)
    : particles(force.getNumParticles()), exceptions(force.getNumExceptions()) {
    for (int i = 0; i < force.getNumExceptions(); i++)
        for (const int32_t particle : exception_of(force, i).particle)
            pairs.push_back(particle);
    read(force, {0, force.getNumParticles() - 1}, {0, force.getNumExceptions() - 1});
}

void Parameters::read_offsets(const OpenMM::NonbondedForce &force) {
    using OpenMM::NonbondedForce;
    Columns::Offsets of_particles =
        offsets_of(force, &NonbondedForce::getParticleParameterOffset,
                   force.getNumParticleParameterOffsets(), particles[0].size());
    Columns::Offsets of_exceptions =
        offsets_of(force, &NonbondedForce::getExceptionParameterOffset,
                   force.getNumExceptionParameterOffsets(), exceptions[0].size());
    applied.clear();
    for (const Columns::Offsets *offsets : {&of_particles, &of_exceptions})
        for (const auto &[row, by_name] : *offsets)
            for (const auto &[name, scales] : by_name)
                applied[name] = NAN; /* equal to no value */
    particles.set_offsets(std::move(of_particles));
    exceptions.set_offsets(std::move(of_exceptions));
}

void Parameters::read(const OpenMM::NonbondedForce &force, Rows of_particles, Rows of_exceptions) {
    if (size_t(force.getNumParticles()) != particles[0].size() ||
        size_t(force.getNumExceptions()) != exceptions[0].size())
        fail("updateParametersInContext: the number of particles or of exceptions has changed");
    for (int i = of_exceptions.first; i <= of_exceptions.last; i++) {
        const Exception own = exception_of(force, i);
        if (!std::is_permutation(own.particle, own.particle + 2, &pairs[2 * size_t(i)]))
            fail("updateParametersInContext: the particles of exception " + std::to_string(i) +
                 " have changed");
    }
    read_offsets(force);
    for (int i = of_particles.first; i <= of_particles.last; i++) {
        Columns::Row row{};
        force.getParticleParameters(i, row[0], row[1], row[2]);
        particles.set_base(i, row);
    }
    for (int i = of_exceptions.first; i <= of_exceptions.last; i++) {
        const Exception own = exception_of(force, i);
        exceptions.set_base(i, {own.charge_product, own.sigma, own.epsilon});
    }
}

void Parameters::follow(const std::map<std::string, double> &globals) {
    bool has_changed = false;
    for (auto &[name, value] : applied) {
        const auto global = globals.find(name);
        if (global == globals.end())
            fail("the context has no global parameter '" + name + "'; reinitialize it");
        has_changed |= value != global->second;
        value = global->second;
    }
    if (!has_changed)
        return;
    particles.apply_offsets(applied);
    exceptions.apply_offsets(applied);
}

uint64_t Parameters::vdw_version() const {
    return particles.version(Columns::SIGMA) + particles.version(Columns::EPSILON);
}

uint64_t Parameters::exceptions_version() const {
    return exceptions.version(Columns::CHARGE) + exceptions.version(Columns::SIGMA) +
           exceptions.version(Columns::EPSILON);
}

std::vector<Exception> Parameters::acting_exceptions() const {
    const std::vector<double> &products = exceptions[Columns::CHARGE],
                              &epsilons = exceptions[Columns::EPSILON];
    std::vector<Exception> acting;
    for (size_t i = 0; i < products.size(); i++)
        if (products[i] != 0 || epsilons[i] != 0)
            acting.push_back({{pairs[2 * i], pairs[2 * i + 1]},
                              products[i],
                              exceptions[Columns::SIGMA][i],
                              epsilons[i]});
    return acting;
}

std::vector<double> Parameters::c6_roots() const {
    std::vector<double> roots = particles[Columns::SIGMA];
    for (size_t i = 0; i < roots.size(); i++)
        roots[i] *= 2 * roots[i] * roots[i] * std::sqrt(particles[Columns::EPSILON][i]);
    return roots;
}

} // namespace coulombd
