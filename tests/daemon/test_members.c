/* Several members step one system, each with a patch of its atoms. */
#include "tests/support/direct_wire.h"
#include "tests/support/patches.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static sample ions;
static member members[MOST_MEMBERS];
static outputs got, alone, exact;

static void gather(int count, const coulomb_options *options) {
    coulomb_description description = sample_description(&ions);
    description.members = count;
    members_gather(members, &description, options);
}

static void assert_same_bits(void) {
    assert_memory_equal(got.forces, alone.forces, 3 * ions.atoms * sizeof(double));
    assert_memory_equal(got.potentials, alone.potentials, ions.atoms * sizeof(double));
    assert_memory_equal(&got.totals, &alone.totals, sizeof got.totals);
}

TEST(any_deal_gives_the_bits_of_one_client) {
    const coulomb_options *options = OPTIONS(.vdw = COULOMB_VDW_CUTOFF, .vdw_cutoff = 1.5);
    seed_random(71);
    for (int count = 1; count <= MOST_MEMBERS; count += 2) {
        name_case("%d members", count);
        sample_ions(&ions, count == 3 ? 2600 : 60); /* more than the daemon moves at once */
        sample_bind_dipoles(&ions, 0.5);
        sample_give_vdw(&ions);
        sample_skew(&ions);
        coulomb_system *whole = create(&ions, options);
        gather(count, options);
        for (int round = 0; round < 6; round++) {
            sample_shake(&ions, 0.005);
            sample_scale(&ions, round == 4 && count == 5 ? 1.4 : 1.001);
            members_deal(members, count, &ions);
            for (int turn = 0; turn < count; turn++) {
                const int m = (turn + round) % count;
                coulomb_step step = member_step(&members[m]);
                step.cell = m == 0 || round % 2 ? ions.cell : NULL;
                if (round >= 4) /* long enough for the daemon to stop looking at a member */
                    usleep(15000);
                assert_ok(coulomb_submit(members[m].system, &step));
            }
            members_collect(members, count, &got);
            assert_ok(coulomb_evaluate(whole,
                                       STEP(.cell = ions.cell, .positions = ions.positions,
                                            .forces = alone.forces, .potentials = alone.potentials,
                                            .flags = COULOMB_STEP_ENERGY),
                                       memcpy(&alone.totals, &got.totals, sizeof got.totals)));
            assert_same_bits();
            assert_true(plan_of(members[count - 1].system).cutoff == plan_of(whole).cutoff);
        }
        if (count != 3) {
            direct_answer(&ions, options, &exact);
            assert_agree(&ions, &got, &exact, 1e-4);
        }
        coulomb_destroy(whole);
        members_disband(members, count);
    }
}

TEST(charges_that_a_patch_leaves_out_are_the_descriptions) {
    static sample changed, felt;
    seed_random(72);
    sample_ions(&ions, 40);
    ions.has_state_b = true;
    for (int i = 0; i < ions.atoms; i++)
        ions.charges_b[i] = 0.8 * ions.charges[i];
    gather(3, NULL);
    for (int round = 0; round < 12; round++) {
        const bool is_b = round % 3 == 1;
        changed = felt = ions;
        for (int i = 0; i < ions.atoms; i++) {
            changed.charges[i] *= uniform(0.9, 1.1);
            changed.charges_b[i] *= uniform(0.9, 1.1);
        }
        if (is_b)
            memcpy(felt.charges, ions.charges_b, sizeof felt.charges);
        members_deal(members, 3, &changed);
        for (member *self = members; self < members + 3; self++) {
            coulomb_step step = member_step(self);
            step.lambda = is_b;
            step.charges = round % 4 != 3 && uniform(0, 1) < 0.5 ? self->charges : NULL;
            step.charges_b = round % 4 != 3 && uniform(0, 1) < 0.5 ? self->charges_b : NULL;
            const double *given = is_b ? step.charges_b : step.charges;
            for (int row = 0; given && row < self->atoms; row++)
                felt.charges[self->indices[row]] = given[row];
            assert_ok(coulomb_submit(self->system, &step));
        }
        members_collect(members, 3, &got);
        felt.has_state_b = false;
        assert_right(&felt, &got, 1e-4);
    }
    members_disband(members, 3);
}

TEST(members_may_share_a_wire) {
    seed_random(74);
    sample_ions(&ions, 20);
    ions.boundary = COULOMB_BOUNDARY_WIRE_B;
    gather(2, NULL);
    sample_scale(&ions, 1.01);
    members_deal(members, 2, &ions);
    for (int m = 0; m < 2; m++) {
        coulomb_step step = member_step(&members[m]);
        step.cell = ions.cell;
        assert_ok(coulomb_submit(members[m].system, &step));
    }
    members_collect(members, 2, &got);
    direct_wire_sum(&ions, &exact);
    assert_agree(&ions, &got, &exact, 1e-4);
    members_disband(members, 2);
}

TEST(only_the_creator_sets_parameters) {
    seed_random(73);
    sample_ions(&ions, 40);
    sample_bind_dipoles(&ions, 0.5);
    gather(2, NULL);
    ions.scales[3] = 1;
    const coulomb_parameters *scaled = PARAMETERS(.coulomb_scales = ions.scales);
    assert_fails(coulomb_set_parameters(members[1].system, scaled), COULOMB_E_UNSUPPORTED,
                 "creator");
    members_deal(members, 2, &ions);
    assert_ok(member_submit(&members[1]));
    assert_ok(coulomb_set_parameters(members[0].system, scaled));
    assert_ok(member_submit(&members[0]));
    members_collect(members, 2, &got);
    assert_right(&ions, &got, 1e-4);
    members_disband(members, 2);
}

TEST(float_patches_in_place) {
    static float positions[3 * 40], charges[40];
    sample_ions(&ions, 40);
    for (int k = 0; k < 3 * 40; k++) {
        ions.positions[k] = positions[k] = (float)ions.positions[k];
        ions.charges[k / 3] = charges[k / 3] = (float)ions.charges[k / 3];
    }
    coulomb_description description = sample_description(&ions);
    description.array_type = COULOMB_FLOAT32;
    description.positions = positions;
    description.charges = charges;
    description.members = 2;
    description.max_patch_atoms = 25;
    members_gather(members, &description, NULL);
    coulomb_buffers own[2] = {COULOMB_INIT(coulomb_buffers), COULOMB_INIT(coulomb_buffers)};
    for (int m = 0; m < 2; m++) {
        coulomb_shape shape = COULOMB_INIT(coulomb_shape);
        const coulomb_shape wanted = {sizeof wanted, 40, 0, 2, 25, m, COULOMB_FLOAT32, 1, 0, 0};
        assert_ok(coulomb_get_shape(members[m].system, &shape));
        assert_memory_equal(&shape, &wanted, sizeof shape);
        assert_ok(coulomb_get_buffers(members[m].system, &own[m]));
        for (int row = 0; row < 20; row++) {
            const int atom = own[m].indices[row] = 2 * row + m;
            memcpy((float *)own[m].positions + 3 * row, &positions[3 * atom], 3 * sizeof(float));
        }
        assert_ok(coulomb_submit(members[m].system,
                                 STEP(.atoms = 20, .indices = own[m].indices,
                                      .positions = own[m].positions, .forces = own[m].forces)));
    }
    for (int m = 0; m < 2; m++) {
        assert_ok(coulomb_wait(members[m].system, NULL));
        for (int k = 0; k < 3 * 20; k++)
            got.forces[3 * (k / 3 * 2 + m) + k % 3] = ((float *)own[m].forces)[k];
    }
    direct_sum(&ions, &exact);
    assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    members_disband(members, 2);
}

TEST(a_bad_patch_fails_the_step_of_all_and_no_other) {
    enum { TWICE, MISSING, BEYOND, NEGATIVE, NOT_FINITE, OTHER_CELL, FAULTS };
    const char *const causes[] = {"is brought twice, by members",
                                  "hold 29 of the system's 30 atoms",
                                  "member 1 brings the index 30",
                                  "member 1 brings the index -1",
                                  "atom",
                                  "member 1 gives another cell"};
    sample_ions(&ions, 30);
    gather(2, NULL);
    for (int fault = 0; fault < FAULTS; fault++) {
        name_case("%s", causes[fault]);
        do
            members_deal(members, 2, &ions);
        while (members[0].atoms == 0);
        member *bad = &members[1];
        coulomb_step step = member_step(bad);
        const int32_t index[FAULTS] = {
            [TWICE] = members[0].indices[0], [BEYOND] = 30, [NEGATIVE] = -1};
        if (fault == TWICE || fault == BEYOND || fault == NEGATIVE)
            bad->indices[0] = index[fault];
        if (fault == NOT_FINITE)
            bad->positions[0] = NAN;
        step.atoms -= fault == MISSING;
        step.cell = fault == OTHER_CELL ? (double[9]){9, 0, 0, 0, 9, 0, 0, 0, 9} : NULL;
        members[0].got.forces[0] = 42;
        assert_ok(coulomb_submit(bad->system, &step));
        if (fault == BEYOND) /* the other learns the cause though it comes after the failure */
            assert_fails(member_wait(bad), COULOMB_E_INVALID, causes[fault]);
        assert_ok(member_submit(&members[0]));
        for (int m = 0; m < (fault == BEYOND ? 1 : 2); m++)
            assert_fails(member_wait(&members[m]), COULOMB_E_INVALID, causes[fault]);
        assert_true(members[0].got.forces[0] == 42);
        assert_members_step(members, 2, &ions);
    }
    members_disband(members, 2);
}

TEST(patches_with_more_rows_than_there_are_atoms_name_one) {
    sample_ions(&ions, 300);
    gather(3, NULL);
    for (int m = 0; m < 3; m++) {
        members_deal(&members[m], 1, &ions);
        assert_ok(member_submit(&members[m]));
    }
    for (int m = 0; m < 3; m++)
        assert_fails(member_wait(&members[m]), COULOMB_E_INVALID, "is brought twice");
    assert_members_step(members, 3, &ions);
    members_disband(members, 3);
}

TEST(more_members_than_one_transfer_takes) {
    enum { COUNT = 40, EACH = 2 };
    coulomb_system *systems[COUNT];
    int32_t indices[COUNT * EACH];
    uint64_t token = 0;
    seed_random(75);
    sample_ions(&ions, COUNT * EACH);
    coulomb_description description = sample_description(&ions);
    description.members = COUNT;
    description.max_patch_atoms = EACH;
    coulomb_connection *connection = connect_to(world.endpoint);
    assert_ok(coulomb_create(connection, &description, NULL, systems));
    assert_ok(coulomb_get_token(*systems, &token));
    for (int m = 1; m < COUNT; m++)
        assert_ok(coulomb_join(connection, token, m, &systems[m]));
    sample_shake(&ions, 0.02);
    for (int m = 0, first = COUNT * EACH - EACH; m < COUNT; m++, first -= EACH) {
        for (int atom = first; atom < first + EACH; atom++)
            indices[atom] = atom;
        assert_ok(coulomb_submit(systems[m], STEP(.atoms = EACH, .indices = &indices[first],
                                                  .positions = &ions.positions[3 * first],
                                                  .forces = &got.forces[3 * first])));
    }
    for (int m = 0; m < COUNT; m++)
        assert_ok(coulomb_wait(systems[m], NULL));
    direct_sum(&ions, &exact);
    assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    coulomb_disconnect(connection);
    members_disband(members, 0);
}

static atomic_bool is_meddling;

static void *meddle(void *index) {
    volatile int32_t *shared = index;
    const int32_t own = *shared;
    for (int turn = 0; is_meddling; turn++) {
        *shared = turn % 2 ? own : INT32_MAX;
        usleep(50);
    }
    return NULL;
}

TEST(an_index_that_changes_in_flight_spoils_no_success) {
    if (!world.is_local)
        skip();
    seed_random(76);
    sample_ions(&ions, 200);
    gather(2, NULL);
    members_deal(members, 2, &ions);
    direct_sum(&ions, &exact);
    coulomb_buffers own = COULOMB_INIT(coulomb_buffers);
    assert_ok(coulomb_get_buffers(members[1].system, &own));
    coulomb_step step = member_step(&members[1]);
    step.indices = memcpy(own.indices, members[1].indices, step.atoms * sizeof *own.indices);
    pthread_t meddler;
    is_meddling = true;
    assert_int_equal(pthread_create(&meddler, NULL, meddle, own.indices), 0);
    for (int successes = 0, round = 0; successes < 20; round++) {
        assert_true(round < 5000);
        assert_ok(member_submit(&members[0]));
        assert_ok(coulomb_submit(members[1].system, &step));
        const coulomb_status status = member_wait(&members[0]);
        assert_int_equal(member_wait(&members[1]), status);
        if (status != COULOMB_OK) {
            assert_fails(status, COULOMB_E_INVALID, "member 1 brings the index 2147483647");
            continue;
        }
        successes++;
        for (member *self = members; self < members + 2; self++)
            for (int k = 0; k < 3 * self->atoms; k++) {
                got.forces[3 * self->indices[k / 3] + k % 3] = self->got.forces[k];
                self->got.forces[k] = NAN;
            }
        assert_at_most(force_error(&ions, &got, &exact), 1e-4);
    }
    is_meddling = false;
    pthread_join(meddler, NULL);
    members_disband(members, 2);
}

static coulomb_status try_members(uint64_t count, uint64_t patch, double timeout, uint64_t probes) {
    coulomb_description description = sample_description(&ions);
    description.members = count;
    description.max_patch_atoms = patch;
    description.member_timeout = timeout;
    description.max_probes = probes;
    coulomb_system *system = NULL;
    const coulomb_status status = coulomb_create(world.connection, &description, NULL, &system);
    coulomb_destroy(system);
    return status;
}

TEST(bad_descriptions_joins_and_steps) {
    sample_ions(&ions, 30);
    assert_fails(try_members(COULOMB_MAX_MEMBERS + 1, 0, 0, 0), COULOMB_E_LIMIT, "members");
    assert_fails(try_members(2, 14, 0, 0), COULOMB_E_INVALID, "cannot bring 30 atoms");
    assert_fails(try_members(0, 14, 0, 0), COULOMB_E_INVALID, "max_patch_atoms needs members");
    assert_fails(try_members(2, 0, -1, 0), COULOMB_E_INVALID, "member_timeout");
    assert_fails(try_members(2, 0, NAN, 0), COULOMB_E_INVALID, "member_timeout");
    assert_fails(try_members(2, 0, 0, 1), COULOMB_E_UNSUPPORTED, "probes");
    assert_ok(try_members(COULOMB_MAX_MEMBERS, UINT64_MAX, INFINITY, 0));

    uint64_t token = 0;
    coulomb_system *plain = create(&ions, NULL), *joined = plain;
    assert_fails(coulomb_get_token(plain, &token), COULOMB_E_STATE, "members");
    assert_fails(coulomb_submit(plain, STEP(.indices = members->indices)), COULOMB_E_INVALID,
                 "created with members");
    assert_fails(coulomb_submit(plain, STEP(.flags = COULOMB_STEP_ABORT)), COULOMB_E_UNSUPPORTED,
                 "flags");
    coulomb_destroy(plain);

    gather(2, NULL);
    assert_fails(coulomb_get_token(members[1].system, &token), COULOMB_E_STATE, "creator");
    assert_ok(coulomb_get_token(members[0].system, &token));
    assert_fails(coulomb_join(world.connection, token + 2, 1, &joined), COULOMB_E_MEMBER, "token");
    assert_null(joined);
    assert_fails(coulomb_join(world.connection, token, 2, &joined), COULOMB_E_INVALID, "member 2");
    for (uint32_t m = 0; m < 2; m++)
        assert_fails(coulomb_join(world.connection, token, m, &joined), COULOMB_E_STATE, "before");
    for (member *self = members; self < members + 2; self++) {
        assert_fails(coulomb_evaluate(self->system, STEP(.atoms = 31), NULL), COULOMB_E_LIMIT,
                     "31 atoms");
        assert_fails(
            coulomb_evaluate(self->system, STEP(.atoms = 1, .positions = self->positions), NULL),
            COULOMB_E_INVALID, "'indices'");
    }
    assert_members_step(members, 2, &ions);
    assert_int_equal(reported("systems"), 1);
    members_disband(members, 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_deal_gives_the_bits_of_one_client),
        cmocka_unit_test(charges_that_a_patch_leaves_out_are_the_descriptions),
        cmocka_unit_test(members_may_share_a_wire),
        cmocka_unit_test(only_the_creator_sets_parameters),
        cmocka_unit_test(float_patches_in_place),
        cmocka_unit_test(a_bad_patch_fails_the_step_of_all_and_no_other),
        cmocka_unit_test(patches_with_more_rows_than_there_are_atoms_name_one),
        cmocka_unit_test(more_members_than_one_transfer_takes),
        cmocka_unit_test(an_index_that_changes_in_flight_spoils_no_success),
        cmocka_unit_test(bad_descriptions_joins_and_steps),
    };
    return RUN_SUITE(tests);
}
