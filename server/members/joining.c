#include "server/members/joining.h"

#include <inttypes.h>

static resident *find_host(uint64_t token) {
    for (const client *each = clients_first(); each; each = each->next)
        for (resident *system = each->systems; system; system = system->front.next_of_owner)
            if (system->led && system->token == token)
                return system;
    return NULL;
}

coulomb_status joining_check_token(uint64_t token, fault *why) {
    return token && find_host(token)
               ? FAIL(why, COULOMB_E_LIMIT, "a system with the earlier token is still there")
               : COULOMB_OK;
}

static coulomb_status check_seat(const resident *host, uint64_t member, fault *why) {
    if (!host || !host->front.is_ready || host->front.is_leaving)
        return FAIL(why, COULOMB_E_MEMBER, "this daemon has no system with members by that token");
    const team *group = host->led;
    if (member >= group->members)
        return FAIL(why, COULOMB_E_INVALID,
                    "there is no member %" PRIu64 ": the system has %u, counted from 0", member,
                    group->members);
    if (member == 0 || group->is_taken[member])
        return FAIL(why, COULOMB_E_STATE, "member %" PRIu64 " has joined before", member);
    return COULOMB_OK;
}

coulomb_status joining_begin(client *from, const message *request, fault *why) {
    resident *host = find_host(request->system), *guest = NULL;
    TRY(client_check_room(from, request, why));
    TRY(check_seat(host, request->member, why));
    TRY(resident_join(request, host, from->payer, &guest, why));
    client_add_system(from, guest);
    return COULOMB_OK;
}

/* The dispatcher hears of the guest before it can hear that the host leaves, so the team lasts. */
coulomb_status joining_end(resident *guest, fault *why) {
    resident *host = find_host(guest->work.request.system);
    if (host && host->number != guest->place.host) /* created anew, maybe with another shape */
        host = NULL;
    TRY(check_seat(host, guest->place.member, why));
    host->led->is_taken[guest->place.member] = true;
    guest->place.team = host->led;
    client_hand_over(
        guest, &(message){.type = MESSAGE_JOIN,
                          .atoms = host->shape.atoms,
                          .array_type = host->shape.array_type,
                          .charge_states = 1 + shape_has(&host->shape, ARRAY_CHARGES_B),
                          .further_inputs = further_input_bits(host->shape.optional),
                          .further_outputs = outputs_of_flags(
                              arrays_flags(host->shape.optional & FURTHER_OUTPUTS, &host->shape)),
                          .group_count = host->shape.groups,
                          .members = host->led->members,
                          .max_patch_atoms = host->place.shape.atoms,
                          .plan = resident_summary(host).planned.plan});
    return COULOMB_OK;
}
