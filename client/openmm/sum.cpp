#include "sum.h"

#include "failure.h"

#include <algorithm>

namespace coulombd {
namespace {

using OpenMM::NonbondedForce;

constexpr unsigned coulomb_parts = PART_DIRECT | PART_RECIPROCAL;
constexpr double least_tolerance_in_floats = 1e-6;

/* Where OpenMM has no cutoff: a hundred sigmas away a pair has 4e-12 of its epsilon. */
double endless_cutoff(const Model &model, unsigned parts) {
    double sigma = 0.5; /* nm */
    const Columns &particles = model.parameters.particles;
    for (size_t i = 0; i < particles[0].size(); i++)
        if (particles[Columns::EPSILON][i] != 0)
            sigma = std::max(sigma, particles[Columns::SIGMA][i]);
    for (size_t i = 0; (parts & PART_TABLE) && i < model.table.entries.size(); i += 2)
        sigma = std::max(sigma, model.table.entries[i]);
    return 100 * sigma;
}

void choose_ewald(const Settings &settings, unsigned parts, coulomb_options &options) {
    options.terms = (parts & PART_DIRECT ? COULOMB_TERM_PAIRS | COULOMB_TERM_LISTED : 0) |
                    (parts & PART_RECIPROCAL ? COULOMB_TERM_MESH | COULOMB_TERM_SELF : 0);
    /* A part alone is OpenMM's only with OpenMM's split. */
    if (settings.is_mesh_given || (parts & coulomb_parts) != coulomb_parts)
        options.alpha = settings.coulomb_mesh.alpha;
    if (!settings.is_mesh_given)
        return;
    options.method = COULOMB_METHOD_PME;
    options.cutoff = settings.cutoff;
    options.order = stock_order;
    std::copy_n(settings.coulomb_mesh.grid, 3, options.grid);
}

void choose_coulomb(const Settings &settings, unsigned parts, coulomb_options &options) {
    if (settings.is_ewald) {
        choose_ewald(settings, parts, options);
        return;
    }
    /* Unlike GROMACS's, OpenMM's reaction field has no terms for excluded pairs or for one atom. */
    options.terms = COULOMB_TERM_PAIRS;
    if (settings.method == NonbondedForce::NoCutoff) {
        options.terms |= COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_LISTED;
        options.method = COULOMB_METHOD_DIRECT;
        return;
    }
    options.method = COULOMB_METHOD_REACTION_FIELD;
    options.cutoff = settings.cutoff;
    options.rf_epsilon = settings.dielectric;
}

coulomb_options options_for(const Model &model, unsigned parts, Precision precision) {
    coulomb_options options = model.settings.mark.options;
    options.tolerance = model.settings.tolerance;
    if (!options.precision && precision == Precision::DOUBLE)
        options.precision = COULOMB_PRECISION_DOUBLE;
    if (parts & coulomb_parts)
        choose_coulomb(model.settings, parts, options);
    if (!(parts & (PART_DIRECT | PART_TABLE)))
        return options;
    const VdwRange &range = parts & PART_TABLE ? model.table_range : model.settings.vdw;
    options.terms |= COULOMB_TERM_VDW;
    options.vdw = range.form;
    options.vdw_cutoff = range.cutoff != 0 ? range.cutoff : endless_cutoff(model, parts);
    options.vdw_switch = range.switch_start;
    return options;
}

} // namespace

Sum::Sum(coulomb_connection *connection, const Model &model, unsigned parts, Precision precision)
    : connection(connection), model(model), parts(parts), precision(precision),
      array_type(precision == Precision::FLOAT &&
                         model.settings.tolerance >= least_tolerance_in_floats
                     ? COULOMB_FLOAT32
                     : COULOMB_FLOAT64),
      system(nullptr, coulomb_destroy) {}

const void *Sum::charges() {
    const std::vector<double> &wide = model.parameters.particles[Columns::CHARGE];
    if (array_type == COULOMB_FLOAT64)
        return wide.data();
    narrow_charges.assign(wide.begin(), wide.end());
    return narrow_charges.data();
}

bool Sum::has_new_charges() const {
    return charges_version != model.parameters.particles.version(Columns::CHARGE);
}

coulomb_parameters Sum::vdw_parameters() const {
    coulomb_parameters vdw = COULOMB_INIT(coulomb_parameters);
    if (parts & PART_TABLE) {
        vdw.types = model.table.types.data();
        vdw.type_table = model.table.entries.data();
    } else if (parts & PART_DIRECT) {
        vdw.sigmas = model.parameters.particles[Columns::SIGMA].data();
        vdw.epsilons = model.parameters.particles[Columns::EPSILON].data();
    }
    return vdw;
}

uint64_t Sum::latest_vdw_version() const {
    return parts & PART_TABLE    ? model.table_version
           : parts & PART_DIRECT ? model.parameters.vdw_version()
                                 : 0;
}

bool Sum::is_outgrown() const {
    return type_count != model.table.type_count ||
           options_for(model, parts, precision).vdw_cutoff > 2 * vdw_cutoff;
}

void Sum::create(const coulomb_step &step) {
    const coulomb_options options = options_for(model, parts, precision);
    const coulomb_parameters vdw = vdw_parameters();
    const std::vector<int32_t> &pairs = model.parameters.pairs;
    coulomb_description description = COULOMB_INIT(coulomb_description);
    description.atoms = model.parameters.particles[0].size();
    description.coulomb_constant = COULOMB_CONSTANT_KJ_MOL_NM;
    description.boundary = step.cell ? COULOMB_BOUNDARY_PERIODIC : COULOMB_BOUNDARY_OPEN;
    description.array_type = array_type;
    description.cell = step.cell;
    description.positions = step.positions;
    description.charges = charges();
    description.pair_count = pairs.size() / 2;
    description.pairs = pairs.data();
    description.sigmas = vdw.sigmas;
    description.epsilons = vdw.epsilons;
    description.type_count = vdw.types ? model.table.type_count : 0;
    description.types = vdw.types;
    description.type_table = vdw.type_table;
    coulomb_views inputs;
    if (step.views) {
        inputs = *step.views;
        inputs.forces = {};
        description.views = &inputs;
    }
    system.reset();
    coulomb_system *created = nullptr;
    check(coulomb_create(connection, &description, &options, &created));
    system.reset(created);
    type_count = model.table.type_count;
    vdw_cutoff = options.vdw_cutoff;
    charges_version = model.parameters.particles.version(Columns::CHARGE);
}

coulomb_status Sum::submit(coulomb_step step, const Cell &cell) {
    step.cell = model.settings.is_periodic ? cell.data() : nullptr;
    const bool has_new_vdw = vdw_version != latest_vdw_version();
    if (!system || (has_new_vdw && is_outgrown())) {
        create(step);
    } else if (has_new_vdw) {
        const coulomb_parameters vdw = vdw_parameters();
        check(coulomb_set_parameters(system.get(), &vdw));
    }
    vdw_version = latest_vdw_version();
    if (has_new_charges())
        step.charges = charges();
    return coulomb_submit(system.get(), &step);
}

coulomb_status Sum::wait(double &energy) {
    coulomb_result result = COULOMB_INIT(coulomb_result);
    const coulomb_status status = coulomb_wait(system.get(), &result);
    if (status == COULOMB_E_TIMEOUT) { /* it may add its forces as it ends, so none may repeat it */
        const std::string cause = coulomb_last_error();
        system.reset();
        fail(cause);
    }
    charges_version =
        status == COULOMB_OK ? model.parameters.particles.version(Columns::CHARGE) : 0;
    energy += result.energy;
    return status;
}

Sums::Sums(const Model &model, const char *default_endpoint, Precision precision)
    : model(model), precision(precision), connection(nullptr, coulomb_disconnect) {
    const Mark &mark = model.settings.mark;
    coulomb_connect_options options = COULOMB_INIT(coulomb_connect_options);
    options.endpoint = mark.endpoint.empty() ? default_endpoint : mark.endpoint.c_str();
    options.backend = mark.backend;
    options.timeout = mark.timeout;
    coulomb_connection *opened = nullptr;
    check(coulomb_connect(&options, &opened));
    connection.reset(opened);
}

std::vector<Sum *> Sums::of(unsigned parts) {
    /* One system holds one kind of Lennard-Jones. */
    const unsigned apart = model.has_own_vdw && (parts & PART_DIRECT) ? parts & PART_TABLE : 0;
    std::vector<Sum *> sums;
    for (const unsigned set : {parts & ~apart, apart})
        if (set)
            sums.push_back(
                &known.try_emplace(set, connection.get(), model, set, precision).first->second);
    return sums;
}

} // namespace coulombd
