#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/console.hpp"
#include "probes/container/probe.hpp"

namespace gpuready {
namespace {

ExitCode give_up(const Options& options, const Watched& watched) {
  // A check that has its verdict was only saving it.
  if (options.run == run_check && !watched.result) return report_stalled_check(options, watched.trouble);
  return refuse(watched.trouble + "; a file system may be down, and --timeout allows longer");
}

ExitCode start(Options options) {
  // It has to outlive its own trouble, and so reads nothing in this process.
  if (options.run == run_run) return run_run(options);
  // These wait as long as the queue or their input takes.
  const bool is_bounded = options.run != run_survey && options.run != run_explain && options.run != run_compare;
  if (is_bounded)
    exit_if_stalled(options.deadline(),
                    [options](const Watched& watched) { return static_cast<int>(give_up(options, watched)); });
  if (const auto read = read_settings(options); !read) return refuse(read.error());
  return options.run(options);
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
    if (count == 2 && arguments[1] == inside_command) return static_cast<int>(print(answer_from_container()));
    const auto options = parse_options({arguments + 1, arguments + count});
    return static_cast<int>(options ? start(*options) : options.error());
  } catch (const std::bad_alloc&) {
    return static_cast<int>(refuse("there is not enough memory for this input; `ulimit -v` shows your limit"));
  } catch (const std::system_error& error) {
    return static_cast<int>(refuse(error.what()));
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return static_cast<int>(ExitCode::bad_call);
  }
}
