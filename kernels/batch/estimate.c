#include "kernels/batch/estimate.h"

#include "kernels/tables/ladder.h"
#include "kernels/tune/error_model.h"

#include <math.h>

/* The model is for charges at random places. What is cut off a crystal adds up in phase, and no
 * reading shows it. A mesh's error is mostly in the modes that it has, so it needs less. */
static const double truncation_margin = 6, mesh_margin = 2;

/* Truncating 1/r makes its transform ripple. */
static const double padding_margin = 2;

static double error_share(const batch_aim *aim) {
    return 0.65 * aim->error;
}

static double reciprocal_error(const batch_subject *subject, const batch_aim *aim,
                               const parameters *values, const double length[3]) {
    /* On a mesh each source also acts on itself. If a few are strongest, that does not average out.
     */
    const double alpha = values->alpha, kurtosis = subject->kurtosis;
    const double uneven = 0.05 * (kurtosis - 1) + 0.5 * fmax(kurtosis - 4, 0);
    const double self = values->order ? uneven * alpha * alpha * alpha : 0;
    const double density = aim->density * aim->coherence + self;
    /* The resident model credits a fitted window with a liquid's screening, which is measured
     * there. */
    const double error =
        values->rung ? values->rung->error * sqrt((density + 0.05 * alpha * alpha * alpha) * alpha)
                     : model_reciprocal_error(values, length, density);
    return (values->order ? mesh_margin : truncation_margin) *
           (subject->periodic_axes < 3 ? padding_margin : 1) * error;
}

void fit_alpha(const batch_aim *aim, parameters *values) {
    const double allowed = error_share(aim) / truncation_margin;
    for (int round = 0; round < (values->sources.uncharged > 0 ? 3 : 1); round++)
        values->alpha = model_real_reach(values, aim->density, allowed) / values->cutoff;
}

void fit_waves(const batch_subject *subject, const batch_aim *aim, parameters *values) {
    const double alpha = values->alpha, share = error_share(aim);
    parameters plain = *values;
    plain.order = 0;
    plain.rung = NULL;
    plain.wave_cutoff = 2 * alpha * alpha * values->cutoff;
    for (int round = 0; round < 8; round++) {
        const double excess = log(reciprocal_error(subject, aim, &plain, NULL) / share);
        const double square = plain.wave_cutoff * plain.wave_cutoff / (4 * alpha * alpha);
        plain.wave_cutoff = 2 * alpha * sqrt(fmax(square + excess + 0.05, 2));
        if (fabs(excess) < (values->sources.uncharged > 0 ? 0.1 : 1.5))
            break;
    }
    values->wave_cutoff = plain.wave_cutoff;
}

double fit_spacing(const batch_subject *subject, const batch_aim *aim, const parameters *values) {
    const double coarsest = 0.8 / values->alpha, share = error_share(aim);
    parameters one_cell = *values;
    one_cell.grid[0] = one_cell.grid[1] = one_cell.grid[2] = 1;
    double spacing = coarsest / 2;
    for (int round = 0; round < 20; round++) {
        const double excess =
            reciprocal_error(subject, aim, &one_cell, (double[3]){spacing, spacing, spacing}) /
            share;
        if (excess <= 1 && (excess > 0.8 || spacing == coarsest))
            break;
        spacing = fmin(spacing * pow(0.9 / excess, 1.0 / (values->order + 2)), coarsest);
    }
    return spacing;
}

double fit_window(const batch_subject *subject, const batch_aim *aim, parameters *values) {
    const ladder rungs = ladder_of(false, values->order);
    values->rung = rungs.last;
    const double most =
        error_share(aim) / reciprocal_error(subject, aim, values, NULL) * rungs.last->error;
    for (values->rung = rungs.first; values->rung <= rungs.last; values->rung++)
        if (values->rung->error <= most)
            return 1 / (values->rung->fineness * values->alpha);
    values->rung = NULL;
    return 0;
}

double least_cutoff(const source_profile *sources, const batch_aim *aim) {
    return model_width_cutoff(sources, aim->density, error_share(aim) / truncation_margin / 3);
}

double estimate_error(const batch_subject *subject, const batch_aim *aim,
                      const batch_choice *choice) {
    const double in_real = truncation_margin * model_real_error(&choice->values, aim->density);
    const double in_reciprocal = reciprocal_error(subject, aim, &choice->values, choice->length);
    return sqrt(in_real * in_real + in_reciprocal * in_reciprocal);
}
