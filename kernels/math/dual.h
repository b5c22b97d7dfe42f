/* Dual numbers (Clifford 1873), in C++ and CUDA. A formula that is evaluated in them also gives its
 * exact derivative along a direction. A dual of duals gives the mixed derivative along two. */
#ifndef KERNELS_MATH_DUAL_H
#define KERNELS_MATH_DUAL_H

#include "kernels/math/formula.h"

#include <type_traits>

template <typename scalar>
using if_plain = std::enable_if_t<std::is_arithmetic_v<scalar>, int>;

template <typename inner>
struct dual {
    inner value, slope;

    dual() = default;
    MEMBER dual(const inner &at, const inner &along) : value(at), slope(along) {}
    template <typename scalar, if_plain<scalar> = 0>
    MEMBER dual(scalar constant) : value((inner)constant), slope((inner)0) {}
};

template <typename real, int order>
struct nesting {
    using type = dual<typename nesting<real, order - 1>::type>;
};

template <typename real>
struct nesting<real, 0> {
    using type = real;
};

/* A number with its derivatives along so many directions. */
template <typename real, int order>
using jet = typename nesting<real, order>::type;

template <typename number>
struct jet_traits {
    using real = number;
    static constexpr int order = 0, parts = 1;
};

template <typename inner>
struct jet_traits<dual<inner>> {
    using real = typename jet_traits<inner>::real;
    static constexpr int order = jet_traits<inner>::order + 1, parts = 1 << order;
};

template <typename number>
using real_of = typename jet_traits<number>::real;

/* The derivative along the directions whose bits are set. */
template <typename number>
HOST_DEVICE auto &part_of(number &x, int bits) {
    constexpr int half = jet_traits<std::remove_const_t<number>>::parts / 2;
    if constexpr (half == 0)
        return x;
    else
        return bits & half ? part_of(x.slope, bits) : part_of(x.value, bits);
}

template <typename number>
HOST_DEVICE real_of<number> value_of(const number &x) {
    return part_of(x, 0);
}

/* The derivative along all directions. */
template <typename number>
HOST_DEVICE real_of<number> highest_of(const number &x) {
    return part_of(x, jet_traits<number>::parts - 1);
}

template <typename real, typename number>
HOST_DEVICE jet<real, jet_traits<number>::order> converted(const number &x) {
    if constexpr (jet_traits<number>::order == 0)
        return (real)x;
    else
        return {converted<real>(x.value), converted<real>(x.slope)};
}

#define OF_DUALS                                                                                   \
    template <typename inner>                                                                      \
    HOST_DEVICE dual<inner>
#define WITH_SCALAR                                                                                \
    template <typename inner, typename scalar, if_plain<scalar> = 0>                               \
    HOST_DEVICE dual<inner>

OF_DUALS operator-(const dual<inner> &a) {
    return {-a.value, -a.slope};
}

OF_DUALS operator+(const dual<inner> &a, const dual<inner> &b) {
    return {a.value + b.value, a.slope + b.slope};
}

OF_DUALS operator-(const dual<inner> &a, const dual<inner> &b) {
    return {a.value - b.value, a.slope - b.slope};
}

OF_DUALS operator*(const dual<inner> &a, const dual<inner> &b) {
    return {a.value * b.value, a.value * b.slope + a.slope * b.value};
}

WITH_SCALAR operator+(const dual<inner> &a, scalar b) {
    return {a.value + (real_of<inner>)b, a.slope};
}

WITH_SCALAR operator-(const dual<inner> &a, scalar b) {
    return {a.value - (real_of<inner>)b, a.slope};
}

WITH_SCALAR operator*(const dual<inner> &a, scalar b) {
    return {a.value * (real_of<inner>)b, a.slope * (real_of<inner>)b};
}

WITH_SCALAR operator*(scalar a, const dual<inner> &b) {
    return b * a;
}

WITH_SCALAR operator/(const dual<inner> &a, scalar b) {
    return a * (1 / (real_of<inner>)b);
}

template <typename inner, typename other>
HOST_DEVICE void operator+=(dual<inner> &a, const other &b) {
    a = a + b;
}

template <typename inner, typename other>
HOST_DEVICE void operator-=(dual<inner> &a, const other &b) {
    a = a - b;
}

/* f(x), from f and its derivatives at the value of x, which lie a stride apart. */
template <typename number>
HOST_DEVICE number chain(const number &x, const real_of<number> *f, int stride = 1) {
    if constexpr (jet_traits<number>::order == 0)
        return *f;
    else
        return {chain(x.value, f, stride), chain(x.value, f + stride, stride) * x.slope};
}

template <typename number>
HOST_DEVICE number inverse_of(const number &x) {
    const real_of<number> f = 1 / value_of(x), series[3] = {f, -f * f, 2 * f * f * f};
    return chain(x, series);
}

template <typename number>
HOST_DEVICE number inverse_root_of(const number &x) {
    using real = real_of<number>;
    const real f = inverse_sqrt(value_of(x)), slope = f * f * f / -2;
    const real series[3] = {f, slope, (real)-1.5 * slope * f * f};
    return chain(x, series);
}

/* exp(-x) */
template <typename number>
HOST_DEVICE number decay_of(const number &x) {
    const real_of<number> f = exp_of_minus(value_of(x)), series[3] = {f, -f, f};
    return chain(x, series);
}

template <typename number>
HOST_DEVICE number logarithm_of(const number &x) {
    const real_of<number> slope = 1 / value_of(x);
    const real_of<number> series[3] = {log(value_of(x)), slope, -slope * slope};
    return chain(x, series);
}

#endif
