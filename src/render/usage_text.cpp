#include <cmath>

#include "render/text.hpp"

namespace gpuready {
namespace {

constexpr std::size_t plot_columns = 64;

// The mean in each column of the plot. NaN where there is no reading.
std::vector<double> columns_of(const GpuUsage& gpu, float Sample::* field, double seconds) {
  std::vector<double> means(plot_columns, NAN);
  auto next = gpu.samples.begin();
  for (std::size_t column = 0; column < plot_columns; ++column) {
    const auto end = seconds * static_cast<double>(column + 1) / plot_columns;
    double sum = 0;
    int count = 0;
    for (; next != gpu.samples.end() && next->seconds < end; ++next) {
      if (!std::isnan((*next).*field)) std::tie(sum, count) = std::pair(sum + (*next).*field, count + 1);
    }
    means[column] = count > 0 ? sum / count : next == gpu.samples.begin() ? NAN : (*std::prev(next)).*field;
  }
  return means;
}

void plot(Layout& layout, const std::vector<double>& means, double top, const std::string& top_label, const char* name,
          int rows) {
  constexpr std::array levels{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  for (int row = rows - 1; row >= 0; --row) {
    std::string line;
    for (const double mean : means) {
      const auto eighths = std::isnan(mean) ? -1 : std::ceil(mean / std::max(top, 1.0) * rows * 8) - (row * 8);
      line += eighths == 0 && row == 0 ? "." : levels.at(static_cast<std::size_t>(std::clamp(eighths, 0.0, 8.0)));
    }
    layout.paragraph(formatted("{:>12} │{}", row == rows - 1 ? top_label : row == 0 ? name : "", line), "");
  }
}

}  // namespace

std::string usage_text(const UsageLog& log, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  double seconds = 0;
  for (const auto& gpu : log.gpus) seconds = std::max({seconds, gpu.samples.back().seconds, gpu.seconds});
  for (const auto& gpu : log.gpus) {
    layout.blank_line();
    layout.paragraph("", gpu.label);
    if (gpu.peak_percent)
      plot(layout, columns_of(gpu, &Sample::percent, seconds), 100, "100%", "utilisation", log.gpus.size() > 2 ? 2 : 4);
    if (gpu.peak_mebibytes) {
      const auto top = std::max(gpu.total_mebibytes.value_or(0), *gpu.peak_mebibytes);
      plot(layout, columns_of(gpu, &Sample::mebibytes, seconds), top, size_text(static_cast<std::uint64_t>(top) << 20U),
           "memory", 2);
    }
    layout.paragraph(formatted("{:14}{:<32}{:>32}", "", log.moment_text(0), log.moment_text(seconds)), "");
  }
  write_findings(layout, report.findings, true);
  if (log.skipped_lines > 0) {
    layout.blank_line();
    layout.paragraph("", formatted("Left out as cut short or no reading: {}.", counted(log.skipped_lines, "line")));
  }
  return layout.text();
}

}  // namespace gpuready
