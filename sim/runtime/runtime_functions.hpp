// Where NVIDIA's runtime is in a program or a shared library that was linked with it statically.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace b200sim::runtime {

/// How the id begins of the first of the driver's private tables that a runtime asks for, which depends on its
/// version. Every version holds the first.
inline constexpr std::array<std::string_view, 2> kRuntimeTables{"\x6B\xD5\xFB\x6C\x5B\xF4\xE7\x4A", "\xF8\xCF\xF9\x51"};

/// Addresses before relocation, by name.
using FunctionAddresses = std::map<std::string, uint64_t, std::less<>>;

/// Empty unless the file holds the runtime of CUDA 12 or 13, and every function of it that the file may call was found.
FunctionAddresses static_runtime_functions(std::string_view file);

bool is_cuda_12(const FunctionAddresses& functions);

}  // namespace b200sim::runtime
