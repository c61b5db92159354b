#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

std::optional<Finding> judge_access(const StorageFacts& storage) {
  if (storage.closed_folders.empty() && storage.closed_files.empty()) return std::nullopt;
  Finding finding{.code = "others-cannot-read",
                  .status = Status::warn,
                  .subject = storage.prefix,
                  .summary = formatted("other users cannot use {}", shell_word(storage.prefix))};
  Strings commands;
  if (!storage.closed_folders.empty()) {
    finding.evidence.push_back(formatted("They cannot pass {}.", listed(storage.closed_folders)));
    commands.push_back("chmod a+x " + join(mapped(storage.closed_folders, shell_word), " "));
  }
  if (!storage.closed_files.empty()) {
    finding.evidence.push_back(formatted("They cannot read {}.", listed(storage.closed_files, 3)));
    commands.push_back("chmod -R a+rX " + shell_word(storage.prefix));
  }
  finding.fixes = {command(join(commands, " && ")), advice("To open it to one group only, use chgrp -R and g+rX.")};
  return finding;
}

std::optional<Finding> judge_room(const StorageFacts& storage) {
  for (const auto& [kind, left, total] : storage.allowances) {
    const bool is_bytes = kind == "disk" || kind == "quota";
    // 5% of a parallel file system is still terabytes. A class needs more room than one person.
    const std::uint64_t enough = (is_bytes ? 100U << 20U : 1000) * std::uint64_t{storage.is_shared ? 50U : 1U};
    if (left >= std::min(total / 20, enough)) continue;
    return Finding{
        .code = "disk-full",
        .status = Status::warn,
        .subject = storage.prefix,
        .summary = formatted("the {} that holds {} is nearly full", kind.contains("quota") ? "quota" : "disk",
                             shell_word(storage.prefix)),
        .evidence = {is_bytes ? formatted("{} of {} is left.", size_text(left), size_text(total))
                              : formatted("There is room for {} more files, of {}.", left, total),
                     "An install that runs out of room leaves a package half written."},
        .fixes = {advice("Free some room; `conda clean --all` and `pip cache purge` often give gigabytes.")}};
  }
  return std::nullopt;
}

}  // namespace

void judge_storage(const Context& context, Findings& findings) {
  for (const auto& storage : context.launch.storage.value_or(std::vector<StorageFacts>{})) {
    add_if_any(findings, judge_access(storage));
    add_if_any(findings, judge_room(storage));
  }
}

}  // namespace gpuready
