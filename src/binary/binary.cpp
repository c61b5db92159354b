#include "binary/binary.hpp"

#include <ar.h>

#include "base/paths.hpp"
#include "binary/offload.hpp"

namespace gpuready {
namespace {

constexpr std::string_view thin_archive_magic = "!<thin>\n";

bool starts_with(ByteReader& file, std::string_view magic) { return file.view_up_to(0, magic.size()) == magic; }
bool is_fatbin(ByteReader& file) { return file.size() >= 4 && file.get<std::uint32_t>(0) == fatbin_magic; }

void add_member(ByteReader member, InspectedFile& archive) {
  if (!starts_with(member, ELFMAG)) return;
  const auto elf = Elf::read(member);
  archive.machine = elf.machine();
  archive.code.add(read_device_code(member, elf));
}

// A thin archive holds only the names of its members.
void add_thin_member(Files& files, std::string_view name, std::string_view long_names, InspectedFile& archive) {
  if (const auto offset = parse_number<std::size_t>(before(name.substr(1), " ")); name.starts_with('/') && offset) {
    name = before(string_at(long_names, *offset), "\n");
  }
  const auto path = path_in(parent_of(archive.path), name.substr(0, name.rfind('/')));
  const auto member = files.open(path);
  if (!member) throw Damaged(formatted("is a thin archive whose member {} {}", path, member.error().reason));
  add_member(ByteReader(*member), archive);
}

void read_archive(Files& files, ByteReader& file, InspectedFile& archive) {
  const bool thin = starts_with(file, thin_archive_magic);
  std::string long_names;
  for (std::uint64_t start = SARMAG; start < file.size();) {
    const auto header = file.get<ar_hdr>(start);
    const auto name = trim({header.ar_name, sizeof header.ar_name});
    const auto size = parse_number<std::uint64_t>(trim({header.ar_size, sizeof header.ar_size}));
    if (!size || name.empty()) throw Damaged("has a damaged archive header");
    start += sizeof header;
    const bool is_table = name == "/" || name == "//" || name == "/SYM64/";
    if (thin && !is_table) {
      add_thin_member(files, name, long_names, archive);
      continue;
    }
    if (thin && name == "//") long_names = file.view(start, *size);
    const auto member = file.part(start, *size);
    if (!is_table) add_member(member, archive);
    start += *size + (*size % 2);
  }
}

std::string kind_of(const Elf& elf) {
  if (elf.header.e_machine == EM_CUDA) return "cubin";
  if (elf.header.e_type == ET_REL) return "object";
  return elf.header.e_type == ET_EXEC || elf.section(".interp") != nullptr ? "executable" : "shared library";
}

}  // namespace

bool is_binary(ByteReader& file) {
  return starts_with(file, ELFMAG) || starts_with(file, ARMAG) || starts_with(file, thin_archive_magic) ||
         is_fatbin(file);
}

DeviceCode read_device_code(ByteReader& file, const Elf& elf, Coverage coverage) {
  if (!elf.is_64_bit_little_endian()) return {.incomplete = formatted("it is a {} file", elf.machine())};
  if (elf.header.e_machine == EM_CUDA) return read_cubin_file(file, elf);
  if (elf.sections.empty()) return {.incomplete = "its section table has been stripped"};
  auto code = read_fatbin_sections(file, elf, coverage);
  code.add(read_offload_sections(file, elf));
  return code;
}

InspectedFile read_binary(Files& files, const std::string& path, ByteReader& file) {
  if (is_fatbin(file)) return {.path = path, .kind = "fat binary", .code = read_fatbin_file(file)};
  if (starts_with(file, ARMAG) || starts_with(file, thin_archive_magic)) {
    InspectedFile archive{.path = path, .kind = "archive"};
    read_archive(files, file, archive);
    return archive;
  }
  const auto elf = Elf::read(file);
  return {.path = path,
          .kind = kind_of(elf),
          .machine = elf.header.e_machine == EM_CUDA ? "" : elf.machine(),
          .code = read_device_code(file, elf)};
}

}  // namespace gpuready
