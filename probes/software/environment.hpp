#pragma once

#include "collect/probe.hpp"
#include "probes/software/loader/objects.hpp"
#include "probes/software/python/interpreter.hpp"

namespace gpuready {

// Everything in a Python environment that bears on a GPU job.
Software read_environment(Objects& objects, const Request& request, const Interpreter& interpreter);

// Whether it has a GPU framework. It costs a few folder listings.
bool has_framework(Files& files, const Interpreter& interpreter);

}  // namespace gpuready
