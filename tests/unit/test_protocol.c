/* Encoding, decoding and layouts, with no daemon. */
#include "protocol/model/schema.h"
#include "protocol/model/views.h"
#include "protocol/wire/framing.h"
#include "protocol/wire/msgpack_guard.h"
#include "protocol/wire/region.h"
#include "tests/support/harness.h"
#include "tests/support/sample.h"

#include <msgpack.h>
#include <string.h>

#define BYTES(text) ((span){text, sizeof(text) - 1})

static message decoded;
static fault why;

static coulomb_status decode_request(span header) {
    return request_decode(&(frames){1, {header}}, &decoded, &why);
}

TEST(random_requests_survive_a_stream_cut_anywhere) {
    static const char payload[300] = "positions";
    for (unsigned seed = 0; seed < 200; seed++) {
        seed_random(seed);
        const message sent = {
            .type = MESSAGE_CREATE,
            .id = (uint64_t)uniform(0, 1e19),
            .coulomb_constant = uniform(-1, 1),
            .options = {.alpha = uniform(0, 9),
                        .grid = {(int)uniform(-1e9, 1e9), 0, (int)seed},
                        .method = (int32_t)seed % 3,
                        .terms = seed % 16},
            .array[ARRAY_POSITIONS] = {payload, seed},
        };
        encoded_message encoded;
        request_encode(&sent, &encoded);
        frame_prefix prefix;
        char stream[1024],
            *end = mempcpy(stream, &prefix, frame_prefix_of(&encoded.parts, &prefix));
        for (size_t i = 0; i < encoded.parts.count; i++)
            end = mempcpy(end, encoded.parts.frame[i].data, encoded.parts.frame[i].size);

        frame_reader reader = {0};
        frames parts;
        bool complete = false;
        for (const char *next = stream; next < end;) {
            size_t room = 0;
            void *space = frame_reader_space(&reader, &room);
            const size_t taken = 1 + (size_t)uniform(0, (double)room);
            assert_false(complete);
            memcpy(space, next, taken);
            next += taken;
            assert_int_equal(frame_reader_advance(&reader, taken, &parts, &complete, &why), 0);
        }
        assert_true(complete && request_decode(&parts, &decoded, &why) == COULOMB_OK);
        assert_true(decoded.id == sent.id && decoded.coulomb_constant == sent.coulomb_constant);
        assert_memory_equal(&decoded.options, &sent.options, sizeof sent.options);
        assert_int_equal(decoded.array[ARRAY_POSITIONS].size, seed);
        assert_memory_equal(decoded.array[ARRAY_POSITIONS].data, payload, seed);
        frame_reader_reset(&reader);
    }
}

TEST(the_guard_passes_only_what_msgpack_reads_whole) {
    seed_random(1);
    int passed = 0;
    for (int round = 0; round < 200000; round++) {
        uint8_t bytes[8];
        const size_t size = (size_t)uniform(0, 9);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(i && round % 2 ? uniform(0, 3) : uniform(0, 256));
        if (!msgpack_is_one_value(bytes, size))
            continue;
        msgpack_unpacked unpacked;
        size_t offset = 0;
        msgpack_unpacked_init(&unpacked);
        assert_int_equal(msgpack_unpack_next(&unpacked, (const char *)bytes, size, &offset),
                         MSGPACK_UNPACK_SUCCESS);
        assert_int_equal(offset, size);
        msgpack_unpacked_destroy(&unpacked);
        passed++;
    }
    assert_true(passed > 10000);
    assert_int_equal(decode_request(BYTES("\xdd\xff\xff\xff\xff")), COULOMB_E_PROTOCOL);
}

TEST(a_request_is_refused_for_what_a_reply_may_add) {
    const span header = BYTES("\x83\xa4type\xa6status\xa2id\x05\xa4\xff\nxy\x01");
    assert_int_equal(decode_request(header), COULOMB_E_UNSUPPORTED);
    assert_contains(why.text, "'?"
                              "?xy'");
    assert_int_equal(decoded.id, 5);
    assert_int_equal(reply_decode(&(frames){1, {header}}, &decoded, &why), COULOMB_OK);
    assert_int_equal(decode_request(BYTES("\x82\xa4type\xa5hello\xa3new\x01")), COULOMB_OK);
}

TEST(more_arrays_than_frames_are_not_encoded) {
    message sent = {.type = MESSAGE_STEP, .id = 3};
    for (int arrays = 1; arrays <= ARRAY_NAMES; arrays++) {
        name_case("%d arrays", arrays);
        encoded_message encoded;
        sent.array[arrays - 1] = BYTES("x");
        assert_int_equal(request_encode(&sent, &encoded), arrays < MAX_FRAMES);
        assert_int_equal(reply_encode(&sent, &encoded), arrays < MAX_FRAMES);
        assert_at_most((double)encoded.parts.count, MAX_FRAMES);
        if (arrays < MAX_FRAMES) {
            assert_int_equal(reply_decode(&encoded.parts, &decoded, &why), COULOMB_OK);
            assert_int_equal(decoded.array[arrays - 1].size, 1);
        }
    }
}

TEST(values_of_the_wrong_type_are_named) {
    assert_int_equal(decode_request(BYTES("\x82\xa4type\xa4step\xa6system\xa1x")),
                     COULOMB_E_PROTOCOL);
    assert_contains(why.text, "'system'");
    assert_int_equal(decode_request(BYTES("\x81\xa4type\xa3jig")), COULOMB_E_UNSUPPORTED);
    assert_contains(why.text, "'jig'");
    assert_int_equal(decode_request(BYTES("\x80")), COULOMB_E_PROTOCOL);
    assert_contains(why.text, "no type");
}

TEST(options_are_set_by_name) {
    coulomb_options options = COULOMB_INIT(coulomb_options);
    assert_ok(coulomb_set_option(&options, "grid", "8,9,10"));
    assert_ok(coulomb_set_option(&options, "terms", "long-range,listed"));
    assert_fails(coulomb_set_option(&options, "grid", "4,5,x"), COULOMB_E_INVALID, "grid");
    assert_fails(coulomb_set_option(&options, "gird", "4"), COULOMB_E_UNSUPPORTED, "gird");
    assert_ok(coulomb_set_option(&options, "max_iterations", "20"));
    assert_int_equal(options.max_iterations, 20);
    coulomb_options released = {.size = offsetof(coulomb_options, max_iterations)};
    assert_fails(coulomb_set_option(&released, "max_iterations", "20"), COULOMB_E_UNSUPPORTED,
                 "no option");
    assert_true(options.grid[0] == 8 && options.grid[2] == 10);
    assert_int_equal(options.terms, COULOMB_TERM_MESH | COULOMB_TERM_SELF | COULOMB_TERM_LISTED);
    assert_string_equal(coulomb_value_name("method", COULOMB_METHOD_EWALD), "ewald");
}

TEST(any_hint_yields_a_few_whole_pieces_and_never_the_last) {
    static region_header header;
    const size_t sizes[] = {0, 1, 256, 8333, 8334, 24000, 65536, 1029000, COULOMB_MAX_ATOMS};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
        const region memory = {.shape.atoms = sizes[s], .header = &header};
        const size_t whole = 3 * sizes[s] * sizeof(double);
        size_t last = 0, pieces = 0;
        for (size_t told = 0; told < 2 * whole; told += 1000) {
            region_tell_stored(&header, 5, told);
            const size_t stored = region_stored_bytes(&memory, 5);
            assert_true(stored <= told && stored < whole && stored % 6144 == 0);
            assert_true(stored == last || stored >= last + 100000);
            pieces += stored != last;
            last = stored;
        }
        assert_in_range(pieces, whole >= 200000, whole >= 200000 ? 15 : 0);
        region_tell_stored(&header, 5, UINT32_MAX);
        assert_int_equal(region_stored_bytes(&memory, 5), last);
        assert_int_equal(region_stored_bytes(&memory, 4), 0);
        region_submit(&header, 5, 0);
        assert_int_equal(region_stored_bytes(&memory, 5), 0);
    }
}

TEST(the_region_is_laid_out_as_documented) {
    assert_int_equal(offsetof(region_header, cell), 8);
    assert_int_equal(offsetof(region_header, lambda), 80);
    assert_int_equal(offsetof(region_header, probe_count), 88);
    assert_int_equal(offsetof(region_header, patch_atoms), 92);
    assert_int_equal(offsetof(region_header, sequence), 96);
    assert_int_equal(offsetof(region_header, client_asleep), 128);
    assert_int_equal(offsetof(region_header, daemon_asleep), 256);
    assert_int_equal(offsetof(region_header, succeeded), 384);
    assert_int_equal(offsetof(region_header, finished), 388);
    assert_int_equal(offsetof(region_header, status), 392);
    assert_int_equal(offsetof(region_header, notes), 396);
    assert_int_equal(offsetof(region_header, result), 512);
    assert_int_equal(offsetof(region_header, plan), 1024);
    assert_int_equal(offsetof(region_header, error_text), 1536);
    assert_int_equal(offsetof(region_header, narrow_unit), 400);
    assert_int_equal(offsetof(region_header, stored), 1920);
    assert_int_equal(region_bytes((array_shape){.atoms = 100, .array_type = COULOMB_FLOAT32}),
                     4096 + 2 * (1280 + 512));
    assert_int_equal(region_bytes((array_shape){100, 30, COULOMB_FLOAT32,
                                                .optional = ARRAY_BIT(ARRAY_CHARGES_B)}),
                     4096 + 2 * 1280 + 3 * 512 + 2 * 512 + 256);

    const uint32_t flags[] = {BRINGS_POSITIONS,      BRINGS_CHARGES,          WANTS_POTENTIALS,
                              WANTS_NARROW_FORCES,   PATCH_BRINGS_CHARGES_B,  PATCH_BRINGS_CELL,
                              WANTS_FIXED_POINT,     REGION_ON_DEVICE,        WANTS_FIELDS,
                              WANTS_FIELD_GRADIENTS, WANTS_WIDTH_DERIVATIVES, WANTS_ATOM_ENERGIES,
                              WANTS_ATOM_VIRIALS};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        assert_int_equal(flags[i], 1U << (16 + i));

    region all;
    assert_int_equal(
        region_map(-1, (array_shape){1, 1, COULOMB_FLOAT64, .optional = ~0ULL, .groups = 1}, &all,
                   &why),
        COULOMB_OK);
    const void *arrays[] = {
        all.arrays.of[ARRAY_POSITIONS],    all.arrays.of[ARRAY_CHARGES],
        all.arrays.of[ARRAY_FORCES],       all.arrays.of[ARRAY_POTENTIALS],
        all.arrays.of[ARRAY_CHARGES_B],    all.arrays.of[ARRAY_PROBE_POSITIONS],
        all.arrays.of[ARRAY_PROBE_FIELDS], all.arrays.of[ARRAY_PROBE_POTENTIALS],
        all.arrays.of[ARRAY_INDICES]};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        assert_ptr_equal(arrays[i], (char *)all.header + 4096 + 256 * i);
    const char *next = (char *)all.arrays.of[ARRAY_INDICES] + 256;
    char later[] = "widths dipoles quadrupoles fields field_gradients width_derivatives "
                   "atom_energies atom_virials electronegativities hardnesses groups group_charges "
                   "group_potentials total_charge polarizabilities external_field solved_charges "
                   "solved_dipoles",
         *state = NULL;
    array_name name = ARRAY_WIDTHS;
    for (char *each = strtok_r(later, " ", &state); each; each = strtok_r(NULL, " ", &state)) {
        assert_string_equal(array_kinds[name].name, each);
        assert_ptr_equal(all.arrays.of[name++], next);
        next += 256;
    }
    assert_ptr_equal(next, (char *)all.header + all.bytes);
    region_unmap(&all);
}

TEST(further_outputs_are_asked_for_by_their_arrays_names) {
    for (const word *each = further_output_words; each->name; each++) {
        const uint32_t bit = (uint32_t)each->value;
        const array_name name = array_set_first(arrays_of_outputs(bit));
        assert_string_equal(array_kinds[name].name, each->name);
        assert_int_equal(outputs_of_flags(array_kinds[name].flag), bit);
    }
    assert_int_equal(decode_request(BYTES("\x82\xa4type\xa4step\xa7outputs\x91\xa6"
                                          "fields")),
                     COULOMB_OK);
    const step_inputs inputs = message_inputs(&decoded);
    assert_int_equal(arrays_flags(arrays_present(&inputs.arrays), &(array_shape){0}), WANTS_FIELDS);
    assert_int_equal(decode_request(BYTES("\x82\xa4type\xa4step\xa7outputs\x91\xa7torques")),
                     COULOMB_E_UNSUPPORTED);
    assert_contains(why.text, "'torques'");
}

TEST(a_request_gives_its_system_the_outputs_that_follow_from_it) {
    message request = {
        .type = MESSAGE_CREATE, .further_outputs = COULOMB_OUTPUT_ATOM_VIRIALS, .group_count = 3};
    request.array[ARRAY_HARDNESSES] = BYTES("");
    assert_int_equal(arrays_among(message_shape(&request).optional, true),
                     ARRAY_BIT(ARRAY_ATOM_VIRIALS) | ARRAY_BIT(ARRAY_SOLVED_CHARGES));
    assert_int_equal(message_shape(&request).groups, 3);
    request = (message){.type = MESSAGE_CREATE, .array[ARRAY_POLARIZABILITIES] = BYTES("")};
    assert_int_equal(arrays_among(message_shape(&request).optional, true),
                     ARRAY_BIT(ARRAY_SOLVED_DIPOLES));
}

TEST(every_array_of_a_description_fits_one_message_and_every_view_one_transfer) {
    message request = {.type = MESSAGE_CREATE};
    int views[2] = {0};
    for (array_name name = 0; name < ARRAY_NAMES; name++) {
        const array_kind *kind = &array_kinds[name];
        request.array[name] = kind->offset[IN_DESCRIPTION] ? BYTES("x") : (span){0};
        views[kind->is_output] += kind->offset[IN_VIEWS] != 0;
    }
    encoded_message encoded;
    assert_true(request_encode(&request, &encoded));
    assert_int_equal(request_decode(&encoded.parts, &decoded, &why), COULOMB_OK);
    assert_int_equal(message_shape(&decoded).optional, message_shape(&request).optional);
    assert_true(views[false] <= MOST_MOVES && views[true] <= MOST_MOVES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_requests_survive_a_stream_cut_anywhere),
        cmocka_unit_test(the_guard_passes_only_what_msgpack_reads_whole),
        cmocka_unit_test(a_request_is_refused_for_what_a_reply_may_add),
        cmocka_unit_test(more_arrays_than_frames_are_not_encoded),
        cmocka_unit_test(values_of_the_wrong_type_are_named),
        cmocka_unit_test(options_are_set_by_name),
        cmocka_unit_test(any_hint_yields_a_few_whole_pieces_and_never_the_last),
        cmocka_unit_test(the_region_is_laid_out_as_documented),
        cmocka_unit_test(further_outputs_are_asked_for_by_their_arrays_names),
        cmocka_unit_test(a_request_gives_its_system_the_outputs_that_follow_from_it),
        cmocka_unit_test(every_array_of_a_description_fits_one_message_and_every_view_one_transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
