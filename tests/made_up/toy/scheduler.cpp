// A scheduler that does not exist. Its one directive is "#TOY gpu=TYPE".
#include "model/plugins.hpp"

namespace gpuready {
namespace {

std::optional<Job> read_job(const Variables& variables) {
  if (!variables.has("TOY_JOB")) return std::nullopt;
  return Job{.id = std::string(variables["TOY_JOB"]),
             .grant = {.count = parse_number<std::size_t>(variables["TOY_GPUS"]).value_or(0)}};
}

ScriptHeader read_directives(std::string_view script, const Variables& /*variables*/) {
  const auto type = keyed_value(script, "#TOY gpu", '=');
  return {.requests = {{.gpus = type ? 1 : 0, .gpu_type = std::string(type.value_or(""))}}};
}

}  // namespace

void add_toy(Plugins& plugins) {
  plugins.schedulers.push_back({.title = "Toy",
                                .marker = "#TOY",
                                .prefix = "TOY_",
                                .variables = "TOY_JOB TOY_GPUS",
                                .read_job = read_job,
                                .read_directives = read_directives,
                                .submit_with_gpu = "toysub --gpu",
                                .start_with_gpu = "toyrun --gpu"});
}

}  // namespace gpuready
