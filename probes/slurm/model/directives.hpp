// The #SBATCH lines of a script, read as sbatch reads them.
#pragma once

#include "base/text.hpp"
#include "script/typing.hpp"

namespace gpuready {

struct Directive {
  // The long name, without dashes.
  std::string option;
  std::string value;
  // 0 if it does not come from the script.
  int line = 0;
  // The value without the characters that a backslash marks as meant.
  std::string unescaped;
};

// The options of one job, or of one part of a heterogeneous job.
struct Directives {
  std::vector<Directive> all;

  // The last one wins. Null if there is none.
  [[nodiscard]] const Directive* operator[](std::string_view option) const;
  [[nodiscard]] std::string_view value(std::string_view option) const;
  // What a value such as "2" or "2-4" starts with.
  [[nodiscard]] std::optional<int> number(std::string_view option) const;
  void set(std::string option, std::string value) {
    all.push_back({.option = std::move(option), .value = std::move(value)});
  }
};

enum class Slip : std::uint8_t {
  stray_word,
  unknown_option,
  ambiguous_option,
  no_value,
  swallowed,
  one_dash,
  open_quote,
  typographic
};

struct DirectiveSlip {
  Slip kind = Slip::stray_word;
  int line = 0;
  std::string word;
  // What was swallowed, or the options that may be meant.
  Strings others;
};

struct Header {
  std::vector<Directives> parts{1};
  std::vector<DirectiveSlip> slips;
  // sbatch reads no directive from here on. 0 if there is no command.
  int first_command_line = 0;
  // sbatch obeys #PBS and #BSUB too, which are not read here.
  bool has_foreign_directives = false;
};

Header read_header(std::string_view script);

// "#SBATCH --option=value", quoted so that sbatch gets the value intact. It cannot hold a newline.
std::string directive_line(std::string_view option, std::string_view value);
std::string directive_lines(const Directives& job);
// With a backslash before each character that is special, or that looks like a mistake.
std::string escaped_for_sbatch(std::string_view value);

}  // namespace gpuready
