// Commands that install or rebuild a package, valid for every target GPU and for this environment.
#pragma once

#include "advice/commands.hpp"
#include "judge/context.hpp"

namespace gpuready {

// Installs it again, over whatever is left of it. `owner` is the distribution that the bad file came with, if known.
Fix reinstall(const Subject& subject, const std::string& owner = "");
// A build that runs on every target GPU and driver, or a sentence saying that there is none.
Fixes fitting_build(const Subject& subject);
// An extension made anew for the framework that is installed.
Fixes matching_extension(const Subject& subject);
// One of NVIDIA's libraries or tools, by id. `version` is a specifier such as ">=9.8", or empty.
Fixes install_component(const Subject& subject, std::string_view id, const std::string& version = "");

}  // namespace gpuready
