/* Lets clients join each other's systems by token. Front thread only. */
#ifndef SERVER_MEMBERS_JOINING_H
#define SERVER_MEMBERS_JOINING_H

#include "server/transport/client.h"

/* Refuses a creator's earlier token if a system still has it. 0 is none. */
coulomb_status joining_check_token(uint64_t token, fault *why);

/* Between these two a planner pins the guest's region, so the second looks for its seat anew. It
 * answers the client unless it fails. */
coulomb_status joining_begin(client *from, const message *request, fault *why);
coulomb_status joining_end(resident *guest, fault *why);

#endif
