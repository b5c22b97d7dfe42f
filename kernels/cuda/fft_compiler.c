/* fft-compiler DEVICE: plans each fft_size that comes on its standard input, a socket, and answers
 * with a byte. That leaves the size's code in the driver's cache on disk. */
#include "kernels/cuda/fft_plan.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2 || cudaSetDevice((int)strtol(argv[1], NULL, 10)) != cudaSuccess)
        return EXIT_FAILURE;
    for (fft_size size; recv(STDIN_FILENO, &size, sizeof size, 0) == sizeof size;) {
        fft_pair pair = {0};
        fft_pair_make(size, &pair);
        fft_pair_destroy(&pair);
        send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
    }
    return EXIT_SUCCESS;
}
