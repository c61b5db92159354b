#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"
#include "model/scheduler.hpp"

namespace gpuready {

// Works out which software the script starts, with which variables, and which of its steps would fail.
void follow_script(Files& files, std::string_view text, const ScriptHeader& header, const Request& request,
                   Reporter& reporter, ScriptFacts& facts);

}  // namespace gpuready
