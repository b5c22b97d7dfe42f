/* The entry point that `plugin load` calls. */
#include "hooks.h"
#include "kspace_coulombd.h"

#include <lammps/domain.h>
#include <lammps/library.h>
#include <lammps/update.h>

namespace {

using LAMMPS_NS::LAMMPS;

/* What LAMMPS's registration function takes. No package installs the header that declares it. */
struct Registration {
    const char *release, *category, *name, *about, *author;
    void *factory;
    void *library;
};

void *make_kspace(LAMMPS *lmp) {
    return static_cast<LAMMPS_NS::KSpace *>(new coulombd::KSpaceCoulombd(lmp));
}

template <typename Style, typename Base>
void *make(LAMMPS *lmp, int count, char **words) {
    return static_cast<Base *>(new Style(lmp, count, words));
}

/* Asks the C interface, which is the same in every release, where LAMMPS has some members. */
bool layout_matches(LAMMPS *lmp) {
    const auto lies_at = [lmp](const char *name, const void *member) {
        return lammps_extract_global(lmp, name) == member;
    };
    return lammps_extract_setting(lmp, "tagint") == sizeof(LAMMPS_NS::tagint) &&
           lies_at("nlocal", &lmp->atom->nlocal) && lies_at("q_flag", &lmp->atom->q_flag) &&
           lies_at("xy", &lmp->domain->xy) && lies_at("ntimestep", &lmp->update->ntimestep) &&
           lies_at("special_coul", lmp->force->special_coul);
}

} // namespace

extern "C" __attribute__((visibility("default"))) void lammpsplugin_init(void *host, void *library,
                                                                         void *registrar) {
    auto *lmp = static_cast<LAMMPS *>(host);
    /* LAMMPS loads a plugin from other headers with a mere notice, and then computes rubbish. */
    if (lammps_version(lmp) != HEADERS_RELEASE || !layout_matches(lmp)) {
        const std::string complaint =
            "The coulombd plugin was built for another LAMMPS, of release " +
            std::to_string(HEADERS_RELEASE) +
            ". Build it with the headers of this one, of release " +
            std::to_string(lammps_version(lmp));
        lammps_error(lmp, LMP_ERROR_ALL | LMP_ERROR_WORLD, complaint.c_str());
        return;
    }
    using namespace coulombd;
    const auto style = [library](const char *category, const char *name, const char *about,
                                 auto *factory) {
        return Registration{nullptr,
                            category,
                            name,
                            about,
                            "the coulombd project",
                            reinterpret_cast<void *>(factory),
                            library};
    };
    Registration styles[] = {
        style("kspace", "coulombd", "kspace_style coulombd", make_kspace),
        style("fix", FixEquilibrate::style_name, "fix coulombd/equilibrate",
              make<FixEquilibrate, LAMMPS_NS::Fix>),
        style("fix", hook_name, "its internal fix", make<FixHook, LAMMPS_NS::Fix>),
        style("compute", hook_name, "its internal compute", make<ComputeHook, LAMMPS_NS::Compute>),
    };
    for (Registration &each : styles)
        reinterpret_cast<void (*)(Registration *, void *)>(registrar)(&each, lmp);
}
