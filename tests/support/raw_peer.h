/* Speaks to the suite's daemon without the library, so that it can send what the library would not.
 */
#ifndef TESTS_RAW_PEER_H
#define TESTS_RAW_PEER_H

#include "protocol/wire/framing.h"
#include "protocol/wire/region.h"
#include "tests/support/harness.h"
#include "tests/support/sample.h"

typedef struct raw_peer {
    int socket; /* on the local carrier */
    int passed_fd;
    void *context, *dealer;
    frame_reader reader;
    message reply;
} raw_peer;

void raw_open(raw_peer *peer);
void raw_close(raw_peer *peer);
void raw_send(raw_peer *peer, const frames *parts);

/* Reads a reply into peer->reply, and returns its status. */
coulomb_status raw_receive(raw_peer *peer);
coulomb_status raw_call(raw_peer *peer, const message *request);
void raw_greet(raw_peer *peer);

/* With the id 7. It points into the sample. */
message raw_create_request(const sample *system);

#endif
