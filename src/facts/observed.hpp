#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"

namespace gpuready {

GPUREADY_ENUM(Absence, not_tried, absent, denied, failed)

// Why a fact is missing. A call that hung or crashed leaves not_tried here, and an Interruption in the snapshot.
struct Missing {
  Absence reason = Absence::not_tried;
  std::string call;
  // The call's own error number.
  int code = 0;
  std::string detail;
  GPUREADY_FIELDS(reason, call, code, detail)
};

// A value, or why there is none.
template <class T>
struct Observed {
  std::optional<T> value;
  // Unset if there is a value, or if nothing was tried.
  std::optional<Missing> missing;
  GPUREADY_FIELDS(value, missing)

  Observed() = default;
  explicit(false) Observed(T seen) : value(std::move(seen)) {}
  explicit(false) Observed(Missing why) : missing(std::move(why)) {}

  explicit operator bool() const { return value.has_value(); }
  const T& operator*() const { return value.value(); }
  const T* operator->() const { return &value.value(); }
  [[nodiscard]] Missing why() const { return missing.value_or(Missing{}); }
  [[nodiscard]] bool is(Absence reason) const { return !value && why().reason == reason; }
};

}  // namespace gpuready
