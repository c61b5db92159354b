#pragma once

#include <map>
#include <mutex>
#include <optional>

namespace gpuready {

// A value that is worked out once for each key, by whichever thread asks first. References stay valid.
template <class Key, class Value>
class Memo {
 public:
  template <class Make>
  const Value& get(const Key& key, Make make) {
    std::unique_lock lock(mutex_);
    auto& slot = slots_[key];
    lock.unlock();
    const std::scoped_lock slot_lock(slot.mutex);
    if (!slot.value) slot.value.emplace(make());
    return *slot.value;
  }

  [[nodiscard]] bool has(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return slots_.contains(key);
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Value> value;
  };
  std::mutex mutex_;
  std::map<Key, Slot> slots_;
};

}  // namespace gpuready
