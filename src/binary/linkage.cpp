#include "binary/linkage.hpp"

#include <array>
#include <climits>

#include "base/lists.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t largest_kept_table_bytes = 768U << 10U;
constexpr std::size_t most_needed_libraries = 4096;

std::string_view view_of(ByteReader& file, const Elf64_Shdr* section) {
  return section == nullptr ? std::string_view{} : file.view(section->sh_offset, section->sh_size);
}

// Linkers lay the loader's tables side by side, so that one read brings all those of a small file.
void fetch_tables(ByteReader& file, const Elf& elf) {
  std::uint64_t start = file.size();
  std::uint64_t end = 0;
  for (const std::uint32_t type : {SHT_DYNSYM, SHT_GNU_HASH, SHT_GNU_versym, SHT_GNU_verneed, SHT_GNU_verdef}) {
    if (const auto* section = elf.section(type)) {
      start = std::min(start, section->sh_offset);
      end = std::max(end, section->sh_offset + section->sh_size);
    }
  }
  if (start < end && end - start <= 128U << 10U) file.view(start, end - start);
}

// An executable keeps its own copy of each variable that it takes from a library, so those look defined.
std::vector<std::uint64_t> copied_symbols(ByteReader& file, const Elf& elf) {
  std::vector<std::uint64_t> indices;
  const auto copy = elf.header.e_machine == EM_AARCH64 ? R_AARCH64_COPY : R_X86_64_COPY;
  const auto* section = elf.section(".rela.dyn");
  if (section == nullptr) return indices;
  // Copies are sorted last, after any number of relative relocations.
  const auto length = std::min(section->sh_size / sizeof(Elf64_Rela), std::uint64_t{2048}) * sizeof(Elf64_Rela);
  const auto table = file.view(section->sh_offset + section->sh_size - length, length);
  for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Rela)) {
    const auto info = value_at<Elf64_Rela>(table, offset).r_info;
    if (static_cast<int>(ELF64_R_TYPE(info)) == copy) indices.push_back(ELF64_R_SYM(info));
  }
  return indices;
}

}  // namespace

// The string table: in memory if it is kept, else read in pieces.
class Linkage::Names {
 public:
  Names(std::string_view kept, ByteReader reader) : kept_(kept), reader_(std::move(reader)) {}

  // Valid until the next call. `until` is the last offset that will be asked for soon.
  std::string_view at(std::uint64_t offset, std::uint64_t until = 0) {
    if (!kept_.empty()) return string_at(kept_, offset);
    for (std::uint64_t length = std::max(offset, until) - offset + 4096;; length *= 4) {
      if (offset >= start_ && offset - start_ < piece_.size()) {
        const auto name = string_at(piece_, offset - start_);
        if (offset + name.size() < start_ + piece_.size()) return name;
        if (start_ + piece_.size() == reader_.size()) throw Damaged("has a name without an end");
      }
      piece_ = reader_.view_up_to(offset, length);
      start_ = offset;
      if (piece_.empty()) throw Damaged("has a name outside its string table");
    }
  }

 private:
  std::string_view kept_;
  ByteReader reader_;
  std::string_view piece_;
  std::uint64_t start_ = 0;
};

Linkage::Linkage(ByteReader& file, const Elf& elf) {
  const auto* dynamic = elf.section(SHT_DYNAMIC);
  if (dynamic == nullptr) return;
  if (dynamic->sh_link >= elf.sections.size()) throw Damaged("has a damaged section table");
  const auto& strings = elf.sections[dynamic->sh_link].header;
  const std::string dynamic_table(view_of(file, dynamic));
  if (const auto* section = elf.section(".interp")) interpreter = string_at(view_of(file, section), 0);
  fetch_tables(file, elf);
  const auto* symbols = elf.section(SHT_DYNSYM);
  const auto keep = [&](const Elf64_Shdr* section) {
    return section == nullptr ? std::string() : file.copy(section->sh_offset, section->sh_size);
  };
  exports.gnu_hash_ = keep(elf.section(SHT_GNU_HASH));
  if (exports.gnu_hash_.empty()) exports.sysv_hash_ = keep(elf.section(SHT_HASH));
  exports.version_numbers_ = keep(elf.section(SHT_GNU_versym));
  if (symbols != nullptr &&
      (exports.gnu_hash_.empty() || symbols->sh_size + strings.sh_size <= largest_kept_table_bytes)) {
    exports.symbols_ = keep(symbols);
    exports.names_ = keep(&strings);
  }
  Names names(exports.names_, content_of(file, strings));
  read_dynamic(dynamic_table, names);
  read_version_definitions(view_of(file, elf.section(SHT_GNU_verdef)), names);
  const auto need_numbers = read_version_needs(view_of(file, elf.section(SHT_GNU_verneed)), names);
  if (symbols != nullptr) read_imports(file, elf, need_numbers, names);
}

bool Linkage::imports_symbol(std::string_view name) const { return contains(imports, name, &Import::name); }

void Linkage::read_dynamic(std::string_view table, Names& names) {
  for (std::size_t offset = 0; offset + sizeof(Elf64_Dyn) <= table.size(); offset += sizeof(Elf64_Dyn)) {
    const auto [tag, value] = value_at<std::array<std::uint64_t, 2>>(table, offset);
    if (tag == DT_NULL) break;
    if (tag == DT_NEEDED) needed.emplace_back(names.at(value).substr(0, PATH_MAX));
    if (tag == DT_SONAME) soname = names.at(value);
    if (tag == DT_RPATH) rpath = names.at(value);
    if (tag == DT_RUNPATH) runpath = names.at(value);
    if (tag == DT_FLAGS_1) skips_default_folders = (value & DF_1_NODEFLIB) != 0;
    if (needed.size() > most_needed_libraries) throw Damaged("needs more than the limit of 4096 libraries");
  }
  if (runpath) rpath.clear();
}

void Linkage::read_version_definitions(std::string_view table, Names& names) {
  for (std::uint64_t offset = 0; offset < table.size();) {
    const auto definition = value_at<Elf64_Verdef>(table, offset);
    const auto& name = version_definitions.emplace_back(
        names.at(value_at<Elf64_Verdaux>(table, offset + definition.vd_aux).vda_name).substr(0, NAME_MAX));
    if ((definition.vd_flags & VER_FLG_BASE) == 0) {
      exports.version_names_.resize(std::max<std::size_t>(exports.version_names_.size(), definition.vd_ndx + 1));
      exports.version_names_[definition.vd_ndx] = name;
    }
    if (definition.vd_next < sizeof definition) break;
    offset += definition.vd_next;
  }
}

std::vector<std::uint16_t> Linkage::read_version_needs(std::string_view table, Names& names) {
  std::vector<std::uint16_t> numbers;
  for (std::uint64_t offset = 0; offset < table.size();) {
    const auto library = value_at<Elf64_Verneed>(table, offset);
    const std::string file(names.at(library.vn_file).substr(0, NAME_MAX));
    auto place = offset + library.vn_aux;
    for (int left = library.vn_cnt; left > 0; --left) {
      if (numbers.size() * sizeof(Elf64_Vernaux) >= table.size()) throw Damaged("has a damaged table of versions");
      const auto need = value_at<Elf64_Vernaux>(table, place);
      version_needs.push_back({.file = file,
                               .name = std::string(names.at(need.vna_name).substr(0, NAME_MAX)),
                               .weak = (need.vna_flags & VER_FLG_WEAK) != 0});
      numbers.push_back(need.vna_other & 0x7fffU);
      place += need.vna_next;
    }
    if (library.vn_next < sizeof library) break;
    offset += library.vn_next;
  }
  return numbers;
}

void Linkage::read_imports(ByteReader& file, const Elf& elf, const std::vector<std::uint16_t>& need_numbers,
                           Names& names) {
  const auto copied = interpreter.empty() ? std::vector<std::uint64_t>{} : copied_symbols(file, elf);
  std::string_view symbols = exports.symbols_;
  if (symbols.empty() && !exports.gnu_hash_.empty()) {
    // Undefined symbols come before those in the hash table.
    const auto* section = elf.section(SHT_DYNSYM);
    const auto unhashed = value_at<std::uint32_t>(exports.gnu_hash_, 4) * sizeof(Elf64_Sym);
    symbols = file.view(section->sh_offset, std::min(section->sh_size, unhashed));
  }
  // Pairs of a name's offset and its symbol's index, to be read in the order of the file.
  std::vector<std::pair<std::uint32_t, std::size_t>> wanted;
  for (std::size_t index = 1; index < symbols.size() / sizeof(Elf64_Sym); ++index) {
    const auto symbol = value_at<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym));
    const bool undefined = symbol.st_shndx == SHN_UNDEF || contains(copied, index);
    if (undefined && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) wanted.emplace_back(symbol.st_name, index);
  }
  std::vector<std::size_t> starts;
  if (exports.names_.empty()) {
    std::ranges::sort(wanted);
    for (std::size_t first = 0, last = 0; first < wanted.size(); ++first) {
      // One read serves a run of names with small gaps between them.
      for (last = std::max(first, last); last + 1 < wanted.size() &&
                                         wanted[last + 1].first - wanted[last].first < 32768 &&
                                         wanted[last + 1].first - wanted[first].first < 262144;) {
        ++last;
      }
      starts.push_back(import_names_.size());
      import_names_.append(names.at(wanted[first].first, wanted[last].first)).push_back('\0');
      if (import_names_.size() > file.size()) throw Damaged("has a damaged symbol table");
    }
  }
  imports.reserve(wanted.size());
  for (const auto& [name_offset, index] : wanted) {
    const auto name = starts.empty() ? names.at(name_offset) : string_at(import_names_, starts[imports.size()]);
    const auto number =
        exports.version_numbers_.empty() ? 0 : value_at<std::uint16_t>(exports.version_numbers_, index * 2);
    const auto need = static_cast<std::size_t>(std::ranges::find(need_numbers, number & 0x7fff) - need_numbers.begin());
    imports.push_back(Import::named(name, need < version_needs.size() ? &version_needs[need] : nullptr));
  }
}

}  // namespace gpuready
