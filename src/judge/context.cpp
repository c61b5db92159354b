#include "judge/context.hpp"

#include "base/paths.hpp"

namespace gpuready {

std::string Subject::title() const { return std::string(trim(package.name + " " + package.version)); }

const Package* Subject::base() const { return find_by(software.packages, package.extends, &Package::name); }

std::string Subject::shown(std::string_view path) const {
  auto tidy = tidy_path(path);
  if (environment() == nullptr) return tidy;
  for (const auto& folder : environment()->import_path) {
    if (is_under(tidy, folder) && is_under(folder, environment()->prefix))
      return std::string(relative_to(tidy, folder));
  }
  return tidy;
}

Finding about(const Subject& subject, Code code, Status status, std::string summary, Strings evidence, Fixes fixes) {
  return {.code = code,
          .status = status,
          .subject = subject.package.name,
          .summary = std::move(summary),
          .evidence = std::move(evidence),
          .fixes = std::move(fixes)};
}

std::vector<Subject> subjects_of(const Context& context) {
  std::vector<Subject> subjects;
  for (const auto* software : context.software()) {
    for (const auto& package : software->packages) subjects.push_back({context, *software, package});
  }
  return subjects;
}

}  // namespace gpuready
