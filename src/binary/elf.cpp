#include "binary/elf.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t most_sections = 1'000'000;

std::vector<ElfSection> read_sections(ByteReader& reader, const Elf64_Ehdr& header) {
  if (header.e_shentsize != sizeof(Elf64_Shdr)) throw Damaged("has a damaged ELF header");
  std::uint64_t count = header.e_shnum;
  std::uint64_t names_index = header.e_shstrndx;
  // Numbers too large for the header are kept in the first section.
  if (count == 0) count = reader.get<Elf64_Shdr>(header.e_shoff).sh_size;
  if (names_index == SHN_XINDEX) names_index = reader.get<Elf64_Shdr>(header.e_shoff).sh_link;
  if (count > most_sections) throw Damaged(formatted("has more than the limit of {} sections", most_sections));
  if (names_index >= count) throw Damaged("has a damaged section table");
  // The names usually lie just before the table, so one read can bring both.
  const auto lead = std::min<std::uint64_t>(header.e_shoff, 1024);
  static_cast<void>(reader.part(header.e_shoff, count * sizeof(Elf64_Shdr)));
  const auto table = reader.view(header.e_shoff - lead, lead + (count * sizeof(Elf64_Shdr))).substr(lead);
  std::vector<ElfSection> sections(count);
  for (std::size_t index = 0; index < count; ++index) {
    sections[index].header = value_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr));
  }
  const auto names = reader.view(sections[names_index].header.sh_offset, sections[names_index].header.sh_size);
  for (auto& section : sections) {
    if (section.header.sh_type == SHT_NULL) continue;
    section.name = string_at(names, section.header.sh_name).substr(0, 64);
    // A cubin's shared-memory sections have vendor types, a size and no content.
    if (section.header.sh_type != SHT_NOBITS && header.e_machine != EM_CUDA) content_of(reader, section.header);
  }
  return sections;
}

}  // namespace

Elf Elf::read(ByteReader& reader) {
  if (reader.view_up_to(0, SELFMAG) != ELFMAG) throw Damaged(reader.size() == 0 ? "is empty" : "is not an ELF file");
  Elf elf{.header = reader.get<Elf64_Ehdr>(0)};
  if (!elf.is_64_bit_little_endian()) return elf;
  if (elf.header.e_shoff != 0) elf.sections = read_sections(reader, elf.header);
  return elf;
}

const Elf64_Shdr* Elf::section(std::string_view name) const {
  for (const auto& candidate : sections) {
    if (candidate.name == name && candidate.header.sh_type != SHT_NOBITS) return &candidate.header;
  }
  return nullptr;
}

const Elf64_Shdr* Elf::section(std::uint32_t type) const {
  for (const auto& candidate : sections) {
    if (candidate.header.sh_type == type) return &candidate.header;
  }
  return nullptr;
}

bool Elf::is_64_bit_little_endian() const {
  return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB;
}

std::string Elf::machine() const {
  if (!is_64_bit_little_endian()) return header.e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit" : "big-endian";
  switch (header.e_machine) {
    case EM_X86_64:
      return "x86_64";
    case EM_AARCH64:
      return "aarch64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    case EM_CUDA:
      return "cuda";
    default:
      return formatted("machine {}", header.e_machine);
  }
}

std::string text_in_section(const ByteReader& file, const Elf64_Shdr& section, std::string_view text,
                            std::size_t length) {
  constexpr std::uint64_t piece_bytes = 128U << 10U;
  auto reader = content_of(file, section);
  for (std::uint64_t start = 0; start < reader.size(); start += piece_bytes) {
    const auto piece = reader.view_up_to(start, piece_bytes + text.size());
    if (const void* found = memmem(piece.data(), piece.size(), text.data(), text.size())) {
      const auto offset = static_cast<std::uint64_t>(static_cast<const char*>(found) - piece.data());
      return std::string(reader.view_up_to(start + offset, length));
    }
  }
  return {};
}

}  // namespace gpuready
