// Commands that install or rebuild a package, valid for every target GPU and for this environment.
#pragma once

#include "rules/rules.hpp"

namespace gpuready {

// `pip install` as this environment needs it spelled. The arguments are quoted here.
std::string pip_install(const Environment* environment, const Strings& arguments);
std::string pip_uninstall(const Environment* environment, const Strings& names);
std::string pip_reinstall(const Environment* environment, const std::string& pinned, const Strings& options = {});
std::string conda_install(const Subject& subject, const Strings& specifications,
                          const std::optional<Version>& cuda = std::nullopt);

// Lets Python find the environment's own copy again.
Fix unshadow(const Case& context, const Shadow& shadow);

// Installs it again, over whatever is left of it. `owner` is the distribution that the bad file came with, if known.
Fix reinstall(const Subject& subject, const std::string& owner = "");
// A build that runs on every target GPU and driver, or a sentence saying that there is none.
Fixes fitting_build(const Subject& subject);
// An extension made anew for the framework that is installed.
Fixes matching_extension(const Subject& subject);
// One of NVIDIA's libraries or tools, by id. `version` is a specifier such as ">=9.8", or empty.
Fixes install_component(const Subject& subject, std::string_view id, const std::string& version = "");

}  // namespace gpuready
