#include "cli/console.hpp"

int main(int count, char** arguments) {
  using namespace gpuready;
  try {
    const auto options = parse_options({arguments + 1, arguments + count});
    return static_cast<int>(options ? options->run(*options) : options.error());
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return static_cast<int>(ExitCode::bad_call);
  }
}
