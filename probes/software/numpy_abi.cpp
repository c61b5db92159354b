#include "probes/software/numpy_abi.hpp"

namespace gpuready {

// NumPy 1's import_array() names only the old module path. NumPy 2's names the new one and then the old.
std::string find_numpy1_module(Objects& objects, Strings modules, const std::function<bool()>& is_likely_user) {
  constexpr std::uint64_t small_bytes = 64U << 10U;
  const auto strings_of = [&](const std::string& path) { return objects.get(path).elf.section(".rodata"); };
  std::erase_if(modules, [&](const std::string& path) {
    const auto& linkage = objects.get(path).linkage;
    return !linkage || strings_of(path) == nullptr || !linkage->imports_symbol("PyCapsule_GetPointer");
  });
  std::ranges::sort(modules, {}, [&](const std::string& path) { return strings_of(path)->sh_size; });
  bool asked = false;
  for (const auto& path : modules) {
    // After a few small ones that do not use it, only a package that says it does is read further.
    if (!asked && (strings_of(path)->sh_size > small_bytes || &path - modules.data() >= 2)) {
      asked = true;
      if (!is_likely_user()) break;
    }
    const auto file = objects.files().open(path);
    if (!file) continue;
    const ByteReader reader(*file);
    const auto holds = [&](std::string_view text) {
      return !text_in_section(reader, *strings_of(path), text, 1).empty();
    };
    if (holds("numpy._core._multiarray_umath")) break;
    if (holds("numpy.core._multiarray_umath")) return path;
  }
  return {};
}

}  // namespace gpuready
