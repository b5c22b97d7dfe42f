/* Tells the build which OpenMM it has found. */
#include <iostream>
#include <openmm/Platform.h>

int main() {
    std::cout << OpenMM::Platform::getOpenMMVersion();
}
