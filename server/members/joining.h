/* Lets clients join each other's systems by token. Front thread only. */
#ifndef SERVER_MEMBERS_JOINING_H
#define SERVER_MEMBERS_JOINING_H

#include "server/transport/client.h"

/* Refuses a creator's earlier token if a system still has it. 0 is none. */
coulomb_status joining_check_token(uint64_t token, fault *why);

coulomb_status joining_answer(client *from, const message *request, fault *why);

#endif
