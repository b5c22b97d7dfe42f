#include "mark.h"

#include "failure.h"

#include <charconv>
#include <set>
#include <sstream>

namespace coulombd {
namespace {

constexpr std::string_view opening = " (coulombd", endpoint_key = " endpoint=";

int32_t backend_named(const std::string &word) {
    for (const int32_t backend : {COULOMB_BACKEND_AUTO, COULOMB_BACKEND_CUDA, COULOMB_BACKEND_CPU})
        if (word == coulomb_value_name("backend", backend))
            return backend;
    fail("backend must be auto, cuda or cpu, not '" + word + "'");
}

double seconds_in(const std::string &text) {
    double seconds = 0;
    const char *end = text.data() + text.size();
    if (std::from_chars(text.data(), end, seconds).ptr != end || !(seconds > 0))
        fail("timeout must be a positive number of seconds, not '" + text + "'");
    return seconds;
}

/* The others would change the physics, which is the force's to say. */
bool is_ours_to_set(const std::string &option) {
    static const std::set<std::string> names{"tolerance",     "method",         "precision",
                                             "cutoff",        "order",          "pair_kernel",
                                             "deterministic", "differentiation"};
    return names.count(option);
}

} // namespace

Mark::Mark(const std::string &words) {
    const size_t last = words.find(endpoint_key); /* a path may hold spaces */
    if (last != std::string::npos)
        endpoint = words.substr(last + endpoint_key.size());
    std::istringstream settings(words.substr(0, last));
    for (std::string setting; settings >> setting;) {
        const size_t sign = setting.find('=');
        const std::string name = setting.substr(0, sign), value = setting.substr(sign + 1);
        if (name == "backend")
            backend = backend_named(value);
        else if (name == "timeout")
            timeout = seconds_in(value);
        else if (is_ours_to_set(name))
            check(coulomb_set_option(&options, name.c_str(), value.c_str()));
        else
            fail("the OpenMM plugin takes no option '" + name + "'");
    }
}

bool Mark::shapes_the_sum() const {
    return options.method || options.cutoff != 0 || options.order || options.differentiation;
}

bool is_marked(const OpenMM::Force &force) {
    const std::string &name = force.getName();
    return name.find(opening) != std::string::npos && name.back() == ')';
}

Mark mark_of(const OpenMM::Force &force) {
    const std::string &name = force.getName();
    const size_t start = name.find(opening) + opening.size();
    return Mark(name.substr(start, name.size() - 1 - start));
}

const OpenMM::NonbondedForce *first_marked_force(const OpenMM::System &system) {
    for (int i = 0; i < system.getNumForces(); i++) {
        const auto *force = dynamic_cast<const OpenMM::NonbondedForce *>(&system.getForce(i));
        if (force && is_marked(*force))
            return force;
    }
    return nullptr;
}

std::string marked_name(const OpenMM::Force &force, const std::string &words) {
    const std::string &name = force.getName();
    return name.substr(0, name.find(opening)).append(opening) + words + ")";
}

} // namespace coulombd
