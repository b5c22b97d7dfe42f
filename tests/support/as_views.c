/* Stands between a suite and the library, by the linker's --wrap. On the carrier "views" it hands
 * over every array of the caller's as a view in space.h's memory, so the same tests run there. */
#include "protocol/model/arrays.h"
#include "tests/support/space.h"

#include <stdlib.h>

#define WRAP(type, name, ...)                                                                      \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                        \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                        \
    type wrap_##name(__VA_ARGS__)

/* The copies that a step or a description has been lent. */
typedef struct loan {
    struct loan *next;
    const coulomb_system *system;
    array_shape shape;
    step_arrays originals, copies;
} loan;

static _Thread_local loan *in_flight;

/* Arrays that the test has in place stay there. */
static void lend(loan *self, array_holder kind, void *holder, const coulomb_buffers *in_place,
                 coulomb_views *views) {
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        const size_t place = array_kinds[name].offset[IN_VIEWS];
        void *original = array_in(kind, holder, name);
        if (!place || !original || original == array_in(IN_BUFFERS, in_place, name))
            continue;
        self->originals.of[name] = original;
        self->copies.of[name] = space_array(original, array_bytes(name, &self->shape));
        *(coulomb_view *)((char *)views + place) =
            (coulomb_view){.data = self->copies.of[name], .type = self->shape.array_type};
        array_put_in(kind, holder, name, NULL);
    }
}

static void take_back(const loan *self, bool fetches) {
    for (array_name name = 0; name < STEP_ARRAYS; name++) {
        if (fetches && self->copies.of[name] && array_kinds[name].is_output)
            space_copy(self->originals.of[name], self->copies.of[name],
                       array_bytes(name, &self->shape));
        space_free(self->copies.of[name]);
    }
}

static void end_loan(const coulomb_system *system, bool fetches) {
    for (loan **link = &in_flight; *link; link = &(*link)->next)
        if ((*link)->system == system) {
            loan *found = *link;
            *link = found->next;
            take_back(found, fetches);
            free(found);
            return;
        }
}

/* What is too long to be real is left for the library to refuse unread. */
WRAP(coulomb_status, coulomb_create, coulomb_connection *connection,
     const coulomb_description *description, const coulomb_options *options, coulomb_system **out) {
    if (!world.has_views || !description || description->size != sizeof *description ||
        description->atoms > COULOMB_MAX_ATOMS ||
        (uint32_t)description->array_type > COULOMB_FLOAT32)
        return real_coulomb_create(connection, description, options, out);
    coulomb_description viewed = *description;
    coulomb_views *views = VIEWS();
    loan copies = {.shape = {description->atoms, .array_type = description->array_type}};
    lend(&copies, IN_DESCRIPTION, &viewed, &(coulomb_buffers){0}, views);
    viewed.views = views;
    const coulomb_status status = real_coulomb_create(connection, &viewed, options, out);
    take_back(&copies, false);
    return status;
}

WRAP(coulomb_status, coulomb_submit, coulomb_system *system, const coulomb_step *step) {
    coulomb_shape shape = COULOMB_INIT(coulomb_shape);
    coulomb_buffers in_place = COULOMB_INIT(coulomb_buffers);
    if (!world.has_views || !system || !step || step->size != sizeof *step ||
        coulomb_get_shape(system, &shape) || coulomb_get_buffers(system, &in_place) ||
        step->probe_count > shape.max_probes)
        return real_coulomb_submit(system, step);
    loan *copies = malloc(sizeof *copies);
    if (!copies)
        abort();
    *copies = (loan){in_flight, system,
                     .shape = {shape.atoms, step->probe_count, .array_type = shape.array_type}};
    in_flight = copies;
    coulomb_step viewed = *step;
    coulomb_views *views = VIEWS();
    lend(copies, IN_STEP, &viewed, &in_place, views);
    viewed.views = views;
    const coulomb_status status = real_coulomb_submit(system, &viewed);
    if (status != COULOMB_OK)
        end_loan(system, false);
    return status;
}

/* Outputs come back after a failure too, so that a test sees whether they were touched. */
WRAP(coulomb_status, coulomb_wait, coulomb_system *system, coulomb_result *result) {
    const coulomb_status status = real_coulomb_wait(system, result);
    if (status != COULOMB_E_TIMEOUT && (!result || result->size))
        end_loan(system, true);
    return status;
}

WRAP(coulomb_status, coulomb_evaluate, coulomb_system *system, const coulomb_step *step,
     coulomb_result *result) {
    if (!world.has_views || (result && !result->size))
        return real_coulomb_evaluate(system, step, result);
    const coulomb_status status = wrap_coulomb_submit(system, step);
    return status != COULOMB_OK ? status : wrap_coulomb_wait(system, result);
}

WRAP(void, coulomb_destroy, coulomb_system *system) {
    real_coulomb_destroy(system);
    end_loan(system, false);
}
