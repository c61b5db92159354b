#include <cmath>

#include "base/lists.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

std::string duration_text(double seconds) {
  return seconds >= 1 ? formatted("{:.2f} s", seconds)
                      : formatted("{:.{}f} ms", seconds * 1e3,
                                  seconds >= 0.1     ? 0
                                  : seconds >= 0.01  ? 1
                                  : seconds >= 0.001 ? 2
                                                     : 3);
}

std::string number_text(double number) {
  return formatted("{:.{}f}", number, number >= 100 ? 0 : number >= 10 ? 1 : number >= 1 ? 2 : 3);
}

void write_table(Layout& layout, const Race& race) {
  const auto* tensor = find_by(race.laps, true, [](const Lap& lap) { return lap.tensor.has_value(); });
  std::vector<Strings> rows{{"n", "CPU", "TFLOP/s"}};
  if (race.on_device) append(rows[0], Strings{"GPU", "TFLOP/s", "speed-up", "copies", "with copies"});
  if (tensor != nullptr) append(rows[0], Strings{"tensor cores, " + tensor->tensor->precision, "TFLOP/s", "speed-up"});
  for (const auto& lap : race.laps) {
    auto& row = rows.emplace_back(Strings{std::to_string(lap.size)});
    const auto add_time = [&](const std::optional<Timing>& timing) {
      append(row,
             timing ? Strings{duration_text(timing->seconds), number_text(timing->teraflops())} : Strings{"-", "-"});
    };
    const auto add_ratio = [&](std::optional<double> ratio) { row.push_back(ratio ? number_text(*ratio) + "x" : "-"); };
    add_time(lap.cpu);
    if (!race.on_device) continue;
    add_time(lap.device);
    add_ratio(lap.speed_up(false));
    row.push_back(lap.device ? duration_text(lap.device->transfer_seconds) : "-");
    add_ratio(lap.speed_up(true));
    if (tensor == nullptr) continue;
    add_time(lap.tensor);
    add_ratio(Lap{.cpu = lap.cpu, .device = lap.tensor}.speed_up(false));
  }
  layout.table(rows, 1);
}

void write_chart(Layout& layout, const Race& race) {
  constexpr double widest_bar = 44;
  std::vector<std::tuple<std::string, const char*, double>> bars;
  double fastest = 0;
  for (const auto& lap : race.laps) {
    auto label = formatted("n={}", lap.size);
    for (const auto& [name, timing] :
         {std::pair("CPU", &lap.cpu), std::pair("GPU", &lap.device), std::pair("tensor", &lap.tensor)}) {
      if (!*timing) continue;
      bars.emplace_back(std::exchange(label, ""), name, (*timing)->teraflops());
      fastest = std::max(fastest, (*timing)->teraflops());
    }
  }
  layout.blank_line();
  if (!bars.empty()) layout.paragraph("  TFLOP/s", "", Style::bold);
  for (const auto& [label, name, rate] : bars) {
    constexpr std::array ends{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const auto eighths = static_cast<std::size_t>(std::max(1.0, std::round(rate / fastest * widest_bar * 8)));
    layout.paragraph(formatted("  {:<9}{:<7}", label, name), formatted("{}{} {}", join(Strings(eighths / 8, "█"), ""),
                                                                       ends.at(eighths % 8), number_text(rate)));
  }
}

void write_answers(Layout& layout, const Race& race) {
  if (!race.laps.back().speed_up(true)) return;
  const auto* first_win = find_by(race.laps, true, [](const Lap& lap) { return lap.speed_up(false) > 1; });
  layout.blank_line();
  if (race.pays_from) {
    layout.fact("GPU pays", formatted("from n = {}{}, with the copies to it and back counted", *race.pays_from,
                                      race.pays_from == race.laps.front().size ? ", the smallest size tried" : ""));
  } else {
    layout.fact("GPU pays", "at none of these sizes, with the copies to it and back counted; try larger ones");
  }
  if (first_win != nullptr && first_win->size != race.pays_from)
    layout.fact("", formatted("from n = {} if the data stays on it", first_win->size));
  if (race.largest_fitting)
    layout.fact("Largest n", formatted("about {}: three FP32 matrices in its {} of free memory", *race.largest_fitting,
                                       size_text(*race.on_device->free_bytes)));
}

}  // namespace

std::string bench_text(const Case& seen, const Race& race, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  if (const auto& cpu = race.on_cpu) {
    layout.fact(
        "CPU",
        formatted("{}, {}, {}", seen.node.host ? seen.node.host->cpu_model : "", counted(cpu->threads, "thread"),
                  cpu->library.empty() ? formatted("the built-in matmul ({}), and no OpenBLAS or MKL", cpu->source)
                                       : cpu->library));
    if (options.verbose && !cpu->library.empty()) layout.fact("", cpu->source);
  }
  if (const auto& device = race.on_device) {
    layout.fact(race.device->label(),
                formatted("{}, {}", race.device->name,
                          device->library.empty()
                              ? "gpuready's own plain kernel, which the vendor's BLAS would beat several times"
                              : device->library));
    if (options.verbose && !device->library.empty()) layout.fact("", device->source);
    if (!device->remark.empty()) layout.fact("", device->remark);
  }
  if (race.laps.front().cpu) {
    const auto repeats = mapped(race.on_cpu->rows, &Timing::repeats);
    const auto [fewest, most] = std::ranges::minmax(repeats);
    layout.fact("Method", formatted("random n x n FP32 matrices; the median of {}{} after a warm-up",
                                    fewest < most ? formatted("{} to ", fewest) : "", counted(most, "run")));
  }
  write_table(layout, race);
  write_chart(layout, race);
  write_answers(layout, race);
  write_findings(layout, report.findings, options.verbose);
  return layout.text();
}

}  // namespace gpuready
