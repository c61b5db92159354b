// What an ELF file asks of the dynamic loader, and what it offers.
#pragma once

#include <optional>

#include "base/text.hpp"
#include "binary/elf.hpp"

namespace gpuready {

struct VersionNeed {
  // The library that should define it.
  std::string file;
  std::string name;
  bool weak = false;
};

// A symbol that some other file must define.
struct Import {
  std::string_view name;
  std::uint32_t hash = 0;
  const VersionNeed* version = nullptr;

  static Import named(std::string_view name, const VersionNeed* version = nullptr);
};

// The symbols that a file defines, looked up through its own hash table as the loader does.
class Exports {
 public:
  [[nodiscard]] bool defines(const Import& import) const;

 private:
  friend class Linkage;
  [[nodiscard]] bool defines_gnu(const Import& import) const;
  [[nodiscard]] bool defines_sysv(const Import& import) const;
  [[nodiscard]] bool matches(std::uint32_t index, const Import& import) const;

  std::string gnu_hash_;
  std::string sysv_hash_;
  std::string version_numbers_;
  // By version number. Empty for the file's base version.
  Strings version_names_;
  // Left unread in the few huge libraries (TensorFlow has 83 MB of names). There the 32-bit hash and the version
  // decide.
  std::string symbols_;
  std::string names_;
};

// It stays where it was made, since imports point into it.
class Linkage {
 public:
  // Throws Damaged.
  Linkage(ByteReader& file, const Elf& elf);
  Linkage(const Linkage&) = delete;
  Linkage(Linkage&&) = delete;
  Linkage& operator=(const Linkage&) = delete;
  Linkage& operator=(Linkage&&) = delete;
  ~Linkage() = default;

  [[nodiscard]] bool imports_symbol(std::string_view name) const;

  std::string soname;
  std::string interpreter;
  Strings needed;
  // The loader ignores RPATH where there is a RUNPATH, and then it is left empty here.
  std::string rpath;
  std::optional<std::string> runpath;
  bool skips_default_folders = false;
  std::vector<VersionNeed> version_needs;
  Strings version_definitions;
  std::vector<Import> imports;
  Exports exports;

 private:
  class Names;
  void read_dynamic(std::string_view table, Names& names);
  void read_version_definitions(std::string_view table, Names& names);
  std::vector<std::uint16_t> read_version_needs(std::string_view table, Names& names);
  void read_imports(ByteReader& file, const Elf& elf, const std::vector<std::uint16_t>& need_numbers, Names& names);

  // The names of imports, where the string table is not kept.
  std::string import_names_;
};

}  // namespace gpuready
