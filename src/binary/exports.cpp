#include <array>

#include "binary/linkage.hpp"

namespace gpuready {
namespace {

constexpr std::uint16_t hidden_version = 0x8000;

std::uint32_t word_at(std::string_view table, std::uint64_t index) { return value_at<std::uint32_t>(table, index * 4); }

std::uint32_t sysv_hash(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4U) + static_cast<unsigned char>(letter);
    hash ^= (hash >> 24U) & 0xf0U;
  }
  return hash & 0x0fffffffU;
}

}  // namespace

Import Import::named(std::string_view name, const VersionNeed* version) {
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = (hash * 33) + static_cast<unsigned char>(letter);
  return {.name = name, .hash = hash, .version = version};
}

bool Exports::defines(const Import& import) const {
  try {
    if (!gnu_hash_.empty()) return defines_gnu(import);
    return !sysv_hash_.empty() && defines_sysv(import);
  } catch (const Damaged&) {
    return false;
  }
}

bool Exports::defines_gnu(const Import& import) const {
  const auto [buckets, first_hashed, filter_words, filter_shift] = value_at<std::array<std::uint32_t, 4>>(gnu_hash_, 0);
  if (buckets == 0 || filter_words == 0) return false;
  const auto filter =
      value_at<std::uint64_t>(gnu_hash_, 16 + (8 * std::uint64_t{(import.hash / 64) & (filter_words - 1)}));
  if (((filter >> (import.hash % 64)) & (filter >> ((import.hash >> (filter_shift % 32)) % 64)) & 1U) == 0)
    return false;
  const auto bucket_start = 4 + (2 * std::uint64_t{filter_words});
  auto index = word_at(gnu_hash_, bucket_start + (import.hash % buckets));
  for (bool last = index == 0 || index < first_hashed; !last; ++index) {
    const auto link = word_at(gnu_hash_, bucket_start + buckets + (index - first_hashed));
    if ((link | 1U) == (import.hash | 1U) && matches(index, import)) return true;
    last = (link & 1U) != 0;
  }
  return false;
}

bool Exports::defines_sysv(const Import& import) const {
  const std::uint64_t buckets = word_at(sysv_hash_, 0);
  if (buckets == 0) return false;
  auto index = word_at(sysv_hash_, 2 + (sysv_hash(import.name) % buckets));
  // The count of steps ends a chain that loops.
  for (auto steps = sysv_hash_.size() / 4; index != 0 && steps > 0; --steps) {
    if (matches(index, import)) return true;
    index = word_at(sysv_hash_, 2 + buckets + index);
  }
  return false;
}

// As glibc's check_match.
bool Exports::matches(std::uint32_t index, const Import& import) const {
  if (!symbols_.empty()) {
    const auto symbol = value_at<Elf64_Sym>(symbols_, index * sizeof(Elf64_Sym));
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return false;
    if (string_at(names_, symbol.st_name) != import.name) return false;
  }
  if (version_numbers_.empty()) return true;
  const auto tagged = value_at<std::uint16_t>(version_numbers_, index * sizeof(std::uint16_t));
  const bool hidden = (tagged & hidden_version) != 0;
  const std::size_t number = tagged & 0x7fffU;
  if (import.version == nullptr) return !hidden || number < 3;
  if (number >= version_names_.size() || version_names_[number].empty()) return !hidden;
  return version_names_[number] == import.version->name;
}

}  // namespace gpuready
