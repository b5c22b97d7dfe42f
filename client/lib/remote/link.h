/* A carrier, from the client's end. */
#ifndef CLIENT_REMOTE_LINK_H
#define CLIENT_REMOTE_LINK_H

#include "protocol/model/time_limit.h"
#include "protocol/wire/endpoint.h"
#include "protocol/wire/key_file.h"
#include "protocol/wire/message.h"

typedef struct link_end link_end;

/* Calls fail with COULOMB_E_TIMEOUT once the deadline has passed. After any other
 * failure the link is of no more use. */
struct link_end {
    coulomb_status (*send)(link_end *self, const frames *parts, time_limit deadline, fault *why);
    /* The frames last until the next call. *fd is a descriptor that came with them, or -1. */
    coulomb_status (*receive)(link_end *self, frames *parts, int *fd, time_limit deadline,
                              fault *why);
    /* In a forked child, leaves alone all that the parent is still using. */
    void (*close)(link_end *self, bool is_forked);
    bool can_share;
    bool is_activated; /* a service manager seems to hold the socket; known once it has connected */
};

/* With must_be_own, refuses a socket that another user is serving. */
coulomb_status link_open_local(const endpoint *place, bool must_be_own, link_end **out, fault *why);

/* Unless listen is empty, the daemon listens at that endpoint too. */
coulomb_status link_open_private(int32_t backend, const char *listen, link_end **out, fault *why);

typedef struct link_keys {
    char secret[KEY_TEXT_BYTES], server[KEY_TEXT_BYTES];
} link_keys;

/* In clear text if keys is NULL. */
coulomb_status link_open_zeromq(const endpoint *place, const link_keys *keys, link_end **out,
                                fault *why);

/* An error about the whole connection is a failure. On success the caller closes *fd unless that is
 * -1; fd may be NULL. */
coulomb_status link_receive_reply(link_end *link, message *reply, int *fd, time_limit deadline,
                                  fault *why);

#define FAIL_TIMEOUT(why) FAIL(why, COULOMB_E_TIMEOUT, "the daemon did not answer in time")
#define FAIL_GONE(why) FAIL(why, COULOMB_E_DISCONNECTED, "the connection to the daemon was lost")

#endif
