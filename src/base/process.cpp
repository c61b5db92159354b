#include "base/process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/descriptor.hpp"
#include "base/stopwatch.hpp"

namespace gpuready {
namespace {

constexpr off_t largest_output_bytes = off_t{256} << 20U;

std::string content_of(const Descriptor& file) {
  std::string content(static_cast<std::size_t>(std::min(lseek(file.number(), 0, SEEK_END), largest_output_bytes)),
                      '\0');
  content.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(file.number(), content.data(), content.size(), 0), 0)));
  return content;
}

Strings variables_with(const std::map<std::string, std::optional<std::string>>& changes) {
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(before(*entry, "=")))) variables.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (value) variables.push_back(formatted("{}={}", name, *value));
  }
  return variables;
}

int wait_for(pid_t child, std::optional<std::chrono::milliseconds> deadline) {
  int status = 0;
  Stopwatch waited;
  while (TEMP_FAILURE_RETRY(waitpid(child, &status, deadline ? WNOHANG : 0)) == 0) {
    if (waited.elapsed() > *deadline) {
      kill(child, SIGKILL);
      return SIGKILL;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

}  // namespace

void prepare_child(int parent, int signal_number) {
  prctl(PR_SET_PDEATHSIG, signal_number);
  if (getppid() != parent) _exit(1);
  constexpr rlimit no_core{.rlim_cur = 0, .rlim_max = 0};
  setrlimit(RLIMIT_CORE, &no_core);
}

std::string ending_text(int status) {
  return WIFSIGNALED(status) ? formatted("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                             : formatted("exit status {}", WEXITSTATUS(status));
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string Completion::last_words() const {
  const auto lines = words(errors, "\n");
  return lines.empty() ? "" : std::string(trim(lines.back().substr(0, 300)));
}

std::expected<Completion, std::string> run_program(const Invocation& invocation) {
  const auto failure = [&] {
    return std::unexpected(formatted("{}: {}", invocation.command.front(), std::generic_category().message(errno)));
  };
  if (access(invocation.command.front().c_str(), X_OK) != 0) return failure();
  // Files in memory, unlike pipes, never fill up and need no reader.
  const std::array streams{Descriptor(memfd_create("input", MFD_CLOEXEC)),
                           Descriptor(memfd_create("output", MFD_CLOEXEC)),
                           Descriptor(memfd_create("errors", MFD_CLOEXEC))};
  if (!streams[2] || !write_all(streams[0].number(), invocation.input)) return failure();
  lseek(streams[0].number(), 0, SEEK_SET);
  auto words = invocation.command;
  auto variables = variables_with(invocation.variables);
  const auto arguments = pointers_to(words);
  const auto environment = pointers_to(variables);
  const pid_t child = fork();
  if (child < 0) return failure();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (const auto most = invocation.largest_file_bytes) {
      const rlimit limit{.rlim_cur = *most, .rlim_max = *most};
      setrlimit(RLIMIT_FSIZE, &limit);
    }
    for (std::size_t stream = 0; stream < streams.size(); ++stream)
      dup2(streams.at(stream).number(), static_cast<int>(stream));
    execve(arguments[0], arguments.data(), environment.data());
    _exit(127);
  }
  const int status = wait_for(child, invocation.deadline);
  return Completion{.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                    .output = content_of(streams[1]),
                    .errors = content_of(streams[2])};
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace gpuready
