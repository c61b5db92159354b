#include "loader/objects.hpp"

#include "base/parallel.hpp"

namespace gpuready {
namespace {

Object read_object(const File& file) {
  Object object{.size_bytes = file.size()};
  try {
    ByteReader reader(file);
    object.elf = Elf::read(reader);
    if (!object.elf.sections.empty()) object.linkage = std::make_unique<Linkage>(reader, object.elf);
  } catch (const Damaged& damage) {
    object.damage = damage.what();
  }
  return object;
}

}  // namespace

bool Object::needs(std::string_view prefix) const {
  return linkage && std::ranges::any_of(linkage->needed, [&](const auto& name) { return name.starts_with(prefix); });
}

const Object& Objects::get(const std::string& path) {
  return *by_path_.get(path, [&] {
    const auto file = files_->open(path);
    if (!file) return &unopened_.get(path, [&] { return Object{.error = file.error()}; });
    return &by_identity_.get(file->info().identity, [&] { return read_object(*file); });
  });
}

void Objects::prefetch(Strings paths) {
  std::erase_if(paths, [&](const std::string& path) { return by_path_.has(path); });
  in_parallel(paths.size(), [&](std::size_t index) { get(paths[index]); });
}

const std::expected<DeviceCode, std::string>& Objects::device_code(const std::string& path, Coverage coverage) {
  const auto& object = get(path);
  return code_.get({&object, coverage}, [&]() -> std::expected<DeviceCode, std::string> {
    if (object.damage) return std::unexpected(*object.damage);
    const auto file = files_->open(path);
    if (!file) return std::unexpected(file.error().reason);
    try {
      ByteReader reader(*file);
      return read_device_code(reader, object.elf, coverage);
    } catch (const Damaged& damage) {
      return std::unexpected(damage.what());
    }
  });
}

bool Objects::may_hold(const std::string& folder, std::string_view name) {
  const auto& entries = folders_.get(folder, [&] { return files_->list(folder); });
  // A folder can be closed to listing and still open to a look-up.
  if (!entries) return !entries.error().is_absent();
  return std::ranges::binary_search(*entries, name, std::less<>{}, &FolderEntry::name);
}

}  // namespace gpuready
