#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "collect/variables.hpp"
#include "facts/allocation.hpp"
#include "probes/container/probe.hpp"
#include "probes/slurm/settings.hpp"

namespace gpuready {
namespace {

// As a variable, it reaches the workers, a container and a saved report with the rest of what Slurm says.
void note_whole_nodes(const SiteSettings& site) {
  if (!in_job_without_gpus(allowed_variables())) return;
  const auto path = variable("SLURM_CONF").empty() ? "/etc/slurm/slurm.conf" : variable("SLURM_CONF");
  if (site.request_style == RequestStyle::constraint || slurm_counts_no_gpus(path))
    setenv(whole_nodes_variable, "1", 0);
}

}  // namespace
}  // namespace gpuready

int main(int count, char** arguments) {
  using namespace gpuready;
  // A closed stream's number would go to a worker's pipe. The stand-ins cannot be written, and no command inherits
  // them.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
  try {
    if (count == 2 && arguments[1] == inside_command) return static_cast<int>(answer_from_container());
    const auto options = parse_options({arguments + 1, arguments + count});
    if (options) note_whole_nodes(options->question.site);
    return static_cast<int>(options ? options->run(*options) : options.error());
  } catch (const std::bad_alloc&) {
    return static_cast<int>(refuse("there is not enough memory for this input; `ulimit -v` shows your limit"));
  } catch (const std::system_error& error) {
    return static_cast<int>(refuse(error.what()));
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return static_cast<int>(ExitCode::bad_call);
  }
}
