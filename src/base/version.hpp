#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready {

// A dotted number such as 12.4 or 535.104.05. Missing parts compare as 0, and the spelling is kept.
class Version {
 public:
  Version() = default;
  explicit Version(int major);
  Version(int major, int minor);

  // Reads the leading number and ignores the rest: "2.5.1+cu124" is 2.5.1.
  static std::optional<Version> parse(std::string_view text);
  // CUDA's integer form: 12040 is 12.4.
  static Version from_cuda_number(int number) { return {number / 1000, number % 1000 / 10}; }

  [[nodiscard]] int major() const { return parts_[0]; }
  [[nodiscard]] int minor() const { return parts_[1]; }
  [[nodiscard]] Version major_minor() const { return {major(), minor()}; }
  [[nodiscard]] bool has_minor() const { return text_.contains('.'); }
  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const Version& other) const { return parts_ == other.parts_; }
  std::strong_ordering operator<=>(const Version& other) const { return parts_ <=> other.parts_; }

 private:
  std::array<int, 4> parts_{};
  std::string text_ = "0";
};

// An NVIDIA compute capability, held as targets spell it: 8.6 is 86.
struct Capability {
  int number = 0;

  // "8.6", "86" or "sm_86".
  static std::optional<Capability> parse(std::string_view text);

  [[nodiscard]] int major() const { return number / 10; }
  [[nodiscard]] int minor() const { return number % 10; }
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Capability&) const = default;
};

}  // namespace gpuready
