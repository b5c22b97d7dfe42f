/* fft-compiler DEVICE: plans each fft_size that comes on its standard input, and answers with a
 * byte. That leaves the size's code in the driver's cache on disk. */
#include "kernels/cuda/runtime/fft_plan.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2 || cudaSetDevice((int)strtol(argv[1], NULL, 10)) != cudaSuccess)
        return EXIT_FAILURE;
    for (fft_size size; read(STDIN_FILENO, &size, sizeof size) == sizeof size;) {
        fft_pair pair = {0};
        fft_pair_make(size, &pair);
        fft_pair_destroy(&pair);
        if (write(STDOUT_FILENO, "", 1) != 1)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
