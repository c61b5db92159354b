#include "probes/software/wheel.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "binary/zip.hpp"
#include "facts/components.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

std::string member_text(const ByteReader& zip, const std::vector<ZipEntry>& entries, const std::string& pattern) {
  const auto entry = std::ranges::find_if(entries, [&](const ZipEntry& one) { return matches(pattern, one.name); });
  if (entry == entries.end()) return {};
  const auto member = open_zip_member(zip, *entry);
  return std::string(ByteReader(*member).view_up_to(0, 1U << 20U));
}

// Tags such as cp311-cp311-manylinux_2_28_x86_64 say which Python, glibc and CPU it is for.
void read_tags(std::string_view wheel_file, const Environment& environment, Package& package) {
  bool fits = !environment.python_version;
  std::string_view python;
  for (const auto line : split(wheel_file, '\n')) {
    const auto tag = words(after(line, "Tag:"), "- \r");
    if (tag.size() != 3) continue;
    python = tag[0];
    const auto minor = parse_number(after(python, "cp3"));
    const auto own = environment.python_version.value_or(Version()).minor();
    fits = fits || !minor || *minor == own || (tag[1] == "abi3" && *minor <= own);
    const auto parts = split(tag[2], '_');
    auto glibc = parts.size() > 2 && parts[0] == "manylinux" ? Version::parse(formatted("{}.{}", parts[1], parts[2]))
                                                             : std::nullopt;
    if (glibc && (!package.needs_glibc || glibc < package.needs_glibc)) package.needs_glibc = glibc;
    for (const auto* machine : {"x86_64", "aarch64", "ppc64le"}) {
      if (tag[2].ends_with(machine)) package.machine = machine;
    }
    if (tag[2].starts_with("win") || tag[2].starts_with("macosx")) package.machine = tag[2];
  }
  if (!fits && !python.empty())
    package.problems.push_back(
        {.fault = LoadFault::wrong_python, .requester = package.location, .need = std::string(python)});
}

// The files that the installed package would be judged by.
bool is_judged(const Package& package, std::string_view member) {
  const auto name = name_of(member);
  if (package.name == "torch") return holds_torch_kernels(name);
  return is_library_name(name) && !member.contains("/include/") &&
         (component_kind(name) == nullptr || package.distribution.starts_with("nvidia-"));
}

}  // namespace

Software read_wheel(const std::string& path, const File& file, const std::optional<Interpreter>& destination) {
  ByteReader zip(file);
  const auto entries = read_zip_directory(zip);
  const auto metadata = member_text(zip, entries, "*.dist-info/METADATA");
  const auto name = canonical_name(keyed_value(metadata, "Name", ':').value_or(name_of(before(name_of(path), "-"))));
  Package package{.name = name,
                  .distribution = name,
                  .version = std::string(keyed_value(metadata, "Version", ':').value_or("")),
                  .location = path};
  Environment environment = destination ? destination->environment : Environment{};
  environment = {.kind = EnvironmentKind::wheel,
                 .name = std::string(name_of(path)),
                 .python = environment.python,
                 .python_version = environment.python_version,
                 .typed_name = "python",
                 .has_pip = true};
  read_tags(member_text(zip, entries, "*.dist-info/WHEEL"), environment, package);
  if (const auto text = member_text(zip, entries, "torch/version.py"); !text.empty()) {
    describe_torch(text, package);
    package.name = "torch";
  } else if (const auto info = member_text(zip, entries, "tensorflow/python/platform/build_info.py"); !info.empty()) {
    describe_tensorflow(info, package);
    package.name = "tensorflow";
  }
  if (package.backend) package.role = Role::framework;
  if (contains(requirements_in(metadata), "torch", &Requirement::name)) package.extends = "torch";

  auto members = filtered(entries, [&](const ZipEntry& entry) {
    return package.backend != backend::cpu && is_judged(package, entry.name);
  });
  if (package.name == "bitsandbytes" && members.size() > 1) {
    package.files = {
        {.path = path,
         .code = {.incomplete = "it ships a library for each CUDA version, and PyTorch decides which is used"}}};
    package.backend = backend::cuda;
    return {.environment = std::move(environment), .packages = {std::move(package)}};
  }
  std::ranges::sort(members, std::greater{}, &ZipEntry::size_bytes);
  package.files.resize(members.size());
  const auto read_member = [&](std::size_t index) {
    try {
      const auto member = open_zip_member(zip, members[index]);
      ByteReader reader(*member);
      package.files[index].path = members[index].name;
      if (is_binary(reader)) package.files[index].code = read_device_code(reader, Elf::read(reader));
    } catch (const Damaged& damage) {
      throw Damaged(formatted("holds {}, which {}", members[index].name, damage.what()));
    }
  };
  in_parallel(members.size(), read_member, 4);
  std::erase_if(package.files, [](const CodeFile& listed) { return listed.code.empty(); });
  if (package.name == "torch" && !metadata.contains("cusparse")) {
    separate_bundled_code(member_text(zip, entries, path_in("torch", torch_architectures_header)), package);
  }
  if (!package.backend) package.infer_backend(false);
  return {.environment = std::move(environment), .packages = {std::move(package)}};
}

}  // namespace gpuready
