#pragma once

#include "base/files.hpp"
#include "facts/host.hpp"

namespace gpuready {

// Replaces $NAME and ${NAME}. Nothing if the text needs a shell to work out.
std::optional<std::string> expand_variables(Files& files, std::string_view text, const Variables& variables);

// What `conda activate` would change, as far as it can be read. Returns a script that sets a search path in a way that
// cannot be followed, if there is one.
std::string apply_activation(Files& files, const std::string& prefix, Variables& variables);

}  // namespace gpuready
