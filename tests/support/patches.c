#include "tests/support/patches.h"

#include <string.h>

void members_gather(member *members, const coulomb_description *description,
                    const coulomb_options *options) {
    uint64_t token = 0;
    members->connection = connect_to(world.endpoint);
    assert_ok(coulomb_create(members->connection, description, options, &members->system));
    assert_ok(coulomb_get_token(members->system, &token));
    for (uint32_t m = 1; m < description->members; m++) {
        members[m].connection = connect_to(world.endpoint);
        assert_ok(coulomb_join(members[m].connection, token, m, &members[m].system));
    }
}

void members_disband(member *members, int count) {
    for (int m = 0; m < count; m++)
        coulomb_disconnect(members[m].connection);
    await_reported("system_count", 0);
    await_reported("memory.pinned_bytes", 0);
}

void members_deal(member *members, int count, const sample *system) {
    static int32_t order[MOST_ATOMS];
    for (int i = 0; i < system->atoms; i++) {
        const int other = (int)uniform(0, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (int m = 0, dealt = 0; m < count; m++) {
        member *self = &members[m];
        const int left = system->atoms - dealt;
        self->atoms = m == count - 1 ? left : uniform(0, 1) < 0.2 ? 0 : (int)uniform(0, left);
        for (int row = 0; row < self->atoms; row++) {
            const int atom = self->indices[row] = order[dealt++];
            memcpy(&self->positions[3 * row], &system->positions[3 * atom], 3 * sizeof(double));
            self->charges[row] = system->charges[atom];
            self->charges_b[row] = system->charges_b[atom];
        }
    }
}

coulomb_step member_step(member *self) {
    return *STEP(.atoms = self->atoms, .indices = self->indices, .positions = self->positions,
                 .forces = self->got.forces, .potentials = self->got.potentials,
                 .flags = COULOMB_STEP_ENERGY);
}

coulomb_status member_submit(member *self) {
    const coulomb_step step = member_step(self);
    return coulomb_submit(self->system, &step);
}

coulomb_status member_wait(member *self) {
    self->got.totals.size = sizeof self->got.totals;
    return coulomb_wait(self->system, &self->got.totals);
}

void members_collect(member *members, int count, outputs *whole) {
    memset(whole, 0, sizeof *whole);
    for (member *self = members; self < members + count; self++) {
        assert_ok(member_wait(self));
        assert_memory_equal(&self->got.totals, &members->got.totals, sizeof(coulomb_result));
        for (int row = 0; row < self->atoms; row++) {
            const int atom = self->indices[row];
            memcpy(&whole->forces[3 * atom], &self->got.forces[3 * row], 3 * sizeof(double));
            whole->potentials[atom] = self->got.potentials[row];
        }
    }
    whole->totals = members->got.totals;
}

void assert_members_step(member *members, int count, const sample *system) {
    static outputs whole;
    members_deal(members, count, system);
    for (int m = 0; m < count; m++)
        assert_ok(member_submit(&members[m]));
    members_collect(members, count, &whole);
    assert_right(system, &whole, 1e-4);
}
