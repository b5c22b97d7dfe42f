/* Evaluates a batch for XLA's foreign function interface. A call has three attributes: a
 * coulomb_batch without its arrays; the offset in it of each argument's and then each result's
 * pointer; and the systems of one channel, or of one copy that vmap has made. */
#include <coulomb.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xla/ffi/api/c_api.h>

enum { MOST_GPUS = 64 };
enum { BATCH_ATTRIBUTE, OFFSETS_ATTRIBUTE, SYSTEMS_ATTRIBUTE }; /* XLA sorts them by name */

/* XLA calls from any of its threads, and a compiled program outlives any connection of Python's. So
 * these are the handler's own, and last as long as the process. */
typedef struct guarded_connection {
    pthread_mutex_t lock;
    coulomb_connection *connection;
} guarded_connection;

static guarded_connection of_host = {.lock = PTHREAD_MUTEX_INITIALIZER};
static guarded_connection of_gpu[MOST_GPUS] = {
    [0 ... MOST_GPUS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

static XLA_FFI_Error *make_error(const XLA_FFI_CallFrame *call, XLA_FFI_Error_Code code,
                                 const char *message) {
    return call->api->XLA_FFI_Error_Create(&(XLA_FFI_Error_Create_Args){
        .struct_size = XLA_FFI_Error_Create_Args_STRUCT_SIZE, .message = message, .errc = code});
}

static XLA_FFI_Error_Code code_of(coulomb_status status) {
    return status <= COULOMB_E_TOLERANCE ? XLA_FFI_Error_Code_INVALID_ARGUMENT
           : status == COULOMB_E_MEMORY  ? XLA_FFI_Error_Code_RESOURCE_EXHAUSTED
                                         : XLA_FFI_Error_Code_UNAVAILABLE;
}

/* XLA first asks a handler which version of the interface it was built for. */
static bool answers_metadata(const XLA_FFI_CallFrame *call) {
    if (!call->extension_start || call->extension_start->type != XLA_FFI_Extension_Metadata)
        return false;
    XLA_FFI_Metadata *out = ((XLA_FFI_Metadata_Extension *)call->extension_start)->metadata;
    out->api_version = (XLA_FFI_Api_Version){XLA_FFI_Api_Version_STRUCT_SIZE, NULL,
                                             XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR};
    out->traits = 0;
    return true;
}

static coulomb_batch read_batch(const XLA_FFI_CallFrame *call) {
    const XLA_FFI_Array *bytes = call->attrs.attrs[BATCH_ATTRIBUTE];
    const int32_t *offsets = ((const XLA_FFI_Array *)call->attrs.attrs[OFFSETS_ATTRIBUTE])->data;
    coulomb_batch batch = {0};
    memcpy(&batch, bytes->data, bytes->size < sizeof batch ? bytes->size : sizeof batch);
    for (int64_t k = 0; k < call->args.size + call->rets.size; k++) {
        const XLA_FFI_Buffer *buffer =
            k < call->args.size ? call->args.args[k] : call->rets.rets[k - call->args.size];
        memcpy((char *)&batch + offsets[k], &buffer->data, sizeof buffer->data);
    }
    return batch;
}

/* Python twin: naming_copies. */
static XLA_FFI_Error *explain(const XLA_FFI_CallFrame *call, const coulomb_batch *batch,
                              coulomb_status status) {
    static const char start[] = "system ";
    const XLA_FFI_Scalar *attribute = call->attrs.attrs[SYSTEMS_ATTRIBUTE];
    const uint64_t systems = *(const uint64_t *)attribute->value;
    const char *message = coulomb_last_error();
    if (systems == batch->systems || strncmp(message, start, strlen(start)) != 0)
        return make_error(call, code_of(status), message);
    char *rest = NULL, renamed[1024];
    const unsigned long number = strtoul(message + strlen(start), &rest, 10);
    snprintf(renamed, sizeof renamed, "system %lu, in channel or copy %lu%s", number % systems,
             number / systems, rest);
    return make_error(call, code_of(status), renamed);
}

static XLA_FFI_Error *evaluate(const XLA_FFI_CallFrame *call, const coulomb_batch *batch,
                               const coulomb_connect_options *options, guarded_connection *own) {
    pthread_mutex_lock(&own->lock);
    coulomb_status status =
        own->connection ? COULOMB_OK : coulomb_connect(options, &own->connection);
    if (status == COULOMB_OK)
        status = coulomb_evaluate_batch(own->connection, batch);
    pthread_mutex_unlock(&own->lock);
    return status == COULOMB_OK ? NULL : explain(call, batch, status);
}

COULOMB_EXPORT XLA_FFI_Error *coulombd_jax_on_host(XLA_FFI_CallFrame *call) {
    if (answers_metadata(call))
        return NULL;
    const coulomb_connect_options options = {.size = sizeof options,
                                             .flags = COULOMB_CONNECT_OR_START};
    const coulomb_batch batch = read_batch(call);
    return evaluate(call, &batch, &options, &of_host);
}

/* XLA has made the device's context current, which the embedded engine takes. */
COULOMB_EXPORT XLA_FFI_Error *coulombd_jax_on_gpu(XLA_FFI_CallFrame *call) {
    if (answers_metadata(call))
        return NULL;
    XLA_FFI_Stream_Get_Args stream = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, .ctx = call->ctx};
    XLA_FFI_DeviceOrdinal_Get_Args gpu = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE,
                                          .ctx = call->ctx};
    XLA_FFI_Error *error = call->api->XLA_FFI_Stream_Get(&stream);
    if (error || (error = call->api->XLA_FFI_DeviceOrdinal_Get(&gpu)))
        return error;
    if (gpu.device_ordinal < 0 || gpu.device_ordinal >= MOST_GPUS)
        return make_error(call, XLA_FFI_Error_Code_OUT_OF_RANGE, "coulombd takes only 64 GPUs");
    const coulomb_connect_options options = {
        .size = sizeof options, .endpoint = "embedded", .backend = COULOMB_BACKEND_CUDA};
    coulomb_batch batch = read_batch(call);
    batch.flags |= COULOMB_BATCH_ON_DEVICE;
    batch.stream = stream.stream;
    return evaluate(call, &batch, &options, &of_gpu[gpu.device_ordinal]);
}
