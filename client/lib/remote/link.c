#include "client/lib/remote/link.h"

#include <unistd.h>

coulomb_status link_receive_reply(link_end *link, message *reply, int *fd, time_limit deadline,
                                  fault *why) {
    frames parts;
    int passed = -1;
    coulomb_status status = link->receive(link, &parts, &passed, deadline, why);
    if (status == COULOMB_OK)
        status = reply_decode(&parts, reply, why);
    if (status == COULOMB_OK && reply->type == MESSAGE_ERROR && reply->id == 0) {
        *why = reply->error;
        status = why->status;
    }
    if (status == COULOMB_OK && fd)
        *fd = passed;
    else if (passed >= 0)
        close(passed);
    return status;
}
