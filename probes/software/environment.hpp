#pragma once

#include "collect/probe.hpp"
#include "loader/objects.hpp"
#include "python/interpreter.hpp"

namespace gpuready {

// Everything in a Python environment that bears on a GPU job, or on that program.
Software read_environment(Objects& objects, const Request& request, const Interpreter& interpreter,
                          const std::optional<Program>& program);

// Whether it has a GPU framework. It costs a few folder listings.
bool has_framework(Files& files, const Interpreter& interpreter);

}  // namespace gpuready
