// Calls into a vendor's library whose functions return 0 for success, declared without the vendor's headers.
#pragma once

#include <span>

#include "base/shared_library.hpp"
#include "collect/probe.hpp"

namespace gpuready {

using Handle = void*;

template <class... Parameters>
struct Call {
  const char* symbol;
  // For libraries from before that symbol.
  const char* older_symbol = nullptr;
};

// Ends a run of calls at the first that fails. The probe catches it and records `why`.
struct CallFailed : std::exception {
  explicit CallFailed(Missing error) : why(std::move(error)) {}
  Missing why;
};

// Makes calls for one thread, naming each to the supervisor first.
class Driver {
 public:
  Driver(SharedLibrary library, Reporter& reporter, std::optional<int> device = std::nullopt)
      : library_(library), reporter_(&reporter), device_(device) {}

  [[nodiscard]] Driver for_device(int index) const {
    auto copy = *this;
    copy.device_ = index;
    return copy;
  }
  // For calls that a job need not make.
  [[nodiscard]] Driver as_monitor() const {
    auto copy = *this;
    copy.party_ = Party::monitor;
    return copy;
  }
  // For calls that are being timed.
  [[nodiscard]] Driver quiet() const {
    auto copy = *this;
    copy.names_steps_ = false;
    return copy;
  }

  // Nothing on success.
  template <class... Parameters>
  std::optional<Missing> attempt(Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    auto* function = library_.find<int(Parameters...)>(call.symbol);
    if (function == nullptr && call.older_symbol != nullptr) {
      function = library_.find<int(Parameters...)>(call.older_symbol);
    }
    const std::string name(before(call.symbol, "_v2"));
    if (function == nullptr) return Missing{.reason = Absence::absent, .call = name};
    if (names_steps_) reporter_->step(name, device_, party_);
    const int code = function(arguments...);
    // What goes wrong from here on is not the driver's doing.
    if (names_steps_) reporter_->end_steps(device_);
    if (code == 0) return std::nullopt;
    return Missing{.reason = Absence::failed, .call = name, .code = code};
  }

  // Throws CallFailed.
  template <class... Parameters>
  void operator()(Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    if (auto error = attempt(call, arguments...)) throw CallFailed(std::move(*error));
  }

 private:
  SharedLibrary library_;
  Reporter* reporter_;
  std::optional<int> device_;
  Party party_ = Party::driver;
  bool names_steps_ = true;
};

// The first of these names that the loader finds. `seen` gets where it is, or why there is none.
std::optional<SharedLibrary> open_vendor_library(std::span<const char* const> names, Reporter& reporter,
                                                 Observed<VendorLibrary>& seen);

// Whether this process may read and write a device file. It obeys the device cgroup, and does not wake the device.
DeviceFile device_file(const Request& request, const std::string& path);

}  // namespace gpuready
