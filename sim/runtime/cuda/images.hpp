#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/machine/finding.hpp"
#include "sim/machine/kernel.hpp"
#include "sim/runtime/fatbin.hpp"

namespace b200sim::runtime {

class Image;

/// What a cudaKernel_t, a CUfunction or a CUkernel points to.
struct Function {
  struct Attributes {
    std::optional<uint32_t> dynamic_shared_limit;
    bool allow_large_cluster = false;
    int shared_carveout = -1;
    machine::Dim3 cluster{0, 0, 0};  ///< zeros until it is set
  };

  Image* image = nullptr;
  std::string name;
  Attributes attributes;

  const machine::Kernel& kernel() const;
  void reset() { attributes = {}; }
};

/// A `__device__`, `__constant__` or `__managed__` variable.
struct Symbol {
  Image* image = nullptr;
  std::string name;
  void** managed_pointer = nullptr;  ///< through which host code reaches a managed variable

  const machine::GlobalMemory::Allocation& allocation() const;
};

/// Device code that a program has registered or loaded. It is decompressed and parsed on first use, because a program
/// may hold much that it never runs.
class Image {
 public:
  /// The containers must outlive the image. `owner` names it in messages.
  static Image from_fatbins(std::vector<Bytes> containers, std::string owner);
  static Image from_ptx(std::vector<std::string> texts, std::string owner);

  /// Null if there is none.
  const machine::Kernel* find_kernel(const std::string& name);
  const machine::GlobalMemory::Allocation* find_variable(const std::string& name);
  /// The function's handle, which lasts until remove_image.
  Function& function(const std::string& name);
  Target target();
  const std::string& owner() const { return owner_; }

  const std::vector<std::unique_ptr<machine::Module>>& modules();
  /// The next use starts again from the variables' initial values.
  void unload() { modules_.clear(); }

 private:
  std::string owner_;
  std::vector<Bytes> containers_;
  std::vector<std::string> texts_;
  std::vector<std::unique_ptr<machine::Module>> modules_;
  std::map<std::string, Function> functions_;
};

/// By its handle or the address of its host stub.
Function& find_function(const void* key);
void remove_image(const void* handle);

/// The executable or shared library that holds this address.
std::string file_holding(const void* address);

}  // namespace b200sim::runtime
