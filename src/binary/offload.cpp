#include "binary/offload.hpp"

#define ZLIB_CONST
#include <ar.h>
#include <zlib.h>
#include <zstd.h>

#include <memory>

#include "base/lists.hpp"

namespace gpuready {
namespace {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr std::string_view sycl_prefix = "__CLANG_OFFLOAD_BUNDLE__sycl-";
// Room for the table of about a hundred targets.
constexpr std::size_t table_bytes = 8192;
// zstd gives nothing until it has a whole block.
constexpr std::uint64_t compressed_head_bytes = 132U << 10U;

struct BundleTable {
  Strings targets;
  std::uint64_t bytes = 0;
};

BundleTable read_table(std::string_view head) {
  if (!head.starts_with(bundle_magic)) throw Damaged("has a damaged bundle of AMD code");
  BundleTable table{.bytes = bundle_magic.size() + 8};
  std::uint64_t place = table.bytes;
  for (auto left = value_at<std::uint64_t>(head, bundle_magic.size()); left > 0; --left) {
    const auto [offset, size, id_bytes] = value_at<std::array<std::uint64_t, 3>>(head, place);
    if (id_bytes > head.size() - place - 24) throw Damaged("has a damaged bundle of AMD code");
    // hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-
    const auto id = head.substr(place + 24, id_bytes);
    if (id.contains("-gfx")) add_once(table.targets, "gfx" + std::string(after(id, "-gfx")));
    if (id.contains("amdgcnspirv")) add_once(table.targets, "amdgcnspirv");
    table.bytes = std::max(table.bytes, offset + size);
    place += 24 + id_bytes;
  }
  std::ranges::sort(table.targets);
  return table;
}

// The start of a stream is enough, since the table comes first.
std::string unpack_head(std::string_view stream, bool is_zstd) {
  std::string head(table_bytes, '\0');
  if (is_zstd) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, 30);
    ZSTD_inBuffer input{stream.data(), stream.size(), 0};
    ZSTD_outBuffer output{head.data(), head.size(), 0};
    ZSTD_decompressStream(context.get(), &output, &input);
    head.resize(output.pos);
    return head;
  }
  uLongf length = head.size();
  uncompress(reinterpret_cast<Bytef*>(head.data()), &length, reinterpret_cast<const Bytef*>(stream.data()),
             stream.size());
  head.resize(length);
  return head;
}

// Version 1 does not give its own size, which leaves `bytes` 0.
BundleTable read_compressed(ByteReader& reader, std::uint64_t start) {
  const auto [version, method] = reader.get<std::array<std::uint16_t, 2>>(start + 4);
  const std::uint64_t bytes = version == 1   ? 0
                              : version == 2 ? reader.get<std::uint32_t>(start + 8)
                                             : reader.get<std::uint64_t>(start + 8);
  const auto stream = reader.view_up_to(start + (version == 1   ? 20
                                                 : version == 2 ? 24
                                                                : 32),
                                        bytes == 0 ? compressed_head_bytes : std::min(bytes, compressed_head_bytes));
  return {.targets = read_table(unpack_head(stream, method == 1)).targets, .bytes = bytes};
}

DeviceCode read_hip_bundles(ByteReader reader) {
  DeviceCode code;
  bool is_size_known = true;
  for (std::uint64_t start = 0; start < reader.size();) {
    const auto head = reader.view_up_to(start, table_bytes);
    const bool is_compressed = head.starts_with("CCOB") && head.size() > 8 && head[5] == 0 && head[7] == 0;
    if (!is_compressed && !head.starts_with(bundle_magic)) {
      // Zeros fill the gaps. After a bundle of unknown size, the next starts on a page of its own.
      const auto zeros = std::min(head.find_first_not_of('\0'), head.size());
      if (zeros == 0 && is_size_known) throw Damaged("has a damaged bundle of AMD code");
      start += is_size_known ? zeros : 4096 - (start % 4096);
      continue;
    }
    if (is_compressed && (head[4] < 1 || head[4] > 3)) {
      code.incomplete = "a bundle is compressed in a format that this gpuready does not know";
      break;
    }
    auto table = is_compressed ? read_compressed(reader, start) : read_table(head);
    if (table.bytes > reader.size() - start) throw Damaged("has AMD code that is cut short");
    is_size_known = table.bytes > 0;
    start += std::max<std::uint64_t>(table.bytes, 8);
    if (!table.targets.empty()) code.add(Bundle{.architectures = std::move(table.targets), .count = 1});
  }
  return code;
}

// Ahead-of-time images for several devices are archives whose members are named by IP version: "64.12.60.7".
Strings devices_in(ByteReader image) {
  Strings devices;
  if (image.view_up_to(0, SARMAG) != ARMAG) return devices;
  for (std::uint64_t start = SARMAG; image.size() - std::min(start, image.size()) >= sizeof(ar_hdr);) {
    const auto header = image.get<ar_hdr>(start);
    const auto name = before({header.ar_name, sizeof header.ar_name}, "/");
    const auto size = parse_number<std::uint32_t>(trim({header.ar_size, sizeof header.ar_size}));
    // The next image starts here.
    if (!size) break;
    const auto version = name.starts_with("64.") ? Version::parse(name.substr(3)) : std::nullopt;
    if (name.starts_with("64."))
      add_once(devices, "intel_" + (version ? version->major_minor().text() : std::string(name.substr(3))));
    if (name == "generic_ir") add_once(devices, "spir64");
    start += sizeof header + *size + (*size % 2);
  }
  return devices;
}

}  // namespace

bool has_offload_sections(const Elf& elf) {
  return std::ranges::any_of(elf.sections, [](const ElfSection& section) {
    return section.name == ".hip_fatbin" || section.name.starts_with(sycl_prefix);
  });
}

DeviceCode read_offload_sections(const ByteReader& file, const Elf& elf) {
  DeviceCode code;
  for (const auto& [name, section] : elf.sections) {
    if (name == ".rocm_kpack_ref") code.incomplete = "its AMD code is in separate .kpack files";
    if (section.sh_type == SHT_NOBITS) continue;
    if (name == ".hip_fatbin") code.add(read_hip_bundles(content_of(file, section)));
    if (!name.starts_with(sycl_prefix) || !name.contains("spir64")) continue;
    const auto devices = name.contains("spir64_gen") ? devices_in(content_of(file, section)) : Strings{"spir64"};
    for (const auto& device : devices.empty() ? Strings{"spir64_gen"} : devices)
      add_once(code.sycl_architectures, device);
  }
  return code;
}

}  // namespace gpuready
