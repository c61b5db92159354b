#include "python/call.hpp"

#include "base/lists.hpp"

namespace gpuready {

bool PythonCall::has_option(std::string_view letters) const {
  return std::ranges::any_of(options, [&](const std::string& option) { return letters.contains(option[1]); });
}

PythonCall read_python_call(const Strings& words) {
  PythonCall call;
  auto next = words.begin();
  const auto take = [&] { return next == words.end() ? std::string() : *next++; };
  while (call.kind == PythonSource::none && next != words.end()) {
    const auto word = take();
    if (word == "--check-hash-based-pycs") {
      take();
    } else if (word == "--" || !word.starts_with('-')) {
      call.source = word == "--" ? take() : word;
      call.kind = PythonSource::file;
    } else if (word == "-" || word.starts_with("--")) {
      return call;
    } else {
      // In "-uBc CODE" or "-Wignore", the first letter that takes a value ends the run of flags.
      const auto last = std::min(word.find_first_of("cmWX"), word.size());
      for (const char flag : word.substr(1, last - 1)) {
        if (flag == 'V' || flag == 'h' || flag == '?') return call;
        if (std::string_view("IEsSPOB").contains(flag)) call.options.push_back({'-', flag});
      }
      if (last == word.size()) continue;
      const auto value = last + 1 < word.size() ? word.substr(last + 1) : take();
      if (word[last] == 'W' || word[last] == 'X') {
        call.options.push_back(formatted("-{}{}", word[last], value));
      } else {
        call.source = value;
        call.kind = word[last] == 'c' ? PythonSource::code : PythonSource::module;
      }
    }
  }
  call.arguments.assign(next, words.end());
  return call;
}

}  // namespace gpuready
