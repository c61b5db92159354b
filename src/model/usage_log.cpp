#include "model/usage_log.hpp"

#include <cmath>
#include <map>

#include "base/lists.hpp"
#include "base/timestamp.hpp"

namespace gpuready {
namespace {

// A GPU that only holds a context flickers below this.
constexpr float busy_percent = 5;

struct Columns {
  char separator = ',';
  std::optional<std::size_t> time, identity, percent, memory, total;
  std::size_t count = 0;
  bool has_header = true;
  // As xpu-smi does.
  bool writes_decimals = false;
};

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  bool is_quoted = false;
  for (std::size_t start = 0, place = 0; place <= line.size() && cells.size() < 1000; ++place) {
    if (place < line.size() && line[place] == '"') is_quoted = !is_quoted;
    if (place < line.size() && (line[place] != separator || is_quoted)) continue;
    auto cell = trim(line.substr(start, place - start));
    if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"') cell = trim(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
    start = place + 1;
  }
}

// A spreadsheet that did not split a line puts all of it in quotes.
std::string_view unwrapped_line(std::string_view line) {
  line = trim(line);
  return line.size() > 2 && line.front() == '"' && line.find('"', 1) == line.size() - 1
             ? line.substr(1, line.size() - 2)
             : line;
}

std::optional<Columns> columns_of(std::string_view line) {
  Columns columns{.separator = line.contains('\t') ? '\t' : line.contains(';') ? ';' : ','};
  std::vector<std::string_view> cells;
  split_cells(line, columns.separator, cells);
  columns.count = cells.size();
  const auto named = [&](std::string_view names) -> std::optional<std::size_t> {
    for (const auto name : split(names, '|')) {
      const auto* cell =
          find_by(cells, true, [&](std::string_view one) { return trim(before(lower(one), "[")) == name; });
      if (cell != nullptr) return cell - cells.data();
    }
    return std::nullopt;
  };
  columns.time = named("timestamp");
  columns.identity = named("index|deviceid|device|uuid|gpu_uuid|pci.bus_id|gpu_bus_id|serial");
  columns.percent = named("utilization.gpu|utilization.aip|gpu utilization (%)|gpu use (%)");
  columns.memory = named("memory.used|gpu memory used (mib)");
  columns.total = named("memory.total");
  columns.writes_decimals = named("deviceid").has_value();
  if (columns.percent || columns.memory) return columns;
  // With noheader, only the units tell the columns apart.
  columns = {.separator = columns.separator, .count = cells.size(), .has_header = false};
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const auto cell = cells[index];
    if (cell.empty() || !is_digit(cell.front())) continue;
    auto& column = cell.contains('/') && cell.contains(':') ? columns.time
                   : cell.ends_with(" %")                   ? columns.percent
                   : cell.ends_with(" MiB")                 ? columns.memory
                                                            : columns.identity;
    if (!column && (&column != &columns.identity || (!columns.percent && cell.size() < 3))) column = index;
  }
  return columns.time && columns.percent ? std::optional(columns) : std::nullopt;
}

// The leading number, with a point or a comma.
double number_in(std::string_view cell) {
  std::string digits(cell.substr(0, std::min<std::size_t>(cell.find_first_not_of("0123456789.,"), 24)));
  std::ranges::replace(digits, ',', '.');
  return parse_real(digits).value_or(NAN);
}

// Memory is written in whole MiB, so three digits after a mark are thousands.
double whole_number_in(std::string_view cell) {
  const auto digits = cell.substr(0, cell.find_first_not_of("0123456789.,"));
  const auto mark = digits.find_first_of(".,");
  return number_in(cell) *
         (mark != std::string_view::npos && digits.size() - mark == 4 && !digits.ends_with(".000") ? 1000 : 1);
}

// Turns what is written into seconds that only grow. A spreadsheet may have dropped the date, the hour or the seconds.
class Clock {
 public:
  std::optional<double> read(std::string_view cell) {
    const auto colon = cell.find(':');
    if (colon == std::string_view::npos)
      return in_order(number_in(cell) * (number_in(cell) < 1e6 ? double{seconds_per_day} : 1), 0);
    const auto start = cell.find_last_of(" T", colon) + 1;
    const auto first = number_in(cell.substr(start));
    const auto rest = cell.substr(colon + 1);
    if (!rest.contains(':') && rest.find_first_of(".,") != std::string_view::npos) {
      has_hours = false;
      return in_order((first * 60) + number_in(rest), 3600);
    }
    const auto hours = cell.ends_with('M') ? std::fmod(first, 12) + (cell.ends_with("PM") ? 12 : 0) : first;
    return in_order(days_in(cell.substr(0, start)) + (hours * 3600) + (number_in(rest) * 60) +
                        (rest.contains(':') ? number_in(after(rest, ":")) : 0),
                    seconds_per_day);
  }

  bool has_hours = true;

 private:
  // Only with the year first is the order of day and month known.
  double days_in(std::string_view date) {
    if (date != date_) {
      date_ = date;
      const auto parts = words(date, "/- T");
      const auto day = parts.size() == 3 && parts[0].size() == 4
                           ? Timestamp::parse(formatted("{}-{}-{}T00:00:00Z", parts[0], parts[1], parts[2]))
                           : std::nullopt;
      day_ = day ? static_cast<double>(day->seconds) : 0;
    }
    return day_;
  }

  std::optional<double> in_order(double seconds, double period) {
    if (!(seconds < 1e11)) return std::nullopt;
    if (seconds + carried_ < last_ - (period / 2)) carried_ += period;
    return last_ = std::max(last_, seconds + carried_);
  }

  std::string date_;
  double day_ = 0;
  double carried_ = 0;
  double last_ = 0;
};

// Without a column that names the GPU, each reading is a burst of rows with nearly the same time.
std::size_t rows_per_reading(const std::vector<Sample>& rows) {
  const auto gap = [&](std::size_t row) { return rows[row].seconds - rows[row - 1].seconds; };
  for (std::size_t count = 2; count <= 16 && count < rows.size(); ++count) {
    bool fits = std::fmod(rows[count].seconds, 60) != 0 || gap(count) < 60;
    for (std::size_t row = 1; row < std::min(rows.size(), 4 * count); ++row)
      fits = fits && (row % count == 0 ? gap(row) > gap(count) / 2 : gap(row) < gap(count) / 3);
    if (fits && gap(count) > 0) return count;
  }
  return 1;
}

// Where times are cut to the minute, the fullest minute tells how often readings were taken.
double coarse_step(const std::vector<Sample>& samples) {
  double tick = 60;
  std::size_t most = 1;
  for (std::size_t index = 1, run = 1; index < samples.size(); ++index) {
    const auto gap = samples[index].seconds - samples[index - 1].seconds;
    run = gap > 0 ? 1 : run + 1;
    most = std::max(most, run);
    if (gap > 0) tick = std::min(tick, gap);
  }
  return tick == 60 ? tick / static_cast<double>(most)
                    : (samples.back().seconds - samples.front().seconds) / static_cast<double>(samples.size() - 1);
}

// A spreadsheet that has read "95 %" as a number may write it as 0.95. No monitor writes only fractions.
void restore_percentages(UsageLog& log) {
  bool has_fraction = false;
  for (const auto& gpu : log.gpus) {
    if (std::ranges::any_of(gpu.samples, [](const Sample& sample) { return sample.percent > 1; })) return;
    has_fraction = has_fraction || std::ranges::any_of(gpu.samples, [](const Sample& sample) {
                     return sample.percent > 0 && sample.percent < 1;
                   });
  }
  for (auto& gpu : log.gpus) {
    for (auto& sample : gpu.samples) sample.percent = has_fraction ? std::round(sample.percent * 100) : sample.percent;
  }
}

void summarise(GpuUsage& gpu, double start) {
  auto& samples = gpu.samples;
  const bool is_coarse = std::ranges::adjacent_find(samples, {}, &Sample::seconds) != samples.end();
  const auto step = is_coarse ? coarse_step(samples)
                    : samples.size() < 2
                        ? 1
                        : (samples.back().seconds - samples.front().seconds) / static_cast<double>(samples.size() - 1);
  const auto first = samples.front().seconds;
  for (std::size_t index = 0; index < samples.size(); ++index)
    samples[index].seconds = (is_coarse ? first + (step * static_cast<double>(index)) : samples[index].seconds) - start;
  double idle = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const auto& [seconds, percent, mebibytes] = samples[index];
    const auto length = index + 1 < samples.size() ? samples[index + 1].seconds - seconds : step;
    if (!std::isnan(mebibytes)) gpu.peak_mebibytes = std::max<double>(gpu.peak_mebibytes.value_or(0), mebibytes);
    if (std::isnan(percent)) continue;
    gpu.peak_percent = std::max<double>(gpu.peak_percent.value_or(0), percent);
    gpu.seconds += length;
    if (percent < busy_percent) {
      gpu.longest_idle_seconds = std::max(gpu.longest_idle_seconds, idle += length);
      continue;
    }
    if (std::exchange(idle, 0) > 0 || gpu.spells.empty()) gpu.spells.push_back({.start = seconds});
    gpu.spells.back().end = seconds + length;
    gpu.busy_seconds += length;
    gpu.mean_busy_percent += percent * length;
  }
  if (gpu.busy_seconds > 0) gpu.mean_busy_percent /= gpu.busy_seconds;
}

void finish(UsageLog& log, const Columns& columns, const Clock& clock) {
  const auto start = log.gpus.front().samples.front().seconds;
  // Where only minutes are left, a short log has no time at all.
  log.has_times = columns.time && log.gpus.front().samples.back().seconds > start;
  if (log.has_times && clock.has_hours) log.clock_start = std::fmod(start, seconds_per_day);
  if (const auto count = columns.identity || !log.has_times ? 1 : rows_per_reading(log.gpus.front().samples);
      count > 1) {
    const auto all = std::exchange(log.gpus, {}).front();
    for (std::size_t row = 0; row < all.samples.size(); ++row) {
      if (row < count) log.gpus.push_back({.label = std::to_string(row), .total_mebibytes = all.total_mebibytes});
      log.gpus[row % count].samples.push_back(all.samples[row]);
    }
  }
  for (auto& gpu : log.gpus) {
    for (std::size_t index = 0; index < gpu.samples.size() && !log.has_times; ++index)
      gpu.samples[index].seconds = start + static_cast<double>(index);
    summarise(gpu, start);
    gpu.label = gpu.label.empty() ? "the GPU" : gpu.label.starts_with("GPU") ? gpu.label : "GPU " + gpu.label;
  }
}

// Monitors print warnings, and spreadsheets a mark or a "sep=" line, above the header.
std::optional<Columns> take_header(std::string_view& text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) >= 0x80) text.remove_prefix(1);
  for (int line = 0; line < 4 && !text.empty(); ++line) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    const auto columns = columns_of(unwrapped_line(text.substr(0, std::min<std::size_t>(end, 16384))));
    if (!columns || columns->has_header)
      text = trim(text.substr(end)).empty() ? "" : text.substr(text.find_first_not_of("\r\n", end));
    if (columns) return columns;
  }
  return std::nullopt;
}

}  // namespace

bool is_usage_log(std::string_view start) { return take_header(start).has_value(); }

std::expected<UsageLog, std::string> read_usage_log(std::string_view text) {
  const auto columns = take_header(text);
  if (!columns) return std::unexpected("has no column utilization.gpu or memory.used");
  UsageLog log;
  Clock clock;
  std::map<std::string, std::size_t, std::less<>> places;
  std::vector<std::string_view> cells;
  bool has_units = false;
  const char line_end = text.substr(0, 65536).contains('\n') ? '\n' : '\r';
  while (!text.empty()) {
    const auto line = text.substr(0, text.find(line_end));
    const bool is_open = line.size() == text.size();
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    split_cells(unwrapped_line(line), columns->separator, cells);
    if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
    const auto value = [&](std::optional<std::size_t> column) { return column ? number_in(cells[*column]) : NAN; };
    const auto mebibytes = [&](std::optional<std::size_t> column) {
      return column ? std::round(whole_number_in(cells[*column])) : NAN;
    };
    // A monitor that is killed stops in mid-line, where "3000 MiB" may have become "30".
    const bool is_cut = cells.size() < columns->count || (is_open && has_units && !cells.back().ends_with('%') &&
                                                          !cells.back().ends_with('B') && !cells.back().ends_with('W'));
    const auto seconds = is_cut ? std::nullopt : columns->time ? clock.read(cells[*columns->time]) : 0;
    if (!seconds || (columns->percent && cells[*columns->percent].size() > 6 && std::isnan(value(columns->percent)) &&
                     !cells[*columns->percent].starts_with('['))) {
      ++log.skipped_lines;
      continue;
    }
    has_units = cells.back().ends_with(" MiB") || cells.back().ends_with(" %") || cells.back().ends_with(" W");
    const auto identity = columns->identity ? cells[*columns->identity].substr(0, 40) : "";
    auto place = places.find(identity);
    if (place == places.end()) {
      if (places.size() == most_usage_gpus) return std::unexpected("names more than 256 GPUs");
      place = places.emplace(identity, log.gpus.size()).first;
      log.gpus.push_back({.label = std::string(identity)});
    }
    auto& gpu = log.gpus[place->second];
    gpu.samples.push_back({*seconds, static_cast<float>(std::min(value(columns->percent), 100.0)),
                           static_cast<float>(std::min(mebibytes(columns->memory), 1e9))});
    if (mebibytes(columns->total) > 0) gpu.total_mebibytes = std::min(mebibytes(columns->total), 1e9);
  }
  if (!columns->writes_decimals) restore_percentages(log);
  if (!log.gpus.empty()) finish(log, *columns, clock);
  return log;
}

std::string UsageLog::span_text(double seconds) const {
  const auto whole = std::llround(seconds);
  if (!has_times) return counted(static_cast<std::size_t>(whole), "sample");
  if (whole < 60) return formatted("{} s", whole);
  return whole < 3600 ? formatted("{} min {} s", whole / 60, whole % 60)
                      : formatted("{} h {} min", whole / 3600, whole % 3600 / 60);
}

std::string UsageLog::moment_text(double seconds) const {
  if (!has_times) return formatted("sample {}", std::llround(seconds) + 1);
  const auto whole = static_cast<std::int64_t>(seconds + clock_start.value_or(0) + 0.001);
  return formatted("{}{:02}:{:02}:{:02}{}", clock_start ? "" : "+", whole / 3600 % 24, whole / 60 % 60, whole % 60,
                   whole >= seconds_per_day ? formatted(" on day {}", (whole / seconds_per_day) + 1) : "");
}

}  // namespace gpuready
