#include "client/lib/remote/dial.h"

#include "protocol/model/schema.h"
#include "protocol/wire/region.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>

/* How long the others have once one has answered, and how long each is waited for in its turn. */
static const double seconds_for_stragglers = 1, turn_seconds = 1e-3;

/* More than any real load: a daemon that has no room is the last choice. */
static const double refusal_load = 1e14;

enum { HELLO_ID = 1 };

static time_limit within(const dialler *self, double seconds, time_limit at_the_latest) {
    return time_limit_sooner(time_limit_in(self->ends.running.clock, seconds), at_the_latest);
}

/* The causes are joined. Their status is the common one, if they have one. */
static void note_failure(dialler *self, const fault *cause) {
    fault *all = &self->failures;
    const size_t used = strlen(all->text);
    snprintf(all->text + used, sizeof all->text - used, "%s%s", used ? "; " : "", cause->text);
    all->status = !used || all->status == cause->status ? cause->status : COULOMB_E_NO_SERVER;
}

static void begin(dialler *self, const directory *book, int only_place, dial_patience patience) {
    *self = (dialler){.is_under_way = true, .ends = patience};
    for (int i = 0; i < book->places; i++) {
        fault cause;
        if ((only_place == ANY_PLACE || i == only_place) &&
            directory_open_link(book, i, &self->attempt[i].link, &cause) != COULOMB_OK)
            note_failure(self, &cause);
    }
}

static coulomb_status exchange_hellos(dial_attempt *self, time_limit deadline, message *reply,
                                      fault *why) {
    link_end *link = self->link;
    encoded_message hello;
    request_encode(&(message){.type = MESSAGE_HELLO,
                              .id = HELLO_ID,
                              .protocol = PROTOCOL_VERSION,
                              .region = link->can_share ? REGION_VERSION : 0},
                   &hello);
    if (!self->has_sent)
        TRY(link->send(link, &hello.parts, deadline, why));
    self->has_sent = true;
    TRY(link_receive_reply(link, reply, NULL, deadline, why));
    if (reply->type == MESSAGE_ERROR)
        *why = reply->error;
    else if (reply->type != MESSAGE_HELLO)
        fault_format(why, COULOMB_E_PROTOCOL, "the reply is no hello");
    return reply->type == MESSAGE_HELLO ? COULOMB_OK : why->status;
}

static coulomb_status check_daemon(const directory *book, int index, const message *hello,
                                   fault *why) {
    if (hello->protocol != PROTOCOL_VERSION)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the daemon speaks protocol version %d, not %d",
                    hello->protocol, PROTOCOL_VERSION);
    if (book->backend != COULOMB_BACKEND_AUTO && hello->server.backend != book->backend)
        return FAIL(why, COULOMB_E_UNSUPPORTED, "the daemon at %s has the %s back end, not %s",
                    book->place[index].text, word_name(backend_words, hello->server.backend),
                    word_name(backend_words, book->backend));
    return COULOMB_OK;
}

static void explain_silence(const endpoint *place, const link_end *link, fault *why) {
    const coulomb_status status = why->status;
    const fault cause = *why;
    if (status == COULOMB_E_TIMEOUT && link->is_activated)
        fault_format(why, COULOMB_E_NO_SERVER,
                     "no daemon answers at %s: the hello timed out; if a service manager holds the "
                     "socket, see its log",
                     place->text);
    else if (status == COULOMB_E_TIMEOUT || status == COULOMB_E_PROTOCOL ||
             status == COULOMB_E_DISCONNECTED || status == COULOMB_E_NO_SERVER)
        fault_format(why, COULOMB_E_NO_SERVER, "no daemon answers at %s: %s", place->text,
                     status == COULOMB_E_TIMEOUT        ? "the hello timed out"
                     : status == COULOMB_E_PROTOCOL     ? "something else is listening there"
                     : status == COULOMB_E_DISCONNECTED ? "the connection was refused or closed"
                                                        : cause.text);
    else if (status == COULOMB_E_DENIED)
        fault_format(why, status, "the daemon at %s %s", place->text, cause.text);
}

double draw_lot(void) {
    uint16_t noise = 0;
    return getrandom(&noise, sizeof noise, GRND_NONBLOCK) > 0 ? 0x1p-16 * noise : 0;
}

/* Returns the link that is no longer wanted, or NULL. */
static link_end *keep_the_better(dialler *self, const directory *book, int index,
                                 const message *hello) {
    link_end *link = self->attempt[index].link, *former = self->best.link;
    /* Clients that start together see equal loads, and should not all take the same daemon. */
    const double load = hello->load + draw_lot() + refusal_load * book->refusals[index];
    self->ends.running = within(self, seconds_for_stragglers, self->ends.running);
    self->ends.starting = within(self, seconds_for_stragglers, self->ends.starting);
    if (former && !(load < self->best_load))
        return link;
    const bool shares = link->can_share && hello->region == REGION_VERSION;
    self->best = (contact){link, index, hello->server, shares,
                           shares && hello->server.backend == COULOMB_BACKEND_CUDA};
    self->best_load = load;
    return former;
}

static time_limit end_for(const dialler *self, const dial_attempt *attempt) {
    return attempt->link->is_activated ? self->ends.starting : self->ends.running;
}

static void take_turn(dialler *self, const directory *book, int index, time_limit deadline) {
    dial_attempt *attempt = &self->attempt[index];
    message hello;
    fault cause;
    coulomb_status status = exchange_hellos(
        attempt, time_limit_sooner(deadline, end_for(self, attempt)), &hello, &cause);
    if (status == COULOMB_E_TIMEOUT && !time_is_up(end_for(self, attempt)))
        return;
    if (status != COULOMB_OK)
        explain_silence(&book->place[index], attempt->link, &cause);
    else
        status = check_daemon(book, index, &hello, &cause);
    if (status != COULOMB_OK)
        note_failure(self, &cause);
    link_end *spare =
        status == COULOMB_OK ? keep_the_better(self, book, index, &hello) : attempt->link;
    attempt->link = NULL;
    if (spare)
        spare->close(spare, false);
}

static int count_open(const dialler *self) {
    int count = 0;
    for (int i = 0; i < MAX_ENDPOINTS; i++)
        count += self->attempt[i].link != NULL;
    return count;
}

coulomb_status dial(dialler *self, const directory *book, int only_place, dial_patience patience,
                    time_limit deadline, contact *out, fault *why) {
    if (!self->is_under_way)
        begin(self, book, only_place, patience);
    for (int open = count_open(self); open > 0;) {
        for (int i = 0; i < book->places; i++)
            if (self->attempt[i].link)
                take_turn(self, book, i,
                          open > 1 ? within(self, turn_seconds, deadline) : deadline);
        open = count_open(self);
        if (open > 0 && time_is_up(deadline))
            return FAIL_TIMEOUT(why);
    }
    self->is_under_way = false;
    *out = self->best;
    self->best.link = NULL;
    if (!out->link)
        *why = self->failures;
    return out->link ? COULOMB_OK : why->status;
}

void dial_end(dialler *self, bool is_forked) {
    for (int i = 0; i <= MAX_ENDPOINTS; i++) {
        link_end *link = i < MAX_ENDPOINTS ? self->attempt[i].link : self->best.link;
        if (link)
            link->close(link, is_forked);
    }
    *self = (dialler){0};
}
