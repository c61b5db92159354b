// What a check leaves behind: a saved report, without what is private.
#pragma once

#include "cli/options.hpp"

namespace gpuready {

// Masks secrets in both, and with --redact names too. Unless it `may_wait`, it goes only by the variables.
void hide_private_text(const Options& options, Case& seen, Report& report, bool may_wait = true);

// Whether writing there would lose something. A pipe or a device is not opened to see.
bool has_content(const std::string& path);

// False, after a complaint, if --save names a file that could not be written.
bool save_if_asked(const Options& options, const Case& seen, const Report& report);

}  // namespace gpuready
