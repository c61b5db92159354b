#include "script/sbatch_options.hpp"

#include <cmath>
#include <cstdlib>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// NAME[/LETTER], then "=" if a value is required, or "?" if one may be attached.
constexpr std::string_view table =
    "account/A= acctg-freq= array/a= batch= bb= bbf= begin/b= chdir/D= cluster-constraint= cluster= clusters/M= "
    "comment= "
    "consolidate-segments constraint/C= container= container-id= contiguous core-spec/S= cores-per-socket= cpu-freq= "
    "cpus-per-gpu= cpus-per-task/c= deadline= delay-boot= dependency/d= distribution/m= error/e= exclude/x= exclusive? "
    "export= export-file= extra= extra-node-info/B= get-user-env? gid= gpu-bind= gpu-freq= gpus/G= gpus-per-node= "
    "gpus-per-socket= gpus-per-task= gres= gres-flags= help/h hint= hold/H ignore-pbs input/i= job-name/J= "
    "kill-on-invalid-dep= licenses/L= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= "
    "mincpus= "
    "network= nice? no-kill/k? no-requeue nodefile/F= nodelist/w= nodes/N= ntasks/n= ntasks-per-core= ntasks-per-gpu= "
    "ntasks-per-node= ntasks-per-socket= oom-kill-step? open-mode= output/o= overcommit/O oversubscribe/s parsable "
    "partition/p= power= prefer= priority= profile= propagate? qos/q= quiet/Q reboot requeue? reservation= resources= "
    "resv-ports? segment= signal= sockets-per-node= spread-job spread-segments stepmgr switches= tasks-per-node= "
    "test-only "
    "thread-spec= threads-per-core= time/t= time-min= tmp= tres-bind= tres-per-task= uid= usage use-min-nodes "
    "verbose/v "
    "version/V wait/W wait-all-nodes= wckey= wrap=";

// Takes a decimal number off the front, and then its unit.
std::optional<std::pair<double, std::string_view>> take_quantity(std::string_view& text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  text = trim(text.substr(digits.size()));
  const auto unit = text.substr(0, text.find_first_of("0123456789"));
  text.remove_prefix(unit.size());
  if (digits.empty() || digits.size() > 9 || trim(unit).empty()) return std::nullopt;
  return std::pair(std::strtod(std::string(digits).c_str(), nullptr), trim(unit));
}

}  // namespace

const std::vector<SbatchOption>& sbatch_options() {
  static const auto options = mapped(words(table), [](std::string_view entry) {
    return SbatchOption{entry.substr(0, entry.find_first_of("/=?")), entry.contains('/') ? after(entry, "/")[0] : '\0',
                        entry.ends_with('=')   ? Value::required
                        : entry.ends_with('?') ? Value::optional
                                               : Value::none};
  });
  return options;
}

std::vector<SbatchOption> options_starting(std::string_view name) {
  if (const auto* exact = find_by(sbatch_options(), name, &SbatchOption::name)) return {*exact};
  return filtered(sbatch_options(), [&](const SbatchOption& option) { return option.name.starts_with(name); });
}

std::optional<SbatchOption> option_lettered(char letter) {
  const auto* option = find_by(sbatch_options(), letter, &SbatchOption::letter);
  return option != nullptr && letter != 0 ? std::optional(*option) : std::nullopt;
}

std::optional<std::int64_t> parse_seconds(std::string_view text) {
  if (text == "-1" || lower(text) == "infinite" || lower(text) == "unlimited") return 0;
  const bool has_days = text.contains('-');
  const auto days = has_days ? parse_number<unsigned>(before(text, "-")) : 0;
  const auto parts = split(has_days ? after(text, "-") : text, ':');
  if (!days || parts.empty() || parts.size() > 3) return std::nullopt;
  std::int64_t seconds = std::int64_t{*days} * 86400;
  std::int64_t unit = has_days || parts.size() == 3 ? 3600 : 60;
  for (const auto part : parts) {
    const auto number = parse_number<unsigned>(part);
    if (!number) return std::nullopt;
    seconds += *number * unit;
    unit /= 60;
  }
  return seconds;
}

std::string time_text(std::int64_t seconds) {
  return formatted("{}{:02}:{:02}:{:02}", seconds >= 86400 ? formatted("{}-", seconds / 86400) : "",
                   seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::optional<std::string> meant_time(std::string_view text) {
  double seconds = 0;
  while (!text.empty()) {
    const auto quantity = take_quantity(text);
    const auto unit = quantity ? std::string_view("smhd").find(lower(quantity->second)[0]) : std::string_view::npos;
    if (!quantity || unit == std::string_view::npos) return std::nullopt;
    seconds += quantity->first * std::array{1, 60, 3600, 86400}.at(unit);
  }
  return seconds > 0 ? std::optional(time_text(std::llround(seconds))) : std::nullopt;
}

std::optional<std::int64_t> parse_megabytes(std::string_view text) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
  const auto number = parse_number<unsigned>(digits);
  auto unit = lower(text.substr(digits.size()));
  if (unit.size() == 2 && unit.back() == 'b') unit.pop_back();
  const auto power = unit.empty() ? 1 : unit.size() == 1 ? std::string_view("kmgt").find(unit) : std::string_view::npos;
  if (!number || power == std::string_view::npos) return std::nullopt;
  return power == 0 ? (*number + std::int64_t{1023}) / 1024
                    : static_cast<std::int64_t>(std::uint64_t{*number} << (10 * (power - 1)));
}

std::optional<std::string> meant_memory(std::string_view text) {
  const auto quantity = take_quantity(text);
  const auto unit = quantity ? parse_megabytes("1" + std::string(quantity->second.substr(0, 1))) : std::nullopt;
  if (!quantity || !unit) return std::nullopt;
  const auto megabytes = std::llround(quantity->first * static_cast<double>(*unit));
  return megabytes % 1024 == 0 ? formatted("{}G", megabytes / 1024) : formatted("{}M", megabytes);
}

}  // namespace gpuready
