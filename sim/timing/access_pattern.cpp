#include "sim/timing/access_pattern.hpp"

#include <algorithm>

#include "sim/layout/swizzle.hpp"

namespace b200sim::timing {

uint32_t bank_passes(const machine::MemoryAccess& access) {
  const uint32_t width = std::max(access.bytes, 4U);
  const uint32_t group_lanes = kLineBytes / width;
  uint32_t passes = 0;
  for (uint32_t first = 0; first < machine::kWarpSize; first += group_lanes) {
    // Accesses are aligned to their width, so two that share any bank share their first.
    machine::PerLane<uint32_t> words{};
    size_t count = 0;
    std::array<uint32_t, 32> in_bank{};
    for (uint32_t lane = first; lane < first + group_lanes; ++lane) {
      if (!(access.site.lanes & machine::lane_bit(lane))) continue;
      const auto address = static_cast<uint32_t>((*access.addresses)[lane]);
      uint32_t& depth = in_bank[layout::bank_of(address)];
      if (depth > 0 && std::find(words.begin(), words.begin() + count, address / 4) != words.begin() + count) continue;
      words[count++] = address / 4;
      ++depth;
    }
    passes += std::ranges::max(in_bank);
  }
  return passes;
}

std::vector<uint64_t> pieces_touched(const machine::MemoryAccess& access, uint32_t bytes) {
  std::vector<uint64_t> pieces;
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) pieces.push_back((*access.addresses)[lane] / bytes);
  std::ranges::sort(pieces);
  pieces.erase(std::ranges::unique(pieces).begin(), pieces.end());
  return pieces;
}

}  // namespace b200sim::timing
