#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "sim/device/error.hpp"

namespace b200sim::device {

/// Names an object to the program. A number is never given out twice, so a stale handle is always noticed.
using Handle = uint64_t;

/// Owns the objects of one kind. They keep their addresses.
template <typename T>
class Handles {
 public:
  explicit Handles(Error if_stale = Error::invalid_handle) : if_stale_(if_stale) {}

  template <typename... Arguments>
  Handle create(Arguments&&... arguments) {
    objects_.try_emplace(next_, std::forward<Arguments>(arguments)...);
    return next_++;
  }
  T& operator[](Handle handle) {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), if_stale_);
    return found->second;
  }
  void destroy(Handle handle) { require(objects_.erase(handle) == 1, if_stale_); }

  auto begin() { return objects_.begin(); }
  auto end() { return objects_.end(); }

 private:
  Error if_stale_;
  Handle next_ = 0x100;  // CUDA gives the lowest numbers a meaning of their own
  std::map<Handle, T> objects_;
};

}  // namespace b200sim::device
