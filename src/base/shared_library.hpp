#pragma once

#include <expected>
#include <string>

namespace gpuready {

// A library opened with dlopen. It is never closed: drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  // The error is the loader's own message.
  static std::expected<SharedLibrary, std::string> open(const char* soname);
  // Whether the loader would find it. None of its code is run.
  static bool exists(const char* soname);

  [[nodiscard]] std::string path() const;

  // Null if the library lacks the symbol.
  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  [[nodiscard]] void* address_of(const char* symbol) const;

  void* handle_;
};

}  // namespace gpuready
