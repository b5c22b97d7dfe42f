/* Electrostatic and Lennard-Jones forces, computed by a coulombd server or in this process.
 *
 * A connection holds systems. Use a connection and its systems from one thread at a time, and
 * only in the process that opened it. The library never exits or aborts: a call that fails
 * returns a status, and coulomb_last_error() names the cause. All that it prints is a warning, on
 * standard error, when the CPU stands in for a GPU that cannot be used or has been lost.
 *
 * A call that loses its daemon waits for one to come back, and is then repeated once. */
#ifndef COULOMB_H
#define COULOMB_H

#include "coulomb_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define COULOMB_API_VERSION 1
#define COULOMB_EXPORT __attribute__((visibility("default")))

typedef struct coulomb_connection coulomb_connection;
typedef struct coulomb_system coulomb_system;

/* The library's release, such as "1.0.0". */
COULOMB_EXPORT const char *coulomb_version(void);

/* Why the calling thread's latest failed call failed. Valid until its next failure. */
COULOMB_EXPORT const char *coulomb_last_error(void);

/* A status as one word, such as "timeout". */
COULOMB_EXPORT const char *coulomb_status_name(coulomb_status status);

/* ---- Connections ---- */

enum {
    /* If no endpoint is named and no daemon is running, start a private one. */
    COULOMB_CONNECT_OR_START = 1,
    /* Once the daemon is lost, fail every call with COULOMB_E_DISCONNECTED. */
    COULOMB_CONNECT_NO_RECOVERY = 2,
    /* Print no warning if the CPU stands in for a GPU. coulomb_server_info still has the cause. */
    COULOMB_CONNECT_QUIET = 4,
};

typedef struct coulomb_connect_options {
    uint64_t size;
    /* "unix:PATH", "ipc://PATH", "tcp://HOST:PORT", or "private" for a child daemon that ends with
     * the connection. Of several with commas between, the least loaded is taken. NULL tries
     * $COULOMB_SERVER, then the user's socket, then the machine's.
     * "embedded" runs the engine in this process, in the calling thread's current CUDA context. */
    const char *endpoint;
    double timeout;  /* seconds that a call may take; default 600 */
    int32_t backend; /* COULOMB_BACKEND_*: a daemon on any other is refused */
    uint32_t flags;  /* COULOMB_CONNECT_* bits */
    /* For tcp://: the files of this client's secret key and of the daemons' public keys. NULL takes
     * $COULOMB_KEY and $COULOMB_SERVER_KEY; with neither, the connection is in clear text. */
    const char *key_file, *server_key_file;
    /* Optional, as "unix:PATH": should a private daemon be started, others may reach it there. */
    const char *private_listen;
} coulomb_connect_options;

/* options may be NULL. A running daemon has 15 seconds to answer, and one that a service manager
 * has to start 540, or the timeout if that is less. On failure *out is NULL. */
COULOMB_EXPORT coulomb_status coulomb_connect(const coulomb_connect_options *options,
                                              coulomb_connection **out);

/* Also destroys the connection's remaining systems. Accepts NULL. */
COULOMB_EXPORT void coulomb_disconnect(coulomb_connection *connection);

/* Sets the seconds that each later call may take. Time in which this process is stopped, as in a
 * suspended job, does not count. */
COULOMB_EXPORT coulomb_status coulomb_set_timeout(coulomb_connection *connection, double seconds);

/* The endpoint in use, which a recovery may change; of a private daemon, its private_listen if it
 * has one. Valid as long as the connection. */
COULOMB_EXPORT const char *coulomb_endpoint(const coulomb_connection *connection);

COULOMB_EXPORT coulomb_status coulomb_get_server_info(const coulomb_connection *connection,
                                                      coulomb_server_info *info);

/* The daemon's device, clients, systems, memory and caches as a JSON object.
 * *json is valid until the next call on this connection. */
COULOMB_EXPORT coulomb_status coulomb_get_report(coulomb_connection *connection, const char **json);

/* Has the next step of each system in the report timed by stages, which later reports then give. */
COULOMB_EXPORT coulomb_status coulomb_request_timings(coulomb_connection *connection);

/* Writes a new pair of keys for tcp:// under a name of printable ASCII. Replaces no file. */
COULOMB_EXPORT coulomb_status coulomb_make_keys(const char *secret_path, const char *public_path,
                                                const char *name);

/* ---- Options by name, for command lines and input scripts ---- */

/* Sets the member of that name from text, such as "grid" to "32,32,48". On failure options is
 * unchanged. */
COULOMB_EXPORT coulomb_status coulomb_set_option(coulomb_options *options, const char *name,
                                                 const char *value);

/* The name, and a line of help, of the option numbered index from 0. NULL past the last. */
COULOMB_EXPORT const char *coulomb_option_name(uint32_t index);
COULOMB_EXPORT const char *coulomb_option_help(uint32_t index);

/* The word for a value of "backend", or of an option such as "method". NULL if there is none. */
COULOMB_EXPORT const char *coulomb_value_name(const char *name, int32_t value);

/* ---- Systems ---- */

/* Chooses parameters for the description, checks them on its configuration, and makes the system
 * resident. Keeps no pointer; options may be NULL. An unreachable tolerance is refused, never
 * loosened. On failure *out is NULL. */
COULOMB_EXPORT coulomb_status coulomb_create(coulomb_connection *connection,
                                             const coulomb_description *description,
                                             const coulomb_options *options, coulomb_system **out);

/* The random number by which the other members join a system. It is theirs to keep secret, and it
 * outlasts a recovery. Only the creator of a system with members has one. */
COULOMB_EXPORT coulomb_status coulomb_get_token(const coulomb_system *system, uint64_t *token);

/* Becomes member number 1 or higher of a system on this connection's daemon. Each number can be
 * taken once. On failure *out is NULL. */
COULOMB_EXPORT coulomb_status coulomb_join(coulomb_connection *connection, uint64_t token,
                                           uint32_t member, coulomb_system **out);

/* Abandons a step in flight. Once a member has done so, the others' steps fail. Accepts NULL. */
COULOMB_EXPORT void coulomb_destroy(coulomb_system *system);

/* Between steps: gives the system new Lennard-Jones parameters or scales of its listed pairs, at
 * about the cost of copying them. Of members, only the creator can. Keeps no pointer. After a
 * failure the system is unchanged; for that, COULOMB_E_TIMEOUT gives the daemon up as lost. */
COULOMB_EXPORT coulomb_status coulomb_set_parameters(coulomb_system *system,
                                                     const coulomb_parameters *parameters);

COULOMB_EXPORT coulomb_status coulomb_get_plan(const coulomb_system *system, coulomb_plan *plan);

/* What a system's arrays hold. */
typedef struct coulomb_shape {
    uint64_t size;
    uint64_t atoms; /* of the whole system */
    uint64_t max_probes;
    uint64_t members, max_patch_atoms; /* 0 without members */
    uint32_t member;                   /* this one's number */
    int32_t array_type;
    int32_t charge_states; /* 1 or 2 */
    int32_t reserved;
    uint64_t group_count;
} coulomb_shape;

COULOMB_EXPORT coulomb_status coulomb_get_shape(const coulomb_system *system, coulomb_shape *shape);

COULOMB_EXPORT coulomb_status coulomb_get_buffers(coulomb_system *system, coulomb_buffers *buffers);

/* ---- Steps ---- */

/* Starts a step. A system has one in flight at most. The caller's own inputs are free again on
 * return, and those on a GPU for later work on their stream; its outputs must stay valid until
 * coulomb_wait has ended the step. A member's bad step is started too, so that the others learn of
 * it, and coulomb_wait says what was wrong. */
COULOMB_EXPORT coulomb_status coulomb_submit(coulomb_system *system, const coulomb_step *step);

/* Blocks until the step's outputs, and *result unless it is NULL, are written. After a failure the
 * caller's own arrays are untouched and the system takes further steps. After COULOMB_E_TIMEOUT
 * the step is still in flight: wait again, or destroy the system. */
COULOMB_EXPORT coulomb_status coulomb_wait(coulomb_system *system, coulomb_result *result);

/* coulomb_submit, then coulomb_wait. */
COULOMB_EXPORT coulomb_status coulomb_evaluate(coulomb_system *system, const coulomb_step *step,
                                               coulomb_result *result);

/* ---- Batches ---- */

/* Blocks until the outputs are written, and keeps no pointer. A system gets the same bits in any
 * batch. If one is refused the call fails, the message starts with "system N: ", counted from 0,
 * and all outputs are untouched. So they are after COULOMB_E_TIMEOUT; the connection's next batch
 * then first waits for the daemon to end this one. */
COULOMB_EXPORT coulomb_status coulomb_evaluate_batch(coulomb_connection *connection,
                                                     const coulomb_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
