#include "binary/fatbin.hpp"

#include <ranges>
#include <span>

#include "base/lists.hpp"
#include "base/parallel.hpp"

namespace gpuready {
namespace {

// NVIDIA does not document this format. docs/architecture.md says what it was checked against.
struct PartHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entry_bytes;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t unused_version;
  std::uint32_t header_bytes;
  std::uint64_t stored_bytes;
  std::uint64_t unused_sizes;
  // The ISA of PTX, or 1.7 and 1.8 for the two ELF ABIs of cubins.
  std::uint16_t minor;
  std::uint16_t major;
  std::uint32_t architecture;
  std::uint64_t unused_name;
  std::uint64_t flags;
  std::uint64_t unused_reserved;
  // 0 if stored plain.
  std::uint64_t uncompressed_bytes;
};
static_assert(sizeof(PartHeader) == 16 && sizeof(EntryHeader) == 64);

constexpr std::uint16_t kind_ptx = 1;
constexpr std::uint16_t kind_cubin = 2;
constexpr std::uint16_t kind_lto = 8;
constexpr std::uint64_t flag_zstd = 0x8000;
constexpr std::uint64_t flag_specific = 0x100000;
constexpr std::uint64_t flag_family = 0x200000;
constexpr std::size_t most_entries = 4096;
constexpr std::size_t most_groups = 4096;
constexpr std::uint64_t largest_stub_bytes = 8192;
constexpr std::size_t sampled_parts = 128;

CodeEntry entry_of(const EntryHeader& header) {
  CodeEntry entry{.kind = CodeKind::unknown, .zstd = (header.flags & flag_zstd) != 0};
  if (header.architecture < 10 || header.architecture > 999) return entry;
  entry.capability.number = static_cast<int>(header.architecture);
  if (header.kind == kind_cubin) entry.kind = CodeKind::cubin;
  if (header.kind == kind_lto) entry.kind = CodeKind::lto;
  if (header.kind == kind_ptx) {
    entry.kind = CodeKind::ptx;
    entry.isa = (header.major * 10) + header.minor;
  }
  if ((header.flags & flag_specific) != 0) entry.scope = CodeScope::specific;
  if ((header.flags & flag_family) != 0) entry.scope = CodeScope::family;
  return entry;
}

std::optional<Version> toolkit_of(std::string_view cubin) {
  if (cubin.size() < sizeof(Elf64_Ehdr) || !cubin.starts_with(ELFMAG)) return std::nullopt;
  const auto header = value_at<Elf64_Ehdr>(cubin, 0);
  if (header.e_ident[EI_ABIVERSION] >= 8) return Version::parse(after(cubin, "tools, release "));
  if (header.e_version < 50 || header.e_version > 129) return std::nullopt;
  return Version(static_cast<int>(header.e_version / 10), static_cast<int>(header.e_version % 10));
}

// nvcc adds a part without kernels at each link, for a target of its own, and for each file that has none.
bool lacks_kernels(const EntryHeader& header, ByteReader& payload) {
  if (header.uncompressed_bytes != 0) {
    // Between the largest stub and the smallest kernel seen, for each kind and ABI.
    if (header.kind == kind_ptx) return header.uncompressed_bytes < 80;
    return header.uncompressed_bytes < (header.minor < 8 ? 1400 : 2600);
  }
  if (payload.size() > largest_stub_bytes) return false;
  const auto content = payload.view(0, payload.size());
  if (header.kind == kind_ptx) {
    return content.contains(".target") && !content.contains(".entry") && !content.contains(".func");
  }
  return content.starts_with(ELFMAG) && content.contains(".symtab") && !content.contains(".text.");
}

void read_part(ByteReader& reader, std::uint64_t start, std::uint64_t end, DeviceCode& code) {
  CodeGroup group{.parts = 1, .bytes = end - start};
  // The entry that tells best whether there are kernels: the first cubin, or else the first PTX.
  std::optional<std::pair<EntryHeader, ByteReader>> telling;
  for (std::size_t count = 0; start < end; ++count) {
    const auto header = reader.get<EntryHeader>(start);
    if (header.header_bytes < sizeof header || header.header_bytes > end - start ||
        header.stored_bytes > end - start - header.header_bytes || count == most_entries) {
      throw Damaged("has a damaged entry in its device code");
    }
    const auto entry = entry_of(header);
    add_once(group.entries, entry);
    const bool first_cubin = entry.kind == CodeKind::cubin && (!telling || telling->first.kind != kind_cubin);
    if (first_cubin || (entry.kind == CodeKind::ptx && !telling)) {
      telling.emplace(header, reader.part(start + header.header_bytes, header.stored_bytes));
    }
    // Before CUDA 13, only Blackwell targets had the newer ABI.
    if (entry.kind == CodeKind::cubin && header.minor == 8 && header.architecture < 100 && !code.built_with) {
      code.built_with = Version(13);
    }
    start += header.header_bytes + header.stored_bytes;
  }
  if (telling) {
    auto& [header, payload] = *telling;
    const bool is_stub = lacks_kernels(header, payload);
    if (header.uncompressed_bytes == 0 && (is_stub || !code.built_with.value_or(Version()).has_minor())) {
      code.built_with = std::max(toolkit_of(payload.view_up_to(0, largest_stub_bytes)), code.built_with);
    }
    if (is_stub) group.entries.clear();
  }
  if (group.entries.empty()) {
    ++code.stubs;
    return;
  }
  std::ranges::sort(group.entries);
  code.add(std::move(group));
  if (code.groups.size() > most_groups) throw Damaged("has more than the limit of 4096 different sets of targets");
}

// Parts lie back to back, with at most zeros between them.
DeviceCode read_parts(ByteReader reader, std::optional<Version> built_with) {
  DeviceCode code{.built_with = std::move(built_with)};
  for (std::uint64_t start = 0; reader.size() - start >= sizeof(PartHeader);) {
    const auto header = reader.get<PartHeader>(start);
    if (header.magic == 0) {
      start += sizeof header.magic;
      continue;
    }
    if (header.magic != fatbin_magic) throw Damaged("has damaged device code: a part's header is missing");
    if (header.version != 1 || header.header_bytes < sizeof header) {
      code.incomplete = formatted("a part has format {}, which this gpuready does not know", header.version);
      break;
    }
    start += header.header_bytes;
    if (start > reader.size() || header.entry_bytes > reader.size() - start) {
      throw Damaged("has device code that is cut short");
    }
    read_part(reader, start, start + header.entry_bytes, code);
    start += header.entry_bytes;
  }
  return code;
}

// Each header gives the place of the next, so a cold walk is one long chain of waits. The section that registers the
// parts tells where they start, which cuts the chain into pieces. lld leaves it blank: then there is one piece.
std::vector<std::uint64_t> piece_bounds(const ByteReader& file, const Elf& elf, const Elf64_Shdr& section) {
  std::vector<std::uint64_t> bounds{0, section.sh_size};
  const auto* index = elf.section(".nvFatBinSegment");
  if (index != nullptr && elf.header.e_type != ET_REL && file.is_random_access()) {
    auto reader = content_of(file, *index);
    const auto records = reader.view(0, reader.size());
    for (std::size_t record = 0; record + 24 <= records.size(); record += 24) {
      const auto offset = value_at<std::uint64_t>(records, record + 8) - section.sh_addr;
      if (offset < section.sh_size) bounds.push_back(offset);
    }
  }
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  return bounds;
}

struct Piece {
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;
  // The bytes that it stands for.
  std::uint64_t weight = 0;
};

std::vector<Piece> choose_pieces(const std::vector<std::uint64_t>& bounds, Coverage coverage) {
  std::vector<Piece> pieces;
  const auto stride = bounds.back() / sampled_parts;
  const bool all = coverage == Coverage::all || bounds.size() <= sampled_parts || stride == 0;
  for (std::size_t index = 0; index + 1 < bounds.size(); ++index) {
    const auto start = bounds[index];
    const auto end = bounds[index + 1];
    const auto weight = all ? end - start : ((end / stride) - (start / stride)) * stride;
    if (weight > 0) pieces.push_back({.start = start, .bytes = end - start, .weight = weight});
  }
  return pieces;
}

DeviceCode read_section(const ByteReader& file, const Elf& elf, const Elf64_Shdr& section, Coverage coverage) {
  const auto content = content_of(file, section);
  const auto bounds = piece_bounds(file, elf, section);
  const auto pieces = choose_pieces(bounds, coverage);
  constexpr std::size_t pieces_per_share = 24;
  std::vector<DeviceCode> shares((pieces.size() + pieces_per_share - 1) / pieces_per_share);
  in_parallel(shares.size(), [&](std::size_t share) {
    for (const auto& piece : std::span(pieces).subspan(share * pieces_per_share) | std::views::take(pieces_per_share)) {
      auto found = read_parts(content.part(piece.start, piece.bytes), shares[share].built_with);
      for (auto& group : found.groups) {
        if (piece.weight != piece.bytes) group.bytes = piece.weight / found.groups.size();
      }
      shares[share].add(found);
    }
  });
  DeviceCode code{.sampled = pieces.size() + 1 < bounds.size()};
  for (const auto& share : shares) code.add(share);
  return code;
}

}  // namespace

DeviceCode read_fatbin_file(const ByteReader& file) {
  if (file.size() < sizeof(PartHeader)) throw Damaged("has device code that is cut short");
  return read_parts(file, std::nullopt);
}

DeviceCode read_cubin_file(ByteReader& file, const Elf& elf) {
  const auto flags = elf.header.e_flags;
  const bool new_abi = elf.header.e_ident[EI_ABIVERSION] >= 8;
  CodeEntry entry{.capability = {static_cast<int>((new_abi ? flags >> 8U : flags) & 0xffU)}};
  if ((flags & (new_abi ? 0x8U : 0x800U)) != 0) entry.scope = CodeScope::specific;
  const auto head = file.view_up_to(0, 1U << 20U);
  // CUDA 13 no longer flags the scope, but notes the assembler's options.
  if (head.contains(formatted("-arch sm_{}a", entry.capability.number))) entry.scope = CodeScope::specific;
  if (head.contains(formatted("-arch sm_{}f", entry.capability.number))) entry.scope = CodeScope::family;
  return {.groups = {{.entries = {entry}, .parts = 1, .bytes = file.size()}}, .built_with = toolkit_of(head)};
}

DeviceCode read_fatbin_sections(const ByteReader& file, const Elf& elf, Coverage coverage) {
  DeviceCode code;
  for (const auto& [name, section] : elf.sections) {
    // Once linked, __nv_relfatbin is a leftover that can hold PTX which the linked part lacks.
    const bool counts = name == ".nv_fatbin" || (name == "__nv_relfatbin" && elf.header.e_type == ET_REL);
    if (counts && section.sh_type != SHT_NOBITS) code.add(read_section(file, elf, section, coverage));
  }
  return code;
}

}  // namespace gpuready
