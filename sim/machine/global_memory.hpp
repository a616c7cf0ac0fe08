#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace b200sim::machine {

/// The device's allocations. A device pointer is a host pointer; kernels may touch only what is listed here.
/// Not thread-safe: change it between launches.
class GlobalMemory {
 public:
  enum class Origin : uint8_t { device, managed, pinned_host, registered_host, module_variable };

  struct Allocation {
    uint64_t address = 0;
    uint64_t bytes = 0;
    Origin origin = Origin::device;
    std::string name;  ///< for reports: "allocation 3", or a variable's

    bool contains(uint64_t start, uint64_t length) const {
      return start - address <= bytes && length <= bytes - (start - address);
    }
  };

  explicit GlobalMemory(uint64_t capacity) : capacity_(capacity) {}
  ~GlobalMemory();
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;

  /// Zeroed, and backed by the host only where it is touched. Null when the device is full.
  void* allocate(uint64_t bytes, Origin origin = Origin::device, std::string name = {});
  /// Lets kernels use memory that the caller owns. False if it overlaps an allocation.
  bool adopt(void* start, uint64_t bytes);
  /// False unless an allocation starts here.
  bool release(void* start);

  /// The allocation that holds this byte, or null.
  const Allocation* find(uint64_t address) const;
  /// For a report on an address outside every allocation: "12 bytes past the end of allocation 3 (4096 bytes)".
  std::string describe_stray(uint64_t address, uint64_t bytes) const;

  uint64_t capacity() const { return capacity_; }
  uint64_t used() const { return used_; }

 private:
  uint64_t capacity_;
  uint64_t used_ = 0;
  uint64_t allocation_count_ = 0;
  std::map<uint64_t, Allocation> live_;
  std::map<uint64_t, Allocation> freed_;
};

}  // namespace b200sim::machine
