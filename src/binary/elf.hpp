#pragma once

#include <elf.h>

#include <vector>

#include "base/bytes.hpp"

namespace gpuready {

struct ElfSection {
  std::string name;
  Elf64_Shdr header{};
};

// The header and section table of an ELF file. Only 64-bit little-endian files have their sections read.
struct Elf {
  Elf64_Ehdr header{};
  std::vector<ElfSection> sections;

  // Throws Damaged, also where a section lies past the end of the file.
  static Elf read(ByteReader& reader);

  // The first with that name or type that has content, or null.
  [[nodiscard]] const Elf64_Shdr* section(std::string_view name) const;
  [[nodiscard]] const Elf64_Shdr* section(std::uint32_t type) const;
  [[nodiscard]] bool is_64_bit_little_endian() const;
  // As uname spells it.
  [[nodiscard]] std::string machine() const;
};

inline ByteReader content_of(const ByteReader& file, const Elf64_Shdr& section) {
  return file.part(section.sh_offset, section.sh_size);
}

// Up to `length` bytes from the first occurrence of some text in a section, or nothing.
std::string text_in_section(const ByteReader& file, const Elf64_Shdr& section, std::string_view text,
                            std::size_t length);

}  // namespace gpuready
