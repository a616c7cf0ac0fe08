// How a warp's 32 addresses fall on banks, lines and sectors.
#pragma once

#include <vector>

#include "sim/machine/events.hpp"

namespace b200sim::timing {

inline constexpr uint32_t kLineBytes = 128;
inline constexpr uint32_t kSectorBytes = 32;

/// Passes through shared memory's banks. A pass serves a group of lanes that together ask for at most 128 bytes,
/// and is repeated while two of them want different words of one bank.
uint32_t bank_passes(const machine::MemoryAccess& access);

/// The distinct aligned pieces of `bytes` that the lanes touch, as address / bytes.
std::vector<uint64_t> pieces_touched(const machine::MemoryAccess& access, uint32_t bytes);

}  // namespace b200sim::timing
