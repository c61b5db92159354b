#include "script/slots.hpp"

namespace gpuready {

std::size_t slot_length(std::string_view text) {
  if (!text.starts_with('<')) return 0;
  const auto end = text.substr(0, 64).find_first_not_of(std::string(name_letters) + "-. @", 1);
  if (end == std::string_view::npos || end < 2 || text[end] != '>' || text[1] == ' ' || text[end - 1] == ' ') return 0;
  const auto rest = text.substr(end + 1);
  // "<in.txt> out.txt" is two redirections.
  const bool is_file = text.substr(0, end).contains('.') && !text.substr(0, end).contains('@') &&
                       trim(before(rest.substr(0, 64), "\n")).find_first_of(name_letters) == 0;
  const bool is_upper = text.substr(0, end).find_first_of(name_letters.substr(26, 26)) == std::string_view::npos;
  return is_file || rest.starts_with("/dev/") || (!is_upper && rest.find_first_of(name_letters) == 0) ? 0 : end + 1;
}

}  // namespace gpuready
