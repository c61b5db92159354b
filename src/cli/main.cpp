#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "probes/container/probe.hpp"

int main(int count, char** arguments) {
  using namespace gpuready;
  try {
    if (count == 2 && arguments[1] == inside_command) return static_cast<int>(answer_from_container());
    const auto options = parse_options({arguments + 1, arguments + count});
    return static_cast<int>(options ? options->run(*options) : options.error());
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return static_cast<int>(ExitCode::bad_call);
  }
}
