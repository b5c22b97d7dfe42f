/* Digests, by which equal things are known. */
#ifndef COULOMB_LAMMPS_DIGEST_H
#define COULOMB_LAMMPS_DIGEST_H

#include <cstdint>
#include <cstring>

namespace coulombd {

/* Folds a value in, by the finaliser of Steele et al.'s SplitMix64. */
inline uint64_t mix(uint64_t digest, uint64_t value) {
    digest = (digest ^ value) + 0x9e3779b97f4a7c15;
    digest = (digest ^ digest >> 30) * 0xbf58476d1ce4e5b9;
    digest = (digest ^ digest >> 27) * 0x94d049bb133111eb;
    return digest ^ digest >> 31;
}

inline uint64_t bits_of(double value) {
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

} // namespace coulombd

#endif
