// How a test tells a fake driver what to be: one variable of KEY=VALUE words, as in
//   FAKE_CUDA="devices=2 fail=cuInit:803 hang=cuLaunchKernel@1"
// Every fake knows these keys, where CALL@N is that call on device N only:
//   fail=CALL:CODE  hang=CALL  crash=CALL  exit=CALL  print=CALL  delay=CALL:MILLISECONDS  log=FILE
#pragma once

#include <map>
#include <string>

namespace fake {

class Script {
 public:
  explicit Script(const char* variable);

  [[nodiscard]] std::string text(const std::string& key, const std::string& otherwise = "") const;
  [[nodiscard]] int number(const std::string& key, int otherwise) const;
  // The item for one device, from a value that is a comma-separated list. The last serves all later devices.
  [[nodiscard]] std::string item(const std::string& key, int device, const std::string& otherwise) const;

  // Does whatever the script asks of this call, and returns the error that it should give, or 0.
  [[nodiscard]] int enter(const std::string& call, int device = -1) const;

 private:
  std::multimap<std::string, std::string> values_;
};

}  // namespace fake

#define FAKE_EXPORT extern "C" [[gnu::visibility("default")]]
