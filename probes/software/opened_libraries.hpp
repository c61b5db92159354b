// Libraries that a package opens itself, and that the loader's lists do not show.
#pragma once

#include "probes/software/frameworks/framework.hpp"

namespace gpuready {

// Whether something on the way to `user` opens that library of `owner` by its path.
bool is_preloaded(const Installation& installation, const Distribution& user, const Distribution& owner,
                  std::string_view library);
// The whole name that starts so, if the file holds it and can open libraries.
std::string library_opened(Objects& objects, const std::string& path, std::string_view start);
// Those that the table says it opens at its first GPU call.
void open_named_libraries(const Installation& installation, const std::vector<Framework>& frameworks, Process& process,
                          Package& package);

}  // namespace gpuready
