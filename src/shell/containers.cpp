#include "shell/containers.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {

std::optional<ContainerCall> read_container_call(const Strings& command) {
  if (command.empty() || (name_of(command[0]) != "apptainer" && name_of(command[0]) != "singularity"))
    return std::nullopt;
  // Those of Apptainer 1.4 and SingularityCE 4 that take a value.
  const auto valued = words(
      "-B -H -o -S -W --add-caps --app --apply-cgroups --authfile --bind --blkio-weight --blkio-weight-device "
      "--cdi-dirs --config --cpu-shares --cpus --cpuset-cpus --cpuset-mems --cwd --device --dns --docker-host "
      "--drop-caps --env --env-file --fusemount --home --hostname --memory --memory-reservation --memory-swap --mount "
      "--netns-path --network --network-args --no-mount --overlay --pem-path --pids-limit --pwd --scratch --security "
      "--tmpdir --workdir");
  ContainerCall call{.launcher = {command[0]}};
  std::string verb;
  for (auto word = command.begin() + 1; word != command.end(); ++word) {
    if (word->starts_with('-')) {
      call.launcher.push_back(*word);
      call.options.push_back({std::string(before(*word, "=")), std::string(after(*word, "="))});
      // -c names a configuration before the verb, and means --contain after it.
      if ((contains(valued, *word) || (*word == "-c" && verb.empty())) && word + 1 != command.end())
        call.launcher.push_back(call.options.back().value = *++word);
    } else if (!verb.empty()) {
      call.image = *word;
      if (verb == "exec") call.command.assign(word + 1, command.end());
      return call;
    } else if (*word == "exec" || *word == "run" || *word == "shell") {
      verb = *word;
      call.launcher.emplace_back("exec");
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace gpuready
