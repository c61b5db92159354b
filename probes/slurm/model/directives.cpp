#include "probes/slurm/model/directives.hpp"

#include <array>
#include <ranges>
#include <utility>

#include "base/lists.hpp"
#include "script/sbatch_options.hpp"
#include "script/slots.hpp"

namespace gpuready {
namespace {

struct Argument {
  std::string text;
  std::string unescaped;
  int line = 0;
};

// Unlike a shell, sbatch lets a backslash escape inside single quotes, and a # end the line inside a word.
void add_arguments(std::string_view text, int line, std::vector<Argument>& arguments, Header& header) {
  Argument argument{.line = line};
  std::string bare;
  char quote = 0;
  const auto finish = [&] {
    if (!argument.text.empty()) arguments.push_back(std::exchange(argument, {.line = line}));
  };
  for (std::size_t index = 0; index < text.size() && (quote != 0 || text[index] != '#'); ++index) {
    const char letter = text[index];
    if (letter == '\\') {
      argument.text += text.substr(++index, 1);
    } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && (letter == ' ' || letter == '\t')) {
      finish();
      bare += ' ';
    } else {
      // A slot may have spaces in it, and is told of as a whole.
      const auto piece = text.substr(index, std::max<std::size_t>(slot_length(text.substr(index)), 1));
      index += piece.size() - 1;
      argument.text += piece;
      argument.unescaped += piece;
      if (quote == 0) bare += piece;
    }
  }
  finish();
  if (quote != 0) header.slips.push_back({.kind = Slip::open_quote, .line = line});
  if (as_typed(bare) != bare) header.slips.push_back({.kind = Slip::typographic, .line = line});
}

class OptionReader {
 public:
  OptionReader(const std::vector<Argument>& arguments, Header& header) : rest_(arguments), header_(&header) {}

  void read() {
    while (!rest_.empty()) {
      const auto& argument = take();
      if (lower(argument.text) == "hetjob" || lower(argument.text) == "packjob") {
        header_->parts.emplace_back();
      } else if (argument.text.starts_with("--") && argument.text.size() > 2) {
        read_long(argument);
      } else if (argument.text.starts_with('-') && argument.text.size() > 1 && argument.text != "--") {
        read_short(argument);
      } else {
        slip(Slip::stray_word, argument);
      }
    }
  }

 private:
  const Argument& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  // One for each line is enough.
  void slip(Slip kind, const Argument& argument, Strings others = {}) {
    if (!contains(header_->slips | std::views::reverse | std::views::take(64), argument.line, &DirectiveSlip::line))
      header_->slips.push_back({kind, argument.line, argument.text, std::move(others)});
  }

  void add(const SbatchOption& option, const Argument& argument, std::optional<std::size_t> value_start) {
    Directive directive{.option = std::string(option.name == "tasks-per-node" ? "ntasks-per-node"
                                              : option.name == "cluster"      ? "clusters"
                                                                              : option.name),
                        .line = argument.line};
    if (value_start) {
      directive.value = argument.text.substr(*value_start);
      directive.unescaped = argument.unescaped.substr(std::min(*value_start, argument.unescaped.size()));
    } else if (option.value == Value::required) {
      if (rest_.empty()) return slip(Slip::no_value, argument);
      const auto& next = rest_.front();
      const bool is_option = next.text.starts_with('-') && next.text != "-1";
      // What it swallows is judged as it was meant.
      if (is_option && (next.line != argument.line || next.text.starts_with("--")))
        return slip(Slip::swallowed, argument, {next.text});
      std::tie(directive.value, directive.unescaped) = std::tie(next.text, next.unescaped);
      take();
    }
    header_->parts.back().all.push_back(std::move(directive));
  }

  void read_long(const Argument& argument) {
    const auto name = before(argument.text, "=").substr(2);
    const auto options = options_starting(name);
    if (options.size() == 1)
      return add(options.front(), argument,
                 argument.text.contains('=') ? std::optional(name.size() + 3) : std::nullopt);
    slip(options.empty() ? Slip::unknown_option : Slip::ambiguous_option, argument,
         mapped(options, [](const SbatchOption& option) { return formatted("--{}", option.name); }));
    if (!argument.text.contains('=') && !rest_.empty() && !rest_.front().text.starts_with('-')) take();
  }

  void read_short(const Argument& argument) {
    const auto name = before(argument.text, "=").substr(1);
    if (name.size() > 2 && contains(sbatch_options(), name, &SbatchOption::name)) {
      slip(Slip::one_dash, argument);
      return read_long({"-" + argument.text, "-" + argument.unescaped, argument.line});
    }
    for (std::size_t index = 1; index < argument.text.size(); ++index) {
      const auto option = option_lettered(argument.text[index]);
      if (!option) return slip(Slip::stray_word, argument);
      const bool has_value = option->value != Value::none && index + 1 < argument.text.size();
      add(*option, argument, has_value ? std::optional(index + 1) : std::nullopt);
      if (has_value) return;
    }
  }

  std::span<const Argument> rest_;
  Header* header_;
};

}  // namespace

const Directive* Directives::operator[](std::string_view option) const {
  const auto found = std::ranges::find(all.rbegin(), all.rend(), option, &Directive::option);
  return found == all.rend() ? nullptr : &*found;
}

std::string_view Directives::value(std::string_view option) const {
  const auto* directive = (*this)[option];
  return directive == nullptr ? std::string_view() : directive->value;
}

std::optional<int> Directives::number(std::string_view option) const {
  return parse_number(before(before(value(option), "-"), ","));
}

Header read_header(std::string_view script) {
  Header header;
  std::vector<Argument> arguments;
  int number = 0;
  for (const auto line : split(script, '\n')) {
    ++number;
    if (line.starts_with("#PBS") || line.starts_with("#BSUB")) header.has_foreign_directives = true;
    if (header.first_command_line != 0) continue;
    if (line.starts_with("#SBATCH") || line.starts_with("#SLURM ")) {
      const auto text = line.substr(line[2] == 'B' ? 7 : 6);
      const auto known = header.slips.size();
      const auto had = arguments.size();
      add_arguments(text, number, arguments, header);
      if (header.slips.size() == known || header.slips.back().kind != Slip::typographic) continue;
      // The line is judged as it was meant.
      Header ignored;
      arguments.resize(had);
      add_arguments(as_typed(text), number, arguments, ignored);
    } else if (!trim(line).empty() && !trim(line).starts_with('#')) {
      header.first_command_line = number;
    }
  }
  OptionReader(arguments, header).read();
  return header;
}

std::string escaped_for_sbatch(std::string_view value) {
  std::string escaped;
  for (const char letter : value)
    escaped.append(std::string_view("\\\"'$`<~{[").contains(letter) ? "\\" : "") += letter;
  return escaped;
}

std::string directive_line(std::string_view option, std::string_view value) {
  if (value.empty()) return formatted("#SBATCH --{}", option);
  const bool is_plain = std::ranges::all_of(value, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-.,:/%@=+&|").contains(static_cast<char>(letter));
  });
  return is_plain ? formatted("#SBATCH --{}={}", option, value)
                  : formatted("#SBATCH --{}=\"{}\"", option, escaped_for_sbatch(value));
}

std::string directive_lines(const Directives& job) {
  return join(
      mapped(job.all, [](const Directive& directive) { return directive_line(directive.option, directive.value); }),
      "\n");
}

}  // namespace gpuready
